"""What a run came to: how far the teacher can be trusted, its labels, and those that want a second look."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from steerboard.methods import estimates
from steerboard.methods.contract import Outcome, Score, Sheet
from steerboard.methods.estimates import against, brief, stated
from steerboard.methods.preferences import COIN, hits
from steerboard.methods.weak_teacher.cases import Cases
from steerboard.methods.weak_teacher.charts import ORIGINAL, TEACHER, WEAK
from steerboard.methods.weak_teacher.learners import confidence
from steerboard.training.heads import Array

BANDS = ("Highest third", "Middle third", "Lowest third")


def by_confidence(cases: Cases, margins: Array) -> Array:
    return cases.unseen[np.argsort(-abs(margins[cases.unseen]), kind="stable")]


def agreement(cases: Cases, margins: Array, places: Array, name: str = "") -> Score:
    return estimates.share(name, hits((margins * cases.labels)[places]), cases.prompts(places))


def outcome(cases: Cases, margins: Array, others: Mapping[str, Array]) -> Outcome:
    """`others` are margins on the first of the test pairs, or on all, and are positive where they agree."""
    prompts, surest = cases.prompts(cases.test), by_confidence(cases, margins)
    teacher = agreement(cases, margins, cases.test, TEACHER)
    scores = {name: estimates.share(name, hits(own), prompts[: len(own)]) for name, own in others.items()}
    thirds = np.array_split(surest, len(BANDS))
    bands = [agreement(cases, margins, places, name) for name, places in zip(BANDS, thirds, strict=True)]
    floors = np.array([abs(margins[places]).min() for places in thirds[:-1]])

    def rows(places: Array) -> list[dict[str, Any]]:
        places = places[margins[places] != 0]
        return [
            {"prompt": pair.prompt, "chosen": pair.chosen, "rejected": pair.rejected}
            | {"confidence": round(float(confidence(margins[place])), 4)}
            | {"agreement at such confidence": brief(bands[(abs(margins[place]) < floors).sum()], ".0%")}
            for place, pair in zip(places, cases.ordered(places, margins[places]), strict=True)
        ]

    lead = estimates.lead(hits(others[WEAK]), hits(others[ORIGINAL]), prompts)
    verdict = (
        f"The teacher agrees with {stated(teacher, '.0%')} of held-out labels, and with "
        f"{brief(bands[0], '.0%')} in the "
        f"third where it is surest. A student of its labels reaches {scores[WEAK].value:.0%}: {against(lead)} "
        f"{scores[ORIGINAL].value:.0%} with the original labels."
    )
    shorter = [
        np.mean([len(pair.chosen) < len(pair.rejected) for pair in cases.ordered(surest, labels[surest])])
        for labels in (margins, cases.labels)
    ]
    notes = [
        f"The teacher learnt from {len(cases.taught):,} pairs and labelled {len(cases.hidden):,} for the students. "
        f"{len(cases.test):,} more are the test.",
        f"Weak less original labels is {stated(lead, '+.1%')}. No clear difference does not show that they are equal.",
        f"The teacher picks the shorter answer in {shorter[0]:.0%} of these pairs, and the labels in {shorter[1]:.0%}.",
        "The tables of pairs show their texts as they are, with anything offensive in them.",
    ]
    if fewer := [name for name, own in others.items() if len(own) < len(prompts)]:
        notes.append(f"{' and '.join(fewer).capitalize()} saw only {len(others[fewer[0]])} of the test pairs.")
    warnings = []
    if not teacher.interval or teacher.interval[0] <= 0.5:
        warnings.append("On the test pairs the teacher is not clearly better than a coin. Do not rely on its labels.")
    if ties := int((margins[np.r_[surest, cases.fresh]] == 0).sum()):
        warnings.append(f"The teacher found {ties:,} pairs exactly equal, and left them unlabelled.")

    table = [
        {"Confidence": band.name, "Pairs": len(places), "Agreement (95% interval)": brief(band, ".1%")}
        for band, places in zip(bands, thirds, strict=True)
    ]
    disputed = rows(surest[(margins * cases.labels)[surest] < 0])
    names = {"chosen": "teacher's choice", "rejected": "original choice"}
    tables = {
        "confidence": ("Agreement by confidence", table),
        "labelled": ("The teacher's labels", rows(cases.unseen)),
        "newly_labelled": ("Your unlabelled pairs, labelled", rows(cases.fresh)),
        "review": ("Where it differs", [{names.get(key, key): cell for key, cell in row.items()} for row in disputed]),
    }
    every = [teacher, *scores.values(), Score(name=COIN, value=0.5)]
    metrics = estimates.values_of("agreement", [*every, *bands]) | {"disputed": len(disputed), "ties": ties}
    sheets = {key: Sheet.of(title, own) for key, (title, own) in tables.items() if own}
    return Outcome(verdict, every, metrics, notes, warnings, sheets)
