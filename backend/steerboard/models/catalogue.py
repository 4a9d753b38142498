"""The models that can be asked by name: the two built-in ones, and those that analysts add."""

import difflib
import re
import secrets
from collections.abc import Sequence
from pathlib import Path

from steerboard import supervisor_client
from steerboard.access import visitors
from steerboard.core.errors import InputError
from steerboard.models import endpoints, keys, local_models
from steerboard.serving.models import BUILT_IN, Model
from steerboard.serving.vllm import installation
from steerboard.store.assets import AssetStore
from steerboard.training.scorer import SCORERS

NAME = re.compile(r"\w[\w .:/@+()-]{0,199}")
MODELS = AssetStore("model", Model)


def all_models() -> list[Model]:
    engine = installation.default_engine()
    built_in = [model.model_copy(update={"engine": engine}) for model in BUILT_IN]
    return [*built_in, *MODELS.all()]


def listed(name: str) -> Model | None:
    """The added or built-in model of this name; else the plain one that runs this Hugging Face id or folder here."""
    known = all_models()
    plain = [each for each in known if not any([each.url, each.adapter, each.quantisation, each.dial, each.best_of])]
    matches = [each for each in known if each.name == name] + [each for each in plain if each.source == name]
    return matches[0] if matches else None


def offered(name: str) -> Model:
    """A listed model, under the name that it was asked for by."""
    if (model := listed(name)) is None:
        remedy = (
            "Add it on the Models page first" if visitors.current().admin else "The Models page lists those on offer"
        )
        raise InputError(f"There is no model '{name[:200]}'. {remedy}.")
    return model.model_copy(update={"name": name})


def is_built_in(name: str) -> bool:
    return name in (model.name for model in BUILT_IN)


def resolve(name: str) -> Model:
    """What a name means: an added or built-in model, else a folder, else a Hugging Face id."""
    if not visitors.current().admin:
        return offered(name)
    known = all_models()
    if model := next((model for model in known if model.name == name), None):
        return model
    try:
        return local_models.hosted_model(name).model_copy(update={"name": name})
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
    replica_urls: Sequence[str] = (),
    engine: str | None = None,
    replicas: int = 1,
    quantisation: str | None = None,
    adapter: str | None = None,
) -> Model:
    """Add a Hugging Face id or a folder; or, with `url` or `preset`, a model that an endpoint serves.

    A `key` is kept in this process's memory only.
    """
    visitors.require_admin("add models")
    source = source.strip()
    if url or preset:
        if engine or replicas != 1 or quantisation or adapter:
            raise InputError(
                "An endpoint chooses its own engine, replicas, quantisation and adapters. Leave those out."
            )
        model = _served_model(source, endpoints.endpoint(url, preset, key_variable, key), key)
        model.replica_urls = _checked_replicas(model, replica_urls, key)
    elif key or key_variable or replica_urls:
        raise InputError(
            f"A {'replica' if replica_urls else 'key'} belongs to an endpoint. Give its URL or preset too."
        )
    else:
        if (base := listed(source)) and not base.url:
            source, adapter = base.source, adapter or base.adapter
        model = local_models.hosted_model(source, engine, replicas, quantisation, adapter)
        if base and not base.url:
            model.dial, model.best_of = base.dial, base.best_of
    model.name = checked_name((name or "").strip() or _default_name(model))
    register(model)
    if key and model.url:
        keys.remember(model, key)
    return model


def well_formed(name: str) -> str:
    if not NAME.fullmatch(name := name.strip()):
        raise InputError(
            "A name starts with a letter or digit, and holds up to 200 of those, spaces and . : / @ + ( ) -"
        )
    return name


def checked_name(name: str) -> str:
    """The name for a new model or scorer, if it is well formed and free."""
    if (name := well_formed(name)).casefold() in (model.name.casefold() for model in all_models()):
        raise InputError(f"There is already a model named {name}. Give this one another name.")
    if name.casefold() in (each.name.casefold() for each in SCORERS.all()):
        raise InputError(f"There is already a scorer named {name}. Give this one another name.")
    return name


def register(model: Model) -> Model:
    visitors.require_admin("add models")
    MODELS.add(model.name, model.model_dump())
    return model


def remove_model(name: str) -> None:
    """Take an added model off the list. Its results, and any files it downloaded, stay."""
    visitors.require_admin("remove models")
    if is_built_in(name):
        raise InputError(f"{name} is built in, and cannot be removed.")
    if (model := next((model for model in all_models() if model.name == name), None)) is None:
        raise InputError(f"No added model is named '{name}'.")
    MODELS.remove(name)
    others = all_models()
    if model.url and all(keys.slot_of(other) != keys.slot_of(model) for other in others):
        keys.forget(model)
    if not model.url and all(other.deployment != model.deployment for other in others):
        supervisor_client.ask("/engines/unload", model.deployment)


def list_endpoint(
    *, url: str | None = None, preset: str | None = None, key_variable: str | None = None, key: str | None = None
) -> list[str]:
    visitors.require_admin("name URLs")
    return sorted(endpoints.offered(endpoints.endpoint(url, preset, key_variable, key), key))


def replace_key(model: Model, key: str) -> None:
    visitors.require_admin("change keys")
    endpoints.offered(model, key)
    keys.remember(model, key)


def _served_model(source: str, endpoint: Model, key: str | None) -> Model:
    served = endpoints.offered(endpoint, key)
    if not source and len(served) == 1:
        [source] = served
    if source not in served:
        sample = difflib.get_close_matches(source, served, 8, 0)
        problem = f"has no model '{source}'" if source else "needs a model's id"
        raise InputError(f"The endpoint {problem}. It offers {len(served)}: {', '.join(sample) or 'none'}.")
    model = endpoint.model_copy(update={"source": source, "key_pasted": bool(key)})
    model.key_id = secrets.token_hex(8) if key else None
    if served[source].get("owned_by") == "vllm":
        model.engine, model.root = "vllm", str(served[source].get("root") or source)
    return model


def _checked_replicas(model: Model, given: Sequence[str], key: str | None) -> list[str]:
    urls = dict.fromkeys(endpoints.clean_url(url) for url in ([given] if isinstance(given, str) else given))
    others = [url for url in urls if url != model.url]
    local_models.check_replicas(1 + len(others))
    for url in others:
        if (card := endpoints.offered(model, key, url=url).get(model.source)) is None:
            raise InputError(f"{url} is no replica of {model.url}: it has no model '{model.source}'.")
        if model.root and card.get("root", model.root) != model.root:
            raise InputError(f"{url} is no replica of {model.url}: it serves other weights under that id.")
    return others


def _default_name(model: Model) -> str:
    short = Path(model.adapter or model.source).name
    if model.quantisation:
        return f"{short} ({model.quantisation})"
    # Beside a model of that name on another engine, the engine tells them apart.
    twin = next((other for other in all_models() if other.name.casefold() == short.casefold()), None)
    apart = twin and (model.url or twin.engine != model.engine)
    return f"{short} ({model.engine_label.partition(',')[0]})" if apart else short
