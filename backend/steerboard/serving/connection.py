"""OpenAI's protocol: the request that a model's engine expects, and the replies and errors that a replica sends."""

import json
import re
from collections.abc import AsyncGenerator, AsyncIterator, Sequence
from contextlib import asynccontextmanager, suppress
from functools import cache
from ssl import SSLContext
from typing import Any

import httpx

from steerboard.core.errors import BusyError, EngineError, RefusedError, SilenceError, TransientError
from steerboard.core.settings import LOOPBACK
from steerboard.core.types import storable
from steerboard.serving.models import Model
from steerboard.serving.protocol import (
    CONTROL_IN_CHOICE,
    FILTERED,
    SHIFT_ARGUMENT,
    STEERING_HEADER,
    Chunk,
    GenerationRequest,
    Replica,
    Sampling,
    SteeringReport,
)

CONNECT_SECONDS = 10
SILENCE_SECONDS = 180
OWN_SILENCE_SECONDS = 600  # An engine on this machine may be slow, and health checks catch one that hangs.
LIST_SECONDS = 15
LONGEST_COMPLAINT = 400
STATUS_MEANINGS = {
    401: "did not accept the key",
    403: "did not accept the key",
    404: "has no such model or path",
    429: "is busy or out of quota",
    503: "is busy",
}
SUPPORTED_VLLM = "0.35"
NO_PLUGIN = (
    "Its vLLM server runs without the steering plugin. Install steerboard-vllm there and start it with "
    "VLLM_PLUGINS=steerboard, or let Steerboard start vLLM."
)
# The codes by which OpenAI, Azure and Gemini say that their filter blocked a prompt or an answer.
FILTER_CODE = re.compile(
    r"(content_filter|content_policy_violation|refusal|safety|prohibited_content)\b", re.IGNORECASE
)
WORD_JOINER = "\u2060"


class FilteredError(RefusedError):
    """The provider's content filter blocked the request."""


class ProtocolError(EngineError):
    """The server answered, but in another protocol."""


