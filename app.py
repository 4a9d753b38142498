"""Steerboard's navigation. Start it with `steerboard`, or with `streamlit run app.py`."""

from pathlib import Path

import streamlit as st

from steerboard.api.routes import MIDDLEWARE, ROUTES
from steerboard.core import hosting
from steerboard.methods import registry
from steerboard.ui import frame
from steerboard.ui.lifespan import lifespan
from steerboard.ui.runs import method_page

PAGES = Path(__file__).parent / "pages"


def main() -> None:
    pages = {
        "": [st.Page(PAGES / "home.py", title="Home", icon=":material/home:", default=True)],
        "Compare models": [
            st.Page(PAGES / "compare.py", title="Compare", icon=":material/compare_arrows:"),
            st.Page(PAGES / "evaluate.py", title="Evaluate", icon=":material/grid_view:"),
            st.Page(PAGES / "vote.py", title="Vote", icon=":material/how_to_vote:"),
            st.Page(PAGES / "review.py", title="Peer review", icon=":material/gavel:"),
            st.Page(PAGES / "rank.py", title="Leaderboard", icon=":material/leaderboard:"),
        ],
        "Steer safety": [
            st.Page(PAGES / "steer.py", title="Safety dial", icon=":material/tune:"),
            st.Page(PAGES / "curve.py", title="Safety curve", icon=":material/ssid_chart:"),
        ],
        "Detect LLM text": [
            st.Page(PAGES / "detect.py", title="Detect", icon=":material/manage_search:"),
            st.Page(PAGES / "batch.py", title="Detect a batch", icon=":material/library_books:"),
            st.Page(PAGES / "calibrate.py", title="Calibrate", icon=":material/straighten:"),
        ],
        "Workbench": [
            st.Page(PAGES / "methods.py", title="Methods", icon=":material/science:"),
            *map(method_page, registry.all_methods()),
            st.Page(PAGES / "runs.py", title="Runs", icon=":material/history:"),
            st.Page(PAGES / "run.py", title="Run", visibility="hidden"),
            st.Page(PAGES / "models.py", title="Models", icon=":material/deployed_code:"),
        ],
    }
    if hosting.mode() == "demo":
        pages["Workbench"] += [st.Page(PAGES / "demo.py", title="About this demo", icon=":material/info:")]
    elif hosting.mode() == "team":
        pages["Workbench"] += [st.Page(PAGES / "account.py", title="Account", icon=":material/account_circle:")]
    frame.show(st.navigation(pages, expanded=True))


# With a plain script beside pages/, a cold deep link would skip this file and run the page alone.
app = st.App(main, routes=ROUTES, middleware=MIDDLEWARE, lifespan=lifespan)
