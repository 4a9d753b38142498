"""What the Detect pages ask for."""

from functools import partial
from typing import Any

import streamlit as st

from steerboard.access.limits import check_files, most_upload_mb
from steerboard.core.errors import InputError
from steerboard.files.documents import FORMATS, MOST_CHARACTERS, read_document
from steerboard.files.text import within_limit
from steerboard.kinds.detect import calibrations, intake, summary
from steerboard.kinds.detect.example import ESSAY
from steerboard.kinds.detect.request import DetectRequest
from steerboard.kinds.detect.result import BUILT_IN
from steerboard.methods.contract import Input
from steerboard.ui import uploads
from steerboard.ui.runs import KEPT
from steerboard.ui.text import literal, show_error

PASTED = "Pasted text"
BATCH = Input(
    "documents",
    "Documents",
    f"{FORMATS}, a zip of them, or a table with a text column. Add GPTZero's or Pangram's JSON to see "
    "their results beside ours.",
    intake.ROLES,
    most=10_000,
)
HUMAN = Input(
    "documents",
    "Texts that people wrote",
    "20 or more, and 99 or more for a 1% rate. Use the kind and length that you will check, from before LLMs or "
    "written under supervision. Documents, a zip or a table.",
    intake.ROLES,
    most=10_000,
)


def fill_text(request: DetectRequest) -> None:
    st.session_state["detect.document"] = request.documents[0].model_dump()
    st.session_state["detect.text"] = request.documents[0].text
    fill_settings("detect", request)


def fill_settings(page: str, request: DetectRequest) -> None:
    st.session_state[f"{page}.rate"] = request.false_alarm_rate
    st.session_state[f"{page}.calibration"] = request.calibration.name if request.calibration else BUILT_IN


def one_document() -> dict[str, Any]:
    """A file's text goes into the box, where it can be checked and edited."""
    state = st.session_state
    key = f"detect.file.{state.setdefault('detect.turn', 0)}"

    def take() -> None:
        state["detect.turn"] += 1
        try:
            check_files([state[key].getvalue()])
            text, warnings = read_document(state[key].name, within_limit(state[key].name, state[key].getvalue()))
            if not text.strip() or len(text) > MOST_CHARACTERS:
                size = f"more than {MOST_CHARACTERS:,} characters, which is the limit" if text.strip() else "no text"
                raise InputError(f"{state[key].name} holds {size}.")
            state["detect.document"] = {"id": state[key].name, "text": text, "warnings": warnings}
            state["detect.text"] = text
        except InputError as error:
            state["detect.problem"] = f"Not scored. {error}"

    typed, filed = st.columns([3, 1])
    text = typed.text_area("Text", height=170, placeholder="English, 25 words or more", key="detect.text", **KEPT)
    with filed:
        st.file_uploader(
            "Or open a file",
            help=f"{FORMATS}.",
            key=key,
            on_change=take,
            max_upload_size=most_upload_mb(50),
        )
        document = (
            state["detect.document"] if text == state["detect.document"]["text"] else {"id": PASTED, "text": text}
        )
        if document["id"] != PASTED and text != ESSAY:
            st.caption(f"This is the text of {literal(document['id'])}. You can edit it.")
    if problem := state.pop("detect.problem", None):
        show_error(problem)
    return document


def ask_for_files(page: str, wanted: Input) -> list[intake.Source]:
    files = uploads.ask_for(page, wanted, intake.is_table_of_texts)
    return [
        intake.Source(file["name"], partial(bytes, file["content"]), file["sheet"], file["columns"]) for file in files
    ]


def documents_in(sources: list[intake.Source]) -> list[dict[str, Any]]:
    if not sources:
        raise InputError("Add a file first, or try the example.")
    with st.spinner("Reading the files…"):
        return [document.model_dump() for document in intake.gather(sources)]


def settings(page: str, *, calibrated: bool = True) -> dict[str, Any]:
    state = st.session_state
    chosen: dict[str, Any] = {
        "false_alarm_rate": st.selectbox(
            "False-alarm rate",
            sorted({*calibrations.RATES, state[f"{page}.rate"]}),
            format_func=lambda rate: f"{summary.rate(rate)} (1 in {1 / rate:,.0f})",
            help="How many wholly human texts may get a flag. A lower rate also lets more LLM text pass.",
            key=f"{page}.rate",
            width=190,
            **KEPT,
        )
    }
    if calibrated:
        names = [BUILT_IN, *(each.name for each in calibrations.listed()), state[f"{page}.calibration"]]
        chosen["calibration"] = st.selectbox(
            "Calibration",
            list(dict.fromkeys(names)),
            help="The human texts that the rate is measured on. Add your own kind under Calibrate.",
            key=f"{page}.calibration",
            width=230,
            **KEPT,
        )
    return chosen
