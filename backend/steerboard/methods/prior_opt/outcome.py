"""The method's charts and outcome: the changes found. An example never flipped counts as infinitely far."""

import math
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from steerboard.measures.reporting import stated
from steerboard.methods.contract import Asset, Chart, Downloads, Outcome, Run, Score, Sheet
from steerboard.methods.estimates import brief, rate, values_of
from steerboard.methods.prior_opt.data import Data, Settings
from steerboard.training.classifiers.blueprint import ClassifierSpec

OWN, WITH_SIGNS, SIGN_OPT, CONTROL = "Prior-OPT", "Prior-Sign-OPT", "Sign-OPT", "Untrained surrogate"
START, WHITE_BOX = "Best start", "With gradients (DDN)"

DISTORTION = Chart(
    "distortion",
    "The change shrinks as queries are spent",
    "Queries for each example",
    "Median change (L2)",
    "Sign-OPT uses no surrogate. The control is Prior-OPT with one that has learnt nothing, and should gain nothing.",
    y_format=",.2~f",
)
FLIPPED = Chart(
    "flipped",
    "Flipped by a small change",
    "Queries for each example",
    "Share of the examples",
    "Settings says what counts as small.",
    y_format=".0%",
)

CLASSIFIER, CHANGES = "classifier.safetensors", "changes.npz"
EARLY, FEWEST_FOR_INTERVAL, RESAMPLES = 1_000, 6, 4_000
UPPER_BOUND = (
    "These changes were found, and smaller ones may exist. A large change, or a search that fails, does not show that "
    "the classifier is robust."
)


class Chosen(NamedTuple):
    rows: list[int]
    aims: list[int]  # Rows to start a search from: the target class's, or with no target, one of each class.
    right: list[bool]  # Whether the classifier was right, for each candidate row.


class Flip(NamedTuple):
    """One search for a change that flips one example's label."""

    history: Sequence[tuple[int, float]]  # The query that found each smaller change, and its length.
    start: float | None  # The length of the change that the descent began from.
    queries: int
    label: int
    answer: int

    def after(self, queries: float) -> float:
        return min((length for query, length in self.history if query <= queries), default=math.inf)


def median(name: str, lengths: Sequence[float]) -> Score:
    """The median, with a distribution-free interval between order statistics."""
    from scipy.stats import binom

    ordered, outside = np.sort(lengths), int(binom.ppf(0.025, len(lengths), 0.5))
    interval = (ordered[outside - 1], ordered[-outside]) if outside and ordered[-outside] < math.inf else None
    return Score(name=name, value=value if (value := np.median(ordered)) < math.inf else None, interval=interval)


def relative_change(first: Sequence[float], second: Sequence[float]) -> Score:
    """The first median's relative difference from the second, with a paired bootstrap interval."""
    pairs = np.array([first, second])
    pairs = pairs[:, np.isfinite(pairs).all(0)]
    if (count := pairs.shape[1]) < FEWEST_FOR_INTERVAL:
        return Score(name="", value=None)
    drawn = np.median(pairs[:, np.random.default_rng(0).integers(count, size=(RESAMPLES, count))], -1)
    low, high = np.quantile(drawn[0] / drawn[1] - 1, [0.025, 0.975])
    return Score(name="", value=np.divide(*np.median(pairs, -1)) - 1, interval=(low, high))


def report(run: Run, arm: str, flips: Sequence[Flip], settings: Settings) -> None:
    for queries in np.linspace(0, settings.queries, 21)[1:].round():
        lengths = [flip.after(queries) for flip in flips]
        run.report(DISTORTION, arm, queries, median(arm, lengths).value)
        run.report(FLIPPED, arm, queries, float(np.mean(np.less_equal(lengths, settings.radius))))


