"""The method's charts and outcome: which answers rose and fell, whether DPO squeezed, and one step's prediction."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from steerboard.measures.reporting import stated
from steerboard.methods.contract import Asset, Chart, Downloads, Outcome, Score, Sheet
from steerboard.methods.estimates import against, brief, direction, mean, values_of
from steerboard.methods.learning_dynamics.data import ARGMAX, CHOSEN, REJECTED
from steerboard.votes.preferences import Pair, Preferences, turns_in

USUAL, EXTEND = "SFT, then DPO", "Extended SFT, then DPO"
CHANGE = "Change in log-probability"

PROBES = {
    USUAL: Chart(
        "usual",
        "Where probability goes: SFT, then DPO",
        "Epoch (DPO begins at 0)",
        CHANGE,
        "Means over the watched prompts; the table has their intervals. The likeliest tokens are those at each place "
        "along the preferred answer. If they rise while the answers fall, that is squeezing.",
    ),
    EXTEND: Chart(
        "extend",
        "With the remedy: SFT on both answers, then DPO",
        "Epoch (DPO begins at 0)",
        CHANGE,
        "The rejected answers are first made likely, so that DPO does not push on what is already improbable.",
    ),
}
LOSS = Chart(
    "loss", "DPO's loss", "Update", "Loss", "It starts at 0.69. At 0, the pairs are memorised.", y_format=".2f"
)
PREDICTED = Chart(
    "predicted",
    "One step: predicted against measured",
    "Predicted change, in thousandths",
    "Measured change, in thousandths",
    "Each point is one plain gradient step on one pair, and its effect on one preferred answer's log-probability.",
    mark="point",
)
ADAPTERS = {USUAL: "adapter.zip", EXTEND: "adapter-extended.zip"}
BUCKETS = ("The rejected token", "The token that was likeliest", "The next nine", "All the others")
FORM, WELL_PREDICTED = "+,.1f", 0.99
Snapshot = list[dict[str, float]]  # For each watched prompt: its probes' log-probabilities.
Traces = Mapping[str, Any]  # From `influence.trace`.


class Arm(NamedTuple):
    start: Snapshot
    snapshots: list[Snapshot]  # Taken as DPO begins, and after each of its epochs.
    shares: list[list[list[float]]]  # From `squeezing.shares`.

    def during_dpo(self, probe: str, epoch: int = -1) -> Score:
        return mean(probe, changes(self.snapshots[0], self.snapshots[epoch])[probe])

    def to_the_likeliest(self) -> Score:
        """Along the rejected answers: the probability that DPO added to the token which was already on top."""
        return mean("", [buckets[1][1] - buckets[1][0] for buckets in self.shares])

    @property
    def squeezed(self) -> bool:
        """Whether the preferred answers clearly fell during DPO, while the likeliest tokens rose."""
        rose = (self.during_dpo(ARGMAX).value or 0) > 0 or direction(self.to_the_likeliest()) > 0
        return direction(self.during_dpo(CHOSEN)) < 0 and rose


def sft_of(arm: str) -> str:
    """The name of an arm's SFT stage."""
    return arm.partition(",")[0]


def changes(before: Snapshot, after: Snapshot) -> dict[str, list[float]]:
    found: dict[str, list[float]] = {}
    for first, last in zip(before, after, strict=True):
        for name in first:
            found.setdefault(name, []).append(last[name] - first[name])
    return found


