"""The one engine interface, for embedded engines, vLLM and hosted endpoints, with retries and failover."""

import asyncio
import copy
import json
from collections.abc import AsyncGenerator, AsyncIterator, Callable, Sequence
from contextlib import AbstractAsyncContextManager, AsyncExitStack, aclosing, asynccontextmanager
from pathlib import Path
from typing import Any, Protocol, Self, TypeVar

from steerboard.core.errors import EngineError, InputError, RefusedError, SilenceError, TransientError
from steerboard.core.types import Message
from steerboard.lm import adapters
from steerboard.serving.connection import Connection, encode_request
from steerboard.serving.models import Model
from steerboard.serving.protocol import (
    Ability,
    Chunk,
    GenerationRequest,
    PromptScores,
    PromptState,
    Replica,
    SentenceFeatures,
)

PAUSES = (0.2, 0.6)  # Before the second and third try at one replica.
LONGEST_PAUSE = 10  # Seconds. If a server asks for a longer wait, the request fails instead.

T = TypeVar("T")


class Lease(Protocol):
    """Reserves a ready replica until the block ends. `failed` lists the URLs at which this request has failed."""

    def __call__(
        self, model: Model, *, batch: bool = False, failed: Sequence[str] = ()
    ) -> AbstractAsyncContextManager[Replica]: ...


class Connect(Protocol):
    """Gives a job the engine of a model. Batch work queues, and has lower priority than interactive requests."""

    def __call__(self, model: Model, *, batch: bool = False) -> AbstractAsyncContextManager["Engine"]: ...


@asynccontextmanager
async def connect(
    lease: Lease, model: Model, key: str | None = None, *, batch: bool = False, kind: "type[Engine] | None" = None
) -> AsyncIterator["Engine"]:
    async with lease(model, batch=batch) as replica:
        yield (kind or Engine)(model, replica, lease, key, batch=batch)


