"""Checking a model that is to run on this machine, and the settings that it is to run with."""

import os
from pathlib import Path

from steerboard.core.errors import InputError
from steerboard.lm import adapters, weights
from steerboard.serving.models import BUILT_IN, MOST_REPLICAS, Model
from steerboard.serving.vllm import installation


def hosted_model(
    source: str,
    engine: str | None = None,
    replicas: int = 1,
    quantisation: str | None = None,
    adapter: str | None = None,
) -> Model:
    """A model that has yet to be named. An adapter's folder may stand as the source, and then names its own base."""
    if not adapter and (folder := _folder(source)) and adapters.is_adapter(folder):
        adapter, source = source, str(adapters.check(folder).get("base_model_name_or_path") or "")
        if not source:
            raise InputError(f"The adapter in {folder} does not name its model. Give that, with this as its adapter.")
    model = Model(name="", source=_checked_source(source), replicas=check_replicas(replicas))

    if engine:
        model.engine = installation.checked_engine(engine)
    elif not quantisation:
        model.engine = installation.default_engine()
    if quantisation:
        if quantisation != "int8" or model.engine != "embedded":
            raise InputError("The only quantisation is int8, on the embedded engine.")
        model.quantisation = "int8"
    if model.engine == "vllm":
        installation.command()
    if adapter:
        if (folder := _folder(adapter)) is None:
            raise InputError(f"Unknown adapter '{adapter}': there is no such folder.")
        adapters.check_fit(folder, model.source)
        model.adapter = str(folder)
        if adapters.is_segmented(folder) and not engine:
            model.engine = "embedded"
        adapters.check_engine(folder, model.engine)
    return model


def check_replicas(count: int) -> int:
    if not (isinstance(count, int) and 1 <= count <= MOST_REPLICAS):
        raise InputError(f"A model has 1 to {MOST_REPLICAS} replicas, not {count}.")
    return count


def _checked_source(source: str) -> str:
    if not source.strip():
        raise InputError("Name a model: a Hugging Face id or a folder.")
    if folder := _folder(source):
        source = str(folder)
    elif source.startswith((".", "~")) or Path(source).is_absolute():
        raise InputError(f"Unknown model '{source}': there is no such folder.")
    if source not in (model.source for model in BUILT_IN):
        weights.check(source)
    return source


def _folder(text: str) -> Path | None:
    path = os.path.expanduser(text)  # noqa: PTH111  These two never raise, whatever was typed.
    return Path(path).resolve() if os.path.isdir(path) else None  # noqa: PTH112
