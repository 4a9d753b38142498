"""A run's charts and its outcome: each approach's error in the share, and its accuracy on sentences."""

import json
from collections.abc import Mapping, Sequence
from operator import eq
from statistics import fmean
from typing import Any

import numpy as np

from steerboard.measures.intervals import Rate, mean_interval
from steerboard.methods.contract import Chart, Outcome, Score, Sheet
from steerboard.methods.pald.data import Settings
from steerboard.methods.pald.share import Calibrated, Estimate
from steerboard.methods.pald.splicing import KnownText

NAMES = {
    "pald": "PaLD",
    "pald_mean": "PaLD's posterior mean",
    "detector": "Steerboard's detector",
    "fast_detectgpt": "Fast-DetectGPT",
    "binoculars": "Binoculars",
    "classifier": "The classifier",
    "log_rank": "Log-rank",
    "encoder": "The detector's encoder",
    "constant": "The calibration's mean",
    "isotonic": "Isotonic regression",
    "flagged": "Sentence by sentence",
    "greedy": "PaLD, always greedy",
    "threshold": "Sentence threshold",
    "vote": "Three-sentence vote",
    "wcp": "Change points (WCP)",
    "rwcp_r": "Recurring states (RWCP-R)",
    "all_human": "All human",
    "all_llm": "All LLM",
}
CHARTED = ("pald", "detector", "threshold", "wcp")
LISTED = ("pald", "greedy", "detector", "threshold", "vote", "wcp", "rwcp_r")  # In the table of sentences.
FEW_TEXTS = 30

ESTIMATES = Chart(
    "estimates",
    "Estimated against known share",
    "Known share (%)",
    "Estimated share",
    "Each point is a test text. A perfect estimate would rise in a straight line from 0% to 100%.",
    mark="point",
    y_format=".0%",
)
BY_SHARE = Chart(
    "by_share",
    "What PaLD is calibrated on",
    "Known share (%)",
    "The text's score, T",
    "Each point is a calibration text. PaLD can tell shares apart only as far as the score rises with them.",
    mark="point",
)
SEARCHES = Chart(
    "searches",
    "Sentences given to the right author",
    "Mixed texts searched",
    "Right, so far",
    "The mean over the texts searched so far. The table of approaches has every baseline, with intervals.",
    y_format=".0%",
)

Results = Mapping[Any, dict[str, Any]]


def accuracies(tests: Sequence[KnownText], found: Results) -> dict[str, list[float]]:
    """For each approach, the share of each searched text's sentences that it labelled rightly."""
    names = next(iter(found.values()))["labels"]
    return {
        name: [fmean(map(eq, each["labels"][name], tests[index].by_llm)) for index, each in found.items()]
        for name in names
    }


def summarise(
    settings: Settings,
    calibration: Sequence[KnownText],
    tests: Sequence[KnownText],
    scored: Results,
    readings: Sequence[dict[str, Any]],
    found: Results,
) -> Outcome:
    used, known = {name: each for name, each in scored.items() if "left_out" not in each}, [t.share for t in tests]
    palds = {
        name: Calibrated(calibration, each["known"], settings.levels, settings.prior) for name, each in used.items()
    }
    estimates = {name: list(map(palds[name].estimate, each["whole"], known)) for name, each in used.items()}
    own, chosen = estimates[settings.scorer], used[settings.scorer]

    shares = {
        "pald": [each.mode for each in own],
        "pald_mean": [each.mean for each in own],
        **{name: [each.mode for each in others] for name, others in estimates.items() if name != settings.scorer},
        "detector": [reading["share"] for reading in readings],
        "isotonic": palds[settings.scorer].isotonic(chosen["whole"]),
        "flagged": [
            float(np.average(np.greater(alone, chosen["threshold"]), weights=text.lengths))
            for text, alone in zip(tests, chosen["alone"], strict=True)
        ],
        "constant": [fmean(text.share for text in calibration)] * len(tests),
    }
    errors = {name: np.abs(np.subtract(values, known)).tolist() for name, values in shares.items()}
    right = accuracies(tests, found)

    covers = {name: [each.covers for each in values] for name, values in estimates.items()}
    intervals = [reading["interval"] for reading in readings]
    covers["detector"] = [low <= share <= high for (low, high), share in zip(intervals, known, strict=True)]
    verdicts = {name: [each.verdict for each in values] for name, values in estimates.items()}
    verdicts["detector"] = [reading["verdict"] for reading in readings]
    alarms = {
        name: [verdict in ("some", "all") for verdict, share in zip(values, known, strict=True) if share == 0]
        for name, values in verdicts.items()
    }
    sentence_scores = {name: each["alone"] for name, each in used.items()}
    sentence_scores["detector"] = [reading["scores"] for reading in readings]

    means = {"share_error": errors, "sentence_accuracy": right, "coverage": covers, "human_flagged": alarms}
    metrics = {f"{what}/{name}": fmean(values) for what, each in means.items() for name, values in each.items()}
    metrics |= {f"sentence_auroc/{name}": _auroc(tests, values) for name, values in sentence_scores.items()}
    metrics["search_seconds"] = fmean(each["seconds"] for each in found.values())

    return Outcome(
        verdict=f"{_share_name(settings.scorer, used)} missed the LLM-written share by "
        f"{100 * fmean(errors['pald']):.0f} points on average. {_against(errors, 'constant', 'a constant guess')} "
        f"{_against(errors, 'detector', NAMES['detector'])}",
        scores=[
            Score(name=_share_name(name, used), value=fmean(values), interval=_interval(values))
            for name, values in errors.items()
        ],
        metrics=metrics,
        notes=[
            f"PaLD's 95% set held the known share in {Rate.among(covers[settings.scorer]).of('texts')}, and the "
            f"detector's interval in {Rate.among(covers['detector']).of('texts')}.",
            f"PaLD's gate flagged {Rate.among(alarms[settings.scorer]).of('human texts')}, and the detector "
            f"{Rate.among(alarms['detector']).of('human texts')}. Ungated, the search marks part of every text.",
            f"In {len(found)} mixed texts, PaLD's search gave {fmean(right['pald']):.0%} of the sentences to the right "
            f"author, a threshold {fmean(right['threshold']):.0%}, and the detector {fmean(right['detector']):.0%}.",
            *(each["left_out"] for each in scored.values() if "left_out" in each),
        ],
        warnings=_warnings(tests, own),
        sheets={
            "approaches": _approaches(right),
            "texts": _texts(tests, own, readings),
            "sentences": _sentences(tests, chosen["alone"], found),
        },
    )


