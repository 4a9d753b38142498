"""What every benchmark shares: a home of its own, and the name of the processor."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager

import torch

import steerboard
from steerboard import settings


@contextmanager
def scratch_home() -> Iterator[None]:
    print(f"{torch.cpu.get_capabilities().get('cpu_name')}, {settings.threads()} threads")
    with tempfile.TemporaryDirectory() as home:
        os.environ["STEERBOARD_HOME"] = home
        try:
            yield
        finally:
            steerboard.shutdown()
