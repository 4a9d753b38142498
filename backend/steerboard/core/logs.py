"""Logging that keeps a fault's place and type, but not its message, since that can quote a user's text."""

import logging
import traceback
from typing import Any

from steerboard.core import settings


class Record(logging.LogRecord):
    def __init__(self, *arguments: Any, **options: Any) -> None:
        super().__init__(*arguments, **options)
        if isinstance(self.exc_info, tuple) and (error := self.exc_info[1]):
            self.exc_info, self.exc_text = None, outline(error)


def begin() -> None:
    """Set up logging for this whole process, the libraries' loggers too."""
    logging.basicConfig(format="%(asctime)s %(levelname)s %(message)s")
    if not settings.environment().debug:
        logging.setLogRecordFactory(Record)


def outline(error: BaseException) -> str:
    parts, seen, waiting = [], set(), [error]
    while waiting:
        if id(error := waiting.pop()) not in seen:
            seen.add(id(error))
            frames = "".join(traceback.format_tb(error.__traceback__))
            parts.append(f"Traceback (most recent call last):\n{frames}{type(error).__name__}")
            waiting += filter(None, [error.__cause__ or error.__context__])
            waiting += error.exceptions if isinstance(error, BaseExceptionGroup) else []
    return "\n\n".join(reversed(parts))