def _share_name(name: str, used: Results) -> str:
    return f"PaLD on {NAMES[name].replace('The', 'the')}" if name in used else NAMES[name]


def _against(errors: Mapping[str, list[float]], other: str, called: str) -> str:
    interval = mean_interval(np.subtract(errors["pald"], errors[other]).tolist())
    points = f"({100 * fmean(errors[other]):.0f})"
    if interval is None or interval[0] <= 0 <= interval[1]:
        return f"There is no clear difference from {called} {points}."
    return f"That is {'better' if interval[1] < 0 else 'worse'} than {called} {points}."


def _interval(values: Sequence[float]) -> tuple[float, float] | None:
    return (max(0.0, interval[0]), min(1.0, interval[1])) if (interval := mean_interval(values)) else None


def _auroc(tests: Sequence[KnownText], scores: Sequence[Sequence[float]]) -> float:
    from sklearn.metrics import roc_auc_score  # Slow to import.

    return float(roc_auc_score([label for text in tests for label in text.by_llm], np.concatenate(scores)))


def _warnings(tests: Sequence[KnownText], own: Sequence[Estimate]) -> list[str]:
    warnings = []
    if (topics := len({text.topic for text in tests})) < FEW_TEXTS:
        warnings.append(
            f"The {len(tests)} test texts are spliced from only {topics} topics, so the intervals are too narrow, if "
            "anything. Do not rank the approaches on this run."
        )
    if (outside := sum(not each.in_range for each in own)) > len(own) / 10:
        warnings.append(f"{outside} of {len(own)} test texts scored outside the range that PaLD was calibrated on.")
    return warnings


def _approaches(right: Mapping[str, list[float]]) -> Sheet:
    rows = []
    for name, values in right.items():
        low, high = (end and round(end, 3) for end in _interval(values) or (None, None))
        accuracy = round(fmean(values), 3)
        rows.append({"approach": NAMES[name], "sentences right": accuracy, "95% low": low, "95% high": high})
    return Sheet.of("Approaches to finding sentences", rows)


def _texts(tests: Sequence[KnownText], own: Sequence[Estimate], readings: Sequence[dict[str, Any]]) -> Sheet:
    """The test texts, in a form that Detect's batch page and this method can both read."""
    columns: dict[str, list[Any]] = {
        "id": [str(number) for number in range(1, len(tests) + 1)],
        "label": [{0.0: "human", 1.0: "llm"}.get(text.share, "mixed") for text in tests],
        "known share": [round(text.share, 3) for text in tests],
        **{f"PaLD {name}": [round(getattr(each, name), 3) for each in own] for name in ("mode", "mean", "low", "high")},
        "PaLD verdict": [each.verdict for each in own],
        "detector share": [reading["share"] for reading in readings],
        "detector verdict": [reading["verdict"] for reading in readings],
        "llm_spans": [json.dumps(text.llm_spans) for text in tests],
        "text": [text.joined for text in tests],
    }
    return Sheet("Test texts", columns)


def _sentences(tests: Sequence[KnownText], alone: Sequence[Sequence[float]], found: Results) -> Sheet:
    rows = [
        {"id": str(index + 1), "sentence": sentence, "by an LLM": tests[index].by_llm[n]}
        | {"score": round(alone[index][n], 4)}
        | {NAMES[name]: searched["labels"][name][n] for name in LISTED}
        for index, searched in found.items()
        for n, sentence in enumerate(tests[index].sentences)
    ]
    return Sheet.of("Searched sentences", rows)
