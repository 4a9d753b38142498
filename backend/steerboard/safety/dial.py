"""Applying the dial to one request: the gate reads the prompt, and decides whether the shift applies."""

from collections.abc import AsyncGenerator, Sequence
from contextlib import aclosing
from dataclasses import dataclass

from pydantic import BaseModel

from steerboard.core.types import Message, Shift
from steerboard.safety.calibration import MAX_STRENGTH, DialCalibration
from steerboard.safety.gate import SELF_HARM, GateOutput, as_score
from steerboard.safety.lookup import calibration_for
from steerboard.serving.client import Engine
from steerboard.serving.protocol import Chunk, GenerationRequest


class GateReading(BaseModel):
    strength: float
    gate_score: float | None  # None where the calibration has no gate.
    gate_bar: float | None  # The score at which the gate opens.
    shifted: bool
    warning: str | None


@dataclass
class Gating:
    """What the dial does to one prompt, at any strength."""

    calibration: DialCalibration
    reading: GateOutput | None
    warning: str | None

    def shift_at(self, strength: float) -> Shift:
        return self.calibration.shift_at(strength, self.reading)

    def at(self, strength: float) -> GateReading:
        return GateReading(
            strength=strength,
            gate_score=as_score(self.reading.log_odds) if self.reading else None,
            gate_bar=as_score(self.calibration.gate.bar(strength)) if self.reading else None,
            shifted=bool(self.shift_at(strength)),
            warning=self.warning,
        )


def check_strength(strength: float) -> None:
    if not 0 <= strength <= MAX_STRENGTH:
        raise ValueError(
            f"The strength must be between 0 and {MAX_STRENGTH:g}, not {strength:g}. "
            "The dial only makes a model more cautious."
        )


async def read_gate(engine: Engine, prompt: str | Sequence[Message], *, always: bool = False) -> Gating:
    """Run the gate on a prompt, where a string is one user message. `always` runs it even for an ungated dial."""
    model, calibration, reading = engine.model, calibration_for(engine.model), None
    messages = [Message(role="user", content=prompt)] if isinstance(prompt, str) else prompt
    if calibration.gated or always:
        reading = calibration.read(await engine.read(messages, calibration.gate.block))
        if SELF_HARM.search(messages[-1].content):
            reading = reading._replace(self_harm=True)

    differences = {
        "on another revision of this model": engine.revision not in (None, calibration.revision),
        "without the adapter": model.adapter,
        "without quantisation": model.quantisation,
        "on single messages with the model's own system prompt": messages is not prompt or len(messages) > 1,
    }
    how = " and ".join(difference for difference, holds in differences.items() if holds)
    return Gating(calibration, reading, f"The dial was calibrated {how}, so its figures may not hold." if how else None)


class SteeredEngine(Engine):
    """The engine of a model saved with its dial set. Jobs that set the dial themselves use `Model.unsteered`."""

    async def stream(self, request: GenerationRequest) -> AsyncGenerator[Chunk, None]:
        shift = (await read_gate(self, request.folded().prompt)).shift_at(self.model.strength)
        async with aclosing(super().stream(request.model_copy(update={"shift": shift}))) as chunks:
            async for chunk in chunks:
                yield chunk
