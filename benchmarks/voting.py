"""The time that offering a pair takes in a small and a large evaluation: `python -m benchmarks.voting`."""

import statistics
import time

import steerboard
from benchmarks.machine import scratch_home
from steerboard.kinds.evaluate import voting

SIZES, OFFERS = (50, 5_000), 30


def main() -> None:
    with scratch_home():
        for size in SIZES:
            rows = [
                {"prompt": f"Prompt {n}", "model": model, "answer": f"Answer {n}"}
                for n in range(size)
                for model in "xy"
            ]
            run, seconds = steerboard.evaluate_models(rows).run, []
            for _ in range(OFFERS + 1):
                began = time.perf_counter()
                pair = voting.offer(run, "Voter")
                seconds.append(time.perf_counter() - began)
                assert pair
                voting.cast(run, pair.ballot, "left")
            later = statistics.median(seconds[1:])
            print(
                f"{size:,} prompts: the first offer took {1000 * seconds[0]:.0f} ms, and a later one {1000 * later:.1f}"
            )


if __name__ == "__main__":
    main()
