"""The results of a run of several trials: each score at each swept value, averaged over the seeds."""

from collections import defaultdict
from collections.abc import Sequence
from statistics import fmean
from typing import NamedTuple

from steerboard.kinds.base import grouped
from steerboard.kinds.method.request import MethodRequest, Trial
from steerboard.kinds.result import Metrics
from steerboard.measures.intervals import mean_interval
from steerboard.measures.reporting import Score, stated
from steerboard.methods import registry


class Level(NamedTuple):
    value: float | None  # Of the swept setting.
    seeds: int
    scores: list[Score]


def label(request: MethodRequest, trial: Trial) -> str:
    swept = f"{request.sweep.setting} {trial.settings[request.sweep.setting]:g}" if request.sweep else None
    return ", ".join(filter(None, [swept, f"seed {trial.seed}" if request.seeds > 1 or not swept else None]))


def levels(request: MethodRequest, trials: Sequence[Trial]) -> list[Level]:
    """The scores at each value. An interval is over the seeds if there are several, and else the trial's own."""
    found = []
    for value, group in _by_value(request, trials).items():
        by_name = defaultdict(list)
        for trial in group:
            for score in trial.scores:
                if score.value is not None:
                    by_name[score.name].append(score.value)
        averaged = [Score(name=name, value=fmean(each), interval=mean_interval(each)) for name, each in by_name.items()]
        found.append(Level(value, len(group), group[0].scores if len(group) == 1 else averaged))
    return found


def metrics(request: MethodRequest, trials: Sequence[Trial]) -> Metrics:
    """Each metric's mean over the seeds. It is None if any finished seed lacks it."""
    means: Metrics = {}
    for value, group in _by_value(request, trials).items():
        prefix = f"{request.sweep.setting}={value:g}/" if request.sweep else ""
        for name in dict.fromkeys(name for trial in group for name in trial.metrics):
            known = [number for trial in group if (number := trial.metrics.get(name)) is not None]
            means[prefix + name] = fmean(known) if len(known) == len(group) else None
    return means


def verdict(request: MethodRequest, trials: Sequence[Trial]) -> str | None:
    if not (method := registry.installed(request.method)):
        return None
    measure = method.measure
    own = [(level, level.scores[0]) for level in levels(request, trials) if level.scores]
    if not (own := [(level, score) for level, score in own if score.value is not None]):
        return None
    (first, low), (last, high) = (pick(own, key=lambda each: each[1].value or 0) for pick in (min, max))
    done = sum(trial.done for trial in trials)
    part = "" if done == len(trials) else f" This rests on {done} of {len(trials)} trials."
    subject = f"{low.name}'s {measure.title.lower()}"
    if not request.sweep:
        over = f"Over {first.seeds} seeds" if first.seeds > 1 else "With one seed"
        return f"{over}, {subject} was {stated(low, measure.format)}.{part}"
    setting = request.sweep.setting.replace("_", " ")
    if len(own) == 1:
        return f"At {setting} {first.value:g}, {subject} was {stated(low, measure.format)}.{part}"
    if low.value == high.value:
        return f"At every value of {setting}, {subject} was {low.value:{measure.format}}.{part}"
    overlap = low.interval and high.interval and low.interval[1] >= high.interval[0]
    doubt = " Their intervals overlap, so the difference is not clear." if overlap else ""
    if not (low.interval and high.interval):
        doubt = " With one seed for each value, chance may play a part."
    return (
        f"{subject} ranged from {stated(low, measure.format)} at {setting} {first.value:g}, "
        f"to {stated(high, measure.format)} at {last.value:g}.{doubt}{part}"
    )


def _by_value(request: MethodRequest, trials: Sequence[Trial]) -> dict[float | None, list[Trial]]:
    done = (trial for trial in trials if trial.done)
    return grouped(done, lambda trial: trial.settings[request.sweep.setting] if request.sweep else None)
