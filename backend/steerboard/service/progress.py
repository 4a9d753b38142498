"""How far a run has come, and what it came to, in words."""

import time
from datetime import UTC, datetime

from steerboard.service import wording
from steerboard.service.compare import digests
from steerboard.service.detection import words
from steerboard.service.dial import words as dial_words
from steerboard.service.jobs import job_for
from steerboard.service.results import Curve, Detection, MethodResult, Overview, Result, Steering


def count(run: Overview) -> str:
    if isinstance(run, MethodResult) and run.total == 1 and (trial := run.trials[0]).steps:
        return f"{trial.steps_done:,} of {wording.count(trial.steps, 'step')} done"
    if run.total == 1 and job_for(run.kind).noun == "trial":
        return f"{int(100 * run.progress)}% done"
    return f"{run.done:,} of {wording.count(run.total, job_for(run.kind).noun)} done"


def outlook(run: Overview) -> str:
    """For a live run."""
    if run.status == "queued":
        return "Next in the queue" if (run.position or 1) == 1 else f"Number {run.position:,} in the queue"
    parts = [count(run)]
    if run.seconds_left is not None:
        parts.append(f"about {wording.duration(run.seconds_left)} left")
    if (quiet := time.time() - run.updated) > 10:
        parts.append(f"last progress {wording.duration(quiet)} ago")
    return " · ".join(parts)


def finding(result: Result) -> str | None:
    """A run in a sentence or two."""
    if isinstance(result, MethodResult):
        return result.verdict
    if isinstance(result, digests.Contest):
        return digests.verdict(result)
    if isinstance(result, Steering):
        rates = wording.outcome_rates(result.answers).items()
        return " ".join(f"Strength {strength:g} refused {each['refused']}." for strength, each in rates) or None
    if isinstance(result, Curve):
        return dial_words.verdict(result)
    if isinstance(result, Detection):
        return " ".join([words.summary(result), *words.known_authors(result), words.NEVER_PROOF])
    return None


def when(timestamp: float) -> str:
    return f"{datetime.fromtimestamp(timestamp, UTC):%d %b %Y, %H:%M} UTC"
