"""Files that hold no votes, but the questions or answers that votes in another file refer to."""

from typing import Any

import pandas as pd

from steerboard.core.errors import InputError
from steerboard.files.columns import coded
from steerboard.files.tables import Role, Table
from steerboard.votes.battles import column_of
from steerboard.votes.layouts import listed
from steerboard.votes.roles import tidy, tidy_id

QUESTION_ID = Role("question_id", required=True)
CATEGORY = Role("category", aliases=("type",))
LAYOUTS = (
    (  # llmfao's pairs
        Role("pair_id", aliases=("id",), required=True),
        Role("answer_a", aliases=("result_x",), required=True),
        Role("answer_b", aliases=("result_y",), required=True),
        Role("text"),
        CATEGORY,
    ),
    (
        QUESTION_ID,
        Role("model", required=True),
        Role("answer", required=True),
        Role("text", aliases=("question", "prompt")),
        CATEGORY,
    ),
    (QUESTION_ID, Role("text", aliases=("turns", "question", "prompt"), required=True), CATEGORY),
)


def is_companion(table: Table) -> bool:
    """Whether the table is in one of `LAYOUTS`. If so, its columns now have their roles."""
    return any(map(table.fits, LAYOUTS))


def add_texts(battles: pd.DataFrame, table: Table) -> None:
    """Fill the battles' blank prompts, categories and answers from a companion table."""
    key = "pair_id" if "pair_id" in table.roles else "question_id"
    keys, voted = [tidy_id(cell) for cell in table.column(key)], list(column_of(battles, key))
    if set(keys).isdisjoint(voted):
        raise InputError(f"{table.title} holds texts and no votes, and none of its ids is among the votes'.")

    def fill(role: str, known: dict[Any, str], wanted: Any) -> None:
        cells = zip(column_of(battles, role), wanted, strict=True)
        battles[role] = coded([cell or known.get(each, "") for cell, each in cells])

    sources = {"prompt": "text", "category": "category", "answer_a": "answer_a", "answer_b": "answer_b"}
    for role, source in sources.items():
        if source in table.roles:
            turns = table.columns[table.roles[source]] == "turns"
            texts = ["\n\n".join(listed(cell)) if turns else cell for cell in table.column(source)]
            fill(role, dict(zip(keys, texts, strict=True)), voted)
    if "model" in table.roles:
        authors = zip(keys, map(tidy, table.column("model")), strict=True)
        answers = dict(zip(authors, table.column("answer"), strict=True))
        for side in "ab":
            fill(f"answer_{side}", answers, zip(voted, battles[f"model_{side}"], strict=True))
