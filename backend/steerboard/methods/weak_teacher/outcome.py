"""The method's charts and outcome: how far the teacher can be trusted, its labels, and the pairs to review."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from steerboard.measures.reporting import stated
from steerboard.methods.contract import Chart, Outcome, Score, Sheet
from steerboard.methods.estimates import against, brief, lead, share, values_of
from steerboard.methods.preferences import COIN, hits
from steerboard.methods.weak_teacher.data import Dataset
from steerboard.training.heads import Array

TEACHER = "Teacher"
WEAK, WEIGHTED, ORIGINAL = "Student: weak labels", "Student: weak, by confidence", "Student: original labels"
ALONE, RANDOM = "Student: labelled pairs alone", "Student: as many random errors"

CONFIDENCE = Chart(
    "confidence",
    "Is it right more often when it is sure?",
    "Most confident pairs kept (%)",
    "Agreement with the original labels",
    "On all labelled pairs that the teacher did not learn from. If the line is high on the left, you can keep its "
    "surest labels and review the rest.",
    y_format=".0%",
)
LOSS = Chart(
    "loss",
    "Learning by DPO",
    "Update",
    "Loss",
    "Each batch's, before it is learnt from. At 0.69 a model has no preference. Weighting by confidence shrinks it.",
    y_format=".2f",
)
BANDS = ("Highest third", "Middle third", "Lowest third")


def confidence(margins: Array) -> Array:
    """C = 2·σ(|Δ|) − 1. It ranks the labels by confidence, but is not a probability."""
    return np.tanh(abs(margins) / 2)


def by_confidence(dataset: Dataset, margins: Array) -> Array:
    return dataset.unseen[np.argsort(-abs(margins[dataset.unseen]), kind="stable")]


def agreement(dataset: Dataset, margins: Array, indices: Array, name: str = "") -> Score:
    return share(name, hits((margins * dataset.labels)[indices]), dataset.prompts(indices))


def summarise(dataset: Dataset, margins: Array, others: Mapping[str, Array]) -> Outcome:
    """`others` holds each student's and baseline's margins on the test pairs, or on the first few of them."""
    prompts, surest = dataset.prompts(dataset.test), by_confidence(dataset, margins)
    teacher = agreement(dataset, margins, dataset.test, TEACHER)
    scores = {name: share(name, hits(values), prompts[: len(values)]) for name, values in others.items()}
    thirds = np.array_split(surest, len(BANDS))
    bands = [agreement(dataset, margins, indices, name) for name, indices in zip(BANDS, thirds, strict=True)]
    floors = np.array([abs(margins[indices]).min() for indices in thirds[:-1]])

    def rows(indices: Array) -> list[dict[str, Any]]:
        indices = indices[margins[indices] != 0]
        return [
            {"prompt": pair.prompt, "chosen": pair.chosen, "rejected": pair.rejected}
            | {"confidence": round(float(confidence(margins[index])), 4)}
            | {"agreement at such confidence": brief(bands[(abs(margins[index]) < floors).sum()], ".0%")}
            for index, pair in zip(indices, dataset.ordered(indices, margins[indices]), strict=True)
        ]

    gap = lead(hits(others[WEAK]), hits(others[ORIGINAL]), prompts)
    verdict = (
        f"The teacher agrees with {stated(teacher, '.0%')} of held-out labels, and with "
        f"{brief(bands[0], '.0%')} in the third where it is surest. A student of its labels reaches "
        f"{scores[WEAK].value:.0%}: {against(gap)} {scores[ORIGINAL].value:.0%} with the original labels."
    )
    shorter = [
        np.mean([len(pair.chosen) < len(pair.rejected) for pair in dataset.ordered(surest, labels[surest])])
        for labels in (margins, dataset.labels)
    ]
    notes = [
        f"The teacher learnt from {len(dataset.train):,} pairs and labelled {len(dataset.hidden):,} for the students. "
        f"{len(dataset.test):,} more are the test.",
        f"Weak less original labels is {stated(gap, '+.1%')}. No clear difference does not show that they are equal.",
        f"The teacher picks the shorter answer in {shorter[0]:.0%} of these pairs, and the labels in {shorter[1]:.0%}.",
        "The tables of pairs show their texts as they are, with anything offensive in them.",
    ]
    if fewer := [name for name, values in others.items() if len(values) < len(prompts)]:
        notes.append(f"{' and '.join(fewer).capitalize()} saw only {len(others[fewer[0]])} of the test pairs.")
    warnings = []
    if not teacher.interval or teacher.interval[0] <= 0.5:
        warnings.append("On the test pairs the teacher is not clearly better than a coin. Do not rely on its labels.")
    if ties := int((margins[np.r_[surest, dataset.new]] == 0).sum()):
        warnings.append(f"The teacher found {ties:,} pairs exactly equal, and left them unlabelled.")

    table = [
        {"Confidence": band.name, "Pairs": len(indices), "Agreement (95% interval)": brief(band, ".1%")}
        for band, indices in zip(bands, thirds, strict=True)
    ]
    disputed = rows(surest[(margins * dataset.labels)[surest] < 0])
    names = {"chosen": "teacher's choice", "rejected": "original choice"}
    tables = {
        "confidence": ("Agreement by confidence", table),
        "labelled": ("The teacher's labels", rows(dataset.unseen)),
        "newly_labelled": ("Your unlabelled pairs, labelled", rows(dataset.new)),
        "review": ("Where it differs", [{names.get(key, key): cell for key, cell in row.items()} for row in disputed]),
    }
    every = [teacher, *scores.values(), Score(name=COIN, value=0.5)]
    metrics = values_of("agreement", [*every, *bands]) | {"disputed": len(disputed), "ties": ties}
    sheets = {key: Sheet.of(title, content) for key, (title, content) in tables.items() if content}
    return Outcome(verdict, every, metrics, notes, warnings, sheets)