def summarise(
    data: Preferences, pairs: list[Pair], arms: dict[str, Arm], traced: Traces, problems: list[str]
) -> Outcome:
    usual, extended = arms[USUAL], arms[EXTEND]
    ends = {USUAL: usual.snapshots[-1], EXTEND: extended.snapshots[-1], "SFT alone": usual.snapshots[0]}
    scores = [mean(name, changes(usual.start, end)[CHOSEN]) for name, end in ends.items()]
    remedy = mean("", changes(ends[USUAL], ends[EXTEND])[CHOSEN])
    verdict = (
        f"SFT changed the preferred answers' log-probability by {scores[2].value:{FORM}}. DPO then changed it by "
        f"{stated(usual.during_dpo(CHOSEN), FORM)}, and the rejected ones' by "
        f"{usual.during_dpo(REJECTED).value:{FORM}}. "
        f"With the remedy they end at {scores[1].value:{FORM}}: {against(remedy)} {scores[0].value:{FORM}} without it."
    )
    fits = _correlations(traced)
    notes = [
        f"It trained on {len(pairs):,} pairs, of which {len(usual.start)} were watched. This shows what "
        "training does to them. To see whether its answers got better, save the adapter and try it in Compare.",
        f"One step's predicted and measured changes correlate at {fits['SFT']:.4f} for SFT and {fits['DPO']:.4f} for "
        "DPO.",
    ]
    if "SFT, on others" in fits:
        others = " and ".join(f"{fits[f'{name}, on others']:.4f}" for name in traced)
        notes[-1] += f" Leaving out each pair's effect on itself: {others}."
    warnings = [*data.warnings, *problems, *_squeezing_warnings(usual, extended, remedy)]
    if not min(fits["SFT"], fits["DPO"]) > WELL_PREDICTED:
        warnings.append(
            "The prediction is poor at this probe rate. A large one bends it, and a tiny one is lost in rounding."
        )

    metrics = values_of("chosen", scores) | data.counts
    metrics |= {f"correlation/{name}": fit for name, fit in fits.items()}
    metrics |= {"squeezed": int(usual.squeezed), "squeezed_with_remedy": int(extended.squeezed)}
    sheets = {
        "probes": Sheet.of("Changes, with 95% intervals", _probe_rows(arms)),
        "squeezing": Sheet.of("Squeezing", _squeezing_rows(arms)),
        "influence": Sheet.of("Influence", _influence_rows(pairs, traced)),
    }
    downloads: Downloads = {file: Asset("adapter", f"Adapter: {name}") for name, file in ADAPTERS.items()}
    scores.append(Score(name="Untouched model", value=0))
    return Outcome(verdict, scores, metrics, notes, warnings, sheets, downloads)


def _squeezing_warnings(usual: Arm, extended: Arm, remedy: Score) -> list[str]:
    if direction(usual.during_dpo(CHOSEN)) >= 0:
        return []
    since = next(epoch for epoch in range(1, len(usual.snapshots)) if direction(usual.during_dpo(CHOSEN, epoch)) < 0)
    what = f"DPO made even the preferred answers less likely, clearly so after epoch {since}."
    if not usual.squeezed:
        return [f"{what} The likeliest tokens did not gain, so this is not squeezing. Try a lower learning rate."]
    helps = "helped here" if direction(remedy) > 0 else "did not clearly help here"
    caveat = ", though it squeezed too" if extended.squeezed else ""
    return [
        f"This run fell into squeezing. {what} Their probability went to what was likeliest anyway. The "
        f"paper's remedy, SFT on both answers first, {helps}{caveat}. Its adapter is below. "
        "Fewer DPO epochs also limit the harm."
    ]


def _correlations(traced: Traces) -> dict[str, float]:
    fits = {}
    for name, (predicted, measured) in ((name, np.array(each)) for name, each in traced.items()):
        others = ~np.eye(len(predicted), dtype=bool)
        with np.errstate(invalid="ignore", divide="ignore"):
            fits[name] = float(np.corrcoef(predicted.ravel(), measured.ravel())[0, 1])
            if len(predicted) > 2:  # Two pairs move each other equally, which leaves nothing to correlate.
                fits[f"{name}, on others"] = float(np.corrcoef(predicted[others], measured[others])[0, 1])
    return fits


def _probe_rows(arms: Mapping[str, Arm]) -> list[dict[str, Any]]:
    rows: dict[str, dict[str, Any]] = {}
    for name, arm in arms.items():
        sft = sft_of(name)
        stages = {sft: (arm.start, arm.snapshots[0]), f"DPO after {sft}": (arm.snapshots[0], arm.snapshots[-1])}
        for stage, snapshots in stages.items():
            for probe, values in changes(*snapshots).items():
                rows.setdefault(probe, {"Probe": probe})[stage] = brief(mean(probe, values), FORM)
    return list(rows.values())


def _squeezing_rows(arms: Mapping[str, Arm]) -> list[dict[str, Any]]:
    rows = []
    for name, arm in arms.items():
        for bucket, (before, after, by_formula) in zip(BUCKETS, np.transpose(arm.shares, (1, 2, 0)), strict=True):
            change = mean(bucket, after - before)
            low, high = change.interval or (None, None)
            rows.append(
                {"Pipeline": name, "Tokens": bucket, "Before DPO": before.mean(), "After DPO": after.mean()}
                | {"Change": change.value, "95% from": low, "95% to": high}
                | {"After one step, by the formula": by_formula.mean()}
            )
    return rows


def _influence_rows(pairs: Sequence[Pair], traced: Traces) -> list[dict[str, Any]]:
    labels = [f"{number}. {turns_in(pair.prompt)[-1][1][:60]}" for number, pair in enumerate(pairs, start=1)]
    return [
        {"Step of": name, "Trained on": labels[row], "Watched": labels[column]}
        | {"Predicted": value, "Measured": measured[row][column]}
        for name, (predicted, measured) in traced.items()
        for row, values in enumerate(predicted)
        for column, value in enumerate(values)
    ]
