"""Preference pairs: `prompt, chosen, rejected`, conversations as in HH-RLHF and TRL, or votes with their texts."""

import json
import re
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, NamedTuple

from steerboard.core.errors import InputError
from steerboard.files.tables import Role, Table, folded, key_of
from steerboard.votes import roles as vote_roles
from steerboard.votes.layouts import vote_sheets

if TYPE_CHECKING:
    import pandas as pd

ROLES = (
    Role("prompt", "Prompt", ("question", "instruction", "input")),
    Role("chosen", "Preferred answer", ("preferred", "response_chosen", "chosen_response"), required=True),
    Role("rejected", "The other answer", ("response_rejected", "rejected_response"), required=True),
)
MOST_PAIRS, LONGEST_TEXT = 200_000, 20_000  # The second is in characters.
SPEAKER = re.compile(r"(?:\A\s*|\n\n)(Human|User|Assistant|System):[ \t]?")
REASONS = {  # Why a pair can be left out.
    "empty": "with an empty prompt or answer",
    "identical": "with two identical answers",
    "overlong": "overlong",
    "unmatched": "whose two conversations differ before the last answer",
}
Turn = tuple[str, str]  # A role and its text.


class Pair(NamedTuple):
    prompt: str
    chosen: str
    rejected: str
    row: int = 0  # The pair's index in the table.

    @property
    def opening(self) -> str:
        """The user's first turn. Pairs that share it must never be split between training and testing."""
        return folded(next((text for role, text in turns_in(self.prompt) if role == "user"), ""))

    def swapped(self) -> "Pair":
        return self._replace(chosen=self.rejected, rejected=self.chosen)


@dataclass
class Preferences:
    pairs: list[Pair] = field(default_factory=list)
    left_out: Counter[str] = field(default_factory=Counter)  # By the keys of REASONS.
    notes: list[str] = field(default_factory=list)

    @property
    def warnings(self) -> list[str]:
        counts = ", ".join(f"{self.left_out[key]:,} {reason}" for key, reason in REASONS.items() if self.left_out[key])
        return ([f"Pairs left out: {counts}."] if counts else []) + self.notes

    @property
    def counts(self) -> dict[str, float]:
        return {f"{reason}_pairs": self.left_out[reason] for reason in REASONS}

    def where(self, fits: Callable[[Pair], bool]) -> "Preferences":
        """Only the pairs that fit. The others are counted as overlong."""
        kept = list(filter(fits, self.pairs))
        return Preferences(kept, self.left_out + Counter(overlong=len(self.pairs) - len(kept)), self.notes)

    def require(self, prompts: int) -> None:
        if (found := len({pair.opening for pair in self.pairs})) < prompts:
            lack = f"It takes usable pairs on at least {prompts} different prompts, and there are {found}."
            raise InputError(" ".join([lack, *self.warnings]))


def pair_sheets(
    name: str, content: bytes, roles: Sequence[Role], chosen: Mapping[str, str], only: str | None = None
) -> Iterator[Table]:
    """Like `tables.sheets`, but a table of votes is turned into preference pairs."""
    for table in vote_sheets(name, content, roles, chosen, only):
        voted = "chosen" not in map(key_of, table.columns) and table.fits(vote_roles.ROLES)
        yield _from_votes(table) if voted else table


