"""What every request passes first: who is asking, and whether a demo has room for what they send."""

import ipaddress
from contextlib import suppress
from urllib.parse import quote, urlsplit

from starlette.concurrency import run_in_threadpool
from starlette.datastructures import MutableHeaders
from starlette.exceptions import HTTPException
from starlette.requests import HTTPConnection
from starlette.responses import Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from steerboard.access import allowances, tokens, visitors
from steerboard.access.visitors import HOST, Visitor
from steerboard.api import sign_in
from steerboard.api.failures import failure
from steerboard.core import hosting, settings
from steerboard.core.errors import ForbiddenError, SignInError, SteerboardError
from steerboard.serving.web import status_of

OPEN = {"/api/health", "/api/ready", "/_stcore/health", *sign_in.PATHS}
PROGRAMS = ("/api/", "/v1/")
ENVELOPE = 1.4  # A file grows by a third in base64.


def authenticate(app: ASGIApp) -> ASGIApp:
    async def wrapped(scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan" or (path := scope["path"].removeprefix(scope.get("root_path", ""))) in OPEN:
            return await app(scope, receive, send)
        request = HTTPConnection(scope)
        try:
            visitor, cookie = await _identify(request)
            with visitors.acting_as(visitor):
                allowances.spend(requests_a_minute=path.startswith(PROGRAMS))
                if visitor.limited and scope["type"] == "http":
                    receive = _metered(request, receive)
        except (SteerboardError, HTTPException) as error:
            if scope["type"] == "websocket":
                return await send({"type": "websocket.close", "code": 1008})
            return await _refusal(request, path, error)(scope, receive, send)
        if cookie and (path.startswith(PROGRAMS) or _wants_page(request)):
            send = _setting(request, cookie, send)
        with visitors.acting_as(visitor):
            return await app(scope, receive, send)

    return wrapped


async def _identify(request: HTTPConnection) -> tuple[Visitor, str | None]:
    """The visitor and, in a demo, the cookie to give or renew."""
    _check_origin(request)
    if (mode := hosting.mode()) == "personal":
        _check_host(request)
        return HOST, None
    address, key = request.client and request.client.host, request.headers.get("authorization", "")
    try:
        visitor = await run_in_threadpool(tokens.identify, request.cookies, key, address)
    except SignInError:
        if mode == "team" or tokens.PREFIX in key:
            raise
        visitor, cookie = tokens.welcome(address)
        # A page reads it from here, so a browser that keeps no cookies is one visitor while it stays connected.
        headers = MutableHeaders(scope=request.scope)
        headers["cookie"] = "; ".join([*headers.getlist("cookie"), f"{tokens.DEMO_COOKIE}={cookie}"])
        return visitor, cookie
    return visitor, request.cookies[tokens.DEMO_COOKIE] if visitor.limited else None


def _check_host(request: HTTPConnection) -> None:
    """Another site can point a name of its own at this machine, and the browser would then let it read replies."""
    host = request.headers.get("host", "localhost").lower()
    name = host[1:].partition("]")[0] if host.startswith("[") else host.partition(":")[0]
    if name == "localhost" or name.endswith(".localhost") or hosting.is_for_others():
        return
    with suppress(ValueError):
        ipaddress.ip_address(name)
        return
    if name != urlsplit(settings.environment().url or "").hostname:
        raise ForbiddenError(
            "This dashboard answers only to this machine's addresses. Behind a proxy, set STEERBOARD_URL."
        )


def _check_origin(request: HTTPConnection) -> None:
    """A page on another site can make a browser send a request here, although it cannot read the reply."""
    origin, headers = request.headers.get("origin"), request.headers
    if (
        origin is None
        or request.scope.get("method") in ("GET", "HEAD")
        or headers.get("sec-fetch-site") == "same-origin"
    ):
        return
    own = {headers.get("host", "").lower(), urlsplit(settings.environment().url or "").netloc.lower()} - {""}
    if origin.lower().partition("://")[2] not in own:
        raise ForbiddenError("This dashboard takes no requests from another site's pages.")


def _metered(request: HTTPConnection, receive: Receive) -> Receive:
    """Pages' uploads, REST and /v1 alike. A body of unstated length is counted as it comes."""
    most, stated = hosting.limits().upload_mb, int(request.headers.get("content-length") or 0)
    too_large, size = HTTPException(413, f"This demo takes up to {most} MB in a request."), 0
    if stated > ENVELOPE * most * 10**6:
        raise too_large
    allowances.spend(upload_mb_an_hour=stated)

    async def counted() -> Message:
        nonlocal size
        message = await receive()
        if (size := size + len(body := message.get("body", b""))) > ENVELOPE * most * 10**6:
            raise too_large
        try:
            allowances.spend(upload_mb_an_hour=len(body))
        except SteerboardError as error:
            raise HTTPException(status_of(error), str(error)) from None
        return message

    return counted if "transfer-encoding" in request.headers else receive


def _refusal(request: HTTPConnection, path: str, error: Exception) -> Response:
    if isinstance(error, SignInError) and _wants_page(request) and not path.startswith(PROGRAMS):
        query = request.scope["query_string"].decode("latin-1")
        return sign_in.redirect(request, f"{sign_in.IN}?next={quote(quote(path) + '?' * bool(query) + query, safe='')}")
    return failure(error)


def _wants_page(request: HTTPConnection) -> bool:
    return "text/html" in request.headers.get("accept", "")


def _setting(request: HTTPConnection, cookie: str, send: Send) -> Send:
    carrier = Response()
    sign_in.set_cookie(request, carrier, tokens.DEMO_COOKIE, cookie, 24 * (hosting.limits().days_kept + 1))

    async def with_cookie(message: Message) -> None:
        if message["type"] == "http.response.start":
            MutableHeaders(scope=message).append("set-cookie", carrier.headers["set-cookie"])
        await send(message)

    return with_cookie
