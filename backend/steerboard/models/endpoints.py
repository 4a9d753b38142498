"""Checking an endpoint's URL, and asking it which models it offers."""

import asyncio
from collections.abc import Coroutine
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import Any, TypeVar, cast

import httpx

from steerboard.core.errors import InputError, TransientError
from steerboard.models import keys
from steerboard.serving.connection import LIST_SECONDS, LONGEST_COMPLAINT, Connection
from steerboard.serving.models import PROVIDERS, EngineName, Model
from steerboard.serving.protocol import Replica

T = TypeVar("T")


def endpoint(url: str | None, preset: str | None, key_variable: str | None, key: str | None) -> Model:
    """An endpoint, as a model that has yet to be named."""
    if preset is not None and preset not in PROVIDERS:
        raise InputError(f"Unknown preset '{preset}'. Choose from {', '.join(PROVIDERS)}.")
    engine = cast(EngineName, preset or "other")
    address = clean_url(url or PROVIDERS[engine].url)
    if key:
        key_variable = None
    elif key_variable:
        keys.check_variable_name(key_variable)
    elif address == PROVIDERS[engine].url:  # A preset's key never goes to another address unasked.
        key_variable = PROVIDERS[engine].key_variable or None
    return Model(name="this endpoint", source="", engine=engine, url=address, key_variable=key_variable or None)


def offered(
    model: Model, key: str | None = None, *, url: str | None = None, seconds: float = LIST_SECONDS
) -> dict[str, dict[str, Any]]:
    """The ids that the model's endpoint, or its replica at `url`, serves, each with what it says of that id."""
    replica = Replica(url=url or str(model.url))
    return _run(Connection(model, replica, keys.checked(key) if key else keys.key_for(model)).offered(seconds))


def steering_problem(model: Model, seconds: float = LIST_SECONDS) -> str | None:
    """Why one of the model's vLLM servers cannot steer. Those that are down are left to failover."""
    for url in model.urls:
        with suppress(TransientError):
            if problem := _run(Connection(model, Replica(url=url), keys.key_for(model)).steering(seconds)).problem:
                return problem[:LONGEST_COMPLAINT]
    return None


def clean_url(text: str) -> str:
    """The base URL, also from the forms that people paste: a bare host, or the full chat path."""
    try:
        url = httpx.URL(text.strip())
    except httpx.InvalidURL:
        url = httpx.URL()
    if url.scheme not in ("http", "https") or not url.host or (url.port or 0) > 65535:
        raise InputError("The URL must look like http://127.0.0.1:8000/v1, with http:// or https:// in front.")
    if url.userinfo or url.query:
        raise InputError("The URL must hold no password and nothing after a '?', since it is stored and shown.")
    path = url.path.rstrip("/").removesuffix("/chat/completions").removesuffix("/models")
    return str(url.copy_with(path=path or "/v1", fragment=None))


def _run(work: Coroutine[Any, Any, T]) -> T:
    with ThreadPoolExecutor(1) as thread:  # The caller may be inside an event loop, as in a notebook.
        return thread.submit(asyncio.run, work).result()
