"""An engine process's end of its two pipes to the supervisor.

The process writes its states to standard output, one JSON line each, and reads its orders from standard input. It
exits when standard input closes, so it never outlives its supervisor.
"""

import logging
import os
import sys
import threading
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any, NoReturn, TextIO

from pydantic import BaseModel

from steerboard.core import logs
from steerboard.core.errors import SteerboardError, first_line
from steerboard.lm import weights
from steerboard.serving.models import Model
from steerboard.serving.protocol import EngineState


class EngineConfig(BaseModel):
    """The supervisor's settings for an engine process, sent at its start and again whenever one changes."""

    model: Model
    number: int  # Which of the model's replicas this is.
    token: str
    threads: int
    may_load: bool = False


class SupervisorPipe:
    def __init__(self) -> None:
        # Send standard output to the log, so that a library that prints cannot corrupt the state lines.
        self._states: TextIO = os.fdopen(os.dup(1), "w", encoding="utf-8")
        os.dup2(2, 1)
        self.orders = EngineConfig.model_validate_json(sys.stdin.readline())
        self._may_load = threading.Event()
        threading.Thread(target=self._listen, daemon=True).start()

    def report(self, **fields: Any) -> None:
        state = EngineState(**fields)
        if state.state not in ("waiting", "downloading"):
            now = time.strftime("%Y-%m-%d %H:%M:%S")
            print(f"{now} {state.state.capitalize()}. {state.detail}", file=sys.stderr, flush=True)
        print(state.model_dump_json(), file=self._states, flush=True)

    def wait_for_memory(self, needed: float) -> None:
        """Wait until the pool has reserved this many bytes for the engine."""
        self.report(state="waiting", memory=int(needed))
        self._may_load.wait()

    def fetch_weights(self, source: str | None = None, revision: str | None = None, *, chat: bool = True) -> Path:
        def progress(done: int, total: int) -> None:
            self.report(
                state="downloading", detail=f"{done / 1e6:,.0f} of {total / 1e6:,.0f} MB", progress=done / total
            )

        folder = weights.fetch(source or self.orders.model.source, progress, chat=chat, revision=revision)
        self.report(state="loading")
        return folder

    def _listen(self) -> None:
        for line in sys.stdin:
            self.orders = EngineConfig.model_validate_json(line)
            if self.orders.may_load:
                self._may_load.set()
        os._exit(0)


def run_engine(serve: Callable[[SupervisorPipe], None]) -> NoReturn:
    logs.begin()
    supervisor = SupervisorPipe()
    try:
        serve(supervisor)
    except SteerboardError as error:
        supervisor.report(state="failed", detail=str(error))
    except Exception as error:
        source = supervisor.orders.model.source
        logging.exception("%s did not load: %s", source, error)
        supervisor.report(state="failed", detail=f"{source} could not be loaded: {first_line(error)}")
    os._exit(1)  # A normal exit would wait for the thread that holds standard input.
