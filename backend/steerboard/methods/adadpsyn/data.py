"""The method's settings and data: a pool of private texts for each label. No message here may quote a row."""

import hashlib
import itertools
import json
import math
import random
import re
from collections import Counter
from dataclasses import dataclass, field

from pydantic import Field

from steerboard.core.errors import InputError
from steerboard.files.numbers import labels_in
from steerboard.files.tables import Role, Table, folded
from steerboard.methods import contract
from steerboard.methods.contract import RARE, Inputs, ModelName, rows_by_role, table_of
from steerboard.serving.models import SMALL

OWN, TANG = "AdaDPSyn", "Fixed radius (Tang et al.)"
USUAL_LEVELS = (1.0, 2.0, 4.0, 8.0)
ROLES = (
    Role("text", "Text", ("sentence", "question", "content", "message", "review"), required=True),
    Role("label", "Label", ("class", "category", "target"), required=True),
)
MOST_LABELS, LONGEST_LABEL, FEWEST_TESTED = 20, 60, 4
EXAMPLE_TESTED = 200
OPENINGS = ("", "Hello, ", "Hi, ", "Please help, ", "Sorry, but ", "Again ")
ENDINGS = (".", " today.", " this week.", " since Monday.", " for the second time.")
TICKETS = {
    "Billing": (
        "I was charged {} for my {}",
        "twice|too much|a late fee|extra tax|in error",
        "order|plan|card|renewal",
    ),
    "Delivery": (
        "my {1} {0}",
        "has not arrived|came damaged|is lost in the post|is late|went elsewhere",
        "parcel|package|box|shipment",
    ),
    "Login": (
        "I cannot {} my {}",
        "log in to|sign in to|unlock|reset the password of|get into",
        "account|profile|app|dashboard",
    ),
}


class Settings(contract.Settings):
    model: ModelName = Field(SMALL.name, description="A copy on this server reads the private rows.")
    epsilon: float = Field(8, gt=0, le=50, title="ε, the privacy budget", description="Lower is more private.")
    delta: float = Field(
        1e-5, ge=1e-12, le=0.01, title="δ", description="The chance that ε fails to hold. At most 1 over the rows."
    )
    comparison: bool = Field(
        False,
        title="Compare with other budgets and methods",
        description="It spends far more, and its figures are not private. Leave it off for a real release.",
    )
    description: str = Field(
        "Short texts", max_length=300, title="What the texts are", description="Such as: Support tickets. It is public."
    )
    labels: str = Field("", max_length=2_000, title="Labels to use", description="With commas. Blank means all.")
    shots: int = Field(1, ge=1, le=8, title="Examples for each label")
    account: str = Field(
        "",
        max_length=200,
        title="Ledger account",
        description="Name one to add up the spending on tables that share no rows, but the same people.",
    )
    limit: float | None = Field(
        None, gt=0, title="Most ε in all", description="A run that would take the ledger past this is refused."
    )
    tokens: int = Field(6, ge=1, le=200, title="Tokens in an example", description="At most. T.", **RARE)
    groups: int = Field(8, ge=2, le=100, title="Prompts for each token", description="M.", **RARE)
    group_size: int = Field(1, ge=1, le=8, title="Rows in each prompt", description="N.", **RARE)
    candidates: int = Field(100, ge=2, le=200, title="Candidate tokens", description="K.", **RARE)
    shrinkings: int = Field(2, ge=0, le=5, title="Rounds of shrinking", description="H.", **RARE)
    margin: float = Field(0.25, ge=0, le=2, title="λ, the ball's margin", **RARE)
    radius_noise: float = Field(15, gt=0, le=1_000, description="s0.", **RARE)
    count_noise: float = Field(5, gt=0, le=1_000, description="s2.", **RARE)
    record_tokens: int = Field(48, ge=4, le=256, title="Tokens read of a row", **RARE)
    tested: int = Field(20, ge=4, le=5_000, title="Test rows", description="At most.", **RARE)

    @property
    def levels(self) -> list[float]:
        """The values of ε to run at. The chosen one comes first, and replaces the usual level nearest to it."""
        others = sorted(USUAL_LEVELS, key=lambda level: abs(math.log(level / self.epsilon)))[1:]
        return [self.epsilon, *(sorted(others) if self.comparison else [])]


