"""Checks on a request's body, and the hooks that the middleware is built from."""

from collections.abc import Callable

from starlette.datastructures import Headers
from starlette.exceptions import HTTPException
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from steerboard.api.responses import failure
from steerboard.runs.replay import LARGEST_FILE

TOO_LARGE = f"The request is larger than {LARGEST_FILE // 10**6} MB."
NOT_JSON = "Send the request as JSON, with the header Content-Type: application/json."


def guarded(app: ASGIApp) -> ASGIApp:
    """Refuse a REST request whose body is too large or is not JSON."""

    async def wrapped(scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "http" and (refusal := _refusal(Headers(scope=scope))):
            await failure(refusal)(scope, receive, send)
        else:
            await app(scope, size_limited(receive, LARGEST_FILE, TOO_LARGE), send)

    return wrapped


def is_json(headers: Headers) -> bool:
    """Requiring JSON stops cross-site requests: a browser sends the other types without a CORS preflight."""
    return headers.get("content-type", "").partition(";")[0].strip().lower() == "application/json"


def size_limited(receive: Receive, most: float, too_large: str) -> Receive:
    """Count a body's bytes as they arrive, and answer 413 once there are more than `most`."""
    size = 0

    async def counted() -> Message:
        nonlocal size
        message = await receive()
        if (size := size + len(message.get("body", b""))) > most:
            raise HTTPException(413, too_large)
        return message

    return counted


def on_response_start(send: Send, callback: Callable[[Message], object]) -> Send:
    """Call `callback` with the response's status and headers just before they are sent."""

    async def watched(message: Message) -> None:
        if message["type"] == "http.response.start":
            callback(message)
        await send(message)

    return watched


def _refusal(headers: Headers) -> HTTPException | None:
    length = int(headers.get("content-length") or 0)
    if length > LARGEST_FILE:
        return HTTPException(413, TOO_LARGE)
    if (length or "transfer-encoding" in headers) and not is_json(headers):
        return HTTPException(415, NOT_JSON)
    return None
