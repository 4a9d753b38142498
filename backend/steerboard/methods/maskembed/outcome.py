"""The method's charts and outcome: the reconstruction errors, and the probes' scores."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from steerboard.measures.reporting import stated
from steerboard.methods.contract import Chart, Downloads, Outcome, Score, Sheet
from steerboard.methods.estimates import against, brief, difference, mean, points, values_of
from steerboard.methods.maskembed.data import FEWEST_TESTED, Data

OWN, FROZEN, MEAN = "MaskEmbed", "Frozen encoder", "Each position's mean"
ORIGINAL, EARLIER, POSITION = "Original", "Original, second-to-last block", "Position alone"

LOSS = Chart(
    "loss",
    "Reproducing the teacher",
    "Epoch",
    "Error on test images",
    "A rise means that it is learning its training images by heart. The last epoch is kept, whatever this shows.",
    y_format=".2f",
)

ENCODER, MAPS, FEW_IMAGES = "encoder.zip", "maps.npz", 30


class Probed(NamedTuple):
    classes: list[int]
    images: int
    # For each set of features: average precision and recall, each on the test images and then on bootstrap samples.
    transformer: dict[str, list[list[float]]]
    linear: dict[str, list[list[float]]]


def resampled(name: str, values: ArrayLike) -> Score:
    """A score from its value followed by its bootstrap values."""
    value, *drawn = np.asarray(values)
    return Score(name=name, value=value, interval=tuple(np.quantile(drawn, [0.025, 0.975])))


def summarise(
    data: Data, losses: Mapping[str, Sequence[float]], probed: Probed | None, trained: int, grid: int, side: int
) -> Outcome:
    scores = {arm: mean(arm, each) for arm, each in losses.items()}
    over_mean, over_frozen = (
        f"{against(difference(losses[OWN], losses[arm]))} {scores[arm].value:.3f}" for arm in (MEAN, FROZEN)
    )
    verdict = (
        f"MaskEmbed's error in reproducing the teacher is {stated(scores[OWN], '.3f')}: {over_mean} for each "
        f"position's mean, and {over_frozen} with a frozen encoder."
    )
    notes = [
        f"It learnt from {trained:,} images at {side} pixels, in {grid} by {grid} patches, and was "
        f"tested on {len(losses[OWN])}."
    ]
    metrics, warnings, sheets = values_of("reconstruction", scores.values()), list(data.examples.notes), {}
    if probed:
        precision = {arm: resampled(arm, each[0]) for arm, each in probed.transformer.items()}
        gain, linear_gain = (
            resampled("", np.subtract(each[OWN][0], each[ORIGINAL][0])) for each in (probed.transformer, probed.linear)
        )
        names = ", ".join(str(value) if value < 2**16 else f"#{value:06x}" for value in probed.classes)
        notes[:0] = [
            verdict,
            f"Aligning changed the probe's average precision by {points(gain)}, and a linear probe's by "
            f"{points(linear_gain)}. They look for the mask values {names}, in {probed.images} test images.",
        ]
        verdict = (
            f"A probe finds what is in each aligned patch with an average precision of "
            f"{stated(precision[OWN], '.1%')}: "
            f"{against(gain)} the original's {precision[ORIGINAL].value:.1%}. Position alone gives "
            f"{precision[POSITION].value:.1%}."
        )
        metrics |= values_of("average_precision", precision.values())
        rows = [
            {"Probe": kind, "Features": arm}
            | {
                "Average precision": brief(resampled("", each[0]), ".1%"),
                "Recall": brief(resampled("", each[1]), ".1%"),
            }
            for kind, found in (("Transformer", probed.transformer), ("Linear", probed.linear))
            for arm, each in found.items()
        ]
        sheets["probes"] = Sheet.of("Each probe, with 95% intervals", rows)
        if probed.images < FEW_IMAGES:
            warnings.append(f"From {probed.images} test images, the probes' intervals are rough and may be too narrow.")
    else:
        warnings.append(
            "A low error does not show that the patches are more useful. To measure that, give masks for the training "
            f"images and {FEWEST_TESTED} test images or more, with a class that is in two of each."
        )
    errors = [{"Way": arm, "Error": brief(score, ".3f")} for arm, score in scores.items()]
    sheets["errors"] = Sheet.of("Errors, with 95% intervals", errors)
    downloads: Downloads = {ENCODER: "Encoder for transformers", MAPS: "Patch maps"}
    return Outcome(verdict, list(scores.values()), metrics, notes, warnings, sheets, downloads)
