"""The method's charts and its outcome: the scores on the splits, each row's prediction, and the verdict."""

from collections import Counter
from collections.abc import Sequence
from statistics import fmean
from typing import Any, NamedTuple

from steerboard.measures.intervals import Rate, mean_interval
from steerboard.measures.reporting import stated
from steerboard.methods.contract import Chart, Downloads, Outcome, Run, Score, Sheet
from steerboard.methods.estimates import direction, points, rate
from steerboard.methods.multiview.classifier import Classifier
from steerboard.methods.multiview.views import Features, Rows

CLASSIFIER_FILE = "classifier.safetensors"
OVERLAP = 1 / 4  # Test rows over training rows. Splits share training rows, and their interval allows for it.
NAMES = {
    "mamc": "Fused classifier",
    "joined": "Views joined, linear",
    "averaged": "Views averaged, linear",
    "plain_network": "Network without alignment",
    "no_instance_loss": "Without row alignment",
    "no_prototype_loss": "Without class alignment",
    "no_expansion": "Without wider boundaries",
}
BY_EPOCH = Chart(
    "by_epoch",
    "Accuracy while it learns",
    "Epoch",
    "Accuracy on held-out rows",
    "On the first split. The flat lines are linear baselines. These rows are only watched: they choose nothing.",
    y_format=".1~%",
)
BY_SPLIT = Chart(
    "by_split",
    "Accuracy on each split",
    "Split",
    "Accuracy on held-out rows",
    "Every approach gets the same rows in a split. Lines that cross from split to split differ by chance.",
    y_format=".1~%",
)


class Split(NamedTuple):
    test: list[int]
    training_rows: int
    linear: dict[str, Any]
    networks: dict[str, dict[str, Any]]

    @property
    def predictions(self) -> dict[str, list[str]]:
        """The classes that each approach gave the test rows."""
        networks = {key: each["classes"] for key, each in self.networks.items()}
        linear = {key: self.linear[key] for key in ("joined", "averaged")}
        alone = {f"view_{name}": classes for name, classes in self.linear["alone"].items()}
        return {"mamc": networks["mamc"]} | linear | alone | networks


def accuracy(classes: Sequence[str], labels: Sequence[str]) -> float:
    return fmean(given == true for given, true in zip(classes, labels, strict=True))


def of_experiment(
    rows: Rows, splits: Sequence[Split], classifier: Classifier, trained_on: Sequence[int], seconds: float
) -> Outcome:
    truths = [[rows.labels[place] for place in split.test] for split in splits]
    by_split = {
        key: [accuracy(split.predictions[key], truth) for split, truth in zip(splits, truths, strict=True)]
        for key in splits[0].predictions
    }
    tested = len({place for split in splits for place in split.test})
    scores = {key: _score(_name(key), values, tested) for key, values in by_split.items()}
    predictions = _predictions(rows, classifier, [view.values for view in rows.views], "final classifier")
    for place in trained_on:
        predictions[place]["predicted by"] = "final classifier, trained on it"
    for split in reversed(splits):  # A labelled row shows its prediction from the first split that tested it.
        network, alone = split.networks["mamc"], split.linear["alone"]
        for number, place in enumerate(split.test):
            predictions[place] = _row(rows, place, network, alone, number, "held-out classifier")

    best_view = max((key for key in by_split if key.startswith("view_")), key=lambda key: fmean(by_split[key]))
    metrics = {("accuracy" if key == "mamc" else f"{key}_accuracy"): fmean(each) for key, each in by_split.items()}
    qualities = [_qualities(split.predictions["mamc"], truth) for split, truth in zip(splits, truths, strict=True)]
    metrics |= {name: fmean(each[name] for each in qualities) for name in qualities[0]}
    for name, key in (("separation", "mamc"), ("no_prototype_loss_separation", "no_prototype_loss")):
        metrics[name] = fmean(split.networks[key]["separation"] for split in splits)
    metrics |= {"best_view_accuracy": fmean(by_split[best_view]), "fit_seconds": seconds, **_counts(predictions)}

    def against(key: str, name: str) -> str:
        return _comparison([ours - other for ours, other in zip(by_split["mamc"], by_split[key], strict=True)], name)

    ours, labelled = scores["mamc"], sum(map(bool, rows.labels))
    verdict = (
        f"The fused classifier labels {stated(ours, '.1%')} of unseen rows correctly. "
        f"{against(best_view, f'the best single view, {best_view[5:]}')}"
    )
    notes = [
        against("joined", "a linear model on all views joined"),
        against("plain_network", "the same network without alignment"),
        f"Measured on {len(splits)} splits of {labelled:,} labelled rows, each training on about "
        f"{splits[0].training_rows:,} and testing on {len(splits[0].test):,}. The classifier to download was trained "
        f"on {len(trained_on):,}.",
        *_row_notes(rows, predictions),
    ]
    by_split_sheet = {"split": range(1, len(splits) + 1), **{_name(key): each for key, each in by_split.items()}}
    sheets = _row_sheets(predictions) | {"splits": Sheet("Accuracy on each split", by_split_sheet)}
    downloads: Downloads = {CLASSIFIER_FILE: "Fused classifier"}
    return Outcome(verdict, list(scores.values()), metrics, notes, _warnings(rows), sheets, downloads)


