"""Endpoints' keys. One comes from an environment variable, or is pasted and lives as long as this process."""

import os
import re

from steerboard.errors import InputError
from steerboard.serving.models import Model

_pasted: dict[str, str] = {}  # By URL, so that a key only ever goes to the endpoint that it was pasted for.


def remember(url: str, key: str) -> None:
    _pasted[url] = checked(key)


def forget(url: str) -> None:
    _pasted.pop(url, None)


def key_for(model: Model) -> str | None:
    """The model's key, or None if it needs none."""
    if model.url in _pasted and not model.key_variable:
        return _pasted[model.url]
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
