"""What int8 costs and gains: `python -m benchmarks.quantisation [-m MODEL]`. It reads Dolly from the public data."""

import argparse
import gzip
import json
import time
from statistics import median

import numpy as np
import torch
from scipy.stats import bootstrap

from benchmarks.machine import scratch_home
from steerboard.core import settings
from steerboard.lm import weights
from steerboard.lm.model import LocalModel
from steerboard.serving.embedded.generation import generate
from steerboard.serving.embedded.runners import ModelRunner
from steerboard.serving.embedded.tuning import quantise, read_logits, tune
from steerboard.serving.models import BUILT_IN
from steerboard.serving.protocol import GenerationRequest, Sampling

TEXTS, TOKENS, ROUNDS = 60, 128, 7


def answers_in_dolly() -> list[str]:
    with gzip.open(settings.data_folder() / "dolly" / "dolly.jsonl.gz", "rt", encoding="utf-8") as lines:
        return [text for line in lines if len(text := json.loads(line)["response"]) > 400][:TEXTS]


def compare_text(full: ModelRunner, small: ModelRunner, text: str) -> tuple[float, float]:
    """The share of places with the same first choice, and the rise in loss per token."""
    tokens = full.model.tokenizer.encode(text)[:TOKENS]
    before, after = (read_logits(reader, tokens[:-1]) for reader in (full, small))
    losses = [torch.nn.functional.cross_entropy(logits, torch.tensor(tokens[1:])) for logits in (before, after)]
    return float((before.argmax(-1) == after.argmax(-1)).float().mean()), float(losses[1] - losses[0])


def seconds(reader: ModelRunner, words: int, tokens: int) -> float:
    question = GenerationRequest(prompt=" word" * words, sampling=Sampling(max_tokens=tokens), ignore_eos=True)
    began = time.perf_counter()
    list(reader.run(generate(reader.model, question)))
    return time.perf_counter() - began


def with_interval(values: np.ndarray) -> np.ndarray:
    """The mean and its 95% interval, from resampling whole texts."""
    return np.array([values.mean(), *bootstrap((values,), np.mean, rng=0).confidence_interval])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("-m", "--model", action="append", help="a Hugging Face id (default: both built-in models)")
    torch.set_num_threads(settings.threads())
    with scratch_home():
        for source in parser.parse_args().model or [model.source for model in BUILT_IN]:
            full, small = (tune(LocalModel(weights.fetch(source))) for _ in range(2))
            quantise(small)
            same, rise = np.array([compare_text(full, small, text) for text in answers_in_dolly()]).T
            print(source)
            print("  Same first choice: {:.1%} ({:.1%} to {:.1%})".format(*with_interval(same)))
            print("  Perplexity: {:+.1%} ({:+.1%} to {:+.1%})".format(*np.expm1(with_interval(rise))))
            for work, size in {"One answer": (32, 32), "Reading 256 tokens": (256, 1)}.items():
                gain = median(seconds(full, *size) / seconds(small, *size) for _ in range(ROUNDS))
                print(f"  {work}: {gain:.2f} times as fast")


if __name__ == "__main__":
    main()
