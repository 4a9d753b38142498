"""What surrounds every page: the logo, the styles, the sign-in check and the display of expected errors."""

from pathlib import Path
from urllib.parse import quote

import streamlit as st
from streamlit.navigation.page import StreamlitPage

from steerboard.access import allowances, visitors
from steerboard.core import formatting, hosting
from steerboard.core.errors import SignInError
from steerboard.ui.text import errors_shown, literal

STATIC = Path(__file__).parent / "static"


def show(page: StreamlitPage) -> None:
    st.set_page_config(f"{page.title} · Steerboard", STATIC / "icon.svg", layout="wide", initial_sidebar_state=230)
    st.logo(STATIC / "logo.svg", icon_image=STATIC / "icon.svg", size="large")
    st.html(STATIC / "styles.css")
    came_by_link = "page" not in st.session_state and "run" in st.query_params
    st.session_state["arrived"] = st.session_state.get("page") != page.url_path
    st.session_state["page"] = page.url_path
    with st.container(horizontal_alignment="center"), st.container(width=1280), errors_shown():
        try:
            _show_visitor()
        except SignInError:
            if hosting.mode() == "demo":
                raise
            _offer_sign_in(page)
        else:
            allowances.spend(requests_a_minute=st.session_state["arrived"])
            page.run()
    if came_by_link:
        st.html(STATIC / "to_result.html", unsafe_allow_javascript=True)


def heading(title: str, purpose: str) -> None:
    with st.container(gap=None):
        st.title(title, anchor=False)
        st.markdown(purpose)


def _show_visitor() -> None:
    if name := visitors.current().name:
        st.sidebar.caption(f"Signed in as {literal(name)}")
    elif hosting.mode() == "demo":
        lifetime = formatting.count(hosting.limits().days_kept, "day")
        st.sidebar.caption(f"A public demo. Your work is private until you share it, and is deleted after {lifetime}.")


def _offer_sign_in(page: StreamlitPage) -> None:
    heading("You are signed out", "Your results are kept.")
    run = st.query_params.get("run")
    back = quote(f"/{page.url_path}" + (f"?run={quote(run)}" if run else ""), safe="")
    st.html(f'<a href="sign-in?next={back}" target="_self">Sign in again</a>')
