"""What a run came to: whether the original leaks at all, and what each way of forgetting left and cost."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from steerboard.measures.intervals import share_interval
from steerboard.methods.classifying import unused_columns
from steerboard.methods.contract import Asset, Outcome, Score, Sheet
from steerboard.methods.estimates import brief, stated
from steerboard.methods.unlearning.audit import Audit
from steerboard.methods.unlearning.charts import ORIGINAL, OWN, RETRAINED
from steerboard.methods.unlearning.rows import Material
from steerboard.training.classifiers.blueprint import Blueprint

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
Count = Sequence[int]  # Right answers, and rows.


class Marks(NamedTuple):
    retained: Count
    forgotten: Count
    test: Count  # Without a forgotten class.
    of_the_class: Count  # Its unseen rows.
    audited: Sequence[Any]
    losses: list[float]  # Of the forgotten rows.
    epoch: int | None
    seconds: float | None
    diverged: int | None = None

    @property
    def audit(self) -> Audit:
        return Audit(*self.audited)


def outcome(material: Material, blueprint: Blueprint, marks: Mapping[str, Marks], error: float, given: bool) -> Outcome:
    marks = {OWN: marks[OWN], **marks}
    original, own = marks[ORIGINAL], marks[OWN]
    scores = {name: each.audit.score(name) for name, each in marks.items()}
    verdict = (
        f"The original {'leaks' if original.audit.leaks else 'shows no clear leak'}: a membership test is right about "
        f"these rows {stated(scores[ORIGINAL], '.0%')} of the time, where guessing gets 50%. After unlearning it is "
        f"{brief(scores[OWN], '.0%')}, and after retraining {scores[RETRAINED].value:.0%}. Accuracy went from "
        f"{_share(original.test).value:.0%} to {brief(_share(own.test), '.0%')}."
    )
    if material.whole_class:
        verdict += (
            f" It now recognises {brief(_share(own.of_the_class), '.0%')} of unseen examples of the class, against "
            f"{_share(original.of_the_class).value:.0%} before."
        )
    notes = [
        f"{len(material.forgotten):,} rows were to be forgotten, and {len(material.retained):,} retained. The test "
        f"sets {own.audit.rows // 2:,} of them against as many unseen rows of the same classes.",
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
        }
        | {
            "On forgotten rows": brief(_share(each.forgotten), ".1%"),
            "On retained rows": brief(_share(each.retained), ".1%"),
        }
        | {"On the class, unseen": brief(_share(each.of_the_class), ".1%") if material.whole_class else None}
        | {"The paper's test": f"{each.audit.logistic:.1%}"}
        | {"AUC": round(each.audit.auc, 3), "F1": round(each.audit.f1, 3), "KS": round(each.audit.ks, 3)}
        | {"Wasserstein": round(each.audit.wasserstein, 3), "Epoch kept": each.epoch}
        | {"Seconds": each.seconds and round(each.seconds, 2)}
        for name, each in marks.items()
    ]
    ids = material.examples.ids
    losses = {f"Loss: {name}": [round(loss, 4) for loss in marks[name].losses] for name in (ORIGINAL, OWN, RETRAINED)}
    sheets = {
        "classifiers": Sheet.of("Each classifier, with 95% intervals", rows).without_blanks(),
        "forgotten": Sheet("The forgotten rows", {"Row": [ids[row] for row in material.forgotten], **losses}),
    }
    metrics = {"gradient_error": error}
    for name, each in marks.items():
        metrics |= {f"membership/{name}": each.audit.accuracy, f"auc/{name}": each.audit.auc}
        metrics |= {f"test_accuracy/{name}": each.test[0] / each.test[1]}
        metrics |= {f"forget_accuracy/{name}": each.forgotten[0] / each.forgotten[1]}
        metrics |= {} if each.seconds is None else {f"seconds/{name}": each.seconds}
    warnings = [
        NO_GUARANTEE,
        *_warnings(original, own),
        *material.examples.notes,
        *unused_columns(material.examples, blueprint, material.origin),
    ]
    every = [*scores.values(), Score(name="Guessing", value=0.5)]
    return Outcome(
        verdict,
        every,
        metrics,
        notes,
        warnings,
        sheets,
        {FILES[name]: Asset("classifier", TITLES[name]) for name in FILES},
    )


def _warnings(original: Marks, own: Marks) -> list[str]:
    found = []
    if not original.audit.leaks:
        found.append("This test finds no leak in the original, so it cannot show that any way of forgetting works.")
    if own.diverged:
        found.append(f"The game diverged in epoch {own.diverged}, and an earlier one is kept. Try a lower α or rate.")
    if own.audit.leaks or own.audit.ks_chance < 0.01:
        how = "unusually high" if own.audit.auc < 0.5 else "lower"
        found.append(f"The forgotten rows can still be told from unseen ones: their losses are {how}.")
    return found


def _share(count: Count) -> Score:
    return Score(name="", value=count[0] / count[1], interval=share_interval(count[0] / count[1], count[1]))
