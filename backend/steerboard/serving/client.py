"""The one engine interface. Embedded engines, vLLM and hosted endpoints all speak OpenAI's protocol."""

import json
import re
from collections.abc import AsyncGenerator, AsyncIterator, Sequence
from contextlib import asynccontextmanager
from functools import cache
from ssl import SSLContext
from typing import Any

import httpx

from steerboard.errors import EngineError, InputError
from steerboard.serving.models import Model
from steerboard.serving.protocol import (
    Ability,
    Message,
    Piece,
    PromptState,
    Sampling,
    SentenceFeatures,
    Shift,
    storable,
)
from steerboard.settings import LOOPBACK

CONNECT_SECONDS = 10
SILENCE_SECONDS = 180
LIST_SECONDS = 15
LONGEST_COMPLAINT = 400
STATUS_MEANINGS = {
    401: "did not accept the key",
    403: "did not accept the key",
    404: "has no such model or path",
    429: "is busy or out of quota",
}


class Engine:
    def __init__(self, model: Model, url: str, key: str | None = None, revision: str | None = None) -> None:
        self.model = model
        self.revision = revision
        self._url = url
        self._key = key
        self._certificates = _certificates()
        self._embedded = model.engine == "embedded"
        self._who = f"The engine of {model.name}" if self._embedded else f"The endpoint {url}"

    async def stream(
        self, messages: Sequence[Message], sampling: Sampling, shift: Shift | None = None
    ) -> AsyncGenerator[Piece, None]:
        """An answer, piece by piece. A shift steers this request and no other."""
        body = {
            "model": self.model.source,
            "messages": [message.model_dump() for message in messages],
            "stream": True,
            "stream_options": {"include_usage": True},
            **self._sampling_fields(sampling),
        }
        if shift:
            require(self.model, "steer")
            body["shift"] = shift
        ended = False
        async with self._request("POST", "chat/completions", body) as response:
            async for event in _events(response):
                if event == "[DONE]":
                    return
                piece = self._piece(json.loads(event))
                ended = ended or piece.finish_reason is not None
                yield piece
        if not ended:
            raise EngineError(f"{self._who} broke off before the answer ended.")

    async def score(self, sentences: Sequence[str], block: int) -> list[SentenceFeatures]:
        """Token statistics and one block's mean state for each sentence of a passage."""
        require(self.model, "score")
        rows = await self._json("POST", "features/sentences", {"sentences": list(sentences), "block": block})
        return [SentenceFeatures(**row) for row in rows]

    async def read(self, messages: Sequence[Message], block: int) -> PromptState:
        """One block's state while the model reads a conversation."""
        require(self.model, "score")
        body = {"messages": [message.model_dump() for message in messages], "block": block}
        return PromptState(**await self._json("POST", "features/prompt", body))

    async def offered(self, seconds: float = LIST_SECONDS) -> dict[str, str]:
        """The endpoint's models, each with its owner."""
        path = "models?limit=1000" if self.model.engine == "anthropic" else "models"
        async with self._request("GET", path, seconds=seconds) as response:
            rows = json.loads(await response.aread())["data"] or []
            return {str(row["id"]): str(row.get("owned_by", "")) for row in rows}

    def _sampling_fields(self, sampling: Sampling) -> dict[str, Any]:
        fields = sampling.model_dump(exclude_none=True)
        # Some hosted models refuse a temperature and a top-p together. Without one, vLLM takes the model's default.
        if sampling.top_p == 1 and self.model.engine != "vllm":
            del fields["top_p"]
        if self.model.engine == "openai":
            fields["max_completion_tokens"] = fields.pop("max_tokens")
        return fields

    def _piece(self, chunk: dict[str, Any]) -> Piece:
        if chunk.get("error"):
            complaint = self._complaint(chunk)
            raise EngineError(complaint if self._embedded else f"{self._who} failed: {complaint}")
        choice = (chunk.get("choices") or [{}])[0]
        delta = choice.get("delta") or {}
        return Piece(
            text=storable(delta.get("content") or delta.get("refusal") or ""),
            reasoning=storable(delta.get("reasoning") or delta.get("reasoning_content") or ""),
            tokens=(chunk.get("usage") or {}).get("completion_tokens"),
            finish_reason=choice.get("finish_reason"),
        )

    async def _json(self, method: str, path: str, body: Any) -> Any:
        async with self._request(method, path, body) as response:
            return json.loads(await response.aread())

    @asynccontextmanager
    async def _request(
        self, method: str, path: str, body: Any = None, seconds: float | None = None
    ) -> AsyncIterator[httpx.Response]:
        """A successful response. Any fault, also while it is read, becomes a readable error."""
        seconds = seconds or SILENCE_SECONDS
        timeout = httpx.Timeout(None if self._embedded else seconds, connect=min(seconds, CONNECT_SECONDS))
        local = httpx.URL(self._url).host in LOOPBACK
        try:
            async with (
                httpx.AsyncClient(timeout=timeout, trust_env=not local, verify=self._certificates) as client,
                client.stream(method, f"{self._url}/{path}", json=body, headers=self._headers()) as response,
            ):
                if not response.is_success:
                    await response.aread()
                    raise self._refusal(response)
                yield response
        except (httpx.ConnectError, httpx.ConnectTimeout) as error:
            raise EngineError(f"{self._who} cannot be reached. Check that it is running.") from error
        except httpx.TimeoutException as error:
            raise EngineError(f"{self._who} sent nothing for {seconds:g} seconds.") from error
        except httpx.HTTPError as error:
            raise EngineError(f"{self._who} broke off before the answer ended.") from error
        except (ValueError, LookupError, TypeError, AttributeError) as error:
            raise EngineError(f"{self._who} does not speak OpenAI's protocol. Its URL usually ends in /v1.") from error

    def _headers(self) -> dict[str, str]:
        if not self._key:
            return {}
        headers = {"Authorization": f"Bearer {self._key}"}
        if self.model.engine == "anthropic":  # Its model list takes only its own headers.
            headers |= {"x-api-key": self._key, "anthropic-version": "2023-06-01"}
        return headers

    def _refusal(self, response: httpx.Response) -> EngineError:
        status = response.status_code
        try:
            complaint = self._complaint(response.json())
        except ValueError:
            complaint = response.reason_phrase
        if self._embedded:
            return EngineError(complaint)
        meaning = STATUS_MEANINGS.get(status, "failed" if status >= 500 else "refused the request")
        # A complaint about a key often quotes part of it.
        detail = "" if status in (401, 403) else f" It said: {complaint}"
        return EngineError(f"{self._who} {meaning} (HTTP {status}).{detail}")

    def _complaint(self, content: Any) -> str:
        for field in ("error", "detail", "message"):
            if isinstance(content, dict):
                content = content.get(field) or content
        text = " ".join(storable(str(content)).split())
        return (text.replace(self._key, "[key]") if self._key else text)[:LONGEST_COMPLAINT]


def require(model: Model, ability: Ability) -> None:
    if ability not in model.abilities:
        raise InputError(
            f"{model.name} cannot {'be steered' if ability == 'steer' else 'score text'}: its endpoint does not open "
            "the model's hidden state. Add the model by its Hugging Face id or folder instead."
        )


async def _events(response: httpx.Response) -> AsyncIterator[str]:
    """Server-sent events' data. Not aiter_lines: it also cuts at Unicode separators inside an answer."""
    if "json" in (kind := response.headers.get("content-type", "")) or "html" in kind:
        raise ValueError("not an event stream")
    rest = ""
    async for text in response.aiter_text():
        *lines, rest = re.split(r"[\r\n]", rest + text)
        for line in lines:
            if line.startswith("data:") and (data := line.removeprefix("data:").strip()):
                yield data


@cache
def _certificates() -> SSLContext:
    """Loading them takes tens of milliseconds, which would count as time to first token."""
    return httpx.create_ssl_context()
