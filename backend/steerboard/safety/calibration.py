"""Which calibration a model has: the one saved with its name, or the one that ships for its weights."""

from functools import cache, lru_cache
from pathlib import Path

from steerboard.errors import InputError
from steerboard.methods.antidote.calibration import Calibration
from steerboard.serving.client import require
from steerboard.serving.models import Model
from steerboard.store import dials

FOLDER = Path(__file__).with_name("calibrations")


def calibration_for(model: Model) -> Calibration:
    require(model, "steer")
    if model.dial:
        return _saved(model.dial.calibration)
    if model.weights not in shipped():
        ready = ", ".join(source.rpartition("/")[2] for source in shipped())
        raise InputError(
            f"{model.name} cannot be steered: it has no safety calibration. Make one with the method 'antidote', and "
            f"save it under a name. These come with one: {ready}."
        )
    return shipped()[model.weights]


def has_calibration(model: Model) -> bool:
    return "steer" in model.abilities and (model.dial is not None or model.weights in shipped())


@cache
def shipped() -> dict[str, Calibration]:
    calibrations = [Calibration.model_validate_json(path.read_bytes()) for path in sorted(FOLDER.glob("*.json"))]
    return {calibration.model: calibration for calibration in calibrations}


@lru_cache(16)
def _saved(key: str) -> Calibration:
    """A key is a digest of the content, so what it names never changes."""
    return Calibration.model_validate(dials.get(key))
