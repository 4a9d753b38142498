"""Shows the stream's first images, with their classes before and after adapting."""

import streamlit as st

from steerboard.kinds.method.result import MethodResult, load_sheet
from steerboard.methods.aea.outcome import OWN, SAMPLES, UNADAPTED
from steerboard.ui import pictures


def lead(result: MethodResult, position: int) -> None:
    images = pictures.stored_arrays(result, position, SAMPLES)["images"].transpose(0, 2, 3, 1)
    rows = load_sheet(result.run, position, "predictions").slice(0, len(images)).to_pylist()
    with st.container(border=True, key="pictures"):
        st.markdown("**The stream's first images**")
        with st.container(horizontal=True):
            for row, image in zip(rows, images, strict=True):
                pictures.show_row({f"{row[UNADAPTED]} → {row[OWN]}": image})
        st.caption("Under each is its answer with no adaptation, and then with AEA.")
