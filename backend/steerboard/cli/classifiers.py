"""The commands under classifiers."""

from typing import Annotated

import typer

from steerboard.cli.output import Json, print_json, say
from steerboard.service import classifiers

app = typer.Typer(help="Keep the classifiers that you have trained.", no_args_is_help=True, rich_markup_mode=None)


@app.command()
def save(
    name: str,
    run: Annotated[str, typer.Option(help="A method's run that trained a classifier.")],
    file: Annotated[str | None, typer.Option(help="Which of them. Default: classifier.safetensors.")] = None,
    trial: Annotated[int, typer.Option(help="In a sweep. From 0.")] = 0,
    as_json: Json = False,
) -> None:
    """Keep a run's classifier. Another run then starts from it with --set saved=NAME."""
    saved = classifiers.save_classifier(name, run, trial=trial, file=file)
    print_json({"classifier": saved.model_dump()}) if as_json else say(f"Saved {saved.name}.")


@app.command("list")
def list_classifiers(as_json: Json = False) -> None:
    """List the saved classifiers."""
    saved = classifiers.all_saved()
    if as_json:
        print_json({"classifiers": [each.model_dump() for each in saved]})
        return
    for each in saved:
        say(f"{each.name}: {each.about}")
    say(f"{len(saved):,} saved.", dim=True)


@app.command()
def remove(name: str, as_json: Json = False) -> None:
    """Delete one. Its run keeps its own copy."""
    classifiers.remove(name)
    print_json({"removed": name}) if as_json else say(f"Removed {name}.")
