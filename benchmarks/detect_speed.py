"""The detector's time and memory: `python -m benchmarks.detect_speed`. Nothing else should be running."""

import os
import threading
import time
from collections.abc import Callable
from functools import partial
from statistics import median

import psutil
import torch

import steerboard
from benchmarks.detect_rivals import fast_detectgpt
from benchmarks.machine import scratch_home
from steerboard.detect.refit import States
from steerboard.files.corpora import read_corpus
from steerboard.methods.pald import scorers, search
from steerboard.methods.pald.sentences import split_sentences
from steerboard.serving.embedded.model import LocalModel
from steerboard.serving.embedded.tuning import read_logits
from steerboard.serving.models import SMALL
from steerboard.serving.weights import fetch


def seconds(work: Callable[[], object], times: int = 5) -> float:
    taken = []
    for _ in range(times):
        began = time.perf_counter()
        work()
        taken.append(time.perf_counter() - began)
    return median(taken)


def peak_memory(work: Callable[[], object]) -> float:
    """Of this home's supervisor and engines, in MB."""
    parents = [each for each in psutil.process_iter(["cmdline"]) if _is_our_supervisor(each)]
    watched, peak = [each for parent in parents for each in (parent, *parent.children())], 0
    (thread := threading.Thread(target=work)).start()
    while thread.is_alive():
        peak = max(peak, sum(each.memory_info().rss for each in watched))
        thread.join(0.2)
    return peak / 1e6


def _is_our_supervisor(process: psutil.Process) -> bool:
    named = "steerboard.service.supervisor" in (process.info["cmdline"] or [])
    return named and process.environ().get("STEERBOARD_HOME") == os.environ["STEERBOARD_HOME"]


def main() -> None:
    novels = " ".join(book["text"] for book in read_corpus("long_documents/books.jsonl.gz")[1:]).split()
    with scratch_home():
        reader, plain = States().reader, LocalModel(fetch(SMALL.source))
        sentences = [each.plain for each in split_sentences(" ".join(novels[1_000:2_000]))][1:21]
        text = " ".join(sentences)
        tokens = plain.tokenizer.encode(text)
        steerboard.detect_text(text)

        ours = seconds(partial(steerboard.detect_text, text))
        with torch.inference_mode():
            passes = {
                "one forward pass in transformers": seconds(lambda: plain.network(torch.tensor([tokens]))),
                "one forward pass in our engine": seconds(partial(read_logits, reader, tokens)),
            }
        print(f"20 sentences, {len(tokens)} tokens: {ours:.2f} s from request to stored result")
        for name, taken in passes.items():
            print(f"  {ours / taken:.2f} times {name} ({taken:.2f} s)", flush=True)
        greedy = seconds(partial(search.greedy, sentences, scorers.remembering(fast_detectgpt(reader))), 1)
        print(f"  {greedy / ours:.0f} times faster than greedy PaLD on Fast-DetectGPT ({greedy:.0f} s)", flush=True)

        before = None
        for words in (500, 5_000, 50_000):
            began = time.perf_counter()
            memory = peak_memory(partial(steerboard.detect_text, " ".join(novels[:words])))
            taken = time.perf_counter() - began
            ratio = f", {taken / before:.1f} times the last" if before else ""
            print(f"{words:,} words: {taken:.1f} s{ratio}, at most {memory:,.0f} MB", flush=True)
            before = taken


if __name__ == "__main__":
    main()
