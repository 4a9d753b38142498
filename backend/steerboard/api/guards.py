"""What a REST request must pass before its body is read."""

from starlette.datastructures import Headers
from starlette.exceptions import HTTPException
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from steerboard.runs.replay import LARGEST_FILE

TOO_LARGE = f"The request is larger than {LARGEST_FILE // 10**6} MB."


def guarded(app: ASGIApp) -> ASGIApp:
    async def wrapped(scope: Scope, receive: Receive, send: Send) -> None:
        size = 0

        async def counted() -> Message:
            nonlocal size
            message = await receive()
            if (size := size + len(message.get("body", b""))) > LARGEST_FILE:
                raise HTTPException(413, TOO_LARGE)
            return message

        if scope["type"] == "http" and (refusal := _refusal(Headers(scope=scope))):
            await JSONResponse({"error": {"message": refusal[1]}}, refusal[0])(scope, receive, send)
        else:
            await app(scope, counted, send)

    return wrapped


def _refusal(headers: Headers) -> tuple[int, str] | None:
    length = int(headers.get("content-length") or 0)
    if length > LARGEST_FILE:
        return 413, TOO_LARGE
    # A page on another site can send any other type without asking the browser's leave.
    is_json = headers.get("content-type", "").partition(";")[0].strip().lower() == "application/json"
    if (length or "transfer-encoding" in headers) and not is_json:
        return 415, "Send the request as JSON, with the header Content-Type: application/json."
    return None
