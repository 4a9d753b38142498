"""Buttons that download a run's files and exports, checking the visitor's access at the click."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import streamlit as st

from steerboard import runs
from steerboard.access import tokens, visitors
from steerboard.access.visitors import HOST, Visitor
from steerboard.core import hosting
from steerboard.kinds.contract import Export
from steerboard.runs import exports


def page_identity() -> Callable[[], Visitor]:
    """A function that identifies this page's visitor, even from another thread. It fails once they sign out."""
    if hosting.mode() == "personal":
        return lambda: HOST
    context = st.context
    return partial(tokens.identify, dict(context.cookies), context.headers.get("Authorization", ""), context.ip_address)


def download_button(label: str, run_ids: Sequence[str], make: Callable[[], bytes], name: str, **options: Any) -> None:
    """The file is made at the click, and only if this visitor can still open each of the runs by then."""
    identify, run_ids = page_identity(), list(run_ids)

    def content() -> bytes:
        with visitors.acting_as(identify()):
            for run_id in run_ids:
                runs.summary(run_id)
            return make()

    st.download_button(label, content, name, on_click="ignore", **options)


def export_button(label: str, run_ids: Sequence[str], form: str, file: Export, **options: Any) -> None:
    make, name = partial(exports.export, run_ids, form), exports.file_name(run_ids, file)
    download_button(label, run_ids, make, name, mime=file.media_type, **options)


def export_menu(run_ids: Sequence[str], key: str, kind: str = "") -> None:
    """Without a `kind`, the menu offers only the formats that every run has."""
    with st.popover("Export", icon=":material/download:", disabled=not run_ids, key=key):
        for form, file in exports.formats_for([kind] if kind else []).items():
            if form != "settings" or len(run_ids) == 1:
                export_button(file.title, run_ids, form, file, key=f"{key}.{form}", width="stretch")
