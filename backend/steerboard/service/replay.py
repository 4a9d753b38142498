"""A run's settings: as a flat list, changed in a clone, and as a file that runs it again anywhere."""

import base64
import json
from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import Any

from pydantic import Field, ValidationError

from steerboard.compare.evaluate.assertions import as_typed
from steerboard.errors import InputError, UnknownError, describe
from steerboard.methods import registry
from steerboard.service import runs
from steerboard.service.compare import battles
from steerboard.service.compare.preparing import first_seed
from steerboard.service.compare.results import Evaluation, Ranking
from steerboard.service.detection.calibrations import BUILT_IN
from steerboard.service.jobs import Request
from steerboard.service.results import Comparison, Curve, Detection, MethodResult, Result, Steering
from steerboard.service.trials import MethodRequest, Trial
from steerboard.serving.protocol import Strict, Text
from steerboard.store import artifacts

DATA = {"messages", "prompts", "imported", "questions", "authors", "files", "source", "notes"}
ORIGINS = {"reuse", "reused", "evaluation", "kin", "scorers", "run"}  # What a run took from others.
LETTERS = "ABCDEFGH"
LARGEST_FILE = 150_000_000  # Bytes, with room for uploads in base64.


class Recipe(Strict):
    """The file that replays a run. It is also what the REST API takes to start one."""

    kind: Text = Field(description="compare, evaluate, review, rank, steer, curve, detect, or a method's name.")
    name: Text | None = None
    request: dict[str, Any] = {}


def parameters(result: Result, trial: Trial | None = None) -> dict[str, Any]:
    """Every setting, under the name that a clone changes it by. The data is left out."""
    if isinstance(result, Detection):
        own = result.request.calibration
        return {"false_alarm_rate": result.request.false_alarm_rate, "calibration": own.name if own else BUILT_IN}
    if not isinstance(result, MethodResult):
        fields = _with_drawn_seeds(result, result.request.model_dump(exclude=DATA | ORIGINS))
        if isinstance(result, Evaluation):
            fields["checks"] = [as_typed(check) for check in result.request.checks]
        return dict(_flat(fields))
    request = result.request
    if trial:
        return {"preset": request.preset, "seed": trial.seed, **trial.settings}
    swept = {request.sweep.setting: request.sweep.values} if request.sweep else {}
    return request.model_dump(include={"preset", "seed", "seeds"}) | result.trials[0].settings | swept


def idle_settings(result: Result) -> list[str]:
    """Those that shape only a method's example, in a run on uploads."""
    with suppress(UnknownError):
        if isinstance(result, MethodResult) and result.request.uploads:
            return registry.find(result.kind).marked("example_only")
    return []


def clone(run_id: str, changes: Mapping[str, Any], name: str | None = None, *, listed_only: bool = False) -> str:
    """Run the same data, settings and seeds again, but for `changes`."""
    result = runs.load_result(run_id)
    fields, known = request_of(result), parameters(result)
    for key, value in changes.items():
        matches = [key] if key in known else [each for each in known if each.endswith(f".{key}")]
        if not matches:
            raise InputError(f"This run has no setting '{key[:80]}'. It has: {', '.join(known)}.")
        if key in idle_settings(result):
            raise InputError(f"'{key}' shapes only the example, so on an upload it changes nothing.")
        for match in matches:
            (_change_method if isinstance(result, MethodResult) else _change_job)(fields, match, value)
    listed_only = listed_only and not _sources(runs.checked(result.kind, fields)) <= _sources(result.request)
    changed = ", ".join(f"{key} {value}" for key, value in changes.items())
    # A method's title lists its changes.
    default = (
        f"{(result.name or result.title)[:100]}, with {changed[:80]}"
        if changes and (result.name or result.served)
        else None
    )
    return runs.start(result.kind, fields, name or default, listed_only=listed_only)


def request_of(result: Result) -> dict[str, Any]:
    """Whole: with the content of all but private uploads, and with the seeds that were drawn for it."""
    fields = result.request.model_dump(exclude={"method", "reuse", "reused"})
    if isinstance(result, Ranking):
        fields["files"] = [{"name": battles.FILE, "content": artifacts.read(result.run, battles.FILE)}]
    if not isinstance(result, MethodResult):
        return _with_drawn_seeds(result, fields)
    # A default may have changed since the run, but a clone that takes another preset must get that preset's sizes.
    sizes = {name for preset in registry.find(result.kind).presets.values() for name in preset.values}
    fields["settings"] |= {name: value for name, value in result.trials[0].settings.items() if name not in sizes}
    for name, uploads in result.request.inputs.items():
        for given, upload in zip(fields["inputs"][name], uploads, strict=True):
            if name not in result.request.private_inputs:
                given["content"] = artifacts.read(result.run, upload.stored_as)
    return fields


def recipe_file(result: Result) -> bytes:
    fields = request_of(result)
    if isinstance(result, MethodResult):
        fields["settings"] = result.trials[0].settings  # All of them, in case a later release changes a preset.
    recipe = {"kind": result.kind, "name": result.name, "request": fields}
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
    """A value as someone typed it, for a setting that is now `like`. The setting's own class reads the rest."""
    if isinstance(like, list):
        return [part.strip() for part in text.strip("[] ").split(",")]
    return None if not isinstance(like, str) and text.strip().lower() in ("", "none", "null") else text


def _sources(request: Request) -> set[str]:
    return {*request.model_names, *(request.chosen_weights if isinstance(request, MethodRequest) else [])}


def _with_drawn_seeds(result: Result, fields: dict[str, Any]) -> dict[str, Any]:
    if isinstance(result, Comparison):
        for contestant, answer in zip(fields["contestants"], result.answers, strict=True):
            contestant["seed"] = contestant["seed"] if answer.seed is None else answer.seed
    elif isinstance(result, Evaluation):
        for contestant, label in zip(fields["contestants"], result.request.entrants, strict=True):
            contestant["seed"] = first_seed(result, label)
    elif isinstance(result, Steering | Curve) and (seed := getattr(result.items[0], "seed", None)) is not None:
        fields["sampling"]["seed"] = seed
    return fields


def _change_method(fields: dict[str, Any], key: str, value: Any) -> None:
    if key in ("preset", "seed", "seeds"):
        fields[key] = value
    elif isinstance(value, list):
        fields["sweep"] = {"setting": key, "values": value}
    else:
        fields["settings"][key] = value
        if fields["sweep"] and fields["sweep"]["setting"] == key:
            fields["sweep"] = None


def _change_job(fields: Any, key: str, value: Any) -> None:
    *path, last = key.split(".")
    for part in path:
        fields = fields["contestants"][LETTERS.index(part)] if part in tuple(LETTERS) else fields[part]
    fields[last] = value


def _flat(fields: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for key, value in fields.items():
        if key == "contestants":
            yield from _flat(dict(zip(LETTERS, value, strict=False)))
        elif isinstance(value, dict):
            yield from _flat(value, f"{prefix}{key}.")
        else:
            yield prefix + key, value
