"""A button that downloads something from a run."""

from collections.abc import Callable, Sequence
from typing import Any

import streamlit as st

from steerboard import runs
from steerboard.access import visitors
from steerboard.ui.life import page_identity


def download_button(label: str, run_ids: Sequence[str], make: Callable[[], bytes], name: str, **options: Any) -> None:
    """The file is made at the click, and only if this visitor can then still open each of the runs."""
    identify, run_ids = page_identity(), list(run_ids)

    def content() -> bytes:
        with visitors.acting_as(identify()):
            for run_id in run_ids:
                runs.summary(run_id)
            return make()

    st.download_button(label, content, name, on_click="ignore", **options)
