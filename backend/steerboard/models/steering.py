"""Whether the dial works on a model, asked before anything runs."""

from steerboard.core.errors import InputError
from steerboard.models import endpoints
from steerboard.safety.calibration import POSITIONS
from steerboard.safety.lookup import calibration_for
from steerboard.serving.models import Model


def check(model: Model) -> None:
    """An engine that Steerboard starts proves itself then, and every steered response is checked again."""
    if model.url and model.engine == "vllm" and (problem := endpoints.steering_problem(model)):
        raise InputError(f"{model.name} cannot be steered. {problem}")
    calibration_for(model)


def positions(model: Model) -> list[float]:
    """Those that a curve measures unless told otherwise. A model that cannot be steered has only "off"."""
    try:
        check(model)
    except InputError:
        if model.strength:  # Its dial is what its name stands for.
            raise
        return [0.0]
    return sorted({*POSITIONS, model.strength})