@dataclass
class Records:
    pools: dict[str, list[str]] = field(repr=False)
    test: list[tuple[str, str]] = field(repr=False)  # Texts with their labels.
    digest: str = field(repr=False)  # Identifies the texts, in any order and format. Only the ledger sees it.
    fingerprints: set[str] = field(repr=False)  # Digests shared with any table that has many of the same rows.
    left_out: int


def example(settings: Settings, seed: int) -> Inputs:
    rows = [
        [(text := opening + form.format(first, second) + ending)[0].upper() + text[1:], label]
        for label, (form, *slots) in TICKETS.items()
        for opening, first, second, ending in itertools.product(OPENINGS, *(slot.split("|") for slot in slots), ENDINGS)
    ]
    random.Random(0).shuffle(rows)
    private = table_of("tickets.csv", ["text", "label"], rows[EXAMPLE_TESTED:], ROLES)
    public = table_of("public tickets.csv", ["text", "label"], rows[:EXAMPLE_TESTED], ROLES)
    return Inputs({"private": [private], "test": [public]})


def read(inputs: Inputs, settings: Settings) -> Records:
    [table] = inputs.tables["private"]
    if any(len(table.columns[index].split()) > 4 for index in table.roles.values()):
        raise InputError(
            f"{table.title} seems to begin with a row. Headers are public, so add one, such as text, label."
        )
    if not any(map(str.strip, table.column("text"))):
        raise InputError(f"{table.title} has nothing in its text column.")
    if settings.delta > (largest := 1 / len(table.rows)):
        raise InputError(f"With {len(table.rows):,} rows, δ must be at most {largest:.1e}, or it lets one out.")
    rows, drawn = _rows(table), settings.groups * settings.group_size
    pools = {label: [text for text, own in rows if own == folded(label)] for label in _labels(table, settings, drawn)}
    test = list[tuple[str, str]]()
    for public in inputs.tables.get("test", []):
        names = {folded(label): label for label in pools}
        test = [(text, names[label]) for text, label in _rows(public) if label in names]
        if len(test) < FEWEST_TESTED:
            raise InputError(f"{public.title} needs {FEWEST_TESTED} rows with the private table's labels.")
    left_out, held_out = len(table.rows) - sum(map(len, pools.values())), settings.comparison and not test
    for label, pool in pools.items() if held_out else ():
        random.Random(0).shuffle(pool)  # The split depends only on the rows' positions, never on their text.
        count = min(-(-settings.tested // len(pools)), len(pool) // 3)
        test += [(pool.pop(), label) for _ in range(count)]
    test = random.Random(0).sample(test, min(settings.tested, len(test)))
    digest = hashlib.sha256(json.dumps(sorted(folded(text) for text in table.column("text"))).encode()).hexdigest()
    return Records(pools, test, digest, _fingerprints(table), left_out)


def _fingerprints(table: Table) -> set[str]:
    """Digests of pairs of rows, adjacent in an arbitrary order, so that none can confirm a guess at one row."""
    own = sorted({hashlib.sha256(folded(text).encode()).digest() for text in table.column("text")})
    return {hashlib.sha256(first + second).hexdigest()[:16] for first, second in itertools.pairwise(own)}


def _rows(table: Table) -> list[tuple[str, str]]:
    """Each row's text and label. A blank text stays, so that no pool's size depends on what its rows say."""
    return [(" ".join(row["text"].split()), folded(row["label"])) for row in rows_by_role(table)]


def _labels(table: Table, settings: Settings, drawn: int) -> list[str]:
    """The labels that have enough rows. A rare label may itself be a secret, so it is never named."""
    spellings = Counter(" ".join(label.split()) for label in labels_in(table))
    names = {folded(label): label for label, _ in reversed(spellings.most_common())}
    counts, needed = Counter(map(folded, labels_in(table))), 2 * drawn
    usable = sorted(names[key] for key, count in counts.items() if 0 < len(key) <= LONGEST_LABEL and count >= needed)
    if wanted := {folded(each) for each in re.split(r"[,;]", settings.labels) if each.strip()}:
        if lacking := wanted.difference(map(folded, usable)):
            raise InputError(f"The label '{min(lacking)[:80]}' does not have the {needed} rows that it needs.")
        usable = [label for label in usable if folded(label) in wanted]
    if not 2 <= len(usable) <= MOST_LABELS:
        raise InputError(f"It takes 2 to {MOST_LABELS} labels with {needed} rows each, and there are {len(usable)}.")
    return usable
