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
from steerboard.serving.connection import Connection
from steerboard.serving.dialect import request_for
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
LONGEST_PAUSE = 10  # A server that asks for more is reported, not waited for.

T = TypeVar("T")


class Lease(Protocol):
    """A ready replica, which stays loaded until the block ends. `failed` lists the URLs that let this request down."""

    def __call__(
        self, model: Model, *, batch: bool = False, failed: Sequence[str] = ()
    ) -> AbstractAsyncContextManager[Replica]: ...


class Connect(Protocol):
    """How a job gets a model's engine. Batch work waits its turn, and gives way to interactive requests."""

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
        self._copies = len(model.urls) or model.replicas

    def adapted(self, folder: Path) -> Self:
        """The same engine, answering with that adapter."""
        twin = copy.copy(self)
        twin.model = self.model.model_copy(update={"adapter": str(folder)})
        return twin

    def on_embedded(self) -> AbstractAsyncContextManager["Engine"]:
        """Its base model, on the embedded engine."""
        return connect(self._lease, self.model.on_embedded(), batch=self._batch)

    async def stream(self, question: GenerationRequest) -> AsyncGenerator[Chunk, None]:
        """An answer, piece by piece. A shift steers this request and no other."""
        if question.shift:
            require(self.model, "steer")
        if question.choices or question.ignore_eos:
            self._require_vllm("be held to a choice" if question.choices else "ignore its end token")
        heard = Heard()
        # A cut answer can be finished only by a replica that writes the same beginning again.
        resumable = self._copies > 1 and (question.sampling.temperature == 0 or question.sampling.seed is not None)

        async def attempt(connection: Connection) -> AsyncGenerator[Chunk, None]:
            path, body = request_for(self.model, question, connection.replica.control_tokens)
            async with aclosing(connection.stream(path, body | self._named())) as pieces:
                async for piece in heard.news(pieces):
                    yield piece

        async with aclosing(self._persist(attempt, lambda: resumable or not heard.anything)) as pieces:
            async for piece in pieces:
                yield piece

    async def prompt_scores(self, text: str, alternatives: int = 0) -> PromptScores:
        """The log-probability and rank of each of a text's tokens, beside the likeliest in its place."""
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
        """An encoder's outputs for each reply, read after its request."""
        return await self._post("classify_pairs", {"pairs": list(pairs)}, list)

    async def read(self, messages: Sequence[Message], block: int) -> PromptState:
        """One block's state while the base model reads a conversation."""
        body = {"messages": [message.model_dump() for message in messages], "block": block}
        body["answered_next"] = self.model.engine == "embedded" and not self.model.adapter
        return await self._features("prompt", body, PromptState.model_validate)

    async def _features(self, name: str, body: dict[str, Any], parse: Callable[[Any], T]) -> T:
        """For vLLM, an embedded engine reads the text."""
        if self.model.engine != "vllm":
            require(self.model, "score")
            return await self._post(f"features/{name}", body, parse)
        async with self.on_embedded() as reader:
            return await reader._post(f"features/{name}", body, parse)

    async def _post(self, path: str, body: dict[str, Any], parse: Callable[[Any], T]) -> T:
        async def attempt(connection: Connection) -> AsyncGenerator[bytes, None]:
            yield await connection.post(path, body | self._named())

        [reply] = [reply async for reply in self._persist(attempt, lambda: True)]
        try:
            return parse(json.loads(reply))
        except (ValueError, LookupError, TypeError) as error:
            raise EngineError(f"The reply for {self.model.name} is not in the form that vLLM uses.") from error

    async def _persist(
        self, attempt: Callable[[Connection], AsyncGenerator[T, None]], may_retry: Callable[[], bool]
    ) -> AsyncGenerator[T, None]:
        """Each replica gets a try, and then there are two more, after a pause."""
        replica, failed = self._replica, list[str]()
        async with AsyncExitStack() as leases:
            while True:
                try:
                    async with aclosing(self._adapted(attempt, Connection(self.model, replica, self._key))) as results:
                        async for result in results:
                            yield result
                    return
                except TransientError as error:
                    failed.append(replica.url)
                    if (pause := self._pause(error, len(failed))) is None or not may_retry():
                        raise
                await asyncio.sleep(pause)
                await leases.aclose()
                replica = await leases.enter_async_context(self._lease(self.model, batch=self._batch, failed=failed))

    def _pause(self, error: TransientError, failures: int) -> float | None:
        if (repeats := failures - self._copies) < 0:
            return 0
        if repeats >= len(PAUSES) or isinstance(error, SilenceError) or error.wait > LONGEST_PAUSE:
            return None
        return max(PAUSES[repeats], error.wait)

    async def _adapted(
        self, attempt: Callable[[Connection], AsyncGenerator[T, None]], connection: Connection
    ) -> AsyncGenerator[T, None]:
        """An engine is handed an adapter when it first says that it lacks it."""
        for loaded in (False, True):
            try:
                async with aclosing(attempt(connection)) as results:
                    async for result in results:
                        yield result
                return
            except RefusedError as error:
                if loaded or error.status != 404 or not self.model.adapter:
                    raise
            await _load_adapter(connection, Path(self.model.adapter), self.model)

    def _named(self) -> dict[str, Any]:
        name = adapters.served_name(Path(self.model.adapter)) if self.model.adapter else self.model.source
        # Someone else's vLLM refuses a priority unless it was started for them.
        return {"model": name, "priority": 1} if self._batch and not self.model.url else {"model": name}

    def _require_vllm(self, deed: str) -> None:
        if not self.model.speaks_vllm:
            raise InputError(f"{self.model.name} cannot {deed}: only vLLM and the embedded engine can.")


class Heard:
    """What a caller has been given of an answer, so that a second try never repeats or contradicts it."""

    def __init__(self) -> None:
        self._said = {"text": "", "reasoning": ""}

    @property
    def anything(self) -> bool:
        return any(self._said.values())

    async def news(self, pieces: AsyncIterator[Chunk]) -> AsyncIterator[Chunk]:
        owed = dict(self._said)
        async for piece in pieces:
            for field, known in owed.items():
                new = getattr(piece, field)
                shared = min(len(known), len(new))
                if known[:shared] != new[:shared] or (piece.finish_reason and len(known) > shared):
                    raise EngineError("A replica broke off, and the one that took over began the answer differently.")
                owed[field] = known[shared:]
                setattr(piece, field, new[shared:])
                self._said[field] += new[shared:]
            if not any(owed.values()):
                yield piece


def require(model: Model, ability: Ability) -> None:
    if ability not in model.abilities:
        raise InputError(
            f"{model.name} cannot {'be steered' if ability == 'steer' else 'score text'}: its endpoint does not open "
            "the model's hidden state. Add the model by its Hugging Face id or folder instead."
        )


async def _load_adapter(connection: Connection, folder: Path, model: Model) -> None:
    adapters.check_fit(folder, model.source)
    adapters.check_engine(folder, model.engine)
    try:
        await connection.post(
            "load_lora_adapter", {"lora_name": adapters.served_name(folder), "lora_path": str(folder)}
        )
    except RefusedError as error:
        if "already been loaded" not in str(error):  # By another request, a moment ago.
            raise EngineError(f"The adapter of {model.name} could not be loaded: {error}") from error
