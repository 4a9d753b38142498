"""Running a run again: as a clone with a change, or from a settings file anywhere."""

import base64
import json
from collections.abc import Mapping
from typing import Any

from pydantic import Field, ValidationError

from steerboard import runs
from steerboard.core.errors import InputError, describe
from steerboard.core.types import Strict, Text
from steerboard.kinds.result import Result

LARGEST_FILE = 150_000_000  # Bytes, with room for uploads in base64.


class Recipe(Strict):
    """The file that replays a run. It is also what the REST API takes to start one."""

    kind: Text = Field(description="compare, evaluate, review, rank, steer, curve, detect, or a method's name.")
    name: Text | None = None
    request: dict[str, Any] = {}


def clone(run_id: str, changes: Mapping[str, Any], name: str | None = None, *, listed_only: bool = False) -> str:
    """Run the same data, settings and seeds again, but for `changes`."""
    result = runs.load_result(run_id)
    fields, known = result.replay_fields(), result.parameters()
    for key, value in changes.items():
        matches = [key] if key in known else [each for each in known if each.endswith(f".{key}")]
        if not matches:
            raise InputError(f"This run has no setting '{key[:80]}'. It has: {', '.join(known)}.")
        if key in result.idle_parameters():
            raise InputError(f"'{key}' shapes only the example, so on an upload it changes nothing.")
        for match in matches:
            result.set_parameter(fields, match, value)
    listed_only = listed_only and not runs.checked(result.kind, fields).sources <= result.request.sources
    if not name and changes and (result.name or result.served):  # A method's title lists its changes already.
        changed = ", ".join(f"{key} {value}" for key, value in changes.items())
        name = f"{(result.name or result.title)[:100]}, with {changed[:80]}"
    return runs.start(result.kind, fields, name, listed_only=listed_only)


def recipe_file(result: Result) -> bytes:
    recipe = {"kind": result.kind, "name": result.name, "request": result.replay_fields(portable=True)}
    return json.dumps(recipe, indent=1, default=lambda content: base64.b64encode(content).decode()).encode()


def replay(file_name: str, content: bytes, name: str | None = None, *, listed_only: bool = False) -> str:
    if len(content) > LARGEST_FILE:
        raise InputError(f"{file_name} holds more than {LARGEST_FILE // 10**6} MB.")
    try:
        recipe = Recipe.model_validate(json.loads(content))
    except ValidationError as error:
        raise InputError(f"{file_name} is not a run's settings file. {describe(error)}") from None
    except (ValueError, RecursionError):
        raise InputError(f"{file_name} is not a run's settings file: it is not valid JSON.") from None
    return runs.start(recipe.kind, recipe.request, name or recipe.name, listed_only=listed_only)


def typed(text: str, like: Any) -> Any:
    """Parse typed text for a setting whose value is now `like`. Pydantic converts it further."""
    if isinstance(like, list):
        return [part.strip() for part in text.strip("[] ").split(",")]
    return None if not isinstance(like, str) and text.strip().lower() in ("", "none", "null") else text
