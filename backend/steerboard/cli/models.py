"""The commands under `steerboard models`."""

from typing import Annotated

import typer

from steerboard.cli.output import Json, print_json, say
from steerboard.service import catalogue, states
from steerboard.serving.models import PRESETS

app = typer.Typer(help="List, add and remove models.")


@app.callback(invoke_without_command=True)
def models(context: typer.Context, as_json: Json = False) -> None:
    if context.invoked_subcommand is None:
        list_models(as_json)


@app.command("list")
def list_models(as_json: Json = False) -> None:
    """Show each model's engine, state and abilities."""
    statuses = states.list_models()
    if as_json:
        print_json({"models": [status.model_dump() for status in statuses]})
        return
    for status in statuses:
        say(status.name, bold=True)
        say(f"  {status.engine}: {status.source}" + (f" at {status.url}" if status.url else ""))
        say(f"  Can {', '.join(status.abilities)}. {status.state.capitalize()}. {status.detail}")


@app.command()
def add(
    source: Annotated[str, typer.Argument(help="A Hugging Face id, a folder, or a model's id at an endpoint.")] = "",
    name: Annotated[str | None, typer.Option(help="What to call it.")] = None,
    url: Annotated[str | None, typer.Option(help="A vLLM server or other OpenAI-compatible endpoint.")] = None,
    preset: Annotated[str | None, typer.Option(help=f"One of {', '.join(PRESETS)}.")] = None,
    key_variable: Annotated[str | None, typer.Option(help="The environment variable that holds the key.")] = None,
    as_json: Json = False,
) -> None:
    """Add a model. With an endpoint and no id, this takes its only model or names those on offer."""
    model = catalogue.add_model(source, name=name, url=url, preset=preset, key_variable=key_variable)
    print_json({"model": model.model_dump()}) if as_json else say(f"Added {model.name}.")


@app.command()
def remove(name: str, as_json: Json = False) -> None:
    """Take an added model off the list. Its results stay."""
    catalogue.remove_model(name)
    print_json({"removed": name}) if as_json else say(f"Removed {name}.")