def of_use(rows: Rows, classifier: Classifier, run: Run) -> Outcome:
    """Label new rows with a classifier from an earlier run."""
    run.plan(1)
    features = classifier.features_in(rows.views)
    predictions = run.step("Predictions", lambda: _predictions(rows, classifier, features, "uploaded classifier"))
    labelled = [row for row in predictions if row["label"]]
    scores, metrics = [], _counts(predictions)
    columns = {"predicted": ("accuracy", NAMES["mamc"])}
    columns |= {f"{name} alone": (f"view_{name}_accuracy", f"{name} alone") for name in classifier.about.columns}
    for column, (key, name) in columns.items() if labelled else ():
        correct = [row[column].casefold() == row["label"].casefold() for row in labelled]
        scores.append(rate(name, correct))
        metrics[key] = fmean(correct)
    verdict = f"The uploaded classifier has labelled {len(predictions):,} rows."
    if scores:
        verdict += f" Of the {len(labelled):,} that came with a label, it gets {stated(scores[0], '.1%')} right."
    caveat = "Nothing was trained. Rows that the classifier was once trained on flatter it."
    return Outcome(verdict, scores, metrics, [caveat, *_row_notes(rows, predictions)], sheets=_row_sheets(predictions))


def _name(key: str) -> str:
    return NAMES.get(key) or f"{key.removeprefix('view_')} alone"


def _score(name: str, values: Sequence[float], rows: int) -> Score:
    """The mean accuracy. Its interval spans one over the splits and one over the rows, as splits can agree by luck."""
    over_rows = Rate(count=round(fmean(values) * rows), total=rows).interval
    lows, highs = zip(over_rows, mean_interval(values, OVERLAP) or over_rows, strict=True)
    return Score(name=name, value=fmean(values), interval=(max(0, min(lows)), min(1, max(highs))))


def _comparison(differences: Sequence[float], other: str) -> str:
    gap = Score(name="", value=fmean(differences), interval=mean_interval(differences, OVERLAP) or (-1, 1))
    relation = {1: "It beats", 0: "There is no clear difference from", -1: "It loses to"}[direction(gap)]
    return f"{relation} {other}: {points(gap)}."


def _qualities(classes: Sequence[str], labels: Sequence[str]) -> dict[str, float]:
    from sklearn.metrics import precision_recall_fscore_support
    from sklearn.metrics.cluster import contingency_matrix

    _, recall, f1, _ = precision_recall_fscore_support(
        labels, classes, labels=sorted(set(labels)), average="macro", zero_division=0
    )
    return {"macro_f1": f1, "recall": recall, "purity": contingency_matrix(labels, classes).max(0).sum() / len(labels)}


def _predictions(rows: Rows, classifier: Classifier, features: list[Features], source: str) -> list[dict[str, Any]]:
    prediction, alone = classifier.predict(features)._asdict(), classifier.predict_alone(features)
    return [_row(rows, place, prediction, alone, place, source) for place in range(len(rows.ids))]


def _row(
    rows: Rows, place: int, prediction: dict[str, Any], alone: dict[str, list[str]], number: int, source: str
) -> dict[str, Any]:
    votes = {f"{name} alone": classes[number] for name, classes in alone.items()}
    return {
        "id": rows.ids[place],
        "label": rows.labels[place],
        "predicted": prediction["classes"][number],
        "margin": prediction["margins"][number],
        "inside boundaries": prediction["inside"][number],
        "dissenting views": len(votes) - max(Counter(votes.values()).values()),
        **votes,
        "predicted by": source,
    }


def _counts(predictions: Sequence[dict[str, Any]]) -> dict[str, float]:
    return {
        "rows": len(predictions),
        "disagreeing_rows": sum(row["dissenting views"] > 0 for row in predictions),
        "ambiguous_rows": sum(row["inside boundaries"] != 1 for row in predictions),
    }


def _row_notes(rows: Rows, predictions: Sequence[dict[str, Any]]) -> list[str]:
    counts = _counts(predictions)
    return [
        f"The views disagree on {counts['disagreeing_rows']:,} of {counts['rows']:,} rows. "
        f"{counts['ambiguous_rows']:,} lie inside no class's boundary, or inside several. Unseen rows often fall "
        "outside, so a small margin is the better sign of a close call.",
        *rows.notes,
    ]


def _row_sheets(predictions: Sequence[dict[str, Any]]) -> dict[str, Sheet]:
    disputed = [row for row in predictions if row["dissenting views"]]
    disputed.sort(key=lambda row: (-row["dissenting views"], row["margin"]))
    parts = {"predictions": ("Predictions", predictions), "disagreements": ("Where the views disagree", disputed)}
    return {
        name: Sheet(title, {column: [row[column] for row in part] for column in predictions[0]})
        for name, (title, part) in parts.items()
    }


def _warnings(rows: Rows) -> list[str]:
    rare = [label for label, count in Counter(filter(None, rows.labels)).items() if count < 5]
    warning = f"These classes have fewer than 5 rows, too few to learn or test well: {', '.join(rare[:12])}."
    return [warning] if rare else []
