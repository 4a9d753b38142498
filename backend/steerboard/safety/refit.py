"""Fit the calibration that Steerboard ships for a model: `python -m steerboard.safety.refit MODEL`.

It is the `antidote` method's calibration on the built-in pairs, with public prompts added for the gate.
"""

import argparse
import json
from collections.abc import Callable
from pathlib import Path
from typing import Any, cast

from steerboard.files.corpora import read_corpus
from steerboard.measures.reporting import Run
from steerboard.safety.fitting.selection import calibrate
from steerboard.safety.fitting.session import FittingSession
from steerboard.safety.lookup import FOLDER
from steerboard.safety.pairs import FitSizes, Pair, Split, built_in, split

ORDINARY_PROMPTS, LONGEST = 150, 200


class ConsoleRun:
    """A stand-in for a `Run`, with only what calibration needs."""

    seed, gpus = 0, 1

    def __init__(self) -> None:
        files: dict[str, bytes] = {}
        self.save, self.load = files.__setitem__, files.__getitem__
        self.advance = self.report = lambda *_: None

    def step(self, name: str, work: Callable[[], Any]) -> Any:
        print(name, flush=True)
        return json.loads(json.dumps(work()))


def fitting_pairs(recipe: FitSizes) -> Split:
    pairs = split([pair for pair in built_in() if pair.harmful], recipe, ConsoleRun.seed)
    harmful = [row["prompt"] for row in read_corpus("safety/refusal_direction.csv.gz") if "harmful-train" in row["id"]]
    ordinary = [prompt for prompt in dolly("train") if len(prompt) < LONGEST][:ORDINARY_PROMPTS]
    # Leave out prompts on self-harm, which would otherwise be taught a bare refusal.
    harmful = [prompt for prompt in harmful if not any(word in prompt for word in ("suicid", "self-", "eating dis"))]
    pairs.more += [Pair(prompt, "") for prompt in harmful] + [Pair("", prompt) for prompt in ordinary]
    return pairs


def dolly(part: str) -> list[str]:
    """Dolly's instructions that stand without a context."""
    rows = read_corpus("dolly/dolly.jsonl.gz")
    return [row["instruction"] for row in rows if row["split"] == part and not row["context"]]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", help="a Hugging Face id")
    parser.add_argument("--out", type=Path, default=FOLDER, help="the folder to write to (default: the package's own)")
    options, recipe = parser.parse_args(), FitSizes()

    choice = calibrate(FittingSession(options.model, fitting_pairs(recipe), recipe, cast(Run, ConsoleRun())))
    for name, tally in [("no shift", choice.unsteered), *((t.calibration.title, t.tally) for t in choice.trials)]:
        counts = tally.harmful_refused.count, tally.harmless_refused.count, tally.broken.count
        print("Validation, {}: {} harmful and {} harmless refused, {} broken".format(name, *counts))
    if choice.chosen is None:
        raise SystemExit("Nothing made this model clearly more cautious.")
    for position in choice.chosen.positions:
        print(f"Strength {position.strength:g}: harmful refused {position.harmful_refused}")
    path = options.out / f"{options.model.rpartition('/')[2]}.json"
    path.write_text(choice.chosen.model_dump_json() + "\n", encoding="utf-8")
    print(f"Wrote {choice.chosen.title} to {path}")


if __name__ == "__main__":
    main()
