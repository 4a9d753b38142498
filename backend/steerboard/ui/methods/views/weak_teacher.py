"""The review queue: the pairs on which the teacher and the original label differ, the teacher's surest first."""

from functools import partial
from typing import Any

import streamlit as st

from steerboard.access import owners
from steerboard.files.writing import csv_of
from steerboard.kinds.method import decisions
from steerboard.kinds.method.result import MethodResult, load_sheet
from steerboard.ui.downloads import download_button
from steerboard.ui.text import card, side

SIDES = {"original choice": "Keep the original", "teacher's choice": "The teacher is right"}


def lead(result: MethodResult, position: int) -> None:
    if disputed := result.trials[position].metrics["disputed"]:
        label = f"Review the {disputed:,} pairs on which the teacher differs. Their texts may be offensive"
        with st.expander(label, icon=":material/rate_review:", on_change="rerun", key="review-queue") as queue:
            if queue.open:
                _review(result.run, position, owners.may_change(result))


def _review(run_id: str, position: int, own: bool) -> None:
    rows = load_sheet(run_id, position, "review").to_pylist()
    decided, store = decisions.load(run_id, position), partial(decisions.save, run_id, position)
    if len(decided) < len(rows):
        row = rows[len(decided)]
        heading = (
            f"Pair {len(decided) + 1:,} of {len(rows):,}. When this sure, the teacher agrees with "
            f"{row['agreement at such confidence']} of labels."
        )
        st.html(card(heading, row["prompt"], [side(name.capitalize(), row[name]) for name in SIDES]))
    else:
        st.markdown(":green[:material/check:] You have been through them all.")
    with st.container(horizontal=True, vertical_alignment="center"):
        for choice, label in (*SIDES.items(), (None, "Leave it out")):
            st.button(label, on_click=store, args=[[*decided, choice]], disabled=not own or len(decided) >= len(rows))
        st.button(
            "Undo",
            icon=":material/undo:",
            type="tertiary",
            on_click=partial(store, decided[:-1]),
            disabled=not (own and decided),
        )
        content = partial(_reviewed, run_id, position, rows, list(decided))
        download_button(
            "Labels after review", [run_id], content, "reviewed.csv", mime="text/csv", icon=":material/download:"
        )
    who = "Your decisions are stored with the run." if own else "Only the run's owner can decide. Clone it to review."
    st.caption(f"The download holds the pairs on which both agree, and those that have been decided. {who}")


def _reviewed(run_id: str, position: int, disputed: list[dict[str, Any]], decided: list[str | None]) -> bytes:
    open_questions = {(row["prompt"], row["teacher's choice"], row["original choice"]) for row in disputed}
    labelled = load_sheet(run_id, position, "labelled").to_pylist()
    pairs = [(row["prompt"], row["chosen"], row["rejected"]) for row in labelled]
    rows = [(*pair, "both") for pair in pairs if pair not in open_questions]
    for row, choice in zip(disputed, decided, strict=False):
        if choice:
            [other] = SIDES.keys() - {choice}
            rows.append((row["prompt"], row[choice], row[other], "review"))
    return csv_of(["prompt", "chosen", "rejected", "decided by"], rows)
