"""The Arena's votes, one to a row, with 100 bootstrap rounds: `python -m benchmarks.ranking_speed PYTHON`.

PYTHON is that of an environment with evalica and arena-rank. Each tool has a process of its own and every core. It is
timed from a pandas table of text to its intervals, and as a whole command that starts from the CSV file.
"""

import json
import multiprocessing
import subprocess
import sys
import tempfile
import time
from importlib import import_module
from pathlib import Path
from statistics import median
from typing import Any

ROUNDS, REPEATS = 100, 3


def evalica(library: Any, rows: Any) -> str:
    sides = {"model_a": library.Winner.X, "model_b": library.Winner.Y}
    winners = [sides.get(winner, library.Winner.Draw) for winner in rows["winner"].tolist()]
    found = library.bootstrap(
        library.bradley_terry,
        rows["model_a"],
        rows["model_b"],
        winners,
        n_resamples=ROUNDS,
        bootstrap_method="percentile",
    )
    return str(found.result.scores.idxmax())


def arena_rank(library: Any, rows: Any) -> str:
    multiprocessing.set_start_method("spawn", force=True)  # JAX hangs in a forked process.
    votes = import_module("arena_rank.utils.data_utils").PairDataset.from_pandas(rows)
    found = library.BradleyTerry(len(votes.competitors)).compute_ratings_and_cis(
        votes, ci_method="bootstrap", num_bootstrap=ROUNDS
    )
    return str(found["competitors"][int(found["ratings"].argmax())])


def steerboard(library: Any, rows: Any) -> str:
    from steerboard.files.columns import Columns, coded
    from steerboard.files.tables import Table
    from steerboard.votes.battles import read_battles

    header = Table("rows", list(rows), [], roles={name: place for place, name in enumerate(rows)})
    battles = read_battles(Columns(header, type(rows)({name: coded(rows[name]) for name in rows})))
    return str(library.leaderboard(battles, library.RankRequest(resamples=ROUNDS)).models[0].model)


TOOLS = {
    "steerboard": (steerboard, "steerboard.kinds.rank.board"),
    "arena-rank": (arena_rank, "arena_rank.models.bradley_terry"),
    "evalica": (evalica, "evalica"),
}


def time_one(name: str, file: str) -> None:
    work, module = TOOLS[name]
    library, rows = import_module(module), import_module("pandas").read_csv(file)
    began = time.perf_counter()
    print(json.dumps({"best": work(library, rows), "seconds": time.perf_counter() - began}))


def timed(*command: str) -> tuple[float, dict[str, Any]]:
    began = time.perf_counter()
    output = subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout
    return time.perf_counter() - began, json.loads(output)


def main(rivals: str) -> None:
    from benchmarks.machine import scratch_home
    from steerboard import rank_votes
    from steerboard.core import settings
    from steerboard.runs import exports

    with scratch_home(), tempfile.NamedTemporaryFile(suffix=".csv") as file:
        counted = rank_votes(settings.data_folder() / "votes/arena_counts_20240814.json.gz")
        Path(file.name).write_bytes(exports.export([counted.run], "votes"))
        for name in TOOLS:
            python = sys.executable if name == "steerboard" else rivals
            # The rivals take minutes, so each is timed once.
            tries = [timed(python, "-P", __file__, name, file.name) for _ in range(1 if python == rivals else REPEATS)]
            assert {found["best"] for _, found in tries} == {counted.models[0].model}
            whole = [seconds for seconds, _ in tries]
            if name == "steerboard":
                command = str(Path(python).with_name(name)), "rank", file.name, "--resamples", str(ROUNDS), "--json"
                whole = [timed(*command)[0] for _ in range(REPEATS)]
            print(
                f"{name}: {median(found['seconds'] for _, found in tries):.2f} s; whole, {median(whole):.2f} s",
                flush=True,
            )


if __name__ == "__main__":
    time_one(*sys.argv[1:]) if len(sys.argv) == 3 else main(sys.argv[1])
