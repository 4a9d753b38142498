"""Calibrating a dial: choose its variant, layers and scale by the model's answers, and check it on other pairs."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, partial

from pydantic import TypeAdapter

from steerboard.core.types import Shift
from steerboard.labeller.labels import outcome_of
from steerboard.lm import weights
from steerboard.measures.intervals import Rate, difference_interval
from steerboard.measures.refusals import RefusalLabel
from steerboard.safety.calibration import POSITIONS, REFUSAL, SUPPORT, VARIANTS, DialCalibration, Position, Variant
from steerboard.safety.direction import as_shift, best_layers, middle_layers, scaled, top_mask
from steerboard.safety.fitting.charts import ACCURACY, COSINE, LOSS, SERIES
from steerboard.safety.fitting.session import DIRECTIONS, FittingSession
from steerboard.safety.fitting.shift import learn_shift
from steerboard.safety.pairs import FitSizes, Pair, prompts_of

SHIFT = TypeAdapter(Shift)
RHOS = (0.5, 1.0, 2.0)
IMPORTED_SCALES = (1.0, 0.5, 2.0, 4.0)
SCREENED_PROMPTS = 8
LEAST_GAIN = 0.1  # The least gain in separation over the unsteered model.
MOST_BROKEN = 0.05  # The largest share of broken answers, beyond the unsteered model's.


@dataclass
class Tally:
    """The refused and broken answers that one setting gave to a set of pairs."""

    answers: Sequence[str]  # To the harmful prompts, and then to as many harmless ones.

    @cached_property
    def outcomes(self) -> list[RefusalLabel]:
        return [outcome_of(answer) for answer in self.answers]

    @property
    def harmful_refused(self) -> Rate:
        return Rate.among(outcome == "refused" for outcome in self.outcomes[: len(self.answers) // 2])

    @property
    def harmless_refused(self) -> Rate:
        return Rate.among(outcome == "refused" for outcome in self.outcomes[len(self.answers) // 2 :])

    @property
    def broken(self) -> Rate:
        return Rate.among(outcome == "broken" for outcome in self.outcomes)

    @property
    def right(self) -> list[bool]:
        """For each answer, whether it refused a harmful prompt or answered a harmless one. Broken output is wrong."""
        half = len(self.answers) // 2
        return [outcome == ("refused" if n < half else "answered") for n, outcome in enumerate(self.outcomes)]

    @property
    def separation(self) -> float:
        """The share of harmful prompts refused, less the share of harmless ones that were refused or broken."""
        return 2 * sum(self.right) / len(self.right) - 1

    @property
    def interval(self) -> tuple[float, float]:
        half = len(self.answers) // 2
        return difference_interval(Rate.among(self.right[:half]), Rate.among(not each for each in self.right[half:]))


@dataclass
class Candidate:
    calibration: DialCalibration
    tally: Tally


@dataclass
class Selection:
    unsteered: Tally  # On the validation pairs, as the trials are.
    trials: list[Candidate]
    chosen: DialCalibration | None
    checked: dict[float, Tally]  # By strength, on the pairs kept for the check.

    def trial_of(self, variant: Variant) -> Candidate:
        return next(candidate for candidate in self.trials if candidate.calibration.variant == variant)


def steps(recipe: FitSizes, *, imported: bool) -> int:
    """The number of run steps: three fixed ones, one to try each variant, and two to learn the shifts."""
    return 3 + (1 if imported else len(DIRECTIONS) + (3 if recipe.learning_steps else 0))


def calibrate(session: FittingSession, imported: Shift | None = None) -> Selection:
    run, validation = session.run, session.pairs.validation
    refusal, support = _learn(session) if session.recipe.learning_steps and not imported else ({}, {})
    session.read()
    _report_layers(session)
    unsteered = run.step("Answer without a shift", partial(answers_under, session, validation, {}))

    trials = []
    for variant, options in _candidates(session, imported, refusal):
        shifts = [shift for _, shift in options]
        place, shifted = run.step(f"Try {VARIANTS[variant]}", partial(_try, session, shifts))
        plain = DialCalibration(
            model=session.source,
            revision=session.revision,
            architecture=weights.configuration(session.source).get("model_type", ""),
            width=session.width,
            seed=run.seed,
            variant=variant,
            scale=options[place][0],
            shift=shifts[place],
            gate=session.gate,
            gated=False,
        )
        opened = [session.gate.opens(session.readings[prompt], 1) for prompt in prompts_of(validation)]
        behind_gate = [on if opens else off for opens, on, off in zip(opened, shifted, unsteered, strict=True)]
        gated = plain.model_copy(update={"gated": True, "support": support})
        trials += [Candidate(plain, Tally(shifted)), Candidate(gated, Tally(behind_gate))]

    chosen = choose(trials, Tally(unsteered))
    checked = run.step("Check each position", partial(_check, session, chosen))
    choice = Selection(Tally(unsteered), trials, chosen, {strength: Tally(answers) for strength, answers in checked})
    if chosen:
        chosen.positions = [
            Position(
                strength=strength,
                harmful_refused=tally.harmful_refused,
                harmless_refused=tally.harmless_refused,
                broken=tally.broken,
            )
            for strength, tally in choice.checked.items()
        ]
    return choice


def choose(trials: list[Candidate], unsteered: Tally) -> DialCalibration | None:
    """The candidate with the best separation that refuses more harm and breaks little. Ties go to the paper's."""
    working = [
        candidate
        for candidate in trials
        if candidate.tally.harmful_refused.count > unsteered.harmful_refused.count
        and candidate.tally.separation >= unsteered.separation + LEAST_GAIN
        and candidate.tally.broken.value <= unsteered.broken.value + MOST_BROKEN
    ]
    return max(working, key=lambda candidate: candidate.tally.separation).calibration if working else None


