"""The models on offer: the two built in, and those that analysts add."""

import difflib
import os
import re
from pathlib import Path

from steerboard.errors import InputError
from steerboard.service import endpoints, keys, link
from steerboard.serving import weights
from steerboard.serving.models import BUILT_IN, Model
from steerboard.store import models as stored

NAME = re.compile(r"\w[\w .:/@+()-]{0,199}")


def all_models() -> list[Model]:
    return [*BUILT_IN, *(Model(**definition) for definition in stored.definitions())]


def resolve(name: str) -> Model:
    """What a name means: an added or built-in model, else a folder, else a Hugging Face id."""
    known = all_models()
    if model := next((model for model in known if model.name == name), None):
        return model
    try:
        return Model(name=name, source=_checked_source(name))
    except InputError as error:
        if near := difflib.get_close_matches(name.rpartition("/")[2], [model.name for model in known], 1, 0.75):
            raise InputError(f"{error} Did you mean {near[0]}?") from error
        raise


def add_model(
    source: str,
    *,
    name: str | None = None,
    url: str | None = None,
    preset: str | None = None,
    key_variable: str | None = None,
    key: str | None = None,
) -> Model:
    """Add a Hugging Face id or a folder; or, with `url` or `preset`, a model that an endpoint serves.

    A `key` is kept in this process's memory only.
    """
    source = source.strip()
    if url or preset:
        model = _served_model(source, endpoints.endpoint(url, preset, key_variable, key), key)
    elif key or key_variable:
        raise InputError("A key belongs to an endpoint. Give its URL or preset too.")
    else:
        model = Model(name="", source=_checked_source(source))
    model.name = (name or "").strip() or _default_name(model)

    if not NAME.fullmatch(model.name):
        raise InputError(
            "A name starts with a letter or digit, and holds up to 200 of those, spaces and . : / @ + ( ) -"
        )
    if _taken(model.name):
        raise InputError(f"There is already a model named {model.name}. Give this one another name.")
    stored.add(model.name, model.model_dump())
    if key and model.url:
        keys.remember(model.url, key)
    return model


def remove_model(name: str) -> None:
    """Take an added model off the list. Its results, and any files it downloaded, stay."""
    if name in (model.name for model in BUILT_IN):
        raise InputError(f"{name} is built in, and cannot be removed.")
    if (model := next((model for model in all_models() if model.name == name), None)) is None:
        raise InputError(f"No added model is named '{name}'.")
    stored.remove(name)
    others = all_models()
    if model.url and all(other.url != model.url for other in others):
        keys.forget(model.url)
    if not model.url and all(other.url or other.source != model.source for other in others):
        link.ask("/engines/unload", model.source)


def list_endpoint(
    *, url: str | None = None, preset: str | None = None, key_variable: str | None = None, key: str | None = None
) -> list[str]:
    return sorted(endpoints.offered(endpoints.endpoint(url, preset, key_variable, key), key))


def replace_key(model: Model, key: str) -> None:
    endpoints.offered(model, key)
    keys.remember(str(model.url), key)


def _checked_source(source: str) -> str:
    if not source.strip():
        raise InputError("Name a model: a Hugging Face id or a folder.")
    folder = os.path.expanduser(source)  # noqa: PTH111  These two never raise, whatever was typed.
    if os.path.isdir(folder):  # noqa: PTH112
        source = str(Path(folder).resolve())
    elif Path(folder).is_absolute() or source.startswith("."):
        raise InputError(f"Unknown model '{source}': there is no such folder.")
    if source not in (model.source for model in BUILT_IN):
        weights.check(source)
    return source


def _served_model(source: str, endpoint: Model, key: str | None) -> Model:
    served = endpoints.offered(endpoint, key)
    if not source and len(served) == 1:
        [source] = served
    if source not in served:
        sample = difflib.get_close_matches(source, served, 8, 0)
        problem = f"has no model '{source}'" if source else "needs a model's id"
        raise InputError(f"The endpoint {problem}. It offers {len(served)}: {', '.join(sample) or 'none'}.")
    engine = "vllm" if served[source] == "vllm" else endpoint.engine
    return endpoint.model_copy(update={"source": source, "engine": engine, "key_pasted": bool(key)})


def _default_name(model: Model) -> str:
    short = Path(model.source).name
    return f"{short} ({model.engine_label})" if model.url and _taken(short) else short


def _taken(name: str) -> bool:
    return name.casefold() in (model.name.casefold() for model in all_models())
