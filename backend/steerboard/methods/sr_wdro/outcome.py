"""What each way of training withstands, what that costs, and how much of it is lost by the last epoch."""

from collections.abc import Mapping
from typing import NamedTuple

from steerboard.methods.classifying import unused_columns
from steerboard.methods.contract import Asset, Downloads, Outcome, Sheet
from steerboard.methods.estimates import against, brief, gain, points, rate, stated, values_of
from steerboard.methods.sr_wdro.charts import ORDINARY, OWN, PGD, WASSERSTEIN
from steerboard.methods.sr_wdro.material import Material
from steerboard.methods.sr_wdro.settings import Settings
from steerboard.training.classifiers.blueprint import Blueprint

FILES = {OWN: "classifier.safetensors", PGD: "classifier-pgd.safetensors", ORDINARY: "classifier-ordinary.safetensors"}
TITLES = {OWN: "Robust classifier", PGD: "PGD-trained classifier", ORDINARY: "Ordinary classifier"}
NO_CERTIFICATE = "This is one attack, within one ε. A stronger attack or a larger change may still succeed."


class Marks(NamedTuple):
    """Whether each test row is right, at the epoch that was kept."""

    clean: list[float]
    fgsm: list[float]
    robust: list[float]
    final: list[float]  # As `robust`, at the last epoch.
    epoch: int
    pull: float
    heaviest: float  # The largest weight that a row ever had, where 1 is an even share.


def outcome(
    material: Material, settings: Settings, blueprint: Blueprint, marks: Mapping[str, Marks], trained: int
) -> Outcome:
    robust, clean, final = (
        {name: rate(name, getattr(own, part)) for name, own in marks.items()} for part in ("robust", "clean", "final")
    )
    own, declines = marks[OWN], {name: gain(each.final, each.robust) for name, each in marks.items()}
    over = {name: gain(own.robust, marks[name].robust) for name in (ORDINARY, PGD)}
    verdict = (
        f"Under attack, SR-WDRO is right {stated(robust[OWN], '.0%')} of the time: {against(over[ORDINARY])} ordinary "
        f"training's {robust[ORDINARY].value:.0%}, and {against(over[PGD])} PGD training's {robust[PGD].value:.0%}. "
        f"With no attack it is right {clean[OWN].value:.0%} of the time, and ordinary training "
        f"{clean[ORDINARY].value:.0%}."
    )
    size = (
        f"{255 * settings.epsilon:.3g} of 255 levels" if blueprint.side else f"{settings.epsilon:g} standard deviations"
    )
    notes = [
        f"The attack changes each value by up to {size}. Training used {trained:,} of "
        f"{len(material.examples.training):,} examples, and the test {len(own.clean):,} others.",
        f"From the epoch kept to the last, accuracy under attack changed by {points(declines[OWN])}. For PGD training "
        f"it changed by {points(declines[PGD])}.",
        f"λ ended at {marks[WASSERSTEIN].pull:.3f}. At 1, Wasserstein training is PGD training. The heaviest row of a "
        f"batch weighed {own.heaviest:.1f} times its even share; a mislabelled row would be such a one.",
    ]
    warnings = [
        NO_CERTIFICATE,
        *material.examples.notes,
        *unused_columns(material.examples, blueprint, material.origin),
    ]
    if (clean[OWN].interval or (0, 1))[0] <= 1 / len(blueprint.classes):
        warnings.append("The robust classifier is not clearly better than guessing. Lower ε, or train it on more.")
    rows = [
        {"Training": name, "No attack": brief(clean[name], ".1%"), "FGSM": brief(rate(name, each.fgsm), ".1%")}
        | {"PGD-20": brief(robust[name], ".1%"), "PGD-20, last epoch": brief(final[name], ".1%")}
        | {"Last less kept": brief(declines[name], "+.1%"), "Epoch kept": each.epoch}
        for name, each in marks.items()
    ]
    metrics = values_of("robust_accuracy", robust.values()) | values_of("clean_accuracy", clean.values())
    metrics |= values_of("final_robust_accuracy", final.values())
    sheets = {"classifiers": Sheet.of("Test accuracy, with 95% intervals", rows)}
    downloads: Downloads = {FILES[name]: Asset("classifier", TITLES[name]) for name in FILES}
    return Outcome(verdict, list(robust.values()), metrics, notes, warnings, sheets, downloads)