class Connection:
    def __init__(self, model: Model, replica: Replica, key: str | None = None) -> None:
        self.replica = replica
        self._model = model
        self._key = replica.token or key
        self._who = f"The endpoint {replica.url}" if model.url else f"The engine of {model.name}"

    async def stream(self, path: str, body: dict[str, Any]) -> AsyncGenerator[Chunk, None]:
        """Stream an answer. A content filter's block, even one sent as an error, becomes the finish reason FILTERED."""
        ended = False
        try:
            async with self._request("POST", path, body) as response:
                if "vllm_xargs" in body and STEERING_HEADER not in response.headers:
                    problem = (await self.steering()).problem or NO_PLUGIN
                    raise EngineError(f"{self._model.name} cannot be steered. {problem}")
                async for data in events(response):
                    if data == "[DONE]":
                        return
                    chunk = self._chunk(json.loads(data))
                    ended = ended or chunk.finish_reason is not None
                    yield chunk
        except FilteredError:
            yield Chunk(finish_reason=FILTERED)
            return
        if not ended:
            raise TransientError(f"{self._who} broke off before the answer ended.")

    async def post(self, path: str, body: Any) -> bytes:
        async with self._request("POST", path, body) as response:
            return await response.aread()

    async def offered(self, seconds: float = LIST_SECONDS) -> dict[str, dict[str, Any]]:
        """The endpoint's list of models, by id."""
        path = "models?limit=1000" if self._model.engine == "anthropic" else "models"
        async with self._request("GET", path, seconds=seconds) as response:
            return {str(row["id"]): row for row in json.loads(await response.aread())["data"] or []}

    async def steering(self, seconds: float = LIST_SECONDS) -> SteeringReport:
        """Whether this vLLM server steers, and if not, why."""
        with suppress(RefusedError, ProtocolError):
            async with self._request("GET", "steering", seconds=seconds) as response:
                return SteeringReport.model_validate_json(await response.aread())
        with suppress(RefusedError, ProtocolError):
            async with self._request("GET", "../version", seconds=seconds) as response:
                if problem := version_problem(str(json.loads(await response.aread())["version"])[:40]):
                    return SteeringReport(problem=problem)
        return SteeringReport(problem=NO_PLUGIN)

    async def healthy(self, seconds: float) -> bool:
        with suppress(EngineError):
            async with self._request("GET", "../health", seconds=seconds):
                return True
        return False

    def _chunk(self, event: dict[str, Any]) -> Chunk:
        if error := event.get("error"):
            code = error.get("code") if isinstance(error, dict) else None
            raise self._error(code if isinstance(code, int) else 500, event)
        choice = (event.get("choices") or [{}])[0]
        delta, usage = choice.get("delta") or {}, event.get("usage") or {}
        reason = choice.get("finish_reason") or ""
        return Chunk(
            text=storable(delta.get("content") or delta.get("refusal") or choice.get("text") or ""),
            reasoning=storable(delta.get("reasoning") or delta.get("reasoning_content") or ""),
            tokens=usage.get("completion_tokens"),
            prompt_tokens=usage.get("prompt_tokens"),
            finish_reason=FILTERED if FILTER_CODE.match(reason) else reason or None,
        )

    @asynccontextmanager
    async def _request(
        self, method: str, path: str, body: Any = None, seconds: float | None = None
    ) -> AsyncIterator[httpx.Response]:
        """Yield a successful response. Any failure, even while the body is being read, becomes a readable error."""
        seconds = seconds or (SILENCE_SECONDS if self._model.url else OWN_SILENCE_SECONDS)
        # No time limit: batch work may queue for any time, and a stuck embedded engine is restarted anyway.
        if self._model.engine == "embedded" and body and body.get("priority"):
            timeout = httpx.Timeout(None, connect=CONNECT_SECONDS)
        else:
            timeout = httpx.Timeout(seconds, connect=min(seconds, CONNECT_SECONDS))
        url, socket = httpx.URL(f"{self.replica.url}/").join(path), self.replica.socket
        try:
            async with (
                httpx.AsyncClient(
                    timeout=timeout,
                    trust_env=url.host not in LOOPBACK,
                    verify=certificates(),
                    transport=httpx.AsyncHTTPTransport(certificates(), uds=socket) if socket else None,
                ) as client,
                client.stream(method, url, json=body, headers=self._headers()) as response,
            ):
                if not response.is_success:
                    await response.aread()
                    raise self._response_error(response)
                yield response
        except (httpx.ConnectError, httpx.ConnectTimeout) as error:
            raise TransientError(f"{self._who} cannot be reached. Check that it is running.") from error
        except httpx.TimeoutException as error:
            raise SilenceError(f"{self._who} sent nothing for {seconds:g} seconds.") from error
        except httpx.HTTPError as error:
            raise TransientError(f"{self._who} broke off before the answer ended.") from error
        except (ValueError, LookupError, TypeError, AttributeError) as error:
            raise ProtocolError(
                f"{self._who} does not speak OpenAI's protocol. Its URL usually ends in /v1."
            ) from error

    def _headers(self) -> dict[str, str]:
        if not self._key:
            return {}
        headers = {"Authorization": f"Bearer {self._key}"}
        if self._model.engine == "anthropic":  # Its model list takes only its own headers.
            headers |= {"x-api-key": self._key, "anthropic-version": "2023-06-01"}
        return headers

    def _response_error(self, response: httpx.Response) -> EngineError:
        try:
            error = self._error(response.status_code, response.json())
        except ValueError:
            error = self._error(response.status_code, response.reason_phrase)
        if isinstance(error, TransientError) and (wait := response.headers.get("retry-after", "")).isdecimal():
            error.wait = float(wait)
        return error

    def _error(self, status: int, content: Any) -> EngineError:
        said = self._server_message(content)
        if _is_filtered(content):
            return FilteredError(f"{self._who} blocked the request with its content filter.", status)
        meaning = STATUS_MEANINGS.get(status, "failed" if status >= 500 else "refused the request")
        if status in (401, 403):  # The server's message is left out, since it often quotes part of the key.
            return EngineError(f"{self._who} {meaning} (HTTP {status}).")
        message = f"{self._who} {meaning} (HTTP {status}). It said: {said}"
        if status in (429, 503):
            return BusyError(message)
        if not self._model.url:
            message = said
        return TransientError(message) if status >= 500 or status == 408 else RefusedError(message, status)

    def _server_message(self, content: Any) -> str:
        for field in ("error", "detail", "message"):
            if isinstance(content, dict):
                content = content.get(field) or content
        text = " ".join(storable(str(content)).split())
        return (text.replace(self._key, "[key]") if self._key else text)[:LONGEST_COMPLAINT]


