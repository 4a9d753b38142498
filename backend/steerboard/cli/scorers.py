"""The commands under scorers."""

from typing import Annotated

import typer

from steerboard.cli.output import Json, print_json, say
from steerboard.service import catalogue, keeping

app = typer.Typer(help="Keep the reward models that you have trained.", no_args_is_help=True, rich_markup_mode=None)


@app.command()
def save(
    name: str,
    run: Annotated[str, typer.Option(help="A run of the method reward_models.")],
    trial: Annotated[int, typer.Option(help="In a sweep. From 0.")] = 0,
    as_json: Json = False,
) -> None:
    """Keep a run's scorer, to judge in a peer review or to make best-of-N models."""
    saved = keeping.save_scorer(name, run, trial=trial)
    print_json({"scorer": saved.model_dump()}) if as_json else say(f"Saved {saved.name}.")


@app.command("list")
def list_scorers(as_json: Json = False) -> None:
    """List the saved scorers."""
    saved = catalogue.all_scorers()
    if as_json:
        print_json({"scorers": [each.model_dump() for each in saved]})
        return
    for each in saved:
        say(f"{each.name}: agrees with {each.accuracy} of held-out votes")
    say(f"{len(saved):,} saved.", dim=True)


@app.command()
def remove(name: str, as_json: Json = False) -> None:
    """Take one off the list. Models and runs that use it go on working."""
    keeping.remove_scorer(name)
    print_json({"removed": name}) if as_json else say(f"Removed {name}.")
