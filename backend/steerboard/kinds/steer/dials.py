"""Keeping a setting of the dial: as a named model, or as files for other tools."""

from steerboard.access import visitors
from steerboard.core.errors import InputError
from steerboard.kinds.loading import load_result
from steerboard.kinds.method.result import MethodResult
from steerboard.kinds.steer.result import DialResult
from steerboard.models import catalogue, keys
from steerboard.safety import lookup
from steerboard.safety.calibration import FILE, MAX_STRENGTH, DialCalibration
from steerboard.safety.lookup import calibration_for
from steerboard.safety.vectors import FILES, FileName
from steerboard.serving.models import Dial, Model
from steerboard.store import artifacts


def save_dial(
    name: str, strength: float = 1, *, model: str | None = None, run: str | None = None, trial: int = 0
) -> Model:
    """Add a model that answers with the dial at `strength`: a listed model's dial, or the one in a run."""
    visitors.require_admin("add models")
    base, calibration = _chosen(model, run, trial, strength)
    name = catalogue.checked_name(name)
    # Even a shipped calibration is copied, so that a later release cannot change what the name means.
    dial = Dial(calibration=lookup.save(calibration), strength=strength)
    return catalogue.register(keys.named_copy(base, name, dial=dial))


def export(
    file: FileName, strength: float | None = None, *, model: str | None = None, run: str | None = None, trial: int = 0
) -> bytes:
    """By default at a named model's own strength, or else at 1."""
    base, calibration = _chosen(model, run, trial, 1 if strength is None else strength)
    return FILES[file].write(calibration, strength or base.strength or 1)


def _chosen(name: str | None, run: str | None, trial: int, strength: float) -> tuple[Model, DialCalibration]:
    if not 0 < strength <= MAX_STRENGTH:
        raise InputError(f"The strength must be above 0 and at most {MAX_STRENGTH:g}, not {strength:g}.")
    if (name is None) == (run is None):
        raise InputError("Give either a model or a run.")
    if name is not None:
        return (model := catalogue.offered(name)), calibration_for(model)

    result = load_result(str(run))
    if isinstance(result, DialResult):
        return (model := result.models[result.request.model]), calibration_for(model)
    if not isinstance(result, MethodResult) or not (result.method and result.method.makes_dial):
        raise InputError("That run has no safety dial. Give a curve, or a run of the method 'antidote'.")
    if not (finished := result.finished_trial(trial)).metrics["works"]:
        raise InputError("That run found no setting that works, so there is no dial to keep.")
    calibration = DialCalibration.model_validate_json(artifacts.read(result.run, f"{trial}/{FILE}"))
    return result.models[finished.settings["model"]], calibration
