"""Whether the dial works on a model, asked before anything runs."""

from steerboard.errors import InputError
from steerboard.safety.calibration import calibration_for
from steerboard.service import endpoints
from steerboard.serving.models import Model


def check(model: Model) -> None:
    """An engine that Steerboard starts proves itself then, and every steered response is checked again."""
    if model.url and model.engine == "vllm" and (problem := endpoints.steering_problem(model)):
        raise InputError(f"{model.name} cannot be steered. {problem}")
    calibration_for(model)
