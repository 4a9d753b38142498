"""The OpenAI-compatible routes under /v1."""

import asyncio
import json
from collections.abc import AsyncGenerator
from contextlib import aclosing
from functools import partial
from typing import Any

from pydantic import ValidationError
from starlette.requests import ClientDisconnect, Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Route

from steerboard.access import visitors
from steerboard.access.limits import most_answer_tokens
from steerboard.api.completions import Body, ChatBody, CompletionBody, Reply
from steerboard.api.guards import NOT_JSON, is_json
from steerboard.api.responses import error_headers
from steerboard.core.errors import InputError, SteerboardError, describe
from steerboard.models import catalogue, gateway
from steerboard.serving.models import Model
from steerboard.serving.web import DONE, EventStream, HungUpError, event, status_of, while_connected

LARGEST_BODY = 4_000_000
ERROR_TYPES = {400: "invalid_request_error", 404: "invalid_request_error", 429: "busy"}


def list_models(_request: Request) -> Response:
    return JSONResponse({"object": "list", "data": [_card(model) for model in catalogue.all_models()]})


def show_model(request: Request) -> Response:
    model = catalogue.listed(name := request.path_params["name"])
    return JSONResponse(_card(model)) if model else _unknown(name)


async def complete(body_type: type[Body], request: Request) -> Response:
    reply = None
    try:
        body = await _read(body_type, request)
        # Only listed models: a caller must not make this server open a folder, or download a model.
        if (model := await asyncio.to_thread(catalogue.listed, body.model)) is None:
            return _unknown(body.model)
        if "max_tokens" not in body.model_fields_set:
            body.max_tokens = most_answer_tokens(body.max_tokens)
        reply = Reply(body)
        alternatives = body.prompt_logprobs if isinstance(body, CompletionBody) else None
        updates = gateway.answers(model, body.requests, body.safety_strength or 0, alternatives)
        if body.stream:
            # Wait for the first chunk, so that an early error still gets its own HTTP status.
            first = await while_connected(request, anext(updates))
            return EventStream(_events(body, reply, first, updates))
        await while_connected(request, _gather(reply, updates))
        return JSONResponse(reply.whole())
    except SteerboardError as error:
        status = status_of(error)
        content = _error(
            status, visitors.error_message(error), partial=reply.texts if reply and any(reply.texts) else None
        )
        return JSONResponse(content, status, error_headers(error))


async def _read(body_type: type[Body], request: Request) -> Body:
    if not is_json(request.headers):
        raise InputError(NOT_JSON)
    content = bytearray()
    try:
        async for part in request.stream():
            content += part
            if len(content) > LARGEST_BODY:
                raise InputError(f"The request is larger than {LARGEST_BODY / 1e6:g} MB.")
        return body_type.model_validate(json.loads(content))
    except ClientDisconnect:
        raise HungUpError from None
    except ValidationError as error:
        raise InputError(describe(error)) from None
    except (ValueError, RecursionError):
        raise InputError("The request is not valid JSON.") from None


async def _gather(reply: Reply, updates: AsyncGenerator[gateway.Update, None]) -> None:
    async with aclosing(updates):
        async for update in updates:
            reply.add(update)


async def _events(
    body: Body, reply: Reply, first: gateway.Update, updates: AsyncGenerator[gateway.Update, None]
) -> AsyncGenerator[str, None]:
    async with aclosing(updates):
        try:
            update: gateway.Update | None = first
            while update:
                if chunk := reply.add(update):
                    yield event(chunk)
                update = await anext(updates, None)
            if body.stream_options.include_usage:
                yield event(reply.usage_chunk())
        except SteerboardError as error:
            yield event(_error(status_of(error), visitors.error_message(error)))
    yield DONE


def _card(model: Model) -> dict[str, Any]:
    return {"id": model.name, "object": "model", "created": 0, "owned_by": "steerboard", "engine": model.engine_label}


def _unknown(name: str) -> Response:
    message = f"Unknown model '{name[:200]}'. /v1/models lists those on offer."
    return JSONResponse(_error(404, message, code="model_not_found"), 404)


def _error(status: int, message: str, **more: Any) -> dict[str, Any]:
    fields = {"message": message, "type": ERROR_TYPES.get(status, "server_error"), "param": None, "code": None}
    return {"error": fields | {name: value for name, value in more.items() if value}}


ROUTES = [
    Route("/v1/models", list_models),
    Route("/v1/models/{name:path}", show_model),
    Route("/v1/chat/completions", partial(complete, ChatBody), methods=["POST"]),
    Route("/v1/completions", partial(complete, CompletionBody), methods=["POST"]),
]
