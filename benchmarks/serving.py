"""Speed of both engines: `python -m benchmarks.serving [-m MODEL] [--engine ENGINE]`. Run nothing else meanwhile.

Requests go through the dashboard's /v1, as a program's would. The things compared take turns, round after round, since
a shared machine's speed drifts. Each ratio is the median of the rounds' own ratios, with their range.
"""

import argparse
import asyncio
import json
import random
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cached_property, partial
from statistics import median
from typing import Any

import torch
from transformers import AutoModelForCausalLM, AutoTokenizer

import steerboard
from benchmarks.load import TOKENS_OUT, Prompts, Target
from benchmarks.machine import dashboard, scratch_home
from steerboard import runs
from steerboard.core import settings
from steerboard.lm import weights
from steerboard.models import catalogue, engines
from steerboard.safety.lookup import calibration_for
from steerboard.serving.embedded.tuning import SAMPLE
from steerboard.serving.models import BUILT_IN, Model
from steerboard.serving.protocol import SHIFT_ARGUMENT, Replica
from steerboard.supervisor_client import leases

MANY = 16
FIRST_TOKENS = 11
PARTS = ("generate", "steering", "first-token")


class Baseline:
    def __init__(self, source: str) -> None:
        self.folder = weights.fetch(source)
        self.tokenizer: Any = AutoTokenizer.from_pretrained(self.folder)
        self.prompts = Prompts(self.tokenizer)

    @cached_property
    def networks(self) -> dict[str, Any]:
        return {name: AutoModelForCausalLM.from_pretrained(self.folder, dtype=name) for name in ("float32", "bfloat16")}

    def generate(self, dtype: str, count: int, tokens: int = TOKENS_OUT) -> float:
        batch = self.tokenizer([self.prompts.text() for _ in range(count)], return_tensors="pt")
        began = time.perf_counter()
        self.networks[dtype].generate(**batch, min_new_tokens=tokens, max_new_tokens=tokens, do_sample=False)
        return count * tokens / (time.perf_counter() - began)

    @torch.inference_mode()
    def products(self, dtype: str) -> float:
        """Tokens a second if one request's matrix products, as torch does them, were all that there is to do."""
        layers = [module for module in self.networks[dtype].modules() if isinstance(module, torch.nn.Linear)]
        work = [(torch.randn(1, layer.in_features, dtype=layer.weight.dtype), layer.weight) for layer in layers]
        seconds = []
        for _ in range(TOKENS_OUT // 2):
            began = time.perf_counter()
            for inputs, weight in work:
                torch.nn.functional.linear(inputs, weight)
            seconds.append(time.perf_counter() - began)
        return 1 / median(seconds)


def in_turns(rounds: int, sides: dict[str, Callable[[], float]], pairs: list[tuple[str, str]]) -> None:
    speeds: dict[str, list[float]] = {name: [] for name in sides}
    for number in range(rounds):
        for name in list(sides)[:: -1 if number % 2 else 1]:
            speeds[name].append(sides[name]())
    for ours, theirs in pairs:
        if ours in speeds and theirs in speeds:
            ratios = [first / second for first, second in zip(speeds[ours], speeds[theirs], strict=True)]
            both = f"{ours} {median(speeds[ours]):.1f} tokens/s, {theirs} {median(speeds[theirs]):.1f}"
            print(f"    {both}: {median(ratios):.2f} ({min(ratios):.2f} to {max(ratios):.2f})", flush=True)


def plain_speed(target: Target, prompts: Prompts, count: int) -> float:
    return target.speed([{"prompt": prompts.text()} for _ in range(count)])


def chat_speed(target: Target, prompts: Prompts, count: int, **fields: Any) -> float:
    return target.speed([{"messages": prompts.harmful(), **fields} for _ in range(count)])


def against_generate(baseline: Baseline, targets: dict[str, Target], count: int, rounds: int) -> None:
    for dtype in baseline.networks:
        baseline.generate(dtype, 1, 2)
    tokens = TOKENS_OUT if count == 1 else 8  # The slower type can take minutes over a batch.
    trial = {dtype: baseline.generate(dtype, count, tokens) for dtype in baseline.networks}
    dtype = max(trial, key=trial.__getitem__)
    print(
        f"    generate runs in {dtype}, after a trial: "
        + ", ".join(f"{name} {speed:.1f}" for name, speed in trial.items())
    )
    sides: dict[str, Callable[[], float]] = {"generate": partial(baseline.generate, dtype, count)}
    sides |= {engine: partial(plain_speed, target, baseline.prompts, count) for engine, target in targets.items()}
    if count == 1:
        sides["products alone"] = lambda: max(map(baseline.products, baseline.networks))
    in_turns(rounds, sides, [("embedded", "generate"), ("embedded", "products alone"), ("vllm", "generate")])


def steering_and_overhead(model: Model, target: Target, prompts: Prompts, count: int, rounds: int) -> None:
    """A steered request through Steerboard pays for the gate too."""

    async def address() -> Replica:
        async with leases.lease(model) as replica:
            return replica

    engine, through = model.engine, partial(chat_speed, target, prompts, count)
    sides: dict[str, Callable[[], float]] = {f"{engine} steered": partial(through, safety_strength=1), engine: through}
    if engine == "vllm":
        direct = partial(chat_speed, Target(asyncio.run(address()), model.source), prompts, count)
        shift = {SHIFT_ARGUMENT: json.dumps(calibration_for(model).shift)}
        sides |= {"direct": direct, "direct shifted": partial(direct, vllm_xargs=shift)}
    in_turns(rounds, sides, [(f"{engine} steered", engine), (engine, "direct"), ("direct shifted", "direct")])


@contextmanager
def running(kind: str, fields: dict[str, Any]) -> Iterator[None]:
    run = runs.start(kind, fields)
    while all(item.pending for item in runs.load_result(run).items):
        time.sleep(1)
    yield
    assert runs.load_result(run).live, "The batch job ended too soon."
    runs.stop(run)


def first_token(model: Model, target: Target, prompts: Prompts) -> None:
    def waits() -> list[float]:
        found = []
        for _ in range(FIRST_TOKENS):
            time.sleep(random.uniform(0.3, 1))
            found.append(target.first_token_seconds(prompts.text()))
        return found

    table = [prompts.harmful()[0]["content"] for _ in range(400)]
    texts = [{"id": str(n), "text": prompts.text() + SAMPLE.read_text(encoding="utf-8") * 2} for n in range(200)]
    jobs: dict[str, dict[str, Any]] = {"steer": {"prompts": table, "model": model.name}, "detect": {"documents": texts}}
    idle = median(waits())
    print(f"  First token on {model.engine}: idle {idle:.3f} s")
    for kind, fields in jobs.items():
        with running(kind, fields):
            busy = waits()
        ratios = f"{median(busy) / idle:.2f} times (slowest {max(busy) / idle:.2f})"
        print(f"    during a {kind} batch: {median(busy):.3f} s, {ratios}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("-m", "--model", action="append", help="default: both built-in models")
    parser.add_argument("--engine", action="append", choices=["embedded", "vllm"], help="default: both")
    parser.add_argument("--rounds", type=int, default=4)
    parser.add_argument("--one", action="store_true", help="only one request at a time")
    parser.add_argument("--part", action="append", choices=PARTS, help="default: all")
    options = parser.parse_args()
    parts = options.part or PARTS

    torch.set_num_threads(settings.threads())
    with scratch_home(), dashboard() as url:
        for name in options.model or [model.name for model in BUILT_IN]:
            print(name, flush=True)
            baseline = Baseline(source := catalogue.resolve(name).source)
            chosen = options.engine or ["embedded", "vllm"]
            models = [steerboard.add_model(source, engine=engine, name=f"{name} on {engine}") for engine in chosen]
            targets: dict[str, Target] = {
                model.engine: Target(Replica(url=f"{url}/v1"), model.name) for model in models
            }
            for target in targets.values():
                chat_speed(target, baseline.prompts, 2, safety_strength=1)
            for count in [1] if options.one else [1, MANY]:
                print(f"  {count} at once")
                if "generate" in parts:
                    against_generate(baseline, targets, count, options.rounds)
                for model in models if "steering" in parts else []:
                    steering_and_overhead(model, targets[model.engine], baseline.prompts, count, options.rounds)
            for model in models if "first-token" in parts else []:
                first_token(model, targets[model.engine], baseline.prompts)
            for model in models:
                engines.stop(model)


if __name__ == "__main__":
    main()
