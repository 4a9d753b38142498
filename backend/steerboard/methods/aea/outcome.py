"""What adapting came to, and the signs that it went wrong."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from statistics import fmean
from typing import Any, NamedTuple

import numpy as np

from steerboard.methods.aea.charts import OWN, STATISTICS, TENT, UNADAPTED
from steerboard.methods.aea.material import Material
from steerboard.methods.aea.settings import Settings
from steerboard.methods.contract import Asset, Downloads, Outcome, Score, Sheet
from steerboard.methods.estimates import against, brief, direction, gain, mean, points, rate, stated, values_of
from steerboard.training.classifiers.blueprint import Blueprint

ADAPTED, SOURCE, SAMPLES = "classifier.safetensors", "classifier-source.safetensors", "samples.npz"
RECENT, SMALL_BATCH = 256, 16
COLLAPSED, LOPSIDED = 0.9, 0.2  # The commonest answer's share, and its rise over another's.


class Answers(NamedTuple):
    classes: list[int]
    confidences: list[float]
    energies: list[float]
    exported: Sequence[int] = ()  # The classes that the exported classifier gives.


class Control(NamedTuple):
    """On clean images."""

    energy: float
    right_before: list[bool]
    right_after: list[bool]


@dataclass
class Findings:
    rows: list[int]
    labels: list[int]  # Empty for a stream with none.
    ways: Mapping[str, Answers]
    control: Control | None
    trained_here: bool

    def right(self, classes: Sequence[int]) -> list[bool]:
        return np.equal(classes, self.labels).tolist()


def commonest(classes: Sequence[int]) -> float:
    return Counter(recent := classes[-RECENT:]).most_common(1)[0][1] / len(recent)


def outcome(material: Material, settings: Settings, blueprint: Blueprint, found: Findings) -> Outcome:
    ways, names, count = found.ways, blueprint.classes, len(found.rows)
    right = {way: found.right(own.classes) for way, own in ways.items()} if found.labels else {}
    scores = {way: rate(way, flags) for way, flags in right.items()}
    source, late = found.control.energy if found.control else 0, min(RECENT, count // 2)
    energies = {way: mean(way, np.subtract(own.energies[-late:], source)) for way, own in ways.items()}
    changed = {way: rate(way, np.not_equal(own.classes, ways[UNADAPTED].classes)) for way, own in ways.items()}

    shift = f"with {settings.corruption}" if material.is_corrupted else "of your stream"
    if right:
        first, second, third = (
            f"{against(gain(right[OWN], right[way]))} {scores[way].value:.1%}" for way in (UNADAPTED, STATISTICS, TENT)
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
        {"Way": way, "Accuracy": brief(scores[way], ".1%") if right else None}
        | {"AEA's lead": brief(gain(right[OWN], right[way]), "+.1%") if right and way != OWN else None}
        | {f"{level} at the end": brief(energies[way], ".2f"), "Answers changed": brief(changed[way], ".1%")}
        for way in ways
    ]
    ids = material.stream.ids
    predictions: dict[str, list[Any]] = {
        "Image": [ids[row] for row in found.rows],
        "Label": [names[label] for label in found.labels],
        "Confidence of AEA": np.round(ways[OWN].confidences, 4).tolist(),
    } | {way: [names[each] for each in own.classes] for way, own in ways.items()}
    sheets = {
        "ways": Sheet.of("Each way, with 95% intervals", summary).without_blanks(),
        "predictions": Sheet("Predictions", predictions).without_blanks(),
    }
    metrics = values_of("accuracy", scores.values()) | values_of("changed", [changed[OWN]])
    metrics |= values_of("energy_gap" if found.control else "energy", energies.values())
    downloads: Downloads = {ADAPTED: Asset("classifier", "Adapted classifier")}
    downloads |= {SOURCE: Asset("classifier", "Original classifier")} if found.trained_here else {}
    downloads[SAMPLES] = "The stream's first images"
    notes, warnings = _notes(settings, found, energies, late), _warnings(material, settings, found)
    return Outcome(verdict, list(scores.values()), metrics, list(notes), list(warnings), sheets, downloads)


def _notes(settings: Settings, found: Findings, energies: Mapping[str, Score], late: int) -> Iterator[str]:
    own, control = found.ways[OWN], found.control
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
        accuracy = stated(rate("", found.right(own.exported)), ".1%")
        yield f"The exported classifier is right on {accuracy} of this stream, whose images it has seen unlabelled."
    sure = np.greater_equal(own.confidences, settings.confidence).mean()
    yield f"The cosine term acted on {sure:.0%} of the images: those whose confidence reached {settings.confidence:g}."


def _warnings(material: Material, settings: Settings, found: Findings) -> Iterator[str]:
    share, before = (commonest(found.ways[way].classes) for way in (OWN, STATISTICS))
    if share >= COLLAPSED or share > before + LOPSIDED:
        yield (
            f"AEA may have collapsed: it ends by giving one answer to {share:.0%} of the images, where batch "
            f"statistics alone gives {before:.0%}. Unless they are so alike, do not use it; try a lower learning rate."
        )
    exported, plain = found.ways[OWN].exported, found.ways[STATISTICS].classes
    if found.labels and direction(gain(found.right(exported), found.right(plain))) < 0:
        yield "The exported classifier is clearly worse than batch statistics alone. For those, set the rate to 0."
    if settings.batch < SMALL_BATCH:
        yield f"Batches of {settings.batch} have unreliable statistics. Use {SMALL_BATCH} or more."
    kinds = found.labels or found.ways[UNADAPTED].classes
    batches = [kinds[start : start + settings.batch] for start in range(0, len(kinds), settings.batch)]
    if not settings.shuffle and fmean(map(commonest, batches)) > max(Counter(kinds).values()) / len(kinds) + LOPSIDED:
        yield "The stream seems to be sorted by class, which ruins batch statistics. Shuffle it if you can."
    if not (found.trained_here or material.stream.split_given) and material.is_corrupted:
        yield "With no test folder, every image was streamed. Any that the classifier was trained on flatter it."
    yield from dict.fromkeys([*(material.clean.notes if material.clean else []), *material.stream.notes])