class Engine:
    def __init__(self, model: Model, replica: Replica, lease: Lease, key: str | None, *, batch: bool) -> None:
        self.model, self.revision, self.repeatable = model, replica.revision, replica.repeatable
        self._replica, self._lease, self._key, self._batch = replica, lease, key, batch

    def adapted(self, folder: Path) -> Self:
        """A copy of this engine that answers with the adapter in `folder`."""
        engine = copy.copy(self)
        engine.model = self.model.model_copy(update={"adapter": str(folder)})
        return engine

    def on_embedded(self) -> AbstractAsyncContextManager["Engine"]:
        """Connect to this model's base weights on the embedded engine."""
        return connect(self._lease, self.model.on_embedded(), batch=self._batch)

    async def stream(self, request: GenerationRequest) -> AsyncGenerator[Chunk, None]:
        """Stream an answer. A shift steers only this request."""
        if request.shift:
            require(self.model, "steer")
        if request.choices or request.ignore_eos:
            self._require_vllm("be held to a choice" if request.choices else "ignore its end token")
        delivered = Delivered()
        # Another replica can finish an interrupted answer only if it generates the same beginning again.
        resumable = self.model.copies > 1 and (request.sampling.temperature == 0 or request.sampling.seed is not None)

        async def attempt(connection: Connection) -> AsyncGenerator[Chunk, None]:
            path, body = encode_request(self.model, request, connection.replica.control_tokens)
            async with aclosing(connection.stream(path, body | self._routing_fields())) as chunks:
                async for chunk in delivered.only_new(chunks):
                    yield chunk

        async with aclosing(self._with_retries(attempt, lambda: resumable or not delivered.anything)) as chunks:
            async for chunk in chunks:
                yield chunk

    async def prompt_scores(self, text: str, alternatives: int = 0) -> PromptScores:
        """The log-probability and rank of each token of a text, with the likeliest alternatives at its position."""
        self._require_vllm("give a prompt's log-probabilities")
        body = {"prompt": text, "max_tokens": 1, "prompt_logprobs": alternatives, "return_token_ids": True}
        return await self._post("completions", body, lambda reply: PromptScores(**reply["choices"][0]))

    async def score(self, sentences: Sequence[str], block: int) -> list[SentenceFeatures]:
        """Token statistics and one block's mean state for each sentence of a passage."""
        body = {"sentences": list(sentences), "block": block}
        return await self._features("sentences", body, lambda rows: [SentenceFeatures(**row) for row in rows])

    async def classify(self, sentences: Sequence[str]) -> list[list[float]]:
        """An encoder's outputs for each sentence of a passage, as means over its tokens."""
        return await self._post("classify", {"sentences": list(sentences)}, list)

    async def classify_pairs(self, pairs: Sequence[tuple[str, str]]) -> list[list[float]]:
        """An encoder's outputs for each (request, reply) pair."""
        return await self._post("classify_pairs", {"pairs": list(pairs)}, list)

    async def read(self, messages: Sequence[Message], block: int) -> PromptState:
        """One block's state while the base model reads a conversation."""
        body = {"messages": [message.model_dump() for message in messages], "block": block}
        body["answered_next"] = self.model.engine == "embedded" and not self.model.adapter
        return await self._features("prompt", body, PromptState.model_validate)

    async def _features(self, name: str, body: dict[str, Any], parse: Callable[[Any], T]) -> T:
        """Fetch hidden-state features. vLLM exposes none, so an embedded engine reads the text in its place."""
        if self.model.engine != "vllm":
            require(self.model, "score")
            return await self._post(f"features/{name}", body, parse)
        async with self.on_embedded() as reader:
            return await reader._post(f"features/{name}", body, parse)

    async def _post(self, path: str, body: dict[str, Any], parse: Callable[[Any], T]) -> T:
        async def attempt(connection: Connection) -> AsyncGenerator[bytes, None]:
            yield await connection.post(path, body | self._routing_fields())

        [reply] = [reply async for reply in self._with_retries(attempt, lambda: True)]
        try:
            return parse(json.loads(reply))
        except (ValueError, LookupError, TypeError) as error:
            raise EngineError(f"The reply for {self.model.name} is not in the form that vLLM uses.") from error

    async def _with_retries(
        self, attempt: Callable[[Connection], AsyncGenerator[T, None]], may_retry: Callable[[], bool]
    ) -> AsyncGenerator[T, None]:
        """Try each replica once, then twice more after a pause. A replica that lacks the adapter is given it."""
        replica, failed, missing_adapter = self._replica, list[str](), None
        async with AsyncExitStack() as leases:
            while True:
                connection = Connection(self.model, replica, self._key)
                try:
                    if missing_adapter:
                        await self._load_adapter(connection, Path(missing_adapter))
                    async with aclosing(attempt(connection)) as results:
                        async for result in results:
                            yield result
                    return
                except RefusedError as error:
                    if missing_adapter or error.status != 404 or not self.model.adapter:
                        raise
                    missing_adapter = self.model.adapter
                    continue
                except TransientError as error:
                    failed.append(replica.url)
                    missing_adapter = None
                    if (pause := self._pause(error, len(failed))) is None or not may_retry():
                        raise
                await asyncio.sleep(pause)
                await leases.aclose()
                replica = await leases.enter_async_context(self._lease(self.model, batch=self._batch, failed=failed))

    def _pause(self, error: TransientError, failures: int) -> float | None:
        if (repeats := failures - self.model.copies) < 0:
            return 0
        if repeats >= len(PAUSES) or isinstance(error, SilenceError) or error.wait > LONGEST_PAUSE:
            return None
        return max(PAUSES[repeats], error.wait)

    async def _load_adapter(self, connection: Connection, folder: Path) -> None:
        adapters.check_fit(folder, self.model.source)
        adapters.check_engine(folder, self.model.engine)
        body = {"lora_name": adapters.served_name(folder), "lora_path": str(folder)}
        try:
            await connection.post("load_lora_adapter", body)
        except RefusedError as error:
            if "already been loaded" not in str(error):  # By another request, a moment ago.
                raise EngineError(f"The adapter of {self.model.name} could not be loaded: {error}") from error

    def _routing_fields(self) -> dict[str, Any]:
        name = adapters.served_name(Path(self.model.adapter)) if self.model.adapter else self.model.source
        # A remote vLLM rejects a priority unless it was started with priority scheduling.
        return {"model": name, "priority": 1} if self._batch and not self.model.url else {"model": name}

    def _require_vllm(self, action: str) -> None:
        if not self.model.speaks_vllm:
            raise InputError(f"{self.model.name} cannot {action}: only vLLM and the embedded engine can.")


class Delivered:
    """The part of an answer that the caller already has, so that a retry never repeats or contradicts it."""

    def __init__(self) -> None:
        self._fields = {"text": "", "reasoning": ""}

    @property
    def anything(self) -> bool:
        return any(self._fields.values())

    async def only_new(self, chunks: AsyncIterator[Chunk]) -> AsyncIterator[Chunk]:
        to_skip = dict(self._fields)
        async for chunk in chunks:
            for field, known in to_skip.items():
                new = getattr(chunk, field)
                shared = min(len(known), len(new))
                if known[:shared] != new[:shared] or (chunk.finish_reason and len(known) > shared):
                    raise EngineError("A replica broke off, and the one that took over began the answer differently.")
                to_skip[field] = known[shared:]
                setattr(chunk, field, new[shared:])
                self._fields[field] += new[shared:]
            if not any(to_skip.values()):
                yield chunk


def require(model: Model, ability: Ability) -> None:
    if ability not in model.abilities:
        raise InputError(
            f"{model.name} cannot {'be steered' if ability == 'steer' else 'score text'}: its endpoint does not open "
            "the model's hidden state. Add the model by its Hugging Face id or folder instead."
        )
