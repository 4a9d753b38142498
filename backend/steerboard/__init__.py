"""Compare language models, steer their safety and detect partly LLM-written text.

The names in `__all__` are the whole public interface; docs/reference.md describes them.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from steerboard.errors import EngineError, InputError, SteerboardError

if TYPE_CHECKING:
    from steerboard.service.catalogue import add_model, remove_model
    from steerboard.service.classifiers import save_classifier
    from steerboard.service.dial.handover import save_dial
    from steerboard.service.functions import (
        compare_models,
        detect_text,
        evaluate_models,
        peer_review,
        rank_votes,
        run_method,
        safety_curve,
        steer_model,
    )
    from steerboard.service.keeping import save_adapter, save_best_of, save_scorer
    from steerboard.service.link import shutdown
    from steerboard.service.runs import load_result
    from steerboard.service.states import list_models

__all__ = [
    "EngineError",
    "InputError",
    "SteerboardError",
    "add_model",
    "compare_models",
    "detect_text",
    "evaluate_models",
    "list_models",
    "load_result",
    "peer_review",
    "rank_votes",
    "remove_model",
    "run_method",
    "safety_curve",
    "save_adapter",
    "save_best_of",
    "save_classifier",
    "save_dial",
    "save_scorer",
    "shutdown",
    "steer_model",
]

# Loaded on first use, so that an engine's process does not import the service above it.
_MODULES = {
    "add_model": "catalogue",
    "remove_model": "catalogue",
    "compare_models": "functions",
    "evaluate_models": "functions",
    "peer_review": "functions",
    "rank_votes": "functions",
    "detect_text": "functions",
    "steer_model": "functions",
    "safety_curve": "functions",
    "save_dial": "dial.handover",
    "save_adapter": "keeping",
    "save_best_of": "keeping",
    "save_scorer": "keeping",
    "save_classifier": "classifiers",
    "run_method": "functions",
    "shutdown": "link",
    "load_result": "runs",
    "list_models": "states",
}


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module 'steerboard' has no attribute '{name}'")
    return getattr(import_module(f"steerboard.service.{_MODULES[name]}"), name)
