"""The sampling settings of a form."""

from typing import Any

import streamlit as st

from steerboard.serving.protocol import MAX_ANSWER_TOKENS
from steerboard.ui.runs import KEPT


def sampling_inputs(prefix: str, *, needs_limit: bool = True) -> dict[str, Any]:
    """Each value lives in the session under `prefix.field`, where a page's fill_form puts it."""

    def key(field: str) -> dict[str, Any]:
        return {"key": f"{prefix}.{field}", **KEPT}

    optional: dict[str, Any] = {} if needs_limit else {"value": None, "placeholder": "Room to finish"}
    return {
        "temperature": st.slider("Temperature", 0.0, 2.0, step=0.05, help="0 never varies.", **key("temperature")),
        "top_p": st.number_input("Top-p", 0.0, 1.0, step=0.05, help="Lower drops rare words.", **key("top_p")),
        "max_tokens": st.number_input("Token limit", 1, MAX_ANSWER_TOKENS, step=32, **optional, **key("max_tokens")),
        "seed": st.number_input("Seed", 0, 2**31 - 1, None, placeholder="A fresh one each time", **key("seed")),
    }
