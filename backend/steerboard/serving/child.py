"""An engine process's end of its two pipes to the supervisor.

It writes its states to standard output, a JSON line each, and reads its orders from standard input. It ends when that
closes, so it never outlives its supervisor.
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


class Orders(BaseModel):
    """Sent at the start, and again whenever a part changes."""

    model: Model
    number: int  # Which of the model's replicas this is.
    token: str
    threads: int
    may_load: bool = False


class Supervisor:
    def __init__(self) -> None:
        # A library that prints must not write among the states.
        self._states: TextIO = os.fdopen(os.dup(1), "w", encoding="utf-8")
        os.dup2(2, 1)
        self.orders = Orders.model_validate_json(sys.stdin.readline())
        self._may_load = threading.Event()
        threading.Thread(target=self._listen, daemon=True).start()

    def tell(self, **state: Any) -> None:
        told = EngineState(**state)
        if told.state not in ("waiting", "downloading"):
            print(
                f"{time.strftime('%Y-%m-%d %H:%M:%S')} {told.state.capitalize()}. {told.detail}",
                file=sys.stderr,
                flush=True,
            )
        print(told.model_dump_json(), file=self._states, flush=True)

    def wait_for_memory(self, needed: float) -> None:
        self.tell(state="waiting", memory=int(needed))
        self._may_load.wait()

    def fetch_weights(self, source: str | None = None, revision: str | None = None, *, chat: bool = True) -> Path:
        def report(done: int, total: int) -> None:
            self.tell(state="downloading", detail=f"{done / 1e6:,.0f} of {total / 1e6:,.0f} MB", progress=done / total)

        folder = weights.fetch(source or self.orders.model.source, report, chat=chat, revision=revision)
        self.tell(state="loading")
        return folder

    def _listen(self) -> None:
        for line in sys.stdin:
            self.orders = Orders.model_validate_json(line)
            if self.orders.may_load:
                self._may_load.set()
        os._exit(0)


def run_engine(serve: Callable[[Supervisor], None]) -> NoReturn:
    logs.begin()
    supervisor = Supervisor()
    try:
        serve(supervisor)
    except SteerboardError as error:
        supervisor.tell(state="failed", detail=str(error))
    except Exception as error:
        source = supervisor.orders.model.source
        logging.exception("%s did not load: %s", source, error)
        supervisor.tell(state="failed", detail=f"{source} could not be loaded: {first_line(error)}")
    os._exit(1)  # A normal exit would wait for the thread that holds standard input.
