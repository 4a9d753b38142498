"""Deletes the runs whose time is up, and stops those that take longer than a demo allows."""

import logging
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

from steerboard import runs
from steerboard.core import formatting, hosting
from steerboard.store import queue
from steerboard.store import runs as stored
from steerboard.store.queue import Ending

EVERY_SECONDS = 10


def sweep() -> None:
    for run in stored.expired():
        runs.remove(run)
    if hosting.mode() == "demo":
        minutes = hosting.limits().run_minutes
        late = Ending(status="stopped", error=f"This demo stops a run after {formatting.count(minutes, 'minute')}.")
        for run in stored.live():
            if run.expires and run.started and time.time() - run.started > 60 * minutes:
                queue.end(run.id, late)


@contextmanager
def enforced() -> Iterator[None]:
    def keep_sweeping() -> None:
        while not ended.wait(EVERY_SECONDS):
            try:
                sweep()
            except Exception:
                logging.exception("Old runs could not be deleted")

    ended = threading.Event()
    threading.Thread(target=keep_sweeping, daemon=True).start()
    try:
        yield
    finally:
        ended.set()
