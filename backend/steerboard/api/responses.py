"""The responses that several routes share: errors, file downloads, and a run's server-sent events."""

import asyncio
import math
import time
from collections.abc import AsyncGenerator
from typing import Any

from starlette.exceptions import HTTPException
from starlette.responses import JSONResponse, Response

from steerboard.access import visitors
from steerboard.core.errors import SteerboardError
from steerboard.core.types import storable
from steerboard.runs.feed import Feed
from steerboard.serving.web import event, status_of

FILE: dict[int | str, Any] = {200: {"content": {"*/*": {}}}}  # Describes an attachment in OpenAPI.
POLL_SECONDS = 0.2
QUIET_SECONDS = 15  # Proxies hang up on a stream that stays silent.


def failure(error: Exception) -> JSONResponse:
    """An expected error as a response, in the form that OpenAI's clients read too."""
    if isinstance(error, HTTPException):
        return JSONResponse({"error": {"message": storable(error.detail)}}, error.status_code, error.headers)
    assert isinstance(error, SteerboardError)
    return JSONResponse(
        {"error": {"message": storable(visitors.error_message(error))}}, status_of(error), error_headers(error)
    )


def error_headers(error: SteerboardError) -> dict[str, str] | None:
    wait = max(1, math.ceil(getattr(error, "wait", 0)))
    return {429: {"Retry-After": str(wait)}, 401: {"WWW-Authenticate": "Bearer"}}.get(status_of(error))


def attachment(content: bytes, name: str, media_type: str) -> Response:
    headers = {"Content-Disposition": f'attachment; filename="{name}"', "X-Content-Type-Options": "nosniff"}
    return Response(content, headers=headers, media_type=media_type)


async def run_events(run_id: str) -> AsyncGenerator[str, None]:
    feed, last_sent = Feed(run_id), time.monotonic()
    try:
        while not feed.ended:
            for name, content in await asyncio.to_thread(feed.poll):
                yield f"event: {name}\n{event(content)}"
                last_sent = time.monotonic()
            if time.monotonic() - last_sent > QUIET_SECONDS:
                yield ": waiting\n\n"
                last_sent = time.monotonic()
            await asyncio.sleep(0 if feed.ended else POLL_SECONDS)
    except SteerboardError as error:
        yield f"event: error\n{event({'error': {'message': visitors.error_message(error)}})}"
