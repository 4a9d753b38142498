"""Whether the dial works on a model, asked before anything runs."""

from steerboard.core.errors import InputError
from steerboard.models import endpoints
from steerboard.safety.calibration import POSITIONS
from steerboard.safety.lookup import calibration_for
from steerboard.serving.models import Model


def check(model: Model) -> None:
    """Refuse a model that cannot be steered. An engine that Steerboard starts is tested at its start-up instead."""
    if model.url and model.engine == "vllm" and (problem := endpoints.steering_problem(model)):
        raise InputError(f"{model.name} cannot be steered. {problem}")
    calibration_for(model)


def positions(model: Model) -> list[float]:
    """The strengths that a curve measures by default. A model that cannot be steered has only 0."""
    try:
        check(model)
    except InputError:
        if model.strength:  # A saved dial that cannot steer is an error, and not a plain model.
            raise
        return [0.0]
    return sorted({*POSITIONS, model.strength})
