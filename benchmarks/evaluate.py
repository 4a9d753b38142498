"""An evaluation against its engine's own throughput: `python -m benchmarks.evaluate [--engine E] [--prompts N]`.

Both sides get the same Dolly prompts, and take turns. The engine's side is a bare client that keeps every slot full.
The evaluation is timed from the request to its end, with its worker's start, its checks and its store.
"""

import argparse
import asyncio
import time
from functools import partial

import httpx

import steerboard
from benchmarks.machine import scratch_home
from benchmarks.serving import in_turns
from steerboard.files.corpora import read_corpus
from steerboard.kinds.evaluate.request import TRIED_ROWS
from steerboard.serving.batches import in_parallel
from steerboard.serving.connection import certificates
from steerboard.serving.models import SMALL, Model
from steerboard.serving.protocol import SLOTS
from steerboard.supervisor_client import leases

DOLLY = "dolly/dolly.jsonl.gz"
TOKENS = 128


def directly(model: Model, prompts: list[str]) -> float:
    async def ask_all() -> list[int]:
        async def ask(prompt: str) -> None:
            body = {"model": model.source, "messages": [{"role": "user", "content": prompt}], "stream": True}
            body |= {"max_tokens": TOKENS, "temperature": 0, "stream_options": {"include_usage": True}}
            events = (await client.post(f"{replica.url}/chat/completions", json=body)).text
            tokens.append(int(events.rpartition('"completion_tokens":')[2].replace("}", ",").partition(",")[0]))

        tokens: list[int] = []
        async with leases.lease(model) as replica:
            transport = httpx.AsyncHTTPTransport(certificates(), uds=replica.socket)
            async with httpx.AsyncClient(
                transport=transport, headers={"Authorization": f"Bearer {replica.token}"}, timeout=900
            ) as client:
                await in_parallel(ask, prompts, SLOTS)
        return tokens

    began = time.perf_counter()
    return sum(asyncio.run(ask_all())) / (time.perf_counter() - began)


def evaluated(model: Model, prompts: list[str]) -> float:
    began = time.perf_counter()
    result = steerboard.evaluate_models(prompts, [model.name], checks=["not-contains: sorry"], max_tokens=TOKENS)
    print(f"  The evaluation took {(seconds := time.perf_counter() - began):.0f} s.")
    return sum(cell.tokens or 0 for cell in result.answers) / seconds


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--engine", action="append", choices=["embedded", "vllm"], help="default: both")
    parser.add_argument("--prompts", type=int, default=200)
    parser.add_argument("--rounds", type=int, default=2)
    options = parser.parse_args()
    prompts = [row["instruction"] for row in read_corpus(DOLLY) if not row["context"]][: options.prompts]
    with scratch_home():
        for engine in options.engine or ["embedded", "vllm"]:
            model = steerboard.add_model(SMALL.source, engine=engine, name=engine)
            directly(model, prompts[-4:])
            tried = steerboard.evaluate_models(prompts, [engine], sample=TRIED_ROWS, max_tokens=TOKENS)
            assert tried.forecast
            print("{}: forecast, {:.0f} to {:.0f} s".format(engine, *tried.forecast.seconds))
            sides = {"evaluation": partial(evaluated, model, prompts), "engine": partial(directly, model, prompts)}
            in_turns(options.rounds, dict(sides), [("evaluation", "engine")])
            steerboard.remove_model(engine)


if __name__ == "__main__":
    main()
