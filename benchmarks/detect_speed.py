"""The detector's time and memory: `python -m benchmarks.detect_speed`. Nothing else should be running."""

import os
import threading
import time
from collections.abc import Callable, Sequence
from functools import partial
from statistics import median

import psutil

import steerboard
from benchmarks.machine import scratch_home
from steerboard.files.corpora import read_corpus


def seconds(work: Callable[[], object], times: int) -> float:
    taken = []
    for _ in range(times):
        began = time.perf_counter()
        work()
        taken.append(time.perf_counter() - began)
    return median(taken)


def watch_memory(work: Callable[[], object], processes: Sequence[psutil.Process], peaks: list[float]) -> None:
    """Do the work, and note what those processes hold meanwhile, in MB."""
    (thread := threading.Thread(target=work)).start()
    while thread.is_alive():
        peaks.append(sum(each.memory_info().rss for each in processes) / 1e6)
        thread.join(0.2)


def _is_our_supervisor(process: psutil.Process) -> bool:
    named = "steerboard.runtime.supervisor" in (process.info["cmdline"] or [])
    return named and process.environ().get("STEERBOARD_HOME") == os.environ["STEERBOARD_HOME"]


def main() -> None:
    novels = " ".join(book["text"] for book in read_corpus("long_documents/books.jsonl.gz")[1:]).split()[1_000:]
    with scratch_home():
        steerboard.detect_text(" ".join(novels[:500]))
        [supervisor] = filter(_is_our_supervisor, psutil.process_iter(["cmdline"]))
        before, processes = None, [supervisor, *supervisor.children()]
        for words, times in ((500, 9), (5_000, 3), (50_000, 1)):
            detect, peaks = partial(steerboard.detect_text, " ".join(novels[:words])), list[float]()
            taken = seconds(partial(watch_memory, detect, processes, peaks), times)
            ratio = f", {taken / before:.1f} times the last" if before else ""
            print(f"{words:,} words: {taken:.2f} s{ratio}, at most {max(peaks):,.0f} MB", flush=True)
            before = taken


if __name__ == "__main__":
    main()
