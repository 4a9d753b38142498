"""A method that only reports numbers, as many and as slowly as asked. It puts the machinery of runs under load."""

import math
import re
import time
from functools import partial
from pathlib import Path
from typing import Literal

import numpy as np

from steerboard.core.errors import SteerboardError
from steerboard.methods import contract
from steerboard.methods.contract import Chart, Inputs, Measure, Method, Outcome, Paper, Preset, Run, Score, Sheet
from steerboard.store.database import transaction
from steerboard.store.tables import runs

NOISE = Chart("noise", "Noise", "Point", "Value", "Random numbers, with a spike at point 5 and a gap at point 7.")


class Settings(contract.Settings):
    steps: int = 3
    points: int = 4  # In each step.
    pause: float = 0  # After each point.
    failing_step: int = -1
    fault: Literal["error", "bug", "hang"] = "error"
    diary: str = ""  # A file that gets a line, with the time, for each point.


def count(_data: None, settings: Settings, run: Run) -> Outcome:
    def step(number: int) -> float:
        if number == settings.failing_step:
            _fail(settings.fault)
        values = np.random.default_rng([run.seed, number]).random(settings.points).tolist()
        for x, value in enumerate(values, start=number * settings.points):
            run.report(NOISE, "Counter", x, {5: 50, 7: math.nan}.get(x, value))
            if settings.diary:
                with Path(settings.diary).open("a") as diary:
                    print(run.seed, number, x, time.time(), file=diary)
            if settings.pause:
                time.sleep(settings.pause)
        return sum(values)

    run.plan(settings.steps)
    run.report(NOISE, "Baseline", 0, 0.5)
    sums = [run.step(f"Step {number}", partial(step, number)) for number in range(settings.steps)]
    run.report(NOISE, "Baseline", settings.steps * settings.points - 1, 0.5)
    scores = [
        Score(name="Counter", value=sum(sums)),
        Score(name="Baseline", value=settings.steps * settings.points / 2),
    ]
    sheets = {"sums": Sheet("Sums", {"step": [f"={number}" for number in range(len(sums))], "sum": sums})}
    return Outcome(f"The numbers sum to {sum(sums):.3f}.", scores, {"sum": sum(sums), "void": math.inf}, sheets=sheets)


def _fail(fault: str) -> None:
    if fault == "hang":
        with transaction() as store:  # The worst moment: in the middle of a write.
            store.execute(runs.update().values(seen=runs.c.seen))
            re.match(r"(a+)+b", "a" * 99)  # It holds Python's lock, so nothing else in the process runs.
    raise SteerboardError("It was told to fail.") if fault == "error" else ZeroDivisionError


METHOD = Method(
    name="counter",
    title="Counter",
    question="Does the machinery of runs hold?",
    group="Other data",
    paper=Paper("No paper", "none", ""),
    departures="",
    settings=Settings,
    presets={"quick": Preset({}, "A moment."), "paper": Preset({"steps": 4}, "It asks for a GPU.", gpus=1)},
    inputs=(),
    example_note="",
    example=lambda settings, seed: Inputs({}),
    read=lambda inputs, settings: None,
    run=count,
    measure=Measure("Sum", "Of every number."),
    own_series="Counter",
    charts=(NOISE,),
)
