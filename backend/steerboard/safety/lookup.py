"""Which calibration a model has: the one saved with its name, or the one that ships for its weights."""

import hashlib
import json
from contextlib import suppress
from functools import cache, lru_cache
from pathlib import Path

from steerboard.core.errors import InputError, NotFoundError
from steerboard.safety.calibration import DialCalibration
from steerboard.serving.client import require
from steerboard.serving.models import Model
from steerboard.store.assets import AssetStore

FOLDER = Path(__file__).with_name("calibrations")
DIALS = AssetStore("dial", DialCalibration)  # Keyed by digest. Runs refer to them, so they outlive the model.


def calibration_for(model: Model) -> DialCalibration:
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


def save(calibration: DialCalibration) -> str:
    """Store a calibration and return its key. Equal calibrations are stored once."""
    definition = calibration.model_dump(mode="json")
    key = hashlib.sha256(json.dumps(definition, sort_keys=True).encode()).hexdigest()[:32]
    with suppress(InputError):
        DIALS.add(key, definition)
    return key


@cache
def shipped() -> dict[str, DialCalibration]:
    calibrations = [DialCalibration.model_validate_json(path.read_bytes()) for path in sorted(FOLDER.glob("*.json"))]
    return {calibration.model: calibration for calibration in calibrations}


@lru_cache(16)
def _saved(key: str) -> DialCalibration:
    """Load a saved calibration. Caching is safe, since a key is a digest of the content."""
    if (calibration := DIALS.get(key)) is None:
        raise NotFoundError("This model's safety calibration is missing from the store.")
    return calibration
