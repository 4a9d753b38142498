"""What the dashboard's server adds to Streamlit's own routes."""

from starlette.datastructures import MutableHeaders
from starlette.middleware import Middleware
from starlette.routing import Mount
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from steerboard.api import monitoring, rest, sign_in, v1
from steerboard.api.authentication import authenticate

HEADERS = {
    # Should a model's text ever be drawn as Markdown, its images still cannot call another host.
    "Content-Security-Policy": "img-src 'self' data: blob:",
    # A link is the key to its result.
    "Referrer-Policy": "no-referrer",
}


def with_headers(app: ASGIApp) -> ASGIApp:
    async def wrapped(scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(HEADERS)
            await send(message)

        await app(scope, receive, send_with_headers)

    return wrapped


ROUTES = [Mount("/api", rest.app), *v1.ROUTES, *sign_in.ROUTES]
MIDDLEWARE = [Middleware(with_headers), Middleware(monitoring.timed), Middleware(authenticate)]
