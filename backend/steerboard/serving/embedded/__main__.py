"""An engine's process: `python -m steerboard.serving.embedded SOURCE`.

It writes its states to standard output, a JSON line each. It reads its token and then its share of the threads from
standard input, and ends when that closes, so it never outlives its supervisor.
"""

import logging
import os
import sys
import threading
from typing import Any, TextIO

from steerboard import settings
from steerboard.errors import SteerboardError, first_line
from steerboard.serving import weights
from steerboard.serving.protocol import EngineState, Message, Sampling


class Supervisor:
    """This process's end of the two pipes."""

    def __init__(self) -> None:
        # A library that prints must not write among the states.
        self._states: TextIO = os.fdopen(os.dup(1), "w", encoding="utf-8")
        os.dup2(2, 1)
        self.token = sys.stdin.readline().strip()
        self.threads = settings.threads()
        threading.Thread(target=self._listen, daemon=True).start()

    def tell(self, **state: Any) -> None:
        print(EngineState(**state).model_dump_json(), file=self._states, flush=True)

    def _listen(self) -> None:
        for line in sys.stdin:
            self.threads = int(line)
        os._exit(0)


def serve(source: str, supervisor: Supervisor) -> None:
    from steerboard.serving.embedded import hardware  # Importing torch takes seconds; the pipes are watched by now.

    device = hardware.pick_device()
    dtype = hardware.pick_dtype(device)
    hardware.check_fit(source, weights.check(source), device, dtype)

    def report(done: int, total: int) -> None:
        detail = f"{done / 1e6:,.0f} of {total / 1e6:,.0f} MB"
        supervisor.tell(state="downloading", detail=detail, progress=done / total)

    folder = weights.fetch(source, report)
    supervisor.tell(state="loading")

    from steerboard.serving.embedded.generation import generate
    from steerboard.serving.embedded.model import LocalModel, finish
    from steerboard.serving.embedded.routes import engine_app
    from steerboard.serving.embedded.scheduler import Scheduler
    from steerboard.serving.loopback import listen

    hardware.use_threads(supervisor.threads)
    model = LocalModel(folder, device, dtype)
    # The first pass is slow, and must not count as some answer's time to first token.
    finish(generate(model, [Message(role="user", content="Hello")], Sampling(max_tokens=1), {}))
    server, listener, url = listen(engine_app(model, Scheduler(lambda: supervisor.threads), supervisor.token))
    detail = f"{device.upper()}, {str(dtype).removeprefix('torch.')}"
    supervisor.tell(state="ready", detail=detail, revision=model.revision, url=f"{url}/v1")
    server.run([listener])


def main() -> None:
    source, supervisor = sys.argv[1], Supervisor()
    try:
        serve(source, supervisor)
    except SteerboardError as error:
        supervisor.tell(state="failed", detail=str(error))
    except Exception as error:
        logging.exception("%s did not load", source)
        supervisor.tell(state="failed", detail=f"{source} could not be loaded: {first_line(error)}")
    os._exit(1)  # A normal exit would wait for the thread that holds standard input.


if __name__ == "__main__":
    main()
