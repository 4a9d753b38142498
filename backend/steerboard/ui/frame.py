"""What surrounds every page: the logo, the styles, and a readable end to any expected error."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path

import streamlit as st
from streamlit.navigation.page import StreamlitPage

from steerboard import settings
from steerboard.service.overview import note_dashboard
from steerboard.ui.text import errors_shown

HERE = Path(__file__).parent


def show(page: StreamlitPage) -> None:
    st.set_page_config(f"{page.title} · Steerboard", HERE / "icon.svg", layout="wide", initial_sidebar_state=230)
    st.logo(HERE / "logo.svg", icon_image=HERE / "icon.svg", size="large")
    st.html(HERE / "styles.css")
    st.session_state["arrived"] = st.session_state.get("page") != page.url_path
    st.session_state["page"] = page.url_path
    with st.container(horizontal_alignment="center"), st.container(width=1280), errors_shown():
        page.run()


def heading(title: str, purpose: str) -> None:
    with st.container(gap=None):
        st.title(title, anchor=False)
        st.markdown(purpose)


@asynccontextmanager
async def lifespan(_app: object) -> AsyncIterator[None]:
    url = settings.url_of(st.get_option("server.address") or "127.0.0.1", st.get_option("server.port"))
    note_dashboard(f"{url}/{st.get_option('server.baseUrlPath').strip('/')}".rstrip("/"))
    yield
