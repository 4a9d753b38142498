"""The middleware that identifies each request's visitor, and holds a demo's visitors to their upload limits."""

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
from steerboard.api.guards import on_response_start, size_limited
from steerboard.api.responses import failure
from steerboard.core import hosting, settings
from steerboard.core.errors import ForbiddenError, SignInError, SteerboardError
from steerboard.serving.web import status_of

OPEN_PATHS = {"/api/health", "/api/ready", "/_stcore/health", *sign_in.PATHS}
API_PATHS = ("/api/", "/v1/")
ENCODING_OVERHEAD = 1.4  # A file grows by a third in base64.


def authenticate(app: ASGIApp) -> ASGIApp:
    async def wrapped(scope: Scope, receive: Receive, send: Send) -> None:
        if (
            scope["type"] == "lifespan"
            or (path := scope["path"].removeprefix(scope.get("root_path", ""))) in OPEN_PATHS
        ):
            return await app(scope, receive, send)
        request = HTTPConnection(scope)
        try:
            visitor, cookie = await _identify(request)
            with visitors.acting_as(visitor):
                allowances.spend(requests_a_minute=path.startswith(API_PATHS))
                if visitor.limited and scope["type"] == "http":
                    receive = _metered(request, receive)
        except (SteerboardError, HTTPException) as error:
            if scope["type"] == "websocket":
                return await send({"type": "websocket.close", "code": 1008})
            return await _refusal(request, path, error)(scope, receive, send)
        if cookie and (path.startswith(API_PATHS) or _wants_page(request)):
            send = _with_cookie(request, cookie, send)
        with visitors.acting_as(visitor):
            return await app(scope, receive, send)

    return wrapped


async def _identify(request: HTTPConnection) -> tuple[Visitor, str | None]:
    """Return the visitor and, in a demo, the cookie to set or renew."""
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
        # Pages read the cookie from the request, so a browser that refuses cookies stays one visitor while connected.
        headers = MutableHeaders(scope=request.scope)
        headers["cookie"] = "; ".join([*headers.getlist("cookie"), f"{tokens.DEMO_COOKIE}={cookie}"])
        return visitor, cookie
    return visitor, request.cookies[tokens.DEMO_COOKIE] if visitor.limited else None


def _check_host(request: HTTPConnection) -> None:
    """Stop DNS rebinding: another site could point its own name at this machine, and then read the replies."""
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
    """Stop cross-site requests, which another site's page can make a browser send although it cannot read the reply."""
    origin, headers = request.headers.get("origin"), request.headers
    only_reads = request.scope.get("method") in ("GET", "HEAD")
    if origin is None or only_reads or headers.get("sec-fetch-site") == "same-origin":
        return
    own = {headers.get("host", "").lower(), urlsplit(settings.environment().url or "").netloc.lower()} - {""}
    if origin.lower().partition("://")[2] not in own:
        raise ForbiddenError("This dashboard takes no requests from another site's pages.")


def _metered(request: HTTPConnection, receive: Receive) -> Receive:
    """Charge a body to the visitor's upload allowance. One of unstated length is charged as it arrives."""
    megabytes, stated = hosting.limits().upload_mb, int(request.headers.get("content-length") or 0)
    most, too_large = ENCODING_OVERHEAD * megabytes * 10**6, f"This demo takes up to {megabytes} MB in a request."
    if stated > most:
        raise HTTPException(413, too_large)
    allowances.spend(upload_mb_an_hour=stated)
    limited = size_limited(receive, most, too_large)

    async def charged() -> Message:
        message = await limited()
        try:
            allowances.spend(upload_mb_an_hour=len(message.get("body", b"")))
        except SteerboardError as error:
            raise HTTPException(status_of(error), str(error)) from None
        return message

    return charged if "transfer-encoding" in request.headers else receive


def _refusal(request: HTTPConnection, path: str, error: Exception) -> Response:
    if isinstance(error, SignInError) and _wants_page(request) and not path.startswith(API_PATHS):
        query = request.scope["query_string"].decode("latin-1")
        wanted = f"{quote(path)}?{query}" if query else quote(path)
        return sign_in.redirect(request, f"{sign_in.SIGN_IN}?next={quote(wanted, safe='')}")
    return failure(error)


def _wants_page(request: HTTPConnection) -> bool:
    return "text/html" in request.headers.get("accept", "")


def _with_cookie(request: HTTPConnection, cookie: str, send: Send) -> Send:
    carrier = Response()
    sign_in.set_cookie(request, carrier, tokens.DEMO_COOKIE, cookie, 24 * (hosting.limits().days_kept + 1))
    header = carrier.headers["set-cookie"]
    return on_response_start(send, lambda message: MutableHeaders(scope=message).append("set-cookie", header))
