"""Following a run in the terminal, and showing its result."""

import sys

from rich.console import Console
from rich.progress import BarColumn, Progress, SpinnerColumn, TaskProgressColumn, TextColumn
from typer import Exit

from steerboard import runs
from steerboard.cli.output import CONTROL, print_json, progress_printer, say
from steerboard.core.formatting import format_value
from steerboard.kinds.registry import kind_named
from steerboard.kinds.result import Result
from steerboard.kinds.view import View
from steerboard.models import engines
from steerboard.runs import progress


def conclude(run_id: str, as_json: bool, detach: bool, *, own: bool = True) -> None:
    """Wait for a run unless told to detach, and show it. Exits 2 if it failed, and 1 if it was stopped or lost."""
    result = runs.load_result(run_id) if detach else follow(run_id, own)
    if as_json or result.status != "failed":
        show(result, as_json)
    if not result.live and result.status != "finished":
        say(f"Error: {result.error or 'The run was stopped.'}", err=True)
        raise Exit(2 if result.status == "failed" else 1)


def show(result: Result, as_json: bool) -> None:
    if as_json:
        print_json(result.model_dump(mode="json"))
        return
    if result.live:
        say(f"Run {result.run} is {result.status}. {progress.outlook(result)}.")
        say(f"Follow it with 'steerboard runs show {result.run} --follow', or at {result.link}", dim=True)
        return
    _draw(kind_named(result.kind).view(result, full=False), result.run)
    if result.resumable:
        say(f"{result.status.capitalize()}, with {progress.count(result)}. {result.error or ''}".strip())
        say(f"Go on with 'steerboard runs resume {result.run}'.", dim=True)
    say(f"Reopen it in the dashboard: {result.link}", dim=True)


def follow(run_id: str, own: bool = True) -> Result:
    """Wait for a run to end, showing its progress. Ctrl-C stops the run too, if it is this command's `own`."""
    if not sys.stderr.isatty():
        print_progress = progress_printer()
        return runs.follow(run_id, lambda result: print_progress(_activity(result).partition(" · ")[0]), own=own)

    columns = SpinnerColumn(), BarColumn(), TaskProgressColumn(), TextColumn("{task.description}", markup=False)
    with Progress(*columns, console=Console(stderr=True), transient=True) as bar:
        task = bar.add_task("Starting…", total=1)

        def advance(result: Result) -> None:
            bar.update(task, completed=result.progress, description=CONTROL.sub("", _activity(result)))

        return runs.follow(run_id, advance, own=own)


def _activity(result: Result) -> str:
    steps = [engines.preparation(name, state) for name, state in engines.preparing(result.engines()).items()]
    return " ".join(filter(None, steps)) or progress.outlook(result)


def _draw(view: View, run_id: str) -> None:
    if view.verdict:
        say(view.verdict, bold=True)
    for warning in view.warnings:
        say(warning)
    for table in (table for table in view.tables if table.rows):
        say(f"\n{table.title}", bold=True)
        rows = [table.columns, *([format_value(cell) for cell in row] for row in table.rows)]
        widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
        for row in rows:
            say("  ".join(map(str.ljust, row, widths)).rstrip())
    for section in view.sections:
        say(f"\n{section.heading}", bold=True)
        for line in filter(None, [section.text, *section.notes, *section.warnings]):
            say(line)
    say()
    for note in view.notes:
        say(note, dim=True)
    if view.files:
        say(f"Get {', '.join(view.files)} with 'steerboard runs export {run_id} --file NAME'.", dim=True)
