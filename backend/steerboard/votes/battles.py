"""Votes as columns, each with whatever its file says of the question and the answers. This is the one reader of votes.

A frame of battles has categorical text columns: `model_a`, which was shown first, `model_b` and `winner`, and any of
the other roles. Its winners are those of `POINTS`."""

import json
import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from pandas.api.types import union_categoricals

from steerboard.core.errors import InputError
from steerboard.files.columns import Columns, coded, mapped, values
from steerboard.files.grids import MOST_LARGE_ROWS
from steerboard.files.numbers import MISSING, is_missing
from steerboard.files.tables import Role, Table, first_spelling, folded, key_of
from steerboard.votes.layouts import listed, vote_sheets
from steerboard.votes.roles import FIRST_WON, LONGEST_NAME, ROLES, tidy, tidy_id

UNSCORED = "error"
POINTS = {"model_a": 1.0, "model_b": 0.0, "tie": 0.5, "both_bad": 0.5, UNSCORED: np.nan}  # For model_a.
WINNERS = list(POINTS)
SPELLINGS = {
    **dict.fromkeys(("modela", "a", "left", "model1"), "model_a"),
    **dict.fromkeys(("modelb", "b", "right", "model2"), "model_b"),
    **dict.fromkeys(("tie", "tieinconsistent", "draw", "tied", "equal", "same", "both", "bothgood"), "tie"),
    **dict.fromkeys(("tiebothbad", "drawbothbad", "bothbad", "neither"), "both_bad"),
    **dict.fromkeys(("error", "skip", "skipped"), UNSCORED),
}
AROUND_WINNER = re.compile(r"^(?:response|answer|assistant|output)|(?:isbetter|better|wins|won|vote)$")
# Only a `preference` column may hold numbers. In any other, 1 could as well mean that the second model won.
PREFERENCES = {"1": "model_a", "2": "model_b", "0": "tie", "1.5": "tie"}
ONE_HOT = {"winner": "model_a", "winner_model_b": "model_b", "winner_tie": "tie", "winner_both_bad": "both_bad"}
FLAGS = {**dict.fromkeys(("1", "true", "yes", "x"), 1), **dict.fromkeys(("0", "false", "no", ""), 0)}
OPPOSITE = {"model_a": "model_b", "model_b": "model_a"}
AMOUNTS = {"seconds_a", "seconds_b", "cost_a", "cost_b"}

battle_sheets = partial(vote_sheets, large=True)  # The reader of a leaderboard's files.

