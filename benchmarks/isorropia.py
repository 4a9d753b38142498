"""Isorropia against CP-SAT, at n = 1,000, and on the speed-dating events: `python -m benchmarks.isorropia`."""

import statistics
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import TypeVar

import pandas as pd

import steerboard
from benchmarks.machine import scratch_home
from steerboard import runs
from steerboard.core import settings
from steerboard.files.uploads import upload_of
from steerboard.kinds.method.cards import example_file
from steerboard.kinds.method.result import load_sheet
from steerboard.methods.isorropia.data import example_tables, preference_lists
from steerboard.methods.isorropia.rotations import Ranks, lattice_of
from steerboard.methods.isorropia.search import isorropia
from tests.support.assignment import assignment_model, optimum, ranks_of

T = TypeVar("T")


def timed(work: Callable[[], T]) -> tuple[T, float]:
    began = time.perf_counter()
    return work(), time.perf_counter() - began


def solve(ranks_a: Ranks, ranks_b: Ranks) -> int:
    best = isorropia(lattice_of(ranks_a, ranks_b))
    assert best.proven
    return best.costs.balance


def against_cp_sat() -> None:
    ours, theirs, equal = [], [], 0
    for seed in range(20):
        ranks = [ranks_of(lists) for lists in preference_lists(50, "random", seed)]
        cost, seconds = timed(partial(solve, *ranks))
        model = assignment_model(*ranks)  # Building it is not counted, and it gets the better of one core and all.
        tries = [timed(partial(optimum, model, workers)) for workers in (1, settings.threads())]
        equal += all(found == cost for found, _ in tries)
        ours.append(seconds)
        theirs.append(min(spent for _, spent in tries))
    ratios = [slow / fast for slow, fast in zip(theirs, ours, strict=True)]
    print(f"n = 50: {equal} of 20 equal. Medians {statistics.median(ours):.4f} s, {statistics.median(theirs):.2f} s")
    print(f"  times faster: median {statistics.median(ratios):.0f}, from {min(ratios):.0f} to {max(ratios):.0f}")


def large(folder: Path) -> None:
    times = [timed(partial(solve, *map(ranks_of, preference_lists(1000, "random", seed))))[1] for seed in range(10)]
    print(f"n = 1,000, ten markets: median {statistics.median(times):.2f} s, longest {max(times):.2f} s")
    for table in example_tables(1000, "random", 0):
        (folder / table.name).write_bytes(example_file(table))
    result, seconds = timed(
        lambda: steerboard.run_method("isorropia", {"preferences": sorted(folder.glob("Ment*"))}, preset="standard")
    )
    print(f"  uploaded, as a whole run: {seconds:.1f} s. {result.verdict}")


def speed_dating(folder: Path) -> None:
    whole = settings.data_folder() / "speed_dating" / "ratings.csv.gz"
    ratings = pd.read_csv(whole)
    people = ratings[["event", "rater_side", "rater"]].drop_duplicates().sort_values("rater")
    smaller = people.groupby(["event", "rater_side"]).size().groupby("event").min()
    kept = people["rater"][people.groupby(["event", "rater_side"]).cumcount() < people["event"].map(smaller)]
    ratings[ratings["rater"].isin(kept) & ratings["ratee"].isin(kept)].to_csv(even := folder / "even.csv", index=False)
    for label, path in (("As published", whole), ("Sides cut to equal size", even)):
        upload = upload_of(path) | {"columns": {"tie_break": "attractive"}}
        result = runs.follow(runs.start("isorropia", {"preset": "standard", "inputs": {"preferences": [upload]}}))
        costs = (
            load_sheet(result.run, 0, "comparison.csv")
            .to_pandas()
            .pivot(index="market", columns="approach", values="balance_cost")
        )
        print(f"{label}: {costs.sum().to_dict()}", *result.model_dump()["trials"][0]["notes"], sep="\n  ")
        print(costs[costs["Isorropia"] < costs[["A propose", "B propose"]].min(axis=1)].to_string())


def main() -> None:
    with scratch_home(), tempfile.TemporaryDirectory() as folder:
        against_cp_sat()
        large(Path(folder))
        speed_dating(Path(folder))


if __name__ == "__main__":
    main()
