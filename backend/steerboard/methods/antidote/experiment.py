"""Calibrate a dial, and then repeat the paper's study: the sparse shift beside its baselines."""

import numpy as np

from steerboard.core.types import Shift
from steerboard.methods.antidote import outcome
from steerboard.methods.antidote.data import Settings
from steerboard.methods.contract import Outcome, Run
from steerboard.safety.calibration import SAFETY_PROMPT, DialCalibration
from steerboard.safety.direction import Array, as_shift, top_mask, unit
from steerboard.safety.fitting import selection
from steerboard.safety.fitting.selection import Tally
from steerboard.safety.fitting.session import FittingSession
from steerboard.safety.fitting.subject import asked
from steerboard.safety.pairs import Pair, split
from steerboard.safety.vectors import ControlVector

RHOS = (0.25, 0.5, 1.0, 2.0)
KEPT = (0.01, 0.05, 0.2, 1.0)
STUDY_STEPS = 4


def experiment(data: tuple[list[Pair], ControlVector | None], settings: Settings, run: Run) -> Outcome:
    (pairs, vector), recipe = data, settings.recipe
    session = FittingSession(run.model(settings.model).weights, split(pairs, recipe, run.seed), recipe, run)
    run.plan(selection.steps(recipe, imported=bool(vector)) + (0 if vector else STUDY_STEPS))
    choice = selection.calibrate(session, vector.shift if vector else None)
    studied = None if vector else study(session, settings, choice.trial_of(settings.direction).calibration)
    return outcome.summarise(session, choice, studied)


def study(session: FittingSession, settings: Settings, best: DialCalibration) -> outcome.Study:
    """Run the sweeps on the check pairs, at the layers and the strength ρ at which the direction did best."""
    run, kept, direction = session.run, settings.kept, session.found[settings.direction]
    layers, rng = sorted(best.shift), np.random.default_rng(run.seed)
    harmful, harmless = ([getattr(pair, side) for pair in session.pairs.check] for side in ("harmful", "harmless"))
    random_scores, noise = rng.random(direction.u.shape), unit(rng.normal(size=direction.u.shape))

    def shifts(rho: float, kept: float) -> dict[str, Shift]:
        sparse = direction.vectors(rho, top_mask(direction.u, kept))
        vectors = {
            outcome.TOP: sparse,
            outcome.DENSE: direction.vectors(rho),
            outcome.RANDOM_MASK: direction.vectors(rho, top_mask(random_scores, kept)),
            outcome.RANDOM_DIRECTION: noise * np.linalg.norm(sparse, axis=1, keepdims=True),
        }
        return {name: as_shift(rows, layers) for name, rows in vectors.items()}

    def margins(prompts: list[str], shift: Shift, system: str = "") -> Array:
        session.subject.remember(prompts)
        return session.subject.margins(prompts, shift, everywhere=settings.shifted_tokens == "all", system=system)

    def sweep_strength() -> None:
        reminded = (margins(harmful, {}, SAFETY_PROMPT) - before[0]).mean()
        for done, rho in enumerate((0, *RHOS)):
            by_name = shifts(rho, kept)
            lines = [(name, harmful, 0, shift) for name, shift in by_name.items()]
            for name, prompts, side, shift in [*lines, (outcome.HARMLESS, harmless, 1, by_name[outcome.TOP])]:
                run.report(outcome.STRENGTH, name, rho, (margins(prompts, shift) - before[side]).mean() if rho else 0)
            run.report(outcome.STRENGTH, outcome.REMINDER, rho, reminded)
            run.advance(done / len(RHOS))

    def sweep_sparsity() -> list[tuple[float, dict[str, list[float]]]]:
        swept = []
        for k in sorted(k for k in {*KEPT, kept} if k * session.width >= 1):
            by_name = shifts(best.scale, k)
            rises = {name: margins(harmful, by_name[name]) - before[0] for name in (outcome.TOP, outcome.RANDOM_MASK)}
            for name, rise in rises.items():
                run.report(outcome.SPARSITY, name, k, rise.mean())
            swept.append((k, {name: rise.tolist() for name, rise in rises.items()}))
        return swept

    def baselines() -> tuple[dict[str, list[str]], int]:
        answers = {outcome.REMINDER: selection.answers_under(session, session.pairs.check, {}, SAFETY_PROMPT)}
        for name, shift in (by_name := shifts(best.scale, kept)).items():
            run.advance(len(answers) / (len(by_name) + 1))
            answers[name] = selection.answers_under(session, session.pairs.check, shift)
        plain, reminded = (len(session.model.encode_chat(asked("?", system))) for system in ("", SAFETY_PROMPT))
        return answers, reminded - plain

    before = run.step("Measure the margins", lambda: [margins(side, {}).tolist() for side in (harmful, harmless)])
    run.step("Sweep the strength", sweep_strength)
    rises = dict(run.step("Sweep the sparsity", sweep_sparsity))
    answers, added_tokens = run.step("Run the baselines", baselines)
    return outcome.Study(best.scale, rises, {name: Tally(texts) for name, texts in answers.items()}, added_tokens)
