"""Starting runs of the test method in extra_methods/counter.py, and checking their results."""

import numpy as np

from steerboard import runs
from steerboard.measures import series
from tests.support.processes import alive, supervisor, wait_for


def count(name=None, **fields):
    request = {key: fields.pop(key) for key in ("seed", "seeds", "sweep", "preset") if key in fields}
    return runs.start("counter", {**request, "settings": fields}, name)


def under_way(run, steps=1):
    return wait_for(lambda: runs.load_result(run).trials[0].steps_done >= steps) and run


def workers(run):
    return [child for child in supervisor().children() if alive(child) and run in child.cmdline()]


def assert_whole(run):
    """Every trial has each of its points once and in order, and the sum of them all."""
    result = runs.load_result(run)
    assert (result.status, result.error, result.done, result.progress) == ("finished", None, result.total, 1)
    found = {(curve.trial, curve.series): curve for curve in series.load(run)}
    for position, trial in enumerate(result.trials):
        steps, points = trial.settings["steps"], trial.settings["points"]
        values = np.concatenate([np.random.default_rng([trial.seed, step]).random(points) for step in range(steps)])
        assert abs(trial.metrics["sum"] - values.sum()) < 1e-6
        values[[5, 7]] = 50, np.nan
        np.testing.assert_array_equal(found[position, "Counter"].x, np.arange(steps * points))
        np.testing.assert_array_equal(found[position, "Counter"].y, values)
        assert found[position, "Baseline"].x.tolist() == [0, steps * points - 1]
    return result
