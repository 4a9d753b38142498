"""Workers as jobs on a Ray cluster.

It speaks Ray's Jobs API directly: that is JSON over HTTP, and Ray's own client would wait for ever on a silent head.
"""

import os
import secrets
import shlex
import subprocess
import sys
import time
from collections.abc import Sequence
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import Any

import httpx

from steerboard.core import settings
from steerboard.core.errors import InputError, SteerboardError, first_line
from steerboard.files.writing import zip_of
from steerboard.runtime import worker
from steerboard.store.queue import Ending, Place, Task

SURVEY_SECONDS = 2
FIND_DASHBOARD = "import sys, ray.job_submission as jobs; print(jobs.JobSubmissionClient(sys.argv[1]).get_address())"
LOST = "Ray lost this run's workers, several times over. What they had finished is kept."


class UnreachableError(SteerboardError):
    """The cluster does not answer just now."""


class RayWorkers:
    place: Place = "ray"
    poll_seconds = 0.5
    attempts = 4  # At one task, before its run is lost.

    def __init__(self, address: str) -> None:
        self._address = address
        self._survey: tuple[float, list[tuple[int, int]]] = (-SURVEY_SECONDS, [])

    def width(self, task: Task) -> int:
        """How many such tasks fit at once. One that loads a model on the CPU gets a node's memory to itself."""
        cores, gpus = self._fitted(task)
        if gpus:
            return sum(min(has_cores // cores, has_gpus // gpus) for has_cores, has_gpus in self.nodes())
        return len(self.nodes()) if task.cores > 1 else sum(has_cores for has_cores, _ in self.nodes())

    def has_room(self, task: Task, busy: Sequence[Task]) -> bool:
        """Whether the task fits now. Tasks wait here, since in Ray they would lose their order and time out."""
        needs = [self._fitted(each) for each in (task, *busy)]
        fits = all(sum(need[kind] for need in needs) <= sum(node[kind] for node in self.nodes()) for kind in (0, 1))
        return fits or not busy

    def launch(self, task: Task, keys: dict[str, str]) -> None:
        cores, gpus = self._fitted(task)
        own = shlex.quote(sys.executable)  # Where a node has this environment too, it need not be on the path.
        arguments = shlex.join([*worker.ARGUMENTS, task.run_id])
        # Whoever lists Ray's jobs sees their variables, but only the name of their working folder's package.
        package, orders = f"_ray_pkg_{secrets.token_hex(20)}.zip", worker.config_for(task, keys).encode()
        self._call("PUT", f"/api/packages/gcs/{package}", content=zip_of({worker.ORDERS_FILE: orders}))
        job = {
            "submission_id": task.claim,
            "entrypoint": f"if [ -x {own} ]; then exec {own} {arguments}; else exec python {arguments}; fi",
            "entrypoint_num_cpus": cores,
            "entrypoint_num_gpus": gpus,
            "runtime_env": {"working_dir": f"gcs://{package}", "env_vars": worker.thread_variables(cores)},
            "metadata": {"steerboard_run": task.run_id, "cores": str(cores), "gpus": str(gpus)},
        }
        self._call("POST", "/api/jobs/", job)

    def ending(self, task: Task) -> Ending | None:
        job = self._call("GET", f"/api/jobs/{task.claim}") or {"status": "FORGOTTEN"}
        if job["status"] in ("PENDING", "RUNNING"):
            return None
        if job["status"] == "STOPPED":
            return Ending(status="stopped")
        message = job.get("message") or ""
        if said := worker.reported_ending(message):
            return said
        if 0 < (job.get("driver_exit_code") or 0) < 128:  # It ended by itself, so another node would do no better.
            last = message.strip().splitlines()[-1][:300]
            return Ending(status="failed", error=f"Is Steerboard installed on every Ray node? The job said: {last}")
        return Ending(status="lost", error=LOST)

    def stop(self, task: Task) -> None:
        with suppress(SteerboardError):  # The job has lost its claim, so it would also end by itself.
            self._call("POST", f"/api/jobs/{task.claim}/stop")

    def _fitted(self, task: Task) -> tuple[int, int]:
        """The cores and GPUs to ask for: what the task can use, as far as a node has them."""
        gpus = min(task.gpus, max((has_gpus for _, has_gpus in self.nodes()), default=0))
        shares = [cores * gpus // has_gpus if gpus else cores for cores, has_gpus in self.nodes() if has_gpus >= gpus]
        return max(1, min([task.cores, *shares])), gpus

    def nodes(self) -> list[tuple[int, int]]:
        """Each working node's cores and GPUs."""
        if time.monotonic() - self._survey[0] > SURVEY_SECONDS:
            alive = "filter_keys=state&filter_predicates=%3D&filter_values=ALIVE&limit=10000"
            try:
                listed = self._call("GET", f"/api/v0/nodes?{alive}")["data"]["result"]["result"]
                totals = [node["resources_total"] for node in listed]
            except (TypeError, KeyError):
                raise UnreachableError(f"{self._name} does not answer as Ray's dashboard does.") from None
            nodes = [(int(has.get("CPU", 0)), int(has.get("GPU", 0))) for has in totals]
            self._survey = (time.monotonic(), [node for node in nodes if node[0]])
        return self._survey[1]

    def _call(self, verb: str, path: str, body: Any = None, content: bytes | None = None) -> Any:
        """Ray's answer, or None if it knows no such thing."""
        try:
            reply = self._client.request(verb, path, json=body, content=content, headers=_credentials())
            if reply.status_code in (401, 403):
                raise UnreachableError(
                    f"{self._name} wants its token. Set RAY_AUTH_TOKEN, and run 'steerboard shutdown'."
                )
            return None if reply.status_code == 404 or not reply.raise_for_status().content else reply.json()
        except (httpx.HTTPError, httpx.InvalidURL, ValueError) as error:
            cause = settings.masked(first_line(error))
            raise UnreachableError(f"{self._name} cannot be reached: {cause}.") from error

    @property
    def _name(self) -> str:
        return f"The Ray cluster at {settings.masked(self._address)}"

    @cached_property
    def _client(self) -> httpx.Client:
        direct = self._address.startswith(("http://", "https://"))
        return httpx.Client(base_url=self._address if direct else self._dashboard(), timeout=10, trust_env=False)

    def _dashboard(self) -> str:
        """The dashboard's URL for an address such as host:6379, ray://host or auto, which only Ray can tell."""
        command = [sys.executable, "-P", "-c", FIND_DASHBOARD, self._address]
        own = {name: os.environ[name] for name in os.environ.keys() - {"RAY_ADDRESS", "RAY_API_SERVER_ADDRESS"}}
        try:
            asked = subprocess.run(command, capture_output=True, text=True, timeout=20, env=own)
        except subprocess.TimeoutExpired:
            raise UnreachableError(f"{self._name} does not answer.") from None
        if "No module named" in asked.stderr:
            raise InputError("Give STEERBOARD_RAY the dashboard's URL, or install Steerboard with its extra 'ray'.")
        if asked.returncode:
            raise UnreachableError(f"{self._name} cannot be reached: {asked.stderr.strip().splitlines()[-1][:300]}")
        return asked.stdout.split()[-1]


def _credentials() -> dict[str, str]:
    """The header with Ray's token, read from the places where Ray's own tools look."""
    token = os.environ.get("RAY_AUTH_TOKEN", "")
    with suppress(OSError):
        token = token or Path(os.environ.get("RAY_AUTH_TOKEN_PATH") or "~/.ray/auth_token").expanduser().read_text()
    return {"Authorization": f"Bearer {token.strip()}"} if token.strip() else {}
