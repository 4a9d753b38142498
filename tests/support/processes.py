"""Running the installed command, and waiting for things."""

import json
import os
import socket
import subprocess
import sys
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import httpx
import psutil

from steerboard import supervisor_client

ROOT = Path(__file__).parents[2]
BIN = Path(sys.executable).parent


def cli(*arguments, **environment):
    command = [BIN / "steerboard", *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, env=os.environ | environment, timeout=600)


def cli_json(*arguments, **environment):
    done = cli(*arguments, "--json", **environment)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


def wait_for(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.05)
    return value


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def supervisor():
    return psutil.Process(json.loads(supervisor_client.address_file().read_text())["pid"])


def engines(source=""):
    return [child for child in supervisor().children() if alive(child) and str(source) in child.cmdline()[-1]]


def alive(process):
    with suppress(psutil.NoSuchProcess):
        return process.status() != psutil.STATUS_ZOMBIE
    return False


@contextmanager
def server(command, health, log, seconds=120, **options):
    """A process that is ready once `health` answers. It is ended, but not the supervisor that it may start."""
    with log.open("w") as output:
        process = subprocess.Popen(command, stdout=output, stderr=output, start_new_session=True, **options)

    def ready():
        assert process.poll() is None, log.read_text()[-3000:]
        with suppress(httpx.HTTPError):
            return httpx.get(health, trust_env=False).is_success

    try:
        wait_for(ready, seconds)
        yield process
    finally:
        process.terminate()
        with suppress(subprocess.TimeoutExpired):
            process.wait(20)
        with suppress(ProcessLookupError):
            os.killpg(process.pid, 9)
        process.wait()
