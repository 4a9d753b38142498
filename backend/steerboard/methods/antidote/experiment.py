"""One run: calibrate, and then show the paper's direction beside its baselines."""

from steerboard.methods.antidote import outcome, selection, study
from steerboard.methods.antidote.bench import Bench
from steerboard.methods.antidote.pairs import Pair, split
from steerboard.methods.antidote.settings import Settings
from steerboard.methods.antidote.vectors import ControlVector
from steerboard.methods.contract import Outcome, Run


def experiment(pairs: list[Pair], vector: ControlVector | None, settings: Settings, run: Run) -> Outcome:
    bench = Bench(run.model(settings.model).weights, split(pairs, settings, run.seed), settings, run)
    run.plan(selection.steps(settings, imported=bool(vector)) + (0 if vector else study.STEPS))
    choice = selection.calibrate(bench, vector.shift if vector else None)
    studied = None if vector else study.study(bench, choice.trial_of(settings.direction).calibration)
    return outcome.describe(bench, choice, studied)
