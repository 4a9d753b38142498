"""The catalogue: every module here, or in the folder STEERBOARD_METHODS, that declares a METHOD."""

import difflib
import pkgutil
from importlib import import_module
from typing import Any

import steerboard.methods as package
from steerboard import settings
from steerboard.errors import UnknownError
from steerboard.methods.contract import Method

AnyMethod = Method[Any, Any]


def all_methods() -> list[AnyMethod]:
    return [method for name in _modules() if (method := _declared(name))]


def find(name: str) -> AnyMethod:
    if name in _modules() and (method := _declared(name)):
        return method
    names = [method.name for method in all_methods()]
    near = difflib.get_close_matches(name.lower(), names, 1)
    hint = f"Did you mean {near[0]}?" if near else f"There are: {', '.join(names)}."
    raise UnknownError(f"There is no method '{name[:80]}'. {hint}")


def _modules() -> list[str]:
    package.__path__[1:] = [str(folder)] if (folder := settings.more_methods()) else []
    return sorted(module.name for module in pkgutil.iter_modules(package.__path__))


def _declared(name: str) -> AnyMethod | None:
    return getattr(import_module(f"{package.__name__}.{name}"), "METHOD", None)
