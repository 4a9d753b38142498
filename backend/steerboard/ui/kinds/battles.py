"""Browsing single pairwise votes, or battles, and training a scorer on them."""

from typing import Any

import pandas as pd
import streamlit as st

from steerboard.core.errors import InputError
from steerboard.kinds.rank import drilldown
from steerboard.kinds.rank.result import Ranking
from steerboard.runs import exports
from steerboard.ui.runs import start_elsewhere
from steerboard.ui.text import card, dotted, errors_shown, side
from steerboard.ui.widgets import paginate, show_table
from steerboard.votes.layouts import listed

WITH_TEXT, WITHOUT_TEXT = 5, 20  # Battles on a page.
NO_WINNER = {"tie": "Tie", "both_bad": "Both bad", "error": "Unscored"}
NOTHING_TO_LEARN = "No vote here has a winner and the texts of both answers, so there is nothing to learn."
HEADERS = {
    "model_a": "Shown first",
    "model_b": "Shown second",
    "winner": "Winner",
    "judge": "Judge",
    "question_id": "Question",
    "category": "Category",
}


def browse(result: Ranking, category: str | None, key: str, picked: dict[str, Any]) -> None:
    """`picked` holds the filters' first values: model, against and outcome."""
    names = [each.model for each in result.models]

    def choose(label: str, field: str, options: list[str]) -> str | None:
        place = options.index(picked[field]) if picked.get(field) in options else None
        return st.selectbox(label, options, place, placeholder="Any", key=f"{key}.{field}")

    with st.container(horizontal=True):
        model = choose("Model", "model", names)
        against = choose("Against", "against", [name for name in names if name != model]) if model else None
        outcome = choose("Outcome", "outcome", [*(drilldown.OUTCOMES if model else ["Tied"]), "Left out"])
    found = drilldown.behind(result, model, against, outcome, category)
    show_battles(found, f"{key}.{hash((model, against, outcome, category))}", "battles")


def show_battles(found: pd.DataFrame, key: str, noun: str) -> None:
    texts = not {"prompt", "answer_a", "answer_b", "said"}.isdisjoint(found)
    page = paginate(len(found), WITH_TEXT if texts else WITHOUT_TEXT, key, noun)
    if not (rows := found[page].to_dict("records")):
        return
    if texts:
        st.html("".join(map(_card, rows)))
    else:
        named = [row | {"winner": NO_WINNER.get(row["winner"]) or row[row["winner"]]} for row in rows]
        show_table(pd.DataFrame(named).filter(list(HEADERS)).rename(columns=HEADERS), "The battles")


def offer_training(run_id: str) -> None:
    if st.button("Train a scorer on the votes", icon=":material/model_training:", help="It learns what they prefer."):
        with errors_shown():
            content = exports.export([run_id], "preferences")
            if len(content.splitlines()) < 2:
                raise InputError(NOTHING_TO_LEARN)
            file = {"name": "votes from Compare.csv", "content": content}
            start_elsewhere("reward_models", {"inputs": {"pairs": [file]}})


def _card(row: dict[str, str]) -> str:
    judge = row.get("judge") and f"Judged by {row['judge']}"
    has_id = row.get("question_id") not in (None, "", row.get("prompt"))
    question = f"Question {row['question_id'][:40]}" if has_id else None
    said = row.get("said") and f"It said: “{row['said'][:2000]}”"
    heading = dotted(question, *listed(row.get("category", "")), judge, said)
    sides = []
    for letter in "ab":
        won = [("✓ Won", "good")] if row["winner"] == f"model_{letter}" else []
        badges = [(NO_WINNER[row["winner"]], "plain")] if row["winner"] in NO_WINNER else won
        sides.append(side(row[f"model_{letter}"], row.get(f"answer_{letter}", ""), badges))
    return card(heading, row.get("prompt", ""), sides)