def _is_filtered(content: Any) -> bool:
    match content:
        case {"error": {"code": str(code)}} if FILTER_CODE.match(code):
            return True
        case {"error": {"code": "invalid_prompt", "message": str(message)}}:  # OpenAI's reasoning models.
            return "policy" in message or "safety" in message
        case {"error": {"innererror": {"code": "ResponsibleAIPolicyViolation"}}}:  # Azure.
            return True
        case {"error": {"metadata": {"reasons": list(), "flagged_input": _}}}:  # OpenRouter, with HTTP 403.
            return True
    return False


def version_problem(version: str) -> str | None:
    if version.split(".")[:2] == SUPPORTED_VLLM.split("."):
        return None
    return f"vLLM {version} is not supported: the steering plugin needs vLLM {SUPPORTED_VLLM}."


async def events(response: httpx.Response) -> AsyncGenerator[str, None]:
    """The data of each server-sent event. `aiter_lines` would also split at Unicode line separators in an answer."""
    if "json" in (kind := response.headers.get("content-type", "")) or "html" in kind:
        raise ValueError("not an event stream")
    rest = ""
    async for text in response.aiter_text():
        *lines, rest = re.split(r"[\r\n]", rest + text)
        for line in lines:
            if line.startswith("data:") and (data := line.removeprefix("data:").strip()):
                yield data


@cache
def certificates() -> SSLContext:
    """Cached, since loading certificates takes tens of milliseconds, which would count as time to first token."""
    return httpx.create_ssl_context()


def encode_request(
    model: Model, request: GenerationRequest, control_tokens: Sequence[str]
) -> tuple[str, dict[str, Any]]:
    """The path and the JSON body to post."""
    body = request.sampling.model_dump(include=set(Sampling.model_fields), exclude_none=True)
    body |= {"stream": True, "stream_options": {"include_usage": True}}
    # Some hosted models refuse a temperature and a top-p together. Without one, vLLM takes the model's default.
    if request.sampling.top_p == 1 and model.engine != "vllm":
        del body["top_p"]
    if model.engine == "vllm":  # So that an answer that is stopped early has a token count too.
        body["stream_options"]["continuous_usage_stats"] = True
    if request.shift:
        body["vllm_xargs"] = {SHIFT_ARGUMENT: json.dumps(request.shift)}
    if request.stop:
        body["stop"] = request.stop
    if any(token in choice for choice in request.choices for token in control_tokens):
        raise RefusedError(CONTROL_IN_CHOICE)
    if request.choices:
        body["structured_outputs"] = {"choice": request.choices}
    if request.ignore_eos:
        body["ignore_eos"] = True
    if request.data and model.engine == "embedded":
        body["data"] = request.data
    else:
        request = request.folded()
    if isinstance(request.prompt, str):
        return "completions", {**body, "prompt": request.prompt}
    if model.engine == "openai":
        body["max_completion_tokens"] = body.pop("max_tokens")
    messages = [
        {"role": turn.role, "content": _escape_control_tokens(turn.content, control_tokens)} for turn in request.prompt
    ]
    return "chat/completions", {**body, "messages": messages}


def _escape_control_tokens(text: str, control_tokens: Sequence[str]) -> str:
    """vLLM obeys control tokens typed into a message. An invisible character inside one makes it plain text."""
    if not control_tokens:
        return text
    starts = (f"{re.escape(token[0])}(?={re.escape(token[1:])})" for token in control_tokens if len(token) > 1)
    return re.sub("|".join(starts) or "(?!)", rf"\g<0>{WORD_JOINER}", text)
