"""What the commands print. With --json, standard output is one object and all else goes to standard error."""

import json
import re
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import typer

from steerboard.core.errors import InputError

# A model's answer or a file's name must not be able to drive the terminal.
CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")


def say(text: str = "", *, bold: bool = False, dim: bool = False, err: bool = False) -> None:
    typer.secho(CONTROL.sub("", text), bold=bold or None, dim=dim or None, err=err)


def print_json(content: Mapping[str, Any]) -> None:
    print(json.dumps(content), flush=True)


def reply(as_json: bool, content: Mapping[str, Any], *lines: str, footer: str = "") -> None:
    """Print a command's outcome: `content` with --json, and otherwise the lines and a dimmed footer."""
    if as_json:
        print_json(content)
        return
    for line in lines:
        say(line)
    if footer:
        say(footer, dim=True)


def write_file(path: Path, content: bytes) -> None:
    try:
        path.write_bytes(content)
    except OSError as error:
        raise InputError(f"{path} cannot be written: {error.strerror}.") from error


def progress_printer() -> Callable[[str | None], None]:
    """A function that prints each line to standard error, unless it repeats the one before."""
    last = None

    def print_if_new(line: str | None) -> None:
        nonlocal last
        if line and line != last:
            say(last := line, err=True)

    return print_if_new
