"""Helpers for every HTTP server: event streams, error statuses, and cancelling work when the caller disconnects."""

import asyncio
import json
from collections.abc import AsyncGenerator, Awaitable, Mapping
from contextlib import aclosing, suppress
from typing import Any, TypeVar

from starlette.requests import Request
from starlette.responses import StreamingResponse
from starlette.types import Receive, Scope, Send

from steerboard.core.errors import (
    BusyError,
    EngineError,
    ForbiddenError,
    InputError,
    NotFoundError,
    RefusedError,
    SignInError,
    SilenceError,
    SteerboardError,
)

DONE = "data: [DONE]\n\n"
STATUSES = {
    NotFoundError: 404,
    ForbiddenError: 403,
    SignInError: 401,
    InputError: 400,
    RefusedError: 400,
    BusyError: 429,
    SilenceError: 504,
    EngineError: 502,
}

T = TypeVar("T")


class HungUpError(SteerboardError):
    """The caller disconnected before the work was done."""


def status_of(error: SteerboardError) -> int:
    return next((status for kind, status in STATUSES.items() if isinstance(error, kind)), 500)


def error_for(status: int, message: str) -> SteerboardError:
    """The error that an HTTP status stands for. This is the inverse of `status_of`."""
    return next((kind for kind, known in STATUSES.items() if known == status), SteerboardError)(message)


def event(content: Mapping[str, Any]) -> str:
    return f"data: {json.dumps(content)}\n\n"


async def while_connected(request: Request, work: Awaitable[T]) -> T:
    """Await `work`, and cancel it if the caller disconnects. The request's body must have been read already."""

    async def hang_up() -> None:
        while (await request.receive())["type"] != "http.disconnect":
            pass

    working, listening = asyncio.ensure_future(work), asyncio.ensure_future(hang_up())
    try:
        await asyncio.wait([working, listening], return_when=asyncio.FIRST_COMPLETED)
    finally:
        listening.cancel()
        working.cancel()
        await asyncio.wait([working])
    if working.cancelled():
        raise HungUpError
    return working.result()


class EventStream(StreamingResponse):
    """A server-sent event stream that closes its generator as soon as the caller disconnects, even while idle."""

    def __init__(self, events: AsyncGenerator[str, None], headers: Mapping[str, str] | None = None) -> None:
        unbuffered = {"Cache-Control": "no-cache", "X-Accel-Buffering": "no"}
        super().__init__(events, headers={**unbuffered, **(headers or {})}, media_type="text/event-stream")
        self._events = events

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async with aclosing(self._events):
            with suppress(HungUpError, OSError):
                await while_connected(Request(scope, receive), self.stream_response(send))
