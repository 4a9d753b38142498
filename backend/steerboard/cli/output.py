"""What the commands print. With --json, standard output is one object and all else goes to standard error."""

import json
import re
import sys
from collections.abc import Callable, Mapping
from typing import Annotated, Any

import typer
from rich.console import Console
from rich.text import Text

from steerboard.service import engines, runs, wording
from steerboard.service.results import Result

Json = Annotated[bool, typer.Option("--json", help="Print one JSON object.")]

# A model's answer or a file's name must not be able to drive the terminal.
CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")


def say(text: str = "", *, bold: bool = False, dim: bool = False, err: bool = False) -> None:
    typer.secho(CONTROL.sub("", text), bold=bold or None, dim=dim or None, err=err)


def print_json(content: Mapping[str, Any]) -> None:
    print(json.dumps(content), flush=True)


def run_job(kind: str, fields: Mapping[str, Any], show: Callable[[Any], None], as_json: bool) -> None:
    result = _follow(runs.start(kind, fields))
    if as_json:
        print_json(result.model_dump(mode="json"))
    elif result.status != "failed":
        show(result)
        say(f"Reopen it in the dashboard: {result.link}", dim=True)
    if result.status != "finished":
        say(f"Error: {result.error or 'The run was stopped.'}", err=True)
        raise typer.Exit(2 if result.status == "failed" else 1)


def _follow(run_id: str) -> Result:
    if sys.stderr.isatty():
        with Console(stderr=True).status("Starting…") as spinner:
            return runs.follow(run_id, lambda result: spinner.update(Text(_progress(result))))

    said = None

    def report(result: Result) -> None:
        nonlocal said
        if (line := _progress(result)) != said:
            say(said := line, err=True)

    return runs.follow(run_id, report)


def _progress(result: Result) -> str:
    steps = [wording.preparation(name, state) for name, state in engines.preparing(result).items()]
    done = sum(not item.pending for item in result.items)
    return " ".join(filter(None, steps)) or f"{done:,} of {len(result.items):,} done"
