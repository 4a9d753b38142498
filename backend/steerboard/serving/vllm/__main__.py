"""The launcher of one vLLM server. The supervisor starts the launcher, and vLLM exits when the launcher does."""

import asyncio
import re
import subprocess
import sys
import tempfile
import threading
import time
from collections import deque
from pathlib import Path

from steerboard.core.errors import EngineError
from steerboard.lm import memory, weights
from steerboard.serving.child import SupervisorPipe, run_engine
from steerboard.serving.connection import Connection, version_problem
from steerboard.serving.protocol import Replica, SteeringReport
from steerboard.serving.vllm import installation
from steerboard.serving.vllm.launch import Launch, stage_plugin

START_SECONDS = 1800
# vLLM's processes share a process group with this watchdog, which waits on a pipe from the launcher. However the
# launcher exits, the pipe closes, and the watchdog sends the group SIGTERM and then SIGKILL.
WATCHDOG = """
exec 3<&0 0</dev/null
(trap '' TERM; read -r _ <&3; kill -TERM 0; sleep 2; rm -rf "$0"; kill -KILL 0) >/dev/null 2>&1 &
exec "$@" 3<&-
"""
ERROR = re.compile(r"(?:\b\w*(?:Error|Exception): |: error: |Value error, )(.+)")
VAGUE = ("root cause", "stack trace", "validation error for")


class Server:
    def __init__(self, command: str, launch: Launch, folder: Path, *, lora: bool) -> None:
        private = Path(tempfile.mkdtemp(prefix="steerboard-"))
        socket = private / "socket"
        # The URL's host only tells replicas apart. Connections go to the socket.
        self.replica = Replica(url=f"http://{private.name}.localhost/v1", socket=str(socket), token=launch.orders.token)
        self.process = subprocess.Popen(
            ["/bin/sh", "-c", WATCHDOG, private, command, *launch.arguments(folder, socket, lora=lora)],
            env=launch.environment(stage_plugin(private / "plugin")),
            cwd=private,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            errors="replace",
            start_new_session=True,
        )
        self._connection = Connection(launch.orders.model, self.replica)
        self._log: deque[str] = deque(maxlen=2000)
        self._copier = threading.Thread(target=self._copy_log, daemon=True)
        self._copier.start()

    def wait_until_ready(self) -> SteeringReport:
        deadline = time.monotonic() + START_SECONDS
        while not asyncio.run(self._connection.healthy(10)):
            if self.process.poll() is not None or time.monotonic() > deadline:
                raise EngineError(f"vLLM did not start. {self._failure_cause()}")
            time.sleep(0.25)
        return asyncio.run(self._connection.steering())

    def _failure_cause(self) -> str:
        assert self.process.stdin
        timed_out = self.process.poll() is None
        self.process.stdin.close()
        self._copier.join(5)
        return f"It was not ready after {START_SECONDS // 60} minutes." if timed_out else cause_in("".join(self._log))

    def _copy_log(self) -> None:
        for line in self.process.stdout or ():
            self._log.append(line)
            print(line, end="", file=sys.stderr, flush=True)


def cause_in(log: str) -> str:
    """Why vLLM failed to start: the last specific error in its log, which tends to end with generic ones."""
    causes = [cause for cause in ERROR.findall(log) if not any(vague in cause for vague in VAGUE)]
    cause = causes[-1].partition("Supported architectures")[0].strip()[:400] if causes else "Its log may say why."
    version = re.search(r"\bversion (\d+\.\d+\.\S+)", log)
    return " ".join(filter(None, [f"{cause.rstrip('.')}.", version and version_problem(version[1])]))


def serve(supervisor: SupervisorPipe) -> None:
    command, source = installation.command(), supervisor.orders.model.source
    launch = Launch(supervisor.orders, weights.check(source))
    supervisor.wait_for_memory(launch.memory)
    if not launch.gpu:
        memory.check_fit(source, launch.memory, memory.free_on_host(), "the free memory is")
    folder = supervisor.fetch_weights()

    supervisor.report(state="loading", detail="vLLM takes a minute or more to start.")
    try:
        report = (server := Server(command, launch, folder, lora=True)).wait_until_ready()
    except EngineError as error:
        if "support LoRA" not in str(error):
            raise
        report = (server := Server(command, launch, folder, lora=False)).wait_until_ready()

    found = {"revision": weights.revision_of(folder), "repeatable": launch.dtype == "float32"}
    supervisor.report(
        state="ready",
        detail=f"{f'GPU {launch.gpu}' if launch.gpu else 'CPU'}, {launch.dtype.replace('auto', '16-bit')}",
        replica=server.replica.model_copy(update=found | {"control_tokens": report.control_tokens}),
        steering_problem=report.problem,
    )
    server.process.wait()


if __name__ == "__main__":
    run_engine(serve)
