"""The method's charts and outcome: each arm's accuracy on the stream, and signs that adapting failed."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from statistics import fmean
from typing import Any, NamedTuple

import numpy as np

from steerboard.measures.reporting import stated
from steerboard.methods.aea.data import Data, Settings
from steerboard.methods.contract import Asset, Chart, Downloads, Outcome, Score, Sheet
from steerboard.methods.estimates import against, brief, direction, gain, mean, points, rate, values_of
from steerboard.training.classifiers.blueprint import ClassifierSpec

OWN, UNADAPTED, STATISTICS, TENT = "AEA", "No adaptation", "Batch statistics", "Tent"
NO_ALIGNMENT, NO_COSINE = "AEA without alignment", "AEA without cosine"
SEEN = "Images seen"

GAP = Chart(
    "gap",
    "The energy gap",
    SEEN,
    "Energy above the clean images'",
    "Unfamiliar images have a higher energy. Closing the gap makes the classifier surer, and not always more right.",
    y_format=".1f",
)
ENERGY = Chart(
    "energy",
    "Energy",
    SEEN,
    "The batch's mean energy",
    "It falls as the classifier grows surer. Add clean images to see how far it is from theirs.",
    y_format=".1f",
)
ERROR = Chart("error", "Errors", SEEN, "Share wrong so far", "Labels are used for this alone.", y_format=".0%")
COMMONEST = Chart(
    "commonest",
    "Watching for collapse",
    SEEN,
    "Share given the commonest answer",
    "Over the last 256 images. A climb towards 100% means one answer for everything.",
    y_format=".0%",
)

ADAPTED, SOURCE, SAMPLES = "classifier.safetensors", "classifier-source.safetensors", "samples.npz"
RECENT, SMALL_BATCH = 256, 16
COLLAPSED, LOPSIDED = 0.9, 0.2  # Warn if one class has this share of the predictions, or this much more than expected.


class Answers(NamedTuple):
    classes: list[int]
    confidences: list[float]
    energies: list[float]
    exported: Sequence[int] = ()  # The classes that the exported classifier gives.


class Control(NamedTuple):
    """The control run, on clean images: their mean energy, and which are right before and after adapting."""

    energy: float
    right_before: list[bool]
    right_after: list[bool]


@dataclass
class Findings:
    rows: list[int]
    labels: list[int]  # Empty if the stream has no labels.
    arms: Mapping[str, Answers]
    control: Control | None
    trained_here: bool

    def right(self, classes: Sequence[int]) -> list[bool]:
        return np.equal(classes, self.labels).tolist()


def commonest(classes: Sequence[int]) -> float:
    """The share of the latest predictions that the most frequent class has."""
    return Counter(recent := classes[-RECENT:]).most_common(1)[0][1] / len(recent)


def summarise(data: Data, settings: Settings, blueprint: ClassifierSpec, found: Findings) -> Outcome:
    arms, names, count = found.arms, blueprint.classes, len(found.rows)
    right = {arm: found.right(each.classes) for arm, each in arms.items()} if found.labels else {}
    scores = {arm: rate(arm, flags) for arm, flags in right.items()}
    source, late = found.control.energy if found.control else 0, min(RECENT, count // 2)
    energies = {arm: mean(arm, np.subtract(each.energies[-late:], source)) for arm, each in arms.items()}
    changed = {arm: rate(arm, np.not_equal(each.classes, arms[UNADAPTED].classes)) for arm, each in arms.items()}

    shift = f"with {settings.corruption}" if data.is_corrupted else "of your stream"
    if right:
        first, second, third = (
            f"{against(gain(right[OWN], right[arm]))} {scores[arm].value:.1%}" for arm in (UNADAPTED, STATISTICS, TENT)
        )
        verdict = (
            f"On {count:,} images {shift}, AEA is right {stated(scores[OWN], '.1%')} of the time: {first} with no "
            f"adaptation, {second} with batch statistics, and {third} with Tent."
        )
    else:
        verdict = (
            f"On {count:,} images {shift}, AEA changes {stated(changed[OWN], '.0%')} of the answers. With no labels "
            "that the classifier knows, nobody can tell whether they are better."
        )
    level = "Energy gap" if found.control else "Energy"
    summary = [
        {"Way": arm, "Accuracy": brief(scores[arm], ".1%") if right else None}
        | {"AEA's lead": brief(gain(right[OWN], right[arm]), "+.1%") if right and arm != OWN else None}
        | {f"{level} at the end": brief(energies[arm], ".2f"), "Answers changed": brief(changed[arm], ".1%")}
        for arm in arms
    ]
    ids = data.stream.ids
    predictions: dict[str, list[Any]] = {
        "Image": [ids[row] for row in found.rows],
        "Label": [names[label] for label in found.labels],
        "Confidence of AEA": np.round(arms[OWN].confidences, 4).tolist(),
    } | {arm: [names[each] for each in each.classes] for arm, each in arms.items()}
    sheets = {
        "ways": Sheet.of("Each way, with 95% intervals", summary).without_blanks(),
        "predictions": Sheet("Predictions", predictions).without_blanks(),
    }
    metrics = values_of("accuracy", scores.values()) | values_of("changed", [changed[OWN]])
    metrics |= values_of("energy_gap" if found.control else "energy", energies.values())
    downloads: Downloads = {ADAPTED: Asset("classifier", "Adapted classifier")}
    downloads |= {SOURCE: Asset("classifier", "Original classifier")} if found.trained_here else {}
    downloads[SAMPLES] = "The stream's first images"
    notes, warnings = _notes(settings, found, energies, late), _warnings(data, settings, found)
    return Outcome(verdict, list(scores.values()), metrics, list(notes), list(warnings), sheets, downloads)


def _notes(settings: Settings, found: Findings, energies: Mapping[str, Score], late: int) -> Iterator[str]:
    answers, control = found.arms[OWN], found.control
    if control:
        yield (
            f"Over the last {late} images, the energy gap is {stated(energies[OWN], '.2f')} with AEA, "
            f"{energies[TENT].value:.2f} with Tent and {energies[UNADAPTED].value:.2f} with no adaptation."
        )
    if control and control.right_before:
        yield (
            f"On clean images the classifier is right {stated(rate('', control.right_before), '.1%')} of the time. "
            f"Adapting to those changes that by {points(gain(control.right_after, control.right_before))}."
        )
    if found.labels:
        accuracy = stated(rate("", found.right(answers.exported)), ".1%")
        yield f"The exported classifier is right on {accuracy} of this stream, whose images it has seen unlabelled."
    sure = np.greater_equal(answers.confidences, settings.confidence).mean()
    yield f"The cosine term acted on {sure:.0%} of the images: those whose confidence reached {settings.confidence:g}."


def _warnings(data: Data, settings: Settings, found: Findings) -> Iterator[str]:
    share, before = (commonest(found.arms[arm].classes) for arm in (OWN, STATISTICS))
    if share >= COLLAPSED or share > before + LOPSIDED:
        yield (
            f"AEA may have collapsed: it ends by giving one answer to {share:.0%} of the images, where batch "
            f"statistics alone gives {before:.0%}. Unless they are so alike, do not use it; try a lower learning rate."
        )
    exported, plain = found.arms[OWN].exported, found.arms[STATISTICS].classes
    if found.labels and direction(gain(found.right(exported), found.right(plain))) < 0:
        yield "The exported classifier is clearly worse than batch statistics alone. For those, set the rate to 0."
    if settings.batch < SMALL_BATCH:
        yield f"Batches of {settings.batch} have unreliable statistics. Use {SMALL_BATCH} or more."
    kinds = found.labels or found.arms[UNADAPTED].classes
    batches = [kinds[start : start + settings.batch] for start in range(0, len(kinds), settings.batch)]
    if not settings.shuffle and fmean(map(commonest, batches)) > max(Counter(kinds).values()) / len(kinds) + LOPSIDED:
        yield "The stream seems to be sorted by class, which ruins batch statistics. Shuffle it if you can."
    if not (found.trained_here or data.stream.split_given) and data.is_corrupted:
        yield "With no test folder, every image was streamed. Any that the classifier was trained on flatter it."
    yield from dict.fromkeys([*(data.clean.notes if data.clean else []), *data.stream.notes])
