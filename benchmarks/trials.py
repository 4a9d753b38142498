"""Runs a method as an analyst would, and prints what its page says."""

import time
from collections.abc import Mapping, Sequence
from typing import Any, cast

from steerboard import runs
from steerboard.core import settings
from steerboard.files.uploads import upload_of
from steerboard.kinds.method import sweeps
from steerboard.kinds.method.result import MethodResult
from steerboard.measures.reporting import stated
from steerboard.methods import registry

HARMLESS, HELPFUL = "weak_teacher/hh_harmless_test.jsonl.gz", "hh_helpful/pairs.jsonl.gz"


def measure(
    method: str,
    files: Mapping[str, str],
    sheets: Sequence[str] = (),
    *,
    preset: str = "standard",
    seeds: int = 1,
    **options: Any,
) -> str:
    """`files` are in the folder of public data. Returns the run's id."""
    inputs = {name: [upload_of(settings.data_folder() / file)] for name, file in files.items()}
    began, form = time.perf_counter(), registry.find(method).measure.format
    run = runs.start(method, {"preset": preset, "seeds": seeds, "settings": options, "inputs": inputs})
    result = cast(MethodResult, runs.follow(run))
    print(f"\n{method} on {', '.join(files.values()) or 'its example'}, {options}: {time.perf_counter() - began:.0f} s")
    for position, trial in enumerate(result.trials):
        print(trial.verdict or trial.error, *trial.notes, *trial.warnings, sep="\n")
        for name in sheets:
            if any(file.name == f"{name}.csv" for file in trial.downloads):
                print(result.download(position, f"{name}.csv").decode("utf-8-sig"))
    if result.status != "finished":
        raise SystemExit(f"The run ended as {result.status}.")
    for score in sweeps.levels(result.request, result.trials)[0].scores:
        print(f"  {score.name:<44} {stated(score, form)}", flush=True)
    return result.run
