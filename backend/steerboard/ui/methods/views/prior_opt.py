"""Shows the attacked images before and after."""

import streamlit as st

from steerboard.kinds.method.result import MethodResult, load_sheet
from steerboard.methods.prior_opt.outcome import CHANGES
from steerboard.ui import pictures

SHOWN = 6


def lead(result: MethodResult, position: int) -> None:
    arrays = pictures.stored_arrays(result, position, CHANGES)
    if arrays["original"].ndim < 4:
        return
    originals, changed = (arrays[name].transpose(0, 2, 3, 1) for name in ("original", "changed"))
    rows = load_sheet(result.run, position, "examples").to_pylist()
    flipped = [each for each in zip(rows, originals, changed, strict=False) if each[0]["Flipped to"]]
    if flipped:
        with st.container(border=True, key="pictures"):
            st.markdown("**What the classifier says, before and after**")
            with st.container(horizontal=True, gap="medium"):
                for row, before, after in flipped[:SHOWN]:
                    change = 0.5 + (after - before) / (2 * abs(after - before).max())
                    old, new = f"Before: {row['Class']}", f"After: {row['Flipped to']}"
                    pictures.show_row({old: before, "Change, magnified": change, new: after})
            st.caption("These are rounded for the screen, which may undo a flip. The download holds the exact values.")
