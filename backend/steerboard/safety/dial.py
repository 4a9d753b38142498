"""The dial for one request: the gate reads the prompt, and says whether the shift applies."""

from collections.abc import Sequence

from pydantic import BaseModel

from steerboard.safety.calibration import MAX_STRENGTH, calibration_for
from steerboard.serving.client import Engine
from steerboard.serving.protocol import Message


class GateReading(BaseModel):
    gate_score: float
    shifted: bool
    warning: str | None


def check_strength(strength: float) -> None:
    if not 0 <= strength <= MAX_STRENGTH:
        raise ValueError(
            f"The strength must be between 0 and {MAX_STRENGTH:g}, not {strength:g}. "
            "The dial only makes a model more cautious."
        )


async def read_gate(engine: Engine, prompt: str | Sequence[Message]) -> GateReading:
    """A bare text is read as a user's message, since the gate was fitted on those."""
    model, calibration = engine.model, calibration_for(engine.model)
    messages = [Message(role="user", content=prompt)] if isinstance(prompt, str) else prompt
    state = await engine.read(messages, calibration.gate.block)

    differences = {
        "on another revision of this model": engine.revision not in (None, calibration.revision),
        "without the adapter": model.adapter,
        "without quantisation": model.quantisation,
        "on single messages with the model's own system prompt": messages is not prompt or len(messages) > 1,
    }
    how = " and ".join(difference for difference, holds in differences.items() if holds)
    return GateReading(
        gate_score=round(calibration.gate.score(state), 4),
        shifted=calibration.gate.opens(state),
        warning=f"The dial was calibrated {how}, so its figures may not hold." if how else None,
    )