# A companion file holds no votes, but the questions or answers that votes in another file refer to.
QUESTION_ID = Role("question_id", required=True)
CATEGORY = Role("category", aliases=("type",))
COMPANION_LAYOUTS = (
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


def read_battles(given: Columns) -> pd.DataFrame:
    """The frame of battles in a table. Self-battles and unscored votes are kept, so that they can be counted."""
    battles = given.cells.copy()
    tidiers = {"model_a": tidy, "model_b": tidy, "category": first_spelling()}
    for role in {*tidiers, "question_id", "turn", "pair_id"} & set(battles):
        battles[role] = mapped(battles[role], tidiers.get(role, tidy_id))
    for role in ("model_a", "model_b"):
        unfit = values(battles[role], lambda name: not 0 < len(name) <= LONGEST_NAME)
        given.refuse(unfit, role, f"a model's name holds 1 to {LONGEST_NAME} characters.")
    for role in {"question_id", "turn", "judge"} & set(battles):
        battles[role] = mapped(battles[role], lambda cell: "" if is_missing(cell) else cell)
    for role in {"winner", "g2_winner"} & set(battles):
        one_hot = given.header(role) in map(key_of, FIRST_WON)
        battles[role] = _flagged_winners(given) if one_hot else _winners(given, battles, role)
    if "judge" in battles:  # MT-Bench lists the judge together with its template.
        battles["judge"] = mapped(battles["judge"], lambda cell: tidy(next(iter(listed(cell)), "")))
    if "prompt" not in battles and "question_id" in battles and _holds_text(given, "question_id"):
        battles["prompt"] = given.cells["question_id"]
    for role in {"answer_a", "answer_b"} & set(battles):
        if given.header(role).startswith("conversation"):
            battles["prompt"] = mapped(battles[role], lambda cell: _turns(cell, "user"))
            battles[role] = mapped(battles[role], lambda cell: _turns(cell, "assistant"))
    for role in AMOUNTS & set(battles):
        battles[role] = mapped(
            battles[role], lambda cell: "" if folded(cell) in MISSING else cell.strip(" $€£").replace(",", ".")
        )
        given.refuse(np.isinf(values(battles[role], amount)), role, "'{}' is not a number from 0 up.")
    if "vote_count" in battles:
        counts = values(battles["vote_count"], lambda cell: amount(cell or "?"))
        given.refuse(np.isinf(counts) | (counts != counts.round()), "vote_count", "'{}' is not a count.")
        check_count(counts.sum())
        battles = battles.iloc[np.repeat(np.arange(len(battles)), counts.astype(int))]
    if "g2_winner" in battles:
        battles = _in_both_orders(battles)
    return battles.drop(columns=["g2_winner", "said_swapped", "vote_count", *list(ONE_HOT)[1:]], errors="ignore")


def battles_of(records: Sequence[Mapping[str, Any]]) -> pd.DataFrame:
    """A frame of battles from Steerboard's own votes, whose names and winners need no tidying."""
    names = list(dict.fromkeys(["model_a", "model_b", "winner", *(name for record in records for name in record)]))
    cells = {name: ["" if (cell := record.get(name)) is None else str(cell) for record in records] for name in names}
    return pd.DataFrame({name: coded(own) for place, (name, own) in enumerate(cells.items()) if place < 3 or any(own)})


def joined(parts: Sequence[pd.DataFrame]) -> pd.DataFrame:
    check_count(sum(map(len, parts)))
    names = [role.name for role in ROLES if any(role.name in part for part in parts)]
    return pd.DataFrame({name: union_categoricals([column_of(part, name) for part in parts]) for name in names})


def column_of(battles: pd.DataFrame, role: str) -> pd.Categorical:
    """The role's column, or a blank one if the frame lacks it."""
    if role in battles:
        return battles[role].array
    return pd.Categorical.from_codes(np.zeros(len(battles), "i1"), pd.Index([""], object))


def places(battles: pd.DataFrame, role: str, names: Sequence[str]) -> Any:
    """Each cell's index in `names`, or -1."""
    column = column_of(battles, role)
    return pd.Index(names, object).get_indexer(column.categories)[column.codes]


def models_in(battles: pd.DataFrame) -> list[str]:
    sides = (column_of(battles, role) for role in ("model_a", "model_b"))
    return sorted({name for side in sides for name in side.categories[np.bincount(side.codes).nonzero()[0]]})


def points_of(battles: pd.DataFrame) -> Any:
    return values(battles["winner"], POINTS.__getitem__).astype(float)


def amount(cell: str) -> float:
    """The cell as a number: NaN if it is blank, and infinity if it is negative or not a number."""
    with suppress(ValueError):
        return np.nan if not cell else float(cell) if float(cell) >= 0 else np.inf
    return np.inf


def check_count(votes: float) -> None:
    if votes > MOST_LARGE_ROWS:
        raise InputError(f"A leaderboard takes up to {MOST_LARGE_ROWS:,} votes, not {votes:,.0f}.")


def _holds_text(given: Columns, role: str) -> bool:
    return not given.header(role).endswith("id") and not all(map(str.isdigit, given.cells[role].array.categories))


def _winners(given: Columns, battles: pd.DataFrame, role: str) -> pd.Categorical:
    numeric = given.header(role) == "preference"

    def place(said: str) -> int:
        winner = UNSCORED if is_missing(said) else SPELLINGS.get(AROUND_WINNER.sub("", key_of(said)))
        winner = PREFERENCES.get(said.removesuffix(".0")) if numeric and said[:1].isdigit() else winner
        return WINNERS.index(winner) if winner else -1

    said = mapped(battles[role], tidy)
    found = values(said, place).astype("i1")
    for side in ("model_b", "model_a"):  # Some files give the winner by name.
        if not (names := battles[side].array.categories).intersection(said.categories).empty:
            found[names.get_indexer(said.categories)[said.codes] == battles[side].array.codes] = WINNERS.index(side)
    given.refuse(found < 0, role, "'{}' is not a winner. Use model_a, model_b, tie, or nothing if unscored.")
    return pd.Categorical.from_codes(found, pd.Index(WINNERS, object))


def _flagged_winners(given: Columns) -> pd.Categorical:
    """The winners, from one column of 1s and 0s for each outcome."""
    if "winner_model_b" not in given.cells:
        raise InputError(f"{given.table.title} says where the first model won. It needs winner_model_b beside that.")
    flags = {}
    for role in ONE_HOT.keys() & set(given.cells):
        flags[role] = values(given.cells[role], _flag)
        given.refuse(flags[role] < 0, role, "'{}' is not 1 or 0.")
    given.refuse(sum(flags.values()) > 1, "winner", "the row has a 1 for more than one outcome.")
    # Where ties have no column, they are the rows that neither model won.
    said = ~values(given.cells["winner"], is_missing) if len(flags) == 2 else np.zeros(len(given.cells), bool)
    found = np.where(said, WINNERS.index("tie"), WINNERS.index(UNSCORED))
    for role, flagged in flags.items():
        found[flagged == 1] = WINNERS.index(ONE_HOT[role])
    return pd.Categorical.from_codes(found, pd.Index(WINNERS, object))


def _flag(cell: str) -> int:
    """1, 0, or -1 for anything else."""
    return 0 if is_missing(cell) else FLAGS.get(folded(cell), {1.0: 1, 0.0: 0}.get(amount(cell), -1))


def _in_both_orders(battles: pd.DataFrame) -> pd.DataFrame:
    """Two battles for each row, since MT-Bench gives one winner for each order of the answers."""
    sides = {f"{name}_{x}": f"{name}_{y}" for name in ("model", "answer", "seconds", "cost") for x, y in ("ab", "ba")}
    swapped = battles.rename(columns=sides)
    swapped["winner"] = mapped(battles["g2_winner"], lambda winner: OPPOSITE.get(winner, winner))
    if "said" in battles:
        swapped["said"] = column_of(battles, "said_swapped")
    both = joined([battles, swapped]).set_axis(np.tile(battles.index, 2))
    if "question_id" not in both:
        both["question_id"] = coded([f"row {number}" for number in both.index])
    return both.sort_index(kind="stable")


def _turns(cell: str, role: str) -> str:
    """One side of a conversation, as FastChat saves it."""
    with suppress(ValueError, TypeError, KeyError, RecursionError):
        return "\n\n".join(turn["content"] for turn in json.loads(cell) if turn["role"] == role)
    return cell if role == "assistant" else ""


def is_companion(table: Table) -> bool:
    """Whether the table is in one of `COMPANION_LAYOUTS`. If so, its columns now have their roles."""
    return any(map(table.fits, COMPANION_LAYOUTS))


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
