"""An expected error as a reply, in the form that OpenAI's clients read too."""

import math

from starlette.exceptions import HTTPException
from starlette.responses import JSONResponse

from steerboard.access import visitors
from steerboard.core.errors import SteerboardError
from steerboard.core.types import storable
from steerboard.serving.web import status_of


def failure(error: Exception) -> JSONResponse:
    if isinstance(error, HTTPException):
        return JSONResponse({"error": {"message": storable(error.detail)}}, error.status_code, error.headers)
    assert isinstance(error, SteerboardError)
    return JSONResponse({"error": {"message": storable(visitors.told(error))}}, status_of(error), advice(error))


def advice(error: SteerboardError) -> dict[str, str] | None:
    wait = max(1, math.ceil(getattr(error, "wait", 0)))
    return {429: {"Retry-After": str(wait)}, 401: {"WWW-Authenticate": "Bearer"}}.get(status_of(error))
