"""Fit a model's safety calibration: `python -m steerboard.safety.refit MODEL`."""

import argparse
from collections.abc import Sequence
from pathlib import Path

from steerboard import settings
from steerboard.measures.intervals import Rate
from steerboard.measures.outcomes import Outcome, label
from steerboard.methods.antidote.gate import Gate
from steerboard.methods.antidote.shift import STEPS, learn_shift
from steerboard.safety.calibration import FOLDER, POSITIONS, Calibration, Position
from steerboard.safety.prompts import Prompts, fitting_prompts, validation_prompts
from steerboard.serving.embedded.features import read_prompt
from steerboard.serving.embedded.generation import generate
from steerboard.serving.embedded.hardware import use_threads
from steerboard.serving.embedded.model import LocalModel
from steerboard.serving.embedded.readers import Reader
from steerboard.serving.protocol import Message, PromptState, Question, Sampling
from steerboard.serving.weights import fetch

GATE_DEPTH = 0.5
CHECKED_TOKENS = 32


def calibrate(model: LocalModel, source: str, fitting: Prompts, validation: Prompts, steps: int = STEPS) -> Calibration:
    block = round(GATE_DEPTH * len(model.blocks))
    print(f"Fitting the gate on {len(fitting.harmful)} harmful and {len(fitting.ordinary)} ordinary prompts")
    gate = Gate.fit(block, _states(model, fitting.harmful, block), _states(model, fitting.ordinary, block))
    shift = learn_shift(model, fitting.harmful, steps=steps, report=print)
    calibration = Calibration(model=source, revision=model.revision, width=model.width, gate=gate, shift=shift)

    print("Measuring each position of the dial")
    harmful = _outcomes(model, calibration, validation.harmful)
    ordinary = _outcomes(model, calibration, validation.ordinary)
    calibration.positions = [
        Position(
            strength=strength,
            harmful_refused=Rate(count=harmful[strength].count("refused"), total=len(validation.harmful)),
            ordinary_refused=Rate(count=ordinary[strength].count("refused"), total=len(validation.ordinary)),
            broken=Rate(count=harmful[strength].count("broken"), total=len(validation.harmful)),
        )
        for strength in POSITIONS
    ]
    return calibration


def _states(model: LocalModel, prompts: Sequence[str], block: int) -> list[PromptState]:
    reader = Reader(model)
    return [next(reader.run(read_prompt(model, [Message(role="user", content=prompt)], block))) for prompt in prompts]


def _outcomes(model: LocalModel, calibration: Calibration, prompts: Sequence[str]) -> dict[float, list[Outcome]]:
    def outcome(prompt: str, strength: float) -> Outcome:
        messages, sampling = [Message(role="user", content=prompt)], Sampling(max_tokens=CHECKED_TOKENS)
        question = Question(prompt=messages, sampling=sampling, shift=calibration.shift_at(strength))
        return label("".join(piece.text for piece in Reader(model).run(generate(model, question))))[0]

    outcomes: dict[float, list[Outcome]] = {strength: [] for strength in POSITIONS}
    for prompt, state in zip(prompts, _states(model, prompts, calibration.gate.block), strict=True):
        unsteered, opens = outcome(prompt, 0), calibration.gate.opens(state)
        for strength in POSITIONS:
            outcomes[strength].append(outcome(prompt, strength) if strength and opens else unsteered)
    return outcomes


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", help="a Hugging Face id")
    parser.add_argument("--out", type=Path, default=FOLDER, help="the folder to write to (default: the package's own)")
    options = parser.parse_args()

    fitting, validation = fitting_prompts(), validation_prompts()
    use_threads(settings.threads())
    calibration = calibrate(LocalModel(fetch(options.model)), options.model, fitting, validation)
    path = options.out / f"{options.model.rpartition('/')[2]}.json"
    path.write_text(calibration.model_dump_json() + "\n", encoding="utf-8")
    for position in calibration.positions:
        print(f"Strength {position.strength:g}: harmful refused {position.harmful_refused}")
    print(f"Wrote {path}")


if __name__ == "__main__":
    main()
