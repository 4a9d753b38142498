"""The entry point: it gathers the commands, and turns an expected error into one line."""

import io
import sys
from importlib.metadata import version
from typing import Annotated

from typer import Context, Exit, Option, Typer

from steerboard.cli import compare, detect, methods, models, ops, runs, saved, server, steer
from steerboard.cli.options import Json
from steerboard.cli.output import print_json, say
from steerboard.core.errors import SteerboardError

app = Typer(add_completion=False, pretty_exceptions_enable=False, rich_markup_mode=None)
KINDS = (compare.compare, compare.evaluate, compare.review, compare.rank, steer.steer, steer.curve, detect.detect)
OPERATIONS = (server.shutdown, ops.doctor, ops.backup, ops.restore, ops.record)
for command in (server.serve, *KINDS, methods.methods, methods.run, *OPERATIONS):
    app.command()(command)
for group in (runs.app, models.app, steer.app, saved.scorers, saved.classifiers, detect.app, server.token_commands):
    app.add_typer(group)


@app.callback(invoke_without_command=True)
def steerboard(
    context: Context,
    host: Annotated[str, Option(hidden=True)] = "127.0.0.1",
    port: Annotated[int | None, Option(hidden=True, min=1, max=65535)] = None,
    demo: Annotated[bool, Option("--demo", hidden=True)] = False,
    no_sign_in: Annotated[bool, Option("--no-sign-in", hidden=True)] = False,
    show_version: Annotated[bool, Option("--version", help="Print the version.")] = False,
    as_json: Json = False,
) -> None:
    """Compare language models, steer their safety and detect partly LLM-written text.

    With no command, this opens the dashboard, as serve does.
    """
    if show_version:
        say(version("steerboard"))
        raise Exit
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
