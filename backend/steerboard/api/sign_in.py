"""Signing in through OpenID Connect: the code flow, with PKCE. Authlib checks state, nonce and signature."""

import logging
from functools import cache
from html import escape
from typing import Any

from starlette.concurrency import run_in_threadpool
from starlette.exceptions import HTTPException
from starlette.requests import HTTPConnection, Request
from starlette.responses import HTMLResponse, RedirectResponse, Response
from starlette.routing import Route

from steerboard.access import tokens, visitors
from steerboard.core import hosting, settings
from steerboard.core.errors import SteerboardError
from steerboard.serving.web import status_of

SIGN_IN, CALLBACK = PATHS = "/sign-in", "/signed-in"
PAGE = """<!doctype html><html lang="en"><meta charset="utf-8"><meta name="viewport" content="width=device-width">
<meta name="color-scheme" content="light dark"><title>Sign in · Steerboard</title>
<body style="font: 1rem/1.6 system-ui, sans-serif; max-width: 34rem; margin: 15vh auto; padding: 0 1rem">
<h1>You are not signed in</h1><p>{message}</p><p><a href="{again}">Try again</a></p></body></html>"""


async def begin(request: Request) -> Response:
    client, wanted = _client(), request.query_params.get("next", "")
    request.session["next"] = wanted if wanted.startswith("/") and len(wanted) < 1_000 else "/"
    try:
        return await client.authorize_redirect(request, _base(request) + CALLBACK)
    except Exception:  # Authlib, and the HTTP client that it picks, each have errors of their own.
        logging.exception("The sign-in provider was not reached")
        return _failed(request, 502, "The sign-in provider cannot be reached just now.")


async def finish(request: Request) -> Response:
    client, provider = _client(), hosting.provider()
    checks = {"iss": {"essential": True, "values": [provider.issuer, provider.issuer.rstrip("/")]}}
    try:
        token = await client.authorize_access_token(request, claims_options=checks)
        claims = dict(token["userinfo"])
        # Some providers keep the name and the address out of the ID token.
        if not {"name", "email"} <= claims.keys() and client.server_metadata.get("userinfo_endpoint"):
            more = await client.userinfo(token=token)
            claims |= more if more.get("sub") == claims["sub"] else {}
    except Exception:
        logging.exception("A sign-in failed")
        return _failed(request, 400, "The provider did not confirm who you are, or the attempt had grown too old.")
    try:
        cookie = await run_in_threadpool(tokens.sign_in, provider.issuer, claims)
    except SteerboardError as error:
        return _failed(request, status_of(error), visitors.error_message(error))
    reply = redirect(request, request.session.pop("next", "/"))
    set_cookie(request, reply, tokens.SIGN_IN_COOKIE, cookie, tokens.SIGN_IN_HOURS)
    return reply


def redirect(request: HTTPConnection, path: str) -> Response:
    """The redirect always stays on this server, whatever the path holds."""
    return RedirectResponse(_base(request) + path, 303)


def set_cookie(request: HTTPConnection, reply: Response, name: str, value: str, hours: int) -> None:
    secure = _base(request).startswith("https")
    reply.set_cookie(name, value, 3600 * hours, secure=secure, httponly=True, samesite="lax")


def _base(request: HTTPConnection) -> str:
    return settings.environment().url or str(request.base_url).rstrip("/")


def _client() -> Any:
    if hosting.mode() != "team":
        raise HTTPException(404, "This server has no sign-in.")
    return _client_of(**dict(hosting.provider()))


@cache
def _client_of(issuer: str, client_id: str, client_secret: str) -> Any:
    from authlib.integrations.starlette_client import OAuth

    return OAuth().register(
        "provider",
        client_id=client_id,
        client_secret=client_secret,
        server_metadata_url=f"{issuer.rstrip('/')}/.well-known/openid-configuration",
        client_kwargs={"scope": "openid profile email", "code_challenge_method": "S256", "timeout": 10},
    )


def _failed(request: Request, status: int, message: str) -> Response:
    return HTMLResponse(PAGE.format(message=escape(message), again=escape(_base(request) + SIGN_IN)), status)


ROUTES = [Route(SIGN_IN, begin), Route(CALLBACK, finish)]
