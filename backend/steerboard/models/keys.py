"""Endpoints' keys. One comes from an environment variable, or is pasted and lives as long as this process."""

import os
import re

from steerboard.core.errors import InputError
from steerboard.serving.models import Model

# Keys are filed by URL too, so that a key only ever goes to the endpoint that it was pasted for.
_pasted: dict[tuple[str | None, str], str] = {}


def remember(model: Model, key: str) -> None:
    _pasted[slot_of(model)] = checked(key)


def forget(model: Model) -> None:
    _pasted.pop(slot_of(model), None)


def slot_of(model: Model) -> tuple[str | None, str]:
    return model.url, model.key_id or model.name


def named_copy(base: Model, name: str, **changes: object) -> Model:
    """A model that is made from another, and shares its pasted key."""
    return base.model_copy(update={"name": name, "key_id": slot_of(base)[1] if base.key_pasted else None, **changes})


def key_for(model: Model) -> str | None:
    """The model's key, or None if it needs none."""
    if model.key_pasted and slot_of(model) in _pasted:
        return _pasted[slot_of(model)]
    if model.key_pasted:
        raise InputError(f"The key for {model.name} was kept in memory only. Paste it again on the Models page.")
    if not model.key_variable:
        return None
    if not os.environ.get(model.key_variable, "").strip():
        raise InputError(f"The environment variable {model.key_variable}, which should hold the key, is not set.")
    return checked(os.environ[model.key_variable])


def checked(key: str) -> str:
    if not re.fullmatch(r"[!-~]+", key.strip()):
        raise InputError("The key holds a space or an unusual character. Copy it again.")
    return key.strip()


def check_variable_name(name: str) -> None:
    # Upper case only, and never quoted back: a key typed here by mistake must be neither stored nor shown.
    if not re.fullmatch(r"[A-Z_][A-Z0-9_]{0,63}", name):
        raise InputError("Give the name of an environment variable, such as OPENAI_API_KEY, and not the key itself.")
