"""A run's progress and finding, as text."""

import time

from steerboard.core import formatting
from steerboard.kinds.registry import kind_named
from steerboard.kinds.result import Overview, Result


def count(run: Overview) -> str:
    return kind_named(run.kind).progress(run)


def outlook(run: Overview) -> str:
    """A live run's place in the queue, or its progress and the time left."""
    if run.status == "queued":
        return "Next in the queue" if (run.position or 1) == 1 else f"Number {run.position:,} in the queue"
    parts = [count(run)]
    if run.seconds_left is not None:
        parts.append(f"about {formatting.duration(run.seconds_left)} left")
    if (quiet := time.time() - run.updated) > 10:
        parts.append(f"last progress {formatting.duration(quiet)} ago")
    return " · ".join(parts)


def finding(result: Result) -> str | None:
    return kind_named(result.kind).view(result, full=False).verdict
