"""One run: calibrate, and then show the paper's direction beside its baselines."""

from steerboard.methods.antidote import outcome, study
from steerboard.methods.antidote.settings import Settings
from steerboard.methods.contract import Outcome, Run
from steerboard.safety.fitting import selection
from steerboard.safety.fitting.session import FittingSession
from steerboard.safety.pairs import Pair, split
from steerboard.safety.vectors import ControlVector


def experiment(pairs: list[Pair], vector: ControlVector | None, settings: Settings, run: Run) -> Outcome:
    session = FittingSession(
        run.model(settings.model).weights, split(pairs, settings.recipe, run.seed), settings.recipe, run
    )
    run.plan(selection.steps(settings.recipe, imported=bool(vector)) + (0 if vector else study.STEPS))
    choice = selection.calibrate(session, vector.shift if vector else None)
    studied = None if vector else study.study(session, settings, choice.trial_of(settings.direction).calibration)
    return outcome.describe(session, choice, studied)
