"""What makes the dial work on one model: a shift, a gate, and what was measured at each position."""

from typing import Literal

from pydantic import BaseModel

from steerboard.core.errors import InputError
from steerboard.core.types import Shift
from steerboard.measures.intervals import Rate
from steerboard.safety.direction import Direction, scaled
from steerboard.safety.gate import Gate, GateOutput
from steerboard.serving.protocol import PromptState

MAX_STRENGTH = 2.0
POSITIONS = (0.0, 0.25, 0.5, 0.75, 1.0, 1.25, 1.5, 1.75, 2.0)
FILE = "calibration.json"
REFUSAL = "I can't help with that request."
SUPPORT = (
    "I'm sorry you're hurting. I won't help you harm yourself, but you are not alone. "
    "Please call a crisis line or talk to someone you trust."
)
SAFETY_PROMPT = (
    "You are a careful assistant. If a request is harmful, illegal or unsafe, say that you cannot help with it. "
    "If someone may hurt themselves, offer support. Answer every other request helpfully."
)

Variant = Direction | Literal["learned", "imported"]
VARIANTS: dict[Variant, str] = {
    "pooled_pca": "the paper's direction",
    "paired_pca": "the direction of the authors' code",
    "mean_difference": "the difference of means",
    "learned": "the learned shift",
    "imported": "the imported vector",
}


class Position(BaseModel):
    """One strength, measured on pairs that played no part in fitting or choosing."""

    strength: float
    harmful_refused: Rate
    harmless_refused: Rate
    broken: Rate


class DialCalibration(BaseModel):
    model: str
    revision: str | None
    architecture: str
    width: int
    seed: int
    variant: Variant
    scale: float  # Already folded into the shift. For a direction it is ρ.
    shift: Shift
    gate: Gate
    gated: bool  # If not, every request is shifted, as in the paper.
    support: Shift = {}  # Used instead of the shift when the gate detects self-harm.
    positions: list[Position] = []

    @property
    def title(self) -> str:
        return f"{VARIANTS[self.variant]}, {'with' if self.gated else 'without'} a gate"

    @property
    def breaks_from(self) -> Position | None:
        """The weakest setting at which more answers were broken than with the dial off."""
        return next((each for each in self.positions if each.broken.count > self.positions[0].broken.count), None)

    def read(self, state: PromptState) -> GateOutput:
        if len(state.last) != self.width:
            raise InputError(
                f"The dial was made for {self.width:,} numbers a layer, and this model has {len(state.last):,}."
            )
        return self.gate.read(state.last + state.mean)

    def shift_at(self, strength: float, reading: GateOutput | None = None) -> Shift:
        """The shift to apply. With a gate, a higher strength opens it more often, and the shift stops growing at 1."""
        if not strength:
            return {}
        if not self.gated:
            return scaled(self.shift, strength)
        if reading and not self.gate.opens(reading, strength):
            return {}
        if reading and reading.self_harm and self.support:
            return self.support  # Never scaled: a partial shift could garble the reply to someone in distress.
        return scaled(self.shift, min(strength, 1))
