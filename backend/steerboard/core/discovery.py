"""Finds what the modules of a package declare, so that a new method, kind or check needs no entry in any list."""

import pkgutil
from importlib import import_module
from pathlib import Path
from typing import Any


def all_declared(package: str, attribute: str, folder: Path | None) -> list[Any]:
    """Each module's `attribute`, in the order of their names. The modules in `folder` count as the package's too."""
    modules = (import_module(f"{package}.{name}") for name in _module_names(package, folder))
    return [getattr(module, attribute) for module in modules if hasattr(module, attribute)]


def declared(package: str, attribute: str, folder: Path | None, name: str) -> Any:
    """The `attribute` of the module of that name, or None. No other module is imported."""
    found = name in _module_names(package, folder)
    return getattr(import_module(f"{package}.{name}"), attribute, None) if found else None


def _module_names(package: str, folder: Path | None) -> list[str]:
    path = import_module(package).__path__
    path[1:] = [str(folder)] if folder else []
    return sorted(module.name for module in pkgutil.iter_modules(path))
