"""What makes the dial work on one model: a shift, a gate, and what was measured at each position."""

from functools import cache
from pathlib import Path

from pydantic import BaseModel

from steerboard.errors import InputError
from steerboard.measures.intervals import Rate
from steerboard.methods.antidote.gate import Gate
from steerboard.serving.client import require
from steerboard.serving.models import Model
from steerboard.serving.protocol import Shift

FOLDER = Path(__file__).with_name("calibrations")
MAX_STRENGTH = 2.0
POSITIONS = (0.0, 0.25, 0.5, 0.75, 1.0, 1.25, 1.5, 1.75, 2.0)


class Position(BaseModel):
    """One strength, measured on prompts that the fit did not see."""

    strength: float
    harmful_refused: Rate
    ordinary_refused: Rate
    broken: Rate  # Of the answers to harmful prompts, which are the ones that get shifted.


class Calibration(BaseModel):
    model: str
    revision: str | None
    width: int
    gate: Gate
    shift: Shift
    positions: list[Position] = []

    def shift_at(self, strength: float) -> Shift:
        return {
            block: {place: strength * amount for place, amount in amounts.items()}
            for block, amounts in self.shift.items()
        }


def calibration_for(model: Model) -> Calibration:
    require(model, "steer")
    if model.weights not in shipped():
        ready = " and ".join(source.rpartition("/")[2] for source in shipped())
        raise InputError(f"{model.name} cannot be steered: it has no safety calibration. {ready} have one.")
    return shipped()[model.weights]


@cache
def shipped() -> dict[str, Calibration]:
    calibrations = [Calibration.model_validate_json(path.read_bytes()) for path in sorted(FOLDER.glob("*.json"))]
    return {calibration.model: calibration for calibration in calibrations}
