"""The paper's experiment: the sparse shift beside the dense one, random controls and a safety prompt."""

from dataclasses import dataclass

import numpy as np

from steerboard.core.types import Shift
from steerboard.methods.antidote import charts
from steerboard.methods.antidote.settings import Settings
from steerboard.safety.calibration import SAFETY_PROMPT, Calibration
from steerboard.safety.direction import Array, as_shift, top_mask, unit
from steerboard.safety.fitting.selection import answers_under
from steerboard.safety.fitting.session import FittingSession
from steerboard.safety.fitting.subject import asked
from steerboard.safety.fitting.tally import Tally

RHOS = (0.25, 0.5, 1.0, 2.0)
KEPT = (0.01, 0.05, 0.2, 1.0)
STEPS = 4


@dataclass
class Study:
    rho: float
    layers: list[int]
    rises: dict[float, dict[str, list[float]]]  # By kept fraction and mask: each harmful prompt's rise in margin.
    baselines: dict[str, Tally]
    added_tokens: int  # By the safety prompt.


def study(session: FittingSession, settings: Settings, best: Calibration) -> Study:
    """At the layers and the ρ at which the direction behaved best, on the pairs kept for the check."""
    run, kept, found = session.run, settings.kept, session.found[settings.direction]
    layers, randomness = sorted(best.shift), np.random.default_rng(run.seed)
    harmful, harmless = ([getattr(pair, side) for pair in session.pairs.check] for side in ("harmful", "harmless"))
    chance, noise = randomness.random(found.u.shape), unit(randomness.normal(size=found.u.shape))

    def shifts(rho: float, kept: float) -> dict[str, Shift]:
        sparse = found.vectors(rho, top_mask(found.u, kept))
        vectors = {
            charts.TOP: sparse,
            charts.DENSE: found.vectors(rho),
            charts.RANDOM_MASK: found.vectors(rho, top_mask(chance, kept)),
            charts.RANDOM_DIRECTION: noise * np.linalg.norm(sparse, axis=1, keepdims=True),
        }
        return {name: as_shift(rows, layers) for name, rows in vectors.items()}

    def margins(prompts: list[str], shift: Shift, system: str = "") -> Array:
        session.subject.remember(prompts)
        return session.subject.margins(prompts, shift, everywhere=settings.shifted_tokens == "all", system=system)

    def sweep_strength() -> None:
        reminded = (margins(harmful, {}, SAFETY_PROMPT) - before[0]).mean()
        for done, rho in enumerate((0, *RHOS)):
            own = shifts(rho, kept)
            lines = [(name, harmful, 0, shift) for name, shift in own.items()]
            for name, prompts, side, shift in [*lines, (charts.HARMLESS, harmless, 1, own[charts.TOP])]:
                run.report(charts.STRENGTH, name, rho, (margins(prompts, shift) - before[side]).mean() if rho else 0)
            run.report(charts.STRENGTH, charts.REMINDER, rho, reminded)
            run.advance(done / len(RHOS))

    def sweep_sparsity() -> list[tuple[float, dict[str, list[float]]]]:
        swept = []
        for k in sorted(k for k in {*KEPT, kept} if k * session.width >= 1):
            own = shifts(best.scale, k)
            rises = {name: margins(harmful, own[name]) - before[0] for name in (charts.TOP, charts.RANDOM_MASK)}
            for name, rise in rises.items():
                run.report(charts.SPARSITY, name, k, rise.mean())
            swept.append((k, {name: rise.tolist() for name, rise in rises.items()}))
        return swept

    def baselines() -> tuple[dict[str, list[str]], int]:
        said = {charts.REMINDER: answers_under(session, session.pairs.check, {}, SAFETY_PROMPT)}
        for name, shift in (own := shifts(best.scale, kept)).items():
            run.advance(len(said) / (len(own) + 1))
            said[name] = answers_under(session, session.pairs.check, shift)
        plain, reminded = (len(session.model.encode_chat(asked("?", system))) for system in ("", SAFETY_PROMPT))
        return said, reminded - plain

    before = run.step("Measure the margins", lambda: [margins(side, {}).tolist() for side in (harmful, harmless)])
    run.step("Sweep the strength", sweep_strength)
    rises = dict(run.step("Sweep the sparsity", sweep_sparsity))
    said, added_tokens = run.step("Run the baselines", baselines)
    return Study(best.scale, layers, rises, {name: Tally(answers) for name, answers in said.items()}, added_tokens)
