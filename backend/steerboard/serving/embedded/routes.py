"""The embedded engine's HTTP face: vLLM's streaming chat protocol, and two routes for reduced features."""

import json
from collections.abc import AsyncIterator
from contextlib import aclosing
from typing import Any

from fastapi import FastAPI
from fastapi.responses import StreamingResponse
from pydantic import BaseModel, ConfigDict

from steerboard.errors import SteerboardError
from steerboard.serving.embedded.features import read_prompt, score_sentences
from steerboard.serving.embedded.generation import generate
from steerboard.serving.embedded.model import LocalModel
from steerboard.serving.embedded.scheduler import Scheduler
from steerboard.serving.loopback import private_app
from steerboard.serving.protocol import Message, Piece, PromptState, Sampling, SentenceFeatures, Shift


class ChatBody(Sampling):
    model_config = ConfigDict(extra="ignore")

    messages: list[Message]
    shift: Shift = {}


class SentencesBody(BaseModel):
    sentences: list[str]
    block: int


class PromptBody(BaseModel):
    messages: list[Message]
    block: int


def engine_app(model: LocalModel, scheduler: Scheduler, token: str) -> FastAPI:
    app = private_app(token)

    @app.post("/v1/chat/completions")
    async def chat(body: ChatBody) -> StreamingResponse:
        async def events() -> AsyncIterator[str]:
            try:
                async with aclosing(scheduler.run(generate(model, body.messages, body, body.shift))) as pieces:
                    async for piece in pieces:
                        yield _event(_chunk(piece))
            except SteerboardError as error:
                yield _event({"error": {"message": str(error)}})
            yield "data: [DONE]\n\n"

        return StreamingResponse(events(), media_type="text/event-stream")

    @app.post("/v1/features/sentences")
    async def sentences(body: SentencesBody) -> list[SentenceFeatures]:
        [features] = [result async for result in scheduler.run(score_sentences(model, body.sentences, body.block))]
        return features

    @app.post("/v1/features/prompt")
    async def prompt(body: PromptBody) -> PromptState:
        [state] = [result async for result in scheduler.run(read_prompt(model, body.messages, body.block))]
        return state

    return app


def _chunk(piece: Piece) -> dict[str, Any]:
    choice = {"index": 0, "delta": {"content": piece.text}, "finish_reason": piece.finish_reason}
    return {"choices": [choice], "usage": {"completion_tokens": piece.tokens}}


def _event(content: dict[str, Any]) -> str:
    return f"data: {json.dumps(content)}\n\n"