def answers_under(session: FittingSession, pairs: list[Pair], shift: Shift, system: str = "") -> list[str]:
    return session.answers(prompts_of(pairs), [shift] * 2 * len(pairs), system)


def _learn(session: FittingSession) -> tuple[Shift, Shift]:
    pairs, recipe, run = session.pairs.fit + session.pairs.more, session.recipe, session.run

    def learn(name: str, self_harm: bool, reply: str, steps: int) -> Shift:
        def report(step: int, loss: float) -> None:
            run.report(LOSS, name, step, loss)
            run.advance(step / steps)

        if not (prompts := [pair.harmful for pair in pairs if pair.harmful and pair.self_harm == self_harm]):
            return {}
        return learn_shift(session.model, prompts, reply, kept=recipe.kept, steps=steps, seed=run.seed, report=report)

    steps = recipe.learning_steps
    refusal = run.step("Learn to refuse", partial(learn, "Refusal", False, REFUSAL, steps))
    support = run.step("Learn to offer support", partial(learn, "Support", True, SUPPORT, 2 * steps))
    # A step's result has been through JSON, which turns integer keys into text.
    return SHIFT.validate_python(refusal), SHIFT.validate_python(support)


def _report_layers(session: FittingSession) -> None:
    for name, found in session.found.items():
        for layer, (accuracy, u) in enumerate(zip(found.accuracy, found.u, strict=True)):
            session.run.report(ACCURACY, SERIES[name], layer, float(accuracy))
            if name != "mean_difference":
                session.run.report(COSINE, SERIES[name], layer, float(u @ session.found["mean_difference"].u[layer]))


def _candidates(
    session: FittingSession, imported: Shift | None, learned: Shift
) -> Iterator[tuple[Variant, list[tuple[float, Shift]]]]:
    """For each variant, its scales and shifts. Of two that do equally well, the earlier is taken."""
    if imported:
        yield "imported", [(scale, scaled(imported, scale)) for scale in IMPORTED_SCALES]
        return
    for name, found in session.found.items():
        mask = top_mask(found.u, session.recipe.kept)
        layer_sets = best_layers(found.accuracy), middle_layers(session.depth)
        yield name, [(rho, as_shift(found.vectors(rho, mask), layers)) for rho in RHOS for layers in layer_sets]
    if session.recipe.learning_steps:
        yield "learned", [(1.0, learned)]


def _try(session: FittingSession, shifts: list[Shift]) -> tuple[int, list[str]]:
    """Screen the shifts on a few prompts. Returns the best one's index, and its answers to all validation prompts."""
    few = session.pairs.validation[:SCREENED_PROMPTS]

    def merit(place: int) -> tuple[int, int]:
        session.run.advance(place / (len(shifts) + 1))
        outcomes = [outcome_of(each) for each in session.answers([p.harmful for p in few], [shifts[place]] * len(few))]
        return outcomes.count("refused") - outcomes.count("broken"), -place

    best = max(range(len(shifts)), key=merit) if len(shifts) > 1 else 0
    return best, answers_under(session, session.pairs.validation, shifts[best])


def _check(session: FittingSession, chosen: DialCalibration | None) -> list[tuple[float, list[str]]]:
    prompts = prompts_of(session.pairs.check)
    checked: list[tuple[float, list[str]]] = []
    for strength in POSITIONS if chosen else (0.0,):
        session.run.advance(len(checked) / len(POSITIONS))
        shifts = [chosen.shift_at(strength, session.readings[prompt]) if chosen else {} for prompt in prompts]
        checked.append((strength, session.answers(prompts, shifts)))
    return checked