def read_preferences(table: Table, sides: tuple[str, str] = ("chosen", "rejected")) -> Preferences:
    if len(table.rows) > MOST_PAIRS:
        raise InputError(f"{table.title} has {len(table.rows):,} pairs, and the limit is {MOST_PAIRS:,}.")
    found = Preferences(notes=list(table.notes))
    prompts = table.column("prompt") if "prompt" in table.roles else [""] * len(table.rows)
    for row, (prompt, *answers) in enumerate(zip(prompts, *map(table.column, sides), strict=True)):
        (before, chosen), (other_before, rejected) = (_last_answer(each, bool(prompt.strip())) for each in answers)
        prompt = before or (as_prompt(turns) if (turns := _listed_turns(prompt)) else prompt).strip()
        if not (prompt and chosen and rejected):
            found.left_out["empty"] += 1
        elif before != other_before:
            found.left_out["unmatched"] += 1
        elif chosen.split() == rejected.split():
            found.left_out["identical"] += 1
        elif max(map(len, (prompt, chosen, rejected))) > LONGEST_TEXT:
            found.left_out["overlong"] += 1
        else:
            found.pairs.append(Pair(prompt, chosen, rejected, row))
    if not found.pairs and "prompt" not in table.roles:
        raise InputError(f"{table.title} needs a 'prompt' column, or whole conversations as its two answers.")
    return found


def turns_in(prompt: str) -> list[Turn]:
    """A prompt that begins with "Human:", "User:" or "System:" is a conversation. Any other is the user's one turn."""
    _, *parts = SPEAKER.split(prompt) if SPEAKER.match(prompt) else [""]
    turns = [
        (who.lower().replace("human", "user"), said.strip()) for who, said in zip(parts[::2], parts[1::2], strict=True)
    ]
    turns = [turn for turn in turns if turn[1]]
    return turns if turns and turns[-1][0] == "user" else [("user", prompt.strip())]


def as_prompt(turns: Sequence[Turn]) -> str:
    """The turns as one prompt. This is the inverse of `turns_in`."""
    if len(turns) == 1 and turns[0][0] == "user":
        return turns[0][1]
    return "\n\n".join(f"{role.capitalize()}: {text}" for role, text in turns)


def majority_pairs(battles: "pd.DataFrame") -> list[tuple[str, str, str]]:
    """A prompt, the chosen answer and the rejected, once for each pair that won more of its votes than it lost."""
    return [pair for pair in _decided(battles) if pair[1] != pair[2] and all(text.strip() for text in pair)]


def _decided(battles: "pd.DataFrame") -> list[tuple[str, str, str]]:
    from steerboard.votes.battles import column_of, points_of  # It loads pandas.

    leads: Counter[tuple[str, str, str]] = Counter()
    if {"prompt", "answer_a", "answer_b"} <= set(battles):
        texts = (column_of(battles, role) for role in ("prompt", "answer_a", "answer_b"))
        for points, prompt, a, b in zip(points_of(battles), *texts, strict=True):
            if points in (0, 1):
                leads[prompt, min(a, b), max(a, b)] += 1 if a == b or points == (a < b) else -1
    return [(prompt, a, b) if lead > 0 else (prompt, b, a) for (prompt, a, b), lead in leads.items() if lead]


def _from_votes(table: Table) -> Table:
    from steerboard.files.columns import Columns
    from steerboard.votes.battles import read_battles

    battles = read_battles(Columns.of(table))
    if not (rows := [list(pair) for pair in _decided(battles)]):
        raise InputError(f"{table.title} has no vote with a winner and its texts: prompt, answer_a and answer_b.")
    note = f"{len(battles):,} votes make {len(rows):,} pairs. Ties are left out, and a pair goes by its majority."
    return Table(table.name, ["prompt", "chosen", "rejected"], rows, sheet=table.sheet, notes=[*table.notes, note])


def _last_answer(cell: str, has_prompt: bool) -> tuple[str, str]:
    """What stands before the answer, if the cell holds a whole conversation, and the answer."""
    if (turns := _listed_turns(cell)) is not None:
        return as_prompt(turns[:-1]), turns[-1][1]
    if has_prompt or not SPEAKER.match(cell):
        return "", cell.strip()
    before, _, answer = cell.rpartition("\n\nAssistant:")
    return before.strip(), answer.strip()


def _listed_turns(cell: str) -> list[Turn] | None:
    if cell.startswith("["):
        with suppress(ValueError, LookupError, TypeError, AttributeError, RecursionError):
            return [(each["role"].lower(), each["content"].strip()) for each in json.loads(cell)] or None
    return None
