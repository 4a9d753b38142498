"""Starts a method's experiment without making its declaration import torch."""

from collections.abc import Callable
from importlib import import_module
from typing import Any

from steerboard.core import settings as environment
from steerboard.methods.contract import Outcome, Run


def deferred(package: str, threads: int | None = None) -> Callable[[Any, Any, Run], Outcome]:
    """A method's `run`, which imports and calls `experiment` in its package's module of the same name.

    While it runs, torch uses `threads` threads. By default, that is as many as Steerboard's settings allow.
    """

    def start(data: Any, settings: Any, run: Run) -> Outcome:
        import torch

        from steerboard.lm.hardware import use_threads

        before = torch.get_num_threads()
        use_threads(threads or environment.threads())
        try:
            return import_module(f"{package}.experiment").experiment(data, settings, run)
        finally:
            use_threads(before)

    return start