def summarise(
    data: Data,
    settings: Settings,
    blueprint: ClassifierSpec,
    chosen: Chosen,
    flips: Mapping[str, Sequence[Flip]],
    reference: Sequence[float | None],
    *,
    trained_here: bool,
) -> Outcome:
    lead, attacks = next(iter(flips.items()))
    lengths = {arm: [flip.after(math.inf) for flip in each] for arm, each in flips.items()}
    lengths[START] = [flip.start or math.inf for flip in attacks]
    lengths[WHITE_BOX] = [length or math.inf for length in reference]
    scores = {arm: median(arm, each) for arm, each in lengths.items()}
    small = {arm: rate(arm, np.less_equal(each, settings.radius)) for arm, each in lengths.items()}
    metrics = values_of("median", scores.values()) | values_of("flipped", small.values())

    if scores[lead].value is None:
        verdict = f"In {settings.queries:,} queries each, {lead} flipped no more than half of the examples."
    else:
        verdict = (
            f"In {settings.queries:,} queries, {lead} flips the median example with a change of "
            f"{stated(scores[lead], ',.2f')}. A change of {settings.radius:g} or less flips "
            f"{brief(small[lead], '.0%')} of the {len(attacks)} examples."
        )
    notes = _notes(data, blueprint, chosen, scores[lead])
    for queries in sorted({min(EARLY, settings.queries), settings.queries}, reverse=True) if len(flips) > 1 else []:
        at = {arm: [flip.after(queries) for flip in each] for arm, each in flips.items()}
        change, idle = (relative_change(at[arm], at[SIGN_OPT]) for arm in (OWN, CONTROL))
        if change.value is not None:
            metrics[f"change_from_sign_opt/{queries}"] = change.value
            notes.append(
                f"At {queries:,} queries, its median differs from Sign-OPT's by {stated(change, '+.0%')}. With an "
                f"untrained surrogate, it differs by {brief(idle, '+.0%')}."
            )

    warnings = [UPPER_BOUND, *data.warnings(blueprint)]
    if len(flips) == 1:
        warnings.append("With no surrogate, only Sign-OPT ran. Give one, or labelled examples to train one on.")
    if failed := lengths[lead].count(math.inf):
        warnings.append(f"Examples that no query flipped: {failed} of {len(attacks)}.")
    if len(attacks) < FEWEST_FOR_INTERVAL:
        warnings.append(f"A median's interval takes {FEWEST_FOR_INTERVAL} examples, so these may be far off.")

    searches = [
        {"Search": arm, "Median change": brief(scores[arm], ",.3f"), "Mean change": _shown(float(np.mean(each)))}
        | {f"Flipped within {settings.radius:g}": brief(small[arm], ".0%")}
        | {"Queries in all": sum(flip.queries for flip in flips[arm]) if arm in flips else None}
        for arm, each in lengths.items()
    ]
    ids, names = data.examples.ids, blueprint.classes
    examples: dict[str, list[Any]] = {
        "Example": [ids[row] for row in chosen.rows],
        "Class": [names[flip.label] for flip in attacks],
        "Flipped to": [names[flip.answer] if flip.history else None for flip in attacks],
    }
    examples |= {arm: list(map(_shown, each)) for arm, each in lengths.items()}
    sheets = {
        "searches": Sheet.of("Each search, with 95% intervals", searches),
        "examples": Sheet("Each example's change", examples),
    }
    downloads: Downloads = {CHANGES: "Inputs before and after"}
    downloads |= {CLASSIFIER: Asset("classifier", "Audited classifier")} if trained_here else {}
    return Outcome(verdict, list(scores.values()), metrics, notes, warnings, sheets, downloads)


def _notes(data: Data, blueprint: ClassifierSpec, chosen: Chosen, change: Score) -> list[str]:
    if blueprint.knows(data.examples):
        accuracy = (
            f"The classifier is right on {stated(rate('', chosen.right), '.0%')} of {len(chosen.right)} examples."
        )
        wrong = chosen.right.count(False)
        notes = [f"{accuracy} The {wrong} that it gets wrong were not audited." if wrong else accuracy]
    else:
        notes = ["With no labels that it knows, the classifier's own answers stand for the truth."]
    if change.value is not None:
        each = change.value / blueprint.movable.sum() ** 0.5
        size = f"{255 * each:.1f} of a colour's 255 levels" if blueprint.side else f"{each:.2f} standard deviations"
        notes.append(f"Spread evenly, that change moves each value by {size}.")
    return notes


def _shown(length: float) -> float | None:
    return round(length, 4) if length < math.inf else None
