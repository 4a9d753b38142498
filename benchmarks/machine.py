"""What every benchmark shares: a home of its own, a dashboard, and the name of the processor."""

import os
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import torch

import steerboard
from steerboard.core import settings


@contextmanager
def scratch_home() -> Iterator[None]:
    print(f"{torch.cpu.get_capabilities().get('cpu_name')}, {settings.threads()} threads")
    with tempfile.TemporaryDirectory() as home:
        os.environ["STEERBOARD_HOME"] = home
        try:
            yield
        finally:
            steerboard.shutdown()


@contextmanager
def dashboard(*flags: str, port: int = 8511) -> Iterator[str]:
    serve = [str(Path(sys.executable).with_name("steerboard")), "serve", "--port", str(port), *flags]
    with subprocess.Popen(serve, stdout=subprocess.DEVNULL) as process:
        try:
            while process.poll() is None and socket.socket().connect_ex(("127.0.0.1", port)):
                time.sleep(0.5)
            yield f"http://127.0.0.1:{port}"
        finally:
            process.terminate()
