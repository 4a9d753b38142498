"""Reading votes, and choosing those that count."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from steerboard.core.errors import HeaderError, InputError
from steerboard.core.formatting import MOST_NAMED, name_list
from steerboard.files.columns import Columns, mapped, values
from steerboard.files.tables import Table, key_of, open_table
from steerboard.files.text import MAX_LARGE_BYTES, read_bytes
from steerboard.kinds.rank.request import RankRequest, VoteFile
from steerboard.votes.battles import (
    add_texts,
    battle_sheets,
    check_count,
    column_of,
    is_companion,
    joined,
    models_in,
    places,
    points_of,
    read_battles,
)
from steerboard.votes.layouts import listed
from steerboard.votes.ratings import Array
from steerboard.votes.records import left_out
from steerboard.votes.roles import ROLES, namesakes
from steerboard.votes.styles import with_answers

MOST_MODELS, MOST_STYLED = 500, 200_000


@dataclass
class Counted:
    battles: pd.DataFrame  # All of them, under the names that the models are ranked by.
    counts: Array
    unscored: int
    self_battles: int
    self_votes: int
    has_self_votes: bool
    namesakes: list[list[str]]
    warnings: list[str]


def read_files(files: Sequence[VoteFile]) -> tuple[pd.DataFrame, list[str]]:
    """The battles of all the files, and notes on what they left out."""
    parts, texts, notes, fault = [], [], [], None
    firsts: dict[tuple[str, str | None], VoteFile] = {}
    for file in files:
        if (first := firsts.setdefault((file.sha256, file.sheet), file)) is not file:
            notes.append(f"{file.name} is an exact copy of {first.name}, so its votes were counted only once.")
            continue
        if file.content is None:
            raise InputError(f"The content of {file.name} is missing.")
        try:
            given = Columns.of(open_table(file.name, file.content, ROLES, file.columns, file.sheet, battle_sheets))
        except HeaderError as error:
            texts.append(_texts_in(file, fault := error))
            continue
        parts.append(read_battles(given))
        notes += given.table.notes
        check_count(sum(map(len, parts)))
    if not parts:
        raise InputError(f"{fault}. A file of questions or answers goes beside the file of their votes.")
    battles = joined(parts)
    for table in texts:
        add_texts(battles, table)
    return battles.drop(columns="pair_id", errors="ignore"), notes


def count(battles: pd.DataFrame, request: RankRequest) -> Counted:
    if len(names := models_in(battles)) > MOST_MODELS:
        raise InputError(f"The votes name {len(names):,} models, and the limit is {MOST_MODELS}.")
    alike, warnings = namesakes(names), []
    for spellings in alike[:MOST_NAMED]:
        both = " and ".join(map(repr, spellings))
        kept_apart = f"Are {both} one model? They were kept apart."
        warnings.append(f"{both} were taken for one model." if request.merge_case else kept_apart)
    if request.merge_case and alike:
        merged = {name: spellings[0] for spellings in alike for name in spellings}
        named = {"model_a", "model_b", "judge"} & set(battles)
        battles = battles.assign(**{role: mapped(battles[role], lambda name: merged.get(name, name)) for role in named})

    a, b, judge = (places(battles, role, names) for role in ("model_a", "model_b", "judge"))
    unscored = np.isnan(points_of(battles)) & (a != b)
    counts = (a != b) & ~unscored
    own = counts & ((judge == a) | (judge == b) | (column_of(battles, "self_vote") == "yes"))
    dropped = np.zeros_like(own)
    if own.any() and not request.self_votes:
        # Where a contestant is the only judge, leaving its own votes out would leave it unranked.
        unjudged = ~np.isin(range(len(names)), np.r_[a[counts & ~own], b[counts & ~own]])
        alone = own & (unjudged[a] | unjudged[b])
        counts &= ~(dropped := own & ~alone)
        if dropped.any():
            warnings.append(f"Left out, since the judge wrote one of the answers: {dropped.sum():,} of the votes.")
        if alone.any():
            lone = [names[place] for place in np.unique(np.r_[a[alone], b[alone]]) if unjudged[place]]
            warnings.append(
                f"Every vote on {name_list(lone)} is by a judge that wrote one of the answers. "
                "Those votes count, and may flatter the judge."
            )
    if request.style_control and (bare := counts & ~with_answers(battles)).any():
        if not (counts := counts & ~bare).any():
            raise InputError("Style control needs the answers' text, and these votes have none.")
        warnings.append(f"Left out, since style control needs their answers' text: {bare.sum():,} of the votes.")
    if request.style_control and counts.sum() > MOST_STYLED:
        raise InputError(f"Style control takes up to {MOST_STYLED:,} votes, not {counts.sum():,}.")
    if not counts.any():
        raise InputError("There is no vote that counts: each is unscored, or sets a model against itself.")
    tallies = int(unscored.sum()), int((a == b).sum())
    if unranked := sorted(set(models_in(battles)) - set(models_in(battles[counts]))) if not counts.all() else []:
        warnings.append(f"Not ranked, for want of a vote that counts: {name_list(unranked)}.")
    warnings = [*left_out(*tallies, "votes"), *warnings]
    return Counted(battles, counts, *tallies, int(dropped.sum()), bool(own.any()), alike, warnings)


def categories(battles: pd.DataFrame) -> list[str]:
    """The categories' names, the largest first. A vote can be in several."""
    sizes: dict[str, int] = {}
    for cell, size in column_of(battles, "category").value_counts().items():
        for name in listed(cell) if size else []:
            sizes[name] = sizes.get(name, 0) + size
    return sorted(sizes, key=lambda name: (-sizes[name], name))


def in_category(battles: pd.DataFrame, name: str) -> Array:
    return values(column_of(battles, "category"), lambda cell: name in listed(cell))


def _texts_in(file: VoteFile, fault: HeaderError) -> Table:
    """Read a file of the questions or answers that votes refer to. If it is not one, raise `fault`."""
    table = open_table(file.name, file.content or b"", (), None, file.sheet)
    if {"output1", "output2", "label"} <= set(map(key_of, table.columns)):
        raise InputError(f"{file.name} names no models, so it cannot be ranked. Test judges on it under Peer review.")
    if not is_companion(table):
        raise fault
    return table


def votes_in(
    paths: Sequence[Path], columns: Mapping[str, str] | None = None, sheet: str | None = None
) -> dict[str, Any]:
    given = {"columns": columns or {}, "sheet": sheet}
    return {"files": [{"name": path.name, "content": read_bytes(path, MAX_LARGE_BYTES), **given} for path in paths]}
