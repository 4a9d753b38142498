"""Single votes, with the question and the answers where they are known."""

from typing import Any

import pandas as pd
import streamlit as st

from steerboard.kinds.rank import drilldown
from steerboard.kinds.rank.result import Ranking
from steerboard.ui.contest.parts import card, page_through, show_table, side
from steerboard.votes.layouts import listed

WITH_TEXT, WITHOUT_TEXT = 5, 20  # To a page.
LEVEL = {"tie": "Tie", "both_bad": "Both bad", "error": "Unscored"}
HEADERS = {
    "model_a": "Shown first",
    "model_b": "Shown second",
    "winner": "Winner",
    "judge": "Judge",
    "question_id": "Question",
    "category": "Category",
}


def browse(result: Ranking, category: str | None, key: str, picked: dict[str, Any]) -> None:
    """`picked` sets the filters at first: model, against and outcome."""
    names = [each.model for each in result.models]

    def choose(label: str, field: str, options: list[str]) -> str | None:
        place = options.index(picked[field]) if picked.get(field) in options else None
        return st.selectbox(label, options, place, placeholder="Any", key=f"{key}.{field}")

    with st.container(horizontal=True):
        model = choose("Model", "model", names)
        against = choose("Against", "against", [name for name in names if name != model]) if model else None
        outcome = choose("Outcome", "outcome", [*(drilldown.OUTCOMES if model else ["Tied"]), "Left out"])
    show_battles(
        drilldown.behind(result, model, against, outcome, category),
        f"{key}.{hash((model, against, outcome, category))}",
        "battles",
    )


def show_battles(found: pd.DataFrame, key: str, noun: str) -> None:
    texts = not {"prompt", "answer_a", "answer_b", "said"}.isdisjoint(found)
    places = page_through(len(found), WITH_TEXT if texts else WITHOUT_TEXT, key, noun)
    if not (rows := found[places.start : places.stop].to_dict("records")):
        return
    if texts:
        st.html("".join(map(_card, rows)))
    else:
        named = [row | {"winner": LEVEL.get(row["winner"]) or row[row["winner"]]} for row in rows]
        show_table(pd.DataFrame(named).filter(list(HEADERS)).rename(columns=HEADERS), "The battles")


def _card(row: dict[str, str]) -> str:
    judge = row.get("judge") and f"Judged by {row['judge']}"
    question = row.get("question_id") not in (None, "", row.get("prompt")) and f"Question {row['question_id'][:40]}"
    said = row.get("said") and f"It said: “{row['said'][:2000]}”"
    heading = " · ".join(str(part) for part in (question, *listed(row.get("category", "")), judge, said) if part)
    sides = []
    for letter in "ab":
        won = [("✓ Won", "good")] * (row["winner"] == f"model_{letter}")
        marks = [(LEVEL[row["winner"]], "plain")] if row["winner"] in LEVEL else won
        sides.append(side(row[f"model_{letter}"], row.get(f"answer_{letter}", ""), marks))
    return card(heading, row.get("prompt", ""), sides)
