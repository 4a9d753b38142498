"""What the dashboard's server adds to Streamlit's own routes."""

from starlette.datastructures import MutableHeaders
from starlette.middleware import Middleware
from starlette.routing import Mount
from starlette.types import ASGIApp, Receive, Scope, Send

from steerboard.api import monitoring, rest, sign_in, v1
from steerboard.api.authentication import authenticate
from steerboard.api.guards import on_response_start

HEADERS = {
    # Should a model's text ever be drawn as Markdown, its images still cannot call another host.
    "Content-Security-Policy": "img-src 'self' data: blob:",
    # Anyone with a run's link may open it, so other sites must not learn the link.
    "Referrer-Policy": "no-referrer",
}


def with_headers(app: ASGIApp) -> ASGIApp:
    async def wrapped(scope: Scope, receive: Receive, send: Send) -> None:
        await app(scope, receive, on_response_start(send, lambda start: MutableHeaders(scope=start).update(HEADERS)))

    return wrapped


ROUTES = [Mount("/api", rest.app), *v1.ROUTES, *sign_in.ROUTES]
MIDDLEWARE = [Middleware(with_headers), Middleware(monitoring.timed), Middleware(authenticate)]
