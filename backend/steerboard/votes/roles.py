"""The columns that a file of votes can hold, and how the names in them are matched."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable

from steerboard.files.tables import Role, folded

FIRST_WON = ("winner_model_a", "winner_a", "a_wins", "model_a_wins")
ROLES = (
    Role("model_a", "Model shown first", ("left", "model_1", "generator_1"), required=True),
    Role("model_b", "Model shown second", ("right", "model_2", "generator_2"), required=True),
    Role("winner", "Winner", ("g1_winner", "preference", *FIRST_WON), required=True),
    # Where the winner's column says only whether the first model won, these have the other outcomes.
    Role("winner_model_b", aliases=("winner_b", "b_wins", "model_b_wins"), offered=False),
    Role("winner_tie", aliases=("winner_draw", "tie", "draw"), offered=False),
    Role("winner_both_bad", aliases=("winner_tie_bothbad", "both_bad"), offered=False),
    Role("g2_winner", "Winner when swapped", offered=False),
    Role("judge", "Judge", ("reviewer", "annotator", "worker", "voter")),
    Role("question_id", "Question", ("question", "prompt", "instruction")),
    Role("turn", "Turn", offered=False),
    Role("category", "Category", ("dataset", "tags")),
    Role("prompt", aliases=("question", "instruction"), offered=False),
    Role("answer_a", "First answer", ("output_1", "response_a", "conversation_a")),
    Role("answer_b", "Second answer", ("output_2", "response_b", "conversation_b")),
    *(Role(f"{name}_{side}", offered=False) for name in ("seconds", "cost") for side in "ab"),
    Role("said", aliases=("g1_judgment",), offered=False),  # The judge's own words.
    Role("said_swapped", aliases=("g2_judgment",), offered=False),
    Role("self_vote", offered=False),  # "yes" where the judge wrote an answer under another name.
    Role("pair_id", aliases=("id",), offered=False),
    Role("vote_count", offered=False),
)
LONGEST_NAME = 200


def tidy(name: str) -> str:
    """The name with its spacing and Unicode form normalised. Letter case still tells two names apart."""
    return " ".join(unicodedata.normalize("NFC", name).split())


def tidy_id(cell: str) -> str:
    """pandas writes 12 as 12.0 in a column that has a blank, and ids must match across files."""
    return re.sub(r"^(\d+)\.0$", r"\1", tidy(cell))


def namesakes(names: Iterable[str]) -> list[list[str]]:
    """The groups of names that differ only in letter case."""
    spellings = defaultdict(list)
    for name in sorted(names):
        spellings[folded(name)].append(name)
    return [each for each in spellings.values() if len(each) > 1]
