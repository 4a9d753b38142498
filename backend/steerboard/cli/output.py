"""What the commands print. With --json, standard output is one object and all else goes to standard error."""

import json
import re
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Annotated, Any

import typer

from steerboard.core.errors import InputError

Json = Annotated[bool, typer.Option("--json", help="Print one JSON object.")]
Detach = Annotated[bool, typer.Option("--detach", help="Return at once, and leave it running.")]

# A model's answer or a file's name must not be able to drive the terminal.
CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")


def say(text: str = "", *, bold: bool = False, dim: bool = False, err: bool = False) -> None:
    typer.secho(CONTROL.sub("", text), bold=bold or None, dim=dim or None, err=err)


def print_json(content: Mapping[str, Any]) -> None:
    print(json.dumps(content), flush=True)


def write_file(path: Path, content: bytes) -> None:
    try:
        path.write_bytes(content)
    except OSError as error:
        raise InputError(f"{path} cannot be written: {error.strerror}.") from error


def news() -> Callable[[str | None], None]:
    """Says each line that it is given on standard error, unless that repeats the last."""
    said = None

    def tell(line: str | None) -> None:
        nonlocal said
        if line and line != said:
            say(said := line, err=True)

    return tell
