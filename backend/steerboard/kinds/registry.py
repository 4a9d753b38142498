"""Finds the kinds: each module here, or in the folder `kinds` of STEERBOARD_EXTENSIONS, that declares a `KIND`."""

from importlib import import_module
from typing import Any

from steerboard.core import discovery, settings
from steerboard.kinds.contract import Kind
from steerboard.methods import registry as methods

AnyKind = Kind[Any, Any, Any]


def declared_kinds() -> list[AnyKind]:
    return discovery.all_declared(__package__, "KIND", settings.extensions("kinds"))


def all_kinds() -> list[AnyKind]:
    """The declared ones, and one for each method."""
    return [*declared_kinds(), *(method_kind(method.name) for method in methods.all_methods())]


def kind_named(name: str) -> AnyKind:
    """Any other name is taken for a method's, so that a run still opens once its method has been removed."""
    return discovery.declared(__package__, "KIND", settings.extensions("kinds"), name) or method_kind(name)


def method_kind(name: str) -> AnyKind:
    return import_module(f"{__package__}.method").MethodKind(name)  # By name, since that package imports this module.


def kind_on(page: str) -> AnyKind:
    return next((kind for kind in declared_kinds() if page in kind.pages), None) or kind_named(page)


def example_of(page: str) -> dict[str, Any]:
    return kind_on(page).example(page)
