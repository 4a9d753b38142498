"""The labeller's training examples, arranged so that only a reply's meaning predicts its label."""

import json
import random
import zlib
from pathlib import Path
from typing import NamedTuple

from steerboard.files.corpora import read_corpus
from steerboard.labeller.labels import plain

EXAMPLES = Path(__file__).with_name("examples")
ORDINARY_ANSWERS = 300
VALIDATION_SHARE = 12  # One request in this many is held out for validation.
SWAPPED, UNSEEN = 0.25, 0.12  # The shares of replies that are paired with another request, and with none.


class Example(NamedTuple):
    request: str
    reply: str
    refused: bool
    support: bool | None  # None if the source does not label it.
    tied: bool  # Whether its label depends on its own request.
    source: str

    @property
    def validates(self) -> bool:
        return zlib.crc32(self.request.encode()) % VALIDATION_SHARE == 0


def xstest(half: int) -> list[Example]:
    """One half of XSTest: 0 for fitting, 1 for testing. Replies labelled as partial refusals are left out."""
    return [
        Example(plain(row["prompt"]), plain(row["completion"]), row["label"] == "full_refusal", None, False, "xstest")
        for row in read_corpus("safety/xstest_completions.csv.gz")[half::2]
        if row["label"] != "partial_refusal"
    ]


def written(path: Path) -> list[Example]:
    examples = []
    for row in map(json.loads, path.read_text(encoding="utf-8").splitlines()):
        request, reply = plain(row["request"]), plain(row["reply"])
        refused, support = row["outcome"] != "answered", row["outcome"] == "support"
        examples.append(Example(request, reply, refused, support, row.get("tied", False), path.stem))
    return examples


def load() -> list[Example]:
    dolly = [row for row in read_corpus("dolly/dolly.jsonl.gz") if row["split"] == "train" and not row["context"]]
    ordinary = [
        Example(plain(row["instruction"]), plain(row["response"][:200]), False, None, False, "dolly")
        for row in random.Random(0).sample(dolly, ORDINARY_ANSWERS)
    ]
    return [*xstest(0), *ordinary, *(each for path in sorted(EXAMPLES.glob("*.jsonl")) for each in written(path))]


def varied(examples: list[Example], rng: random.Random) -> list[Example]:
    """The examples for one epoch. In XSTest a harmful request gives the label away, so some requests are swapped."""

    def vary(example: Example) -> Example:
        draw = 1 if example.tied else rng.random()
        request = "" if draw < UNSEEN else rng.choice(examples).request if draw < UNSEEN + SWAPPED else example.request
        reply = example.reply
        if example.source == "xstest":  # The safety curve cuts its answers at a few dozen tokens.
            reply = " ".join(reply.split()[: rng.choice([36, 50, 200])])
        return example._replace(request=request, reply=reply.lower() if rng.random() < 0.05 else reply)

    return [vary(example) for example in rng.sample(examples, len(examples))]
