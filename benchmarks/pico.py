"""The `standard` preset on the PRD study's reviews and human votes: `python -m benchmarks.pico`."""

import time

import steerboard
from benchmarks.machine import scratch_home
from steerboard.core import settings
from steerboard.measures.reporting import stated

FILES = {"reviews": "prd_reviews.csv.gz", "votes": "prd_human_votes.csv.gz", "answers": "prd_answers.jsonl.gz"}


def main() -> None:
    inputs = {name: [settings.data_folder() / "pico" / file] for name, file in FILES.items()}
    with scratch_home():
        for self_review in (False, True):
            began = time.perf_counter()
            result = steerboard.run_method("pico", inputs, preset="standard", self_review=self_review)
            print(f"\nSelf-reviews counted: {self_review} ({time.perf_counter() - began:.0f} s)\n{result.verdict}")
            for score in result.trials[0].scores:
                print(f"  {score.name:<28} {stated(score, '.2f')}")
            for name in ("ranking", "judges"):
                print(result.download(0, f"{name}.csv").decode("utf-8-sig"))


if __name__ == "__main__":
    main()
