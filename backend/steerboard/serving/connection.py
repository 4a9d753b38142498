"""One exchange with one replica, over OpenAI's protocol. Whatever goes wrong becomes an error of the right kind."""

import json
import re
from collections.abc import AsyncGenerator, AsyncIterator
from contextlib import aclosing, asynccontextmanager, suppress
from functools import cache
from ssl import SSLContext
from typing import Any

import httpx

from steerboard.core.errors import BusyError, EngineError, RefusedError, SilenceError, TransientError
from steerboard.core.settings import LOOPBACK
from steerboard.core.types import storable
from steerboard.serving.models import Model
from steerboard.serving.protocol import FILTERED, STEERING_HEADER, Chunk, Replica, SteeringReport

CONNECT_SECONDS = 10
SILENCE_SECONDS = 180
OWN_SILENCE_SECONDS = 600  # An engine on this machine may be slow, and its health is watched besides.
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


class FilteredError(RefusedError):
    """The provider's content filter blocked the request."""


class ForeignError(EngineError):
    """The server answered, but in another protocol."""


class Connection:
    def __init__(self, model: Model, replica: Replica, key: str | None = None) -> None:
        self.replica = replica
        self._model = model
        self._key = replica.token or key
        self._who = f"The endpoint {replica.url}" if model.url else f"The engine of {model.name}"

    async def stream(self, path: str, body: dict[str, Any]) -> AsyncGenerator[Chunk, None]:
        """A content filter's block is an answer that ends at once, whether it comes as that or as an error."""
        try:
            async with aclosing(self._pieces(path, body)) as pieces:
                async for piece in pieces:
                    yield piece
        except FilteredError:
            yield Chunk(finish_reason=FILTERED)

    async def _pieces(self, path: str, body: dict[str, Any]) -> AsyncGenerator[Chunk, None]:
        ended = False
        async with self._request("POST", path, body) as response:
            if "vllm_xargs" in body and STEERING_HEADER not in response.headers:
                raise EngineError(
                    f"{self._model.name} cannot be steered. {(await self.steering()).problem or NO_PLUGIN}"
                )
            async for data in events(response):
                if data == "[DONE]":
                    return
                piece = self._piece(json.loads(data))
                ended = ended or piece.finish_reason is not None
                yield piece
        if not ended:
            raise TransientError(f"{self._who} broke off before the answer ended.")

    async def post(self, path: str, body: Any) -> bytes:
        async with self._request("POST", path, body) as response:
            return await response.aread()

    async def offered(self, seconds: float = LIST_SECONDS) -> dict[str, dict[str, Any]]:
        """What the endpoint says of each of its models, by id."""
        path = "models?limit=1000" if self._model.engine == "anthropic" else "models"
        async with self._request("GET", path, seconds=seconds) as response:
            return {str(row["id"]): row for row in json.loads(await response.aread())["data"] or []}

    async def steering(self, seconds: float = LIST_SECONDS) -> SteeringReport:
        """Whether this vLLM server steers, and if not, why."""
        with suppress(RefusedError, ForeignError):
            async with self._request("GET", "steering", seconds=seconds) as response:
                return SteeringReport.model_validate_json(await response.aread())
        with suppress(RefusedError, ForeignError):
            async with self._request("GET", "../version", seconds=seconds) as response:
                if problem := version_problem(str(json.loads(await response.aread())["version"])[:40]):
                    return SteeringReport(problem=problem)
        return SteeringReport(problem=NO_PLUGIN)

    async def healthy(self, seconds: float) -> bool:
        with suppress(EngineError):
            async with self._request("GET", "../health", seconds=seconds):
                return True
        return False

    def _piece(self, chunk: dict[str, Any]) -> Chunk:
        if error := chunk.get("error"):
            code = error.get("code") if isinstance(error, dict) else None
            raise self._error(code if isinstance(code, int) else 500, chunk)
        choice = (chunk.get("choices") or [{}])[0]
        delta, usage = choice.get("delta") or {}, chunk.get("usage") or {}
        return Chunk(
            text=storable(delta.get("content") or delta.get("refusal") or choice.get("text") or ""),
            reasoning=storable(delta.get("reasoning") or delta.get("reasoning_content") or ""),
            tokens=usage.get("completion_tokens"),
            prompt_tokens=usage.get("prompt_tokens"),
            finish_reason=FILTERED
            if FILTER_CODE.match(ending := choice.get("finish_reason") or "")
            else ending or None,
        )

    @asynccontextmanager
    async def _request(
        self, method: str, path: str, body: Any = None, seconds: float | None = None
    ) -> AsyncIterator[httpx.Response]:
        """A successful response. Any fault, also while it is read, becomes a readable error."""
        seconds = seconds or (SILENCE_SECONDS if self._model.url else OWN_SILENCE_SECONDS)
        # Batch work may wait behind any amount of other work, and an embedded engine that is stuck is restarted.
        patient = self._model.engine == "embedded" and body and body.get("priority")
        timeout = httpx.Timeout(
            None if patient else seconds, connect=CONNECT_SECONDS if patient else min(seconds, CONNECT_SECONDS)
        )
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
                    raise self._refusal(response)
                yield response
        except (httpx.ConnectError, httpx.ConnectTimeout) as error:
            raise TransientError(f"{self._who} cannot be reached. Check that it is running.") from error
        except httpx.TimeoutException as error:
            raise SilenceError(f"{self._who} sent nothing for {seconds:g} seconds.") from error
        except httpx.HTTPError as error:
            raise TransientError(f"{self._who} broke off before the answer ended.") from error
        except (ValueError, LookupError, TypeError, AttributeError) as error:
            raise ForeignError(f"{self._who} does not speak OpenAI's protocol. Its URL usually ends in /v1.") from error

    def _headers(self) -> dict[str, str]:
        if not self._key:
            return {}
        headers = {"Authorization": f"Bearer {self._key}"}
        if self._model.engine == "anthropic":  # Its model list takes only its own headers.
            headers |= {"x-api-key": self._key, "anthropic-version": "2023-06-01"}
        return headers

    def _refusal(self, response: httpx.Response) -> EngineError:
        try:
            error = self._error(response.status_code, response.json())
        except ValueError:
            error = self._error(response.status_code, response.reason_phrase)
        if isinstance(error, TransientError) and (wait := response.headers.get("retry-after", "")).isdecimal():
            error.wait = float(wait)
        return error

    def _error(self, status: int, content: Any) -> EngineError:
        complaint = self._complaint(content)
        if _is_filtered(content):
            return FilteredError(f"{self._who} blocked the request with its content filter.", status)
        meaning = STATUS_MEANINGS.get(status, "failed" if status >= 500 else "refused the request")
        if status in (401, 403):  # A complaint about a key often quotes part of it.
            return EngineError(f"{self._who} {meaning} (HTTP {status}).")
        message = f"{self._who} {meaning} (HTTP {status}). It said: {complaint}"
        if status in (429, 503):
            return BusyError(message)
        if not self._model.url:
            message = complaint
        return TransientError(message) if status >= 500 or status == 408 else RefusedError(message, status)

    def _complaint(self, content: Any) -> str:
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
def certificates() -> SSLContext:
    """Loading them takes tens of milliseconds, which would count as time to first token."""
    return httpx.create_ssl_context()
