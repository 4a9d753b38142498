"""The forms of the three detection pages: Detect, Detect a batch, and Calibrate."""

from dataclasses import replace
from functools import partial
from typing import Any

import streamlit as st

from steerboard.access.limits import check_files, most_upload_mb
from steerboard.core.errors import InputError
from steerboard.files.documents import FORMATS, read_document
from steerboard.files.documents.limits import MOST_CHARACTERS
from steerboard.files.text import within_limit
from steerboard.kinds.detect import calibrations, intake, summary
from steerboard.kinds.detect.example import ESSAY
from steerboard.kinds.detect.request import DetectRequest
from steerboard.kinds.detect.result import BUILT_IN
from steerboard.methods.contract import Input
from steerboard.ui import uploads
from steerboard.ui.text import errors_stored, literal, show_stored_error
from steerboard.ui.widgets import kept, set_fields, with_current

PASTED = "Pasted text"
BATCH = Input(
    "documents",
    "Documents",
    f"{FORMATS}, a zip of them, or a table with a text column. Add GPTZero's or Pangram's JSON to see "
    "their results beside ours.",
    intake.ROLES,
    most=10_000,
)
HUMAN = replace(
    BATCH,
    label="Texts that people wrote",
    help="20 or more, and 99 or more for a 1% rate. Use the kind and length that you will check, from before LLMs or "
    "written under supervision. Documents, a zip or a table.",
)


def fill_text(request: DetectRequest) -> None:
    st.session_state["detect.document"] = request.documents[0].model_dump()
    st.session_state["detect.text"] = request.documents[0].text
    fill_settings("detect", request)


def fill_settings(page: str, request: DetectRequest) -> None:
    st.session_state[f"{page}.rate"] = request.false_alarm_rate
    st.session_state[f"{page}.calibration"] = request.calibration.name if request.calibration else BUILT_IN


def one_document() -> dict[str, Any]:
    """Draw the text box and an uploader. A file's text goes into the box, where it can be checked and edited."""
    state = st.session_state
    key = f"detect.file.{state.setdefault('detect.turn', 0)}"

    def take() -> None:
        state["detect.turn"] += 1  # A new key empties the uploader.
        with errors_stored("detect.problem", "Not scored. "):
            name, content = state[key].name, state[key].getvalue()
            check_files([content])
            text, warnings = read_document(name, within_limit(name, content))
            if not text.strip() or len(text) > MOST_CHARACTERS:
                size = f"more than {MOST_CHARACTERS:,} characters, which is the limit" if text.strip() else "no text"
                raise InputError(f"{name} holds {size}.")
            set_fields("detect", {"document": {"id": name, "text": text, "warnings": warnings}, "text": text})

    left, right = st.columns([3, 1])
    text = left.text_area("Text", height=170, placeholder="English, 25 words or more", **kept("detect.text"))
    right.file_uploader(
        "Or open a file", help=f"{FORMATS}.", key=key, on_change=take, max_upload_size=most_upload_mb(50)
    )
    opened = state["detect.document"]
    document = opened if text == opened["text"] else {"id": PASTED, "text": text}
    if document["id"] != PASTED and text != ESSAY:
        right.caption(f"This is the text of {literal(document['id'])}. You can edit it.")
    show_stored_error("detect.problem")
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
    rate = st.selectbox(
        "False-alarm rate",
        sorted(with_current(calibrations.RATES, f"{page}.rate")),
        format_func=lambda rate: f"{summary.rate(rate)} (1 in {1 / rate:,.0f})",
        help="How many wholly human texts may get a flag. A lower rate also lets more LLM text pass.",
        width=190,
        **kept(f"{page}.rate"),
    )
    if not calibrated:
        return {"false_alarm_rate": rate}
    names = with_current(calibration_names(), f"{page}.calibration")
    about = "The human texts that the rate is measured on. Add your own kind under Calibrate."
    calibration = st.selectbox("Calibration", names, help=about, width=230, **kept(f"{page}.calibration"))
    return {"false_alarm_rate": rate, "calibration": calibration}


def calibration_names() -> list[str]:
    return [BUILT_IN, *(each.name for each in calibrations.listed())]
