"""The private table, as a pool of texts for each label. No message here may quote a row."""

import hashlib
import itertools
import json
import random
import re
from collections import Counter
from dataclasses import dataclass, field

from steerboard.core.errors import InputError
from steerboard.files.numbers import labels_in
from steerboard.files.tables import Role, Table, folded
from steerboard.methods.adadpsyn.settings import Settings
from steerboard.methods.contract import Inputs, rows_by_role, table_of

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
