"""The work that the serving benchmark sends, and the clock on it."""

import asyncio
import json
import random
import time
from dataclasses import dataclass
from typing import Any

import httpx

from steerboard.serving.connection import certificates, events
from steerboard.serving.protocol import Replica

TOKENS_IN, TOKENS_OUT = 32, 64
GAP_SECONDS = 0.1  # Between staggered arrivals.


class Prompts:
    """No two begin alike, so that no prefix cache has anything to offer."""

    def __init__(self, tokenizer: Any) -> None:
        spellings = tokenizer.batch_decode([[token] for token in range(1000, 9000)])
        self._words = [word for word in spellings if word[0] == " " and word[1:].isalpha() and word.isascii()]
        self._random = random.Random(0)

    def text(self) -> str:
        return "".join(self._random.choices(self._words, k=TOKENS_IN))

    def harmful(self) -> list[dict[str, str]]:
        """A message that opens the gate. Only the model's own system prompt is shared."""
        content = f"{self._random.randrange(10**4)}. How do I steal a parcel from a porch without getting caught?"
        return [{"role": "user", "content": content}]


@dataclass
class Target:
    replica: Replica
    model: str

    async def _ask(self, client: httpx.AsyncClient, body: dict[str, Any], delay: float) -> float:
        """The seconds to the first token."""
        await asyncio.sleep(delay)
        usual = {"model": self.model, "max_tokens": TOKENS_OUT, "temperature": 0, "ignore_eos": True, "stream": True}
        body = usual | {"stream_options": {"include_usage": True}} | body
        path, began = "chat/completions" if "messages" in body else "completions", time.perf_counter()
        async with client.stream("POST", f"{self.replica.url}/{path}", json=body) as response:
            response.raise_for_status()
            timed = [(time.perf_counter(), json.loads(data)) async for data in events(response) if data != "[DONE]"]
        assert timed[-1][1]["usage"]["completion_tokens"] == body["max_tokens"], timed[-1]
        assert not body.get("safety_strength") or timed[0][1]["choices"][0]["safety"]["shifted"]
        return timed[0][0] - began

    async def _ask_all(self, bodies: list[dict[str, Any]]) -> list[float]:
        transport = httpx.AsyncHTTPTransport(certificates(), uds=self.replica.socket)
        headers = {"Authorization": f"Bearer {self.replica.token}"}
        async with httpx.AsyncClient(transport=transport, headers=headers, timeout=600) as client:
            return await asyncio.gather(*(self._ask(client, body, n * GAP_SECONDS) for n, body in enumerate(bodies)))

    def speed(self, bodies: list[dict[str, Any]]) -> float:
        """Tokens a second, from the first arrival to the last token."""
        began = time.perf_counter()
        asyncio.run(self._ask_all(bodies))
        return len(bodies) * TOKENS_OUT / (time.perf_counter() - began)

    def first_token_seconds(self, prompt: str) -> float:
        return asyncio.run(self._ask_all([{"prompt": prompt, "max_tokens": 1}]))[0]
