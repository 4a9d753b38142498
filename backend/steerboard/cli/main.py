"""The entry point: it gathers the commands, and turns an expected error into one line."""

import io
import sys
from importlib.metadata import version
from typing import Annotated

import typer

from steerboard.cli import contests, dial, jobs, methods, models, runs, saved, server, tokens, upkeep
from steerboard.cli.output import Json, print_json, say
from steerboard.core.errors import SteerboardError

app = typer.Typer(add_completion=False, pretty_exceptions_enable=False, rich_markup_mode=None)
JOBS = (jobs.compare, contests.evaluate, contests.review, contests.rank, jobs.steer, dial.curve, jobs.detect)
UPKEEP = (server.shutdown, upkeep.doctor, upkeep.backup, upkeep.restore, upkeep.record)
for command in (server.serve, *JOBS, methods.methods, methods.run, *UPKEEP):
    app.command()(command)
app.add_typer(runs.app, name="runs")
app.add_typer(models.app, name="models")
app.add_typer(dial.app, name="dial")
for group in saved.GROUPS:
    app.add_typer(group)
app.add_typer(tokens.app, name="tokens")


@app.callback(invoke_without_command=True)
def steerboard(
    context: typer.Context,
    host: Annotated[str, typer.Option(hidden=True)] = "127.0.0.1",
    port: Annotated[int | None, typer.Option(hidden=True, min=1, max=65535)] = None,
    demo: Annotated[bool, typer.Option("--demo", hidden=True)] = False,
    no_sign_in: Annotated[bool, typer.Option("--no-sign-in", hidden=True)] = False,
    show_version: Annotated[bool, typer.Option("--version", help="Print the version.")] = False,
    as_json: Json = False,
) -> None:
    """Compare language models, steer their safety and detect partly LLM-written text.

    With no command, this opens the dashboard, as serve does.
    """
    if show_version:
        say(version("steerboard"))
        raise typer.Exit
    if context.invoked_subcommand is None:
        server.serve(host, port, as_json, demo, no_sign_in)


def main() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")  # An answer may hold characters that the terminal's encoding lacks.
    try:
        app()
    except SteerboardError as error:
        say(f"Error: {error}", err=True)
        if "--json" in sys.argv:
            print_json({"error": str(error)})
        sys.exit(2)
