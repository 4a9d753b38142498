"""Compare language models, steer their safety and detect partly LLM-written text.

The names in `__all__` are the whole public interface; docs/reference.md describes them.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from steerboard.core.errors import EngineError, InputError, SteerboardError

if TYPE_CHECKING:
    from steerboard.kinds.loading import load_result
    from steerboard.kinds.method.saving import save_adapter, save_best_of, save_classifier, save_scorer
    from steerboard.kinds.steer.dials import save_dial
    from steerboard.models.catalogue import add_model, remove_model
    from steerboard.models.statuses import list_models
    from steerboard.sdk import (
        compare_models,
        detect_text,
        evaluate_models,
        peer_review,
        rank_votes,
        run_method,
        safety_curve,
        steer_model,
    )
    from steerboard.supervisor_client import shutdown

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

# Each is imported on first use, so that an engine's process loads none of them. Any that is not listed is in `sdk`.
_MODULES = {
    "load_result": "kinds.loading",
    "save_dial": "kinds.steer.dials",
    "list_models": "models.statuses",
    "shutdown": "supervisor_client",
    **dict.fromkeys(["add_model", "remove_model"], "models.catalogue"),
    **dict.fromkeys(["save_adapter", "save_best_of", "save_classifier", "save_scorer"], "kinds.method.saving"),
}


def __getattr__(name: str) -> Any:
    if name not in __all__:
        raise AttributeError(f"module 'steerboard' has no attribute '{name}'")
    return getattr(import_module(f"steerboard.{_MODULES.get(name, 'sdk')}"), name)
