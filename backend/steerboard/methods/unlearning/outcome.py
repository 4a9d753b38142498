"""The method's charts and outcome: whether the original leaks, and what each arm leaks and costs."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from steerboard.measures.intervals import share_interval
from steerboard.measures.reporting import stated
from steerboard.methods.contract import Asset, Chart, Downloads, Outcome, Score, Sheet
from steerboard.methods.estimates import brief
from steerboard.methods.unlearning.data import Data
from steerboard.training.classifiers.blueprint import ClassifierSpec

OWN, ORIGINAL, RETRAINED = "The game (SG-Unlearn)", "Original", "Retrained without them"

LEAK = Chart(
    "leak",
    "Can the forgotten rows still be told apart?",
    "Epoch of unlearning",
    "Membership test's accuracy",
    "Against validation rows. At 50% it only guesses. Each way keeps the epoch that best balances this and accuracy.",
    y_format=".0%",
)
ACCURACY = Chart(
    "accuracy",
    "What it costs",
    "Epoch of unlearning",
    "Accuracy on validation rows",
    "A forgotten class is left out.",
    y_format=".0%",
)

FILES = {
    OWN: "classifier.safetensors",
    RETRAINED: "classifier-retrained.safetensors",
    ORIGINAL: "classifier-original.safetensors",
}
TITLES = {OWN: "Unlearnt classifier", RETRAINED: "Retrained classifier", ORIGINAL: "Original classifier"}
NO_GUARANTEE = (
    "Passing this one test does not prove that the rows are gone: stronger tests exist. Only the retrained classifier "
    "never saw them, so prefer it if you can afford it. Nothing here shows that a legal duty to delete is met."
)
Count = Sequence[int]  # The number of correct answers, and the number of rows.


class Audit(NamedTuple):
    """The results of the membership test."""

    accuracy: float
    rows: int
    logistic: float  # The accuracy of the paper's logistic attacker.
    auc: float
    f1: float
    ks: float  # The Kolmogorov-Smirnov distance between the two sets of losses.
    ks_pvalue: float
    wasserstein: float

    def score(self, name: str) -> Score:
        return Score(name=name, value=self.accuracy, interval=share_interval(self.accuracy, self.rows))

    @property
    def leaks(self) -> bool:
        return share_interval(self.accuracy, self.rows)[0] > 0.5


class Metrics(NamedTuple):
    retained: Count
    forgotten: Count
    test: Count  # Without the rows of a forgotten class.
    of_the_class: Count  # The unseen rows of a forgotten class.
    audited: Sequence[Any]  # An Audit, which a stored step turns into a list.
    losses: list[float]  # The loss of each forgotten row.
    epoch: int | None
    seconds: float | None
    diverged: int | None = None

    @property
    def audit(self) -> Audit:
        return Audit(*self.audited)


def summarise(
    data: Data, blueprint: ClassifierSpec, results: Mapping[str, Metrics], error: float, given: bool
) -> Outcome:
    results = {OWN: results[OWN], **results}
    original, ours = results[ORIGINAL], results[OWN]
    scores = {name: each.audit.score(name) for name, each in results.items()}
    verdict = (
        f"The original {'leaks' if original.audit.leaks else 'shows no clear leak'}: a membership test is right about "
        f"these rows {stated(scores[ORIGINAL], '.0%')} of the time, where guessing gets 50%. After unlearning it is "
        f"{brief(scores[OWN], '.0%')}, and after retraining {scores[RETRAINED].value:.0%}. Accuracy went from "
        f"{_share(original.test).value:.0%} to {brief(_share(ours.test), '.0%')}."
    )
    if data.whole_class:
        verdict += (
            f" It now recognises {brief(_share(ours.of_the_class), '.0%')} of unseen examples of the class, against "
            f"{_share(original.of_the_class).value:.0%} before."
        )
    notes = [
        f"{len(data.forgotten):,} rows were to be forgotten, and {len(data.retained):,} retained. The test "
        f"sets {ours.audit.rows // 2:,} of them against as many unseen rows of the same classes.",
        f"The game's gradient differs from finite differences by {error:.0e} of its size.",
    ]
    if given:
        notes.append(
            "Retraining used our own recipe from random weights, which may not be how yours was made. Rows that the "
            "classifier forgot earlier must be out of the file, or it learns them again."
        )
    rows = [
        {
            "Classifier": name,
            "Membership test": brief(scores[name], ".1%"),
            "Test accuracy": brief(_share(each.test), ".1%"),
            "On forgotten rows": brief(_share(each.forgotten), ".1%"),
            "On retained rows": brief(_share(each.retained), ".1%"),
            "On the class, unseen": brief(_share(each.of_the_class), ".1%") if data.whole_class else None,
            "The paper's test": f"{each.audit.logistic:.1%}",
            "AUC": round(each.audit.auc, 3),
            "F1": round(each.audit.f1, 3),
            "KS": round(each.audit.ks, 3),
            "Wasserstein": round(each.audit.wasserstein, 3),
            "Epoch kept": each.epoch,
            "Seconds": each.seconds and round(each.seconds, 2),
        }
        for name, each in results.items()
    ]
    ids = data.examples.ids
    losses = {f"Loss: {name}": [round(loss, 4) for loss in results[name].losses] for name in (ORIGINAL, OWN, RETRAINED)}
    sheets = {
        "classifiers": Sheet.of("Each classifier, with 95% intervals", rows).without_blanks(),
        "forgotten": Sheet("The forgotten rows", {"Row": [ids[row] for row in data.forgotten], **losses}),
    }
    metrics = {"gradient_error": error}
    for name, each in results.items():
        metrics |= {f"membership/{name}": each.audit.accuracy, f"auc/{name}": each.audit.auc}
        metrics |= {f"test_accuracy/{name}": each.test[0] / each.test[1]}
        metrics |= {f"forget_accuracy/{name}": each.forgotten[0] / each.forgotten[1]}
        metrics |= {} if each.seconds is None else {f"seconds/{name}": each.seconds}
    warnings = [NO_GUARANTEE, *_warnings(original, ours), *data.warnings(blueprint)]
    downloads: Downloads = {FILES[name]: Asset("classifier", TITLES[name]) for name in FILES}
    guessing = Score(name="Guessing", value=0.5)
    return Outcome(verdict, [*scores.values(), guessing], metrics, notes, warnings, sheets, downloads)


def _warnings(original: Metrics, ours: Metrics) -> Iterator[str]:
    if not original.audit.leaks:
        yield "This test finds no leak in the original, so it cannot show that any way of forgetting works."
    if ours.diverged:
        yield f"The game diverged in epoch {ours.diverged}, and an earlier one is kept. Try a lower α or rate."
    if ours.audit.leaks or ours.audit.ks_pvalue < 0.01:
        how = "unusually high" if ours.audit.auc < 0.5 else "lower"
        yield f"The forgotten rows can still be told from unseen ones: their losses are {how}."


def _share(count: Count) -> Score:
    return Score(name="", value=count[0] / count[1], interval=share_interval(count[0] / count[1], count[1]))
