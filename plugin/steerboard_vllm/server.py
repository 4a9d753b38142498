"""Showing that steering works: a test shift at start-up, a route that reports on it, and a header on responses."""

import json
import secrets
from typing import Any

from steerboard_vllm import admission, version_problem
from steerboard_vllm.shift import ARGUMENT

HEADER = (b"steerboard-steering", b"on")
PROBE_AMOUNT = 100.0
SMALLEST_CHANGE = 1e-3


class Endpoint:
    name = "steerboard"
    required_tasks = ("generate",)

    def __init__(self) -> None:
        self._report: dict[str, Any] = {}

    def attach_router(self, app: Any) -> None:
        app.add_middleware(_with_header)

        @app.get("/v1/steering")
        async def report() -> dict[str, Any]:
            return self._report

    async def init_state(self, engine_client: Any, state: Any, args: Any) -> None:
        admission.problem = None  # Lets the probe in. The server takes no other request before this returns.
        admission.problem = version_problem() or await _probe(engine_client)
        self._report = {"problem": admission.problem}
        if not admission.problem:
            added = getattr(engine_client.renderer.tokenizer, "added_tokens_decoder", {})
            self._report["control_tokens"] = [token.content for token in added.values() if token.special]


async def _probe(engine: Any) -> str | None:
    """Why steering does not work, or None if a large shift in the middle block changes the model's prediction."""
    config = engine.model_config.hf_text_config
    if depth := getattr(config, "num_hidden_layers", 0):
        shift = {depth // 2: {place: PROBE_AMOUNT * (-1) ** place for place in range(config.hidden_size)}}
        plain, shifted = await _prediction(engine, {}), await _prediction(engine, shift)
        if plain[0] != shifted[0] or abs(plain[1] - shifted[1]) > SMALLEST_CHANGE:
            return None
    return f"The architecture {engine.model_config.architecture} is not supported: a test shift changed nothing."


async def _prediction(engine: Any, shift: dict[int, dict[int, float]]) -> tuple[int, float]:
    from vllm import SamplingParams
    from vllm.inputs import tokens_input

    sampling = SamplingParams(max_tokens=1, temperature=0, logprobs=0, extra_args={ARGUMENT: json.dumps(shift)})
    outputs = [output async for output in engine.generate(tokens_input([10, 20, 30]), sampling, secrets.token_hex())]
    answer = outputs[-1].outputs[0]
    return answer.token_ids[0], answer.cumulative_logprob


def _with_header(app: Any) -> Any:
    """A server without the plugin ignores a shift silently, so a client looks for this header."""

    async def app_with_header(scope: Any, receive: Any, send: Any) -> None:
        async def send_with_header(message: Any) -> None:
            if message["type"] == "http.response.start" and not admission.problem:
                message["headers"] = [*message.get("headers", []), HEADER]
            await send(message)

        await app(scope, receive, send_with_header)

    return app_with_header
