"""The embedded engine's HTTP routes: the part of vLLM's protocol that Steerboard uses, and hidden-state features."""

import json
from collections.abc import AsyncGenerator
from contextlib import aclosing
from pathlib import Path
from typing import Any

from fastapi import FastAPI, HTTPException, Request, Response
from pydantic import BaseModel, ConfigDict

from steerboard.core.errors import SteerboardError
from steerboard.core.types import Message
from steerboard.lm.adapters import NAME_START
from steerboard.lm.model import LocalModel
from steerboard.serving.embedded.features import read_prompt, score_sentences, score_tokens
from steerboard.serving.embedded.generation import generate
from steerboard.serving.embedded.projections import load_adapter
from steerboard.serving.embedded.scheduler import Scheduler
from steerboard.serving.embedded.sequence import Adapter, Steps, T
from steerboard.serving.loopback import private_app
from steerboard.serving.protocol import (
    SHIFT_ARGUMENT,
    STEERING_HEADER,
    Chunk,
    GenerationRequest,
    PromptState,
    Sampling,
    SentenceFeatures,
)
from steerboard.serving.web import DONE, EventStream, event, status_of, while_connected

MOST_ADAPTERS = 16


class Body(BaseModel):
    priority: int = 0  # As in vLLM, lower goes first.


class AnswerBody(Sampling, Body):
    model_config = ConfigDict(extra="ignore")

    model: str
    messages: list[Message] = []
    prompt: str = ""
    data: str = ""
    stop: list[str] = []
    vllm_xargs: dict[str, str] = {}
    structured_outputs: dict[str, list[str]] = {}
    prompt_logprobs: int | None = None
    ignore_eos: bool = False

    @property
    def generation(self) -> GenerationRequest:
        return GenerationRequest(
            prompt=self.messages or self.prompt,
            data=self.data,
            sampling=self,
            shift=json.loads(self.vllm_xargs.get(SHIFT_ARGUMENT, "{}")),
            stop=self.stop,
            choices=self.structured_outputs.get("choice", []),
            ignore_eos=self.ignore_eos,
        )


class AdapterBody(Body):
    lora_name: str
    lora_path: Path


class SentencesBody(Body):
    sentences: list[str]
    block: int


class PromptBody(Body):
    messages: list[Message]
    block: int
    answered_next: bool = False


def engine_app(model: LocalModel, scheduler: Scheduler, token: str) -> FastAPI:
    app = private_app(token)
    adapters: dict[str, Adapter] = {}

    async def result_of(steps: Steps[T], body: Body, request: Request) -> T:
        async with aclosing(scheduler.run(steps, batch=body.priority > 0)) as results:
            return await while_connected(request, anext(results))

    async def events(steps: Steps[Chunk], body: AnswerBody) -> AsyncGenerator[str, None]:
        try:
            async with aclosing(scheduler.run(steps, batch=body.priority > 0)) as chunks:
                async for chunk in chunks:
                    yield event(_openai_chunk(chunk, chat=bool(body.messages)))
        except SteerboardError as error:
            yield event({"error": {"message": str(error), "code": status_of(error)}})
        yield DONE

    @app.get("/health")
    async def health() -> Response:
        return Response(status_code=200 if scheduler.healthy else 503)

    @app.post("/v1/chat/completions", response_model=None)
    @app.post("/v1/completions", response_model=None)
    async def answer(body: AnswerBody, request: Request) -> Any:
        if (adapter := adapters.get(body.model)) is None and body.model.startswith(NAME_START):
            raise HTTPException(404, "The adapter is not loaded.")
        if body.prompt_logprobs is not None:
            steps = score_tokens(model, body.prompt, body.prompt_logprobs, adapter)
            return {"choices": [await result_of(steps, body, request)]}
        return EventStream(events(generate(model, body.generation, adapter), body), {STEERING_HEADER: "on"})

    @app.post("/v1/load_lora_adapter")
    async def load(body: AdapterBody, request: Request) -> None:
        def steps() -> Steps[Adapter]:
            yield load_adapter(model, body.lora_path)

        adapters.setdefault(body.lora_name, await result_of(steps(), body, request))
        if len(adapters) > MOST_ADAPTERS:
            del adapters[next(iter(adapters))]

    @app.post("/v1/features/sentences")
    async def sentences(body: SentencesBody, request: Request) -> list[SentenceFeatures]:
        return await result_of(score_sentences(model, body.sentences, body.block), body, request)

    @app.post("/v1/features/prompt")
    async def prompt(body: PromptBody, request: Request) -> PromptState:
        steps = read_prompt(model, body.messages, body.block, answered_next=body.answered_next)
        return await result_of(steps, body, request)

    return app


def _openai_chunk(chunk: Chunk, *, chat: bool) -> dict[str, Any]:
    content = {"delta": {"content": chunk.text}} if chat else {"text": chunk.text}
    usage = {"prompt_tokens": chunk.prompt_tokens, "completion_tokens": chunk.tokens}
    return {"choices": [{"index": 0, **content, "finish_reason": chunk.finish_reason}], "usage": usage}
