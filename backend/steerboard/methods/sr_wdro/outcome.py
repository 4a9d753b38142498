"""The method's charts and outcome: each arm's accuracy with and without an attack, and its overfitting."""

from collections.abc import Mapping
from typing import NamedTuple

from steerboard.measures.reporting import stated
from steerboard.methods.contract import Asset, Chart, Downloads, Outcome, Sheet
from steerboard.methods.estimates import against, brief, gain, points, rate, values_of
from steerboard.methods.sr_wdro.data import Data, Settings
from steerboard.training.classifiers.blueprint import ClassifierSpec

OWN, ORDINARY, PGD, AVERAGED = "SR-WDRO", "Ordinary", "PGD", "PGD, weights averaged"
WASSERSTEIN, REWEIGHTED = "Wasserstein (UDR)", "PGD, reweighted (HR)"

ROBUST = Chart(
    "robust",
    "Accuracy under attack",
    "Epoch",
    "Accuracy on validation rows",
    "Under training's attack, which is weaker than the test's. A late decline is robust overfitting.",
    y_format=".0%",
)
CLEAN = Chart(
    "clean", "Accuracy with no attack", "Epoch", "Accuracy on validation rows", "What robustness costs.", y_format=".0%"
)
GAP = Chart(
    "gap",
    "The overfitting gap",
    "Epoch",
    "Training less validation accuracy",
    "Both under attack. It widens as the classifier learns its training rows by heart.",
    y_format=".0%",
)
LOSS = Chart(
    "loss",
    "Loss under attack",
    "Epoch",
    "Cross-entropy on validation rows",
    "It shows overfitting sooner than accuracy does. Ordinary training would be off the chart.",
    y_format=".2f",
)

FILES = {OWN: "classifier.safetensors", PGD: "classifier-pgd.safetensors", ORDINARY: "classifier-ordinary.safetensors"}
TITLES = {OWN: "Robust classifier", PGD: "PGD-trained classifier", ORDINARY: "Ordinary classifier"}
NO_CERTIFICATE = "This is one attack, within one ε. A stronger attack or a larger change may still succeed."


class Metrics(NamedTuple):
    """One arm's test results. Each list says which rows are right, at the epoch that was kept."""

    clean: list[float]
    fgsm: list[float]
    robust: list[float]
    final: list[float]  # Like `robust`, but at the last epoch.
    epoch: int
    pull: float  # λ at the end of training.
    heaviest: float  # The largest weight that a row ever had, where 1 is an even share.


def summarise(
    data: Data, settings: Settings, blueprint: ClassifierSpec, results: Mapping[str, Metrics], trained: int
) -> Outcome:
    robust, clean, final = (
        {name: rate(name, getattr(arm, part)) for name, arm in results.items()} for part in ("robust", "clean", "final")
    )
    ours, declines = results[OWN], {name: gain(each.final, each.robust) for name, each in results.items()}
    over = {name: gain(ours.robust, results[name].robust) for name in (ORDINARY, PGD)}
    verdict = (
        f"Under attack, SR-WDRO is right {stated(robust[OWN], '.0%')} of the time: {against(over[ORDINARY])} ordinary "
        f"training's {robust[ORDINARY].value:.0%}, and {against(over[PGD])} PGD training's {robust[PGD].value:.0%}. "
        f"With no attack it is right {clean[OWN].value:.0%} of the time, and ordinary training "
        f"{clean[ORDINARY].value:.0%}."
    )
    epsilon = settings.epsilon
    size = f"{255 * epsilon:.3g} of 255 levels" if blueprint.side else f"{epsilon:g} standard deviations"
    notes = [
        f"The attack changes each value by up to {size}. Training used {trained:,} of "
        f"{len(data.examples.training):,} examples, and the test {len(ours.clean):,} others.",
        f"From the epoch kept to the last, accuracy under attack changed by {points(declines[OWN])}. For PGD training "
        f"it changed by {points(declines[PGD])}.",
        f"λ ended at {results[WASSERSTEIN].pull:.3f}. At 1, Wasserstein training is PGD training. The heaviest row of "
        f"a batch weighed {ours.heaviest:.1f} times its even share; a mislabelled row would be such a one.",
    ]
    warnings = [NO_CERTIFICATE, *data.warnings(blueprint)]
    if (clean[OWN].interval or (0, 1))[0] <= 1 / len(blueprint.classes):
        warnings.append("The robust classifier is not clearly better than guessing. Lower ε, or train it on more.")
    rows = [
        {"Training": name, "No attack": brief(clean[name], ".1%"), "FGSM": brief(rate(name, each.fgsm), ".1%")}
        | {"PGD-20": brief(robust[name], ".1%"), "PGD-20, last epoch": brief(final[name], ".1%")}
        | {"Last less kept": brief(declines[name], "+.1%"), "Epoch kept": each.epoch}
        for name, each in results.items()
    ]
    metrics = values_of("robust_accuracy", robust.values()) | values_of("clean_accuracy", clean.values())
    metrics |= values_of("final_robust_accuracy", final.values())
    sheets = {"classifiers": Sheet.of("Test accuracy, with 95% intervals", rows)}
    downloads: Downloads = {FILES[name]: Asset("classifier", TITLES[name]) for name in FILES}
    return Outcome(verdict, list(robust.values()), metrics, notes, warnings, sheets, downloads)
