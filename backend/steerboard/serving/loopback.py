"""The private HTTP servers of the supervisor and its engines. They listen on loopback and require a token."""

import secrets
import socket
from typing import Annotated

import uvicorn
from fastapi import Depends, FastAPI, Header, HTTPException, Request
from fastapi.responses import JSONResponse
from starlette.types import Lifespan

from steerboard.core.errors import SteerboardError
from steerboard.serving.web import status_of


def private_app(token: str, lifespan: Lifespan[FastAPI] | None = None) -> FastAPI:
    async def check_token(authorization: Annotated[str, Header()] = "") -> None:
        if not secrets.compare_digest(authorization.encode(), f"Bearer {token}".encode()):
            raise HTTPException(401)

    app = FastAPI(dependencies=[Depends(check_token)], openapi_url=None, lifespan=lifespan)

    @app.exception_handler(SteerboardError)
    async def explain(_request: Request, error: SteerboardError) -> JSONResponse:
        return JSONResponse({"error": {"message": str(error)}}, status_of(error))

    return app


def listen(app: FastAPI) -> tuple[uvicorn.Server, socket.socket, str]:
    """A server, the socket to run it on, and its URL. Connections queue on the socket until the server runs."""
    listener = socket.create_server(("127.0.0.1", 0))
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    config = uvicorn.Config(app, log_level="warning", access_log=False, timeout_graceful_shutdown=2)
    return uvicorn.Server(config), listener, f"http://127.0.0.1:{listener.getsockname()[1]}"
