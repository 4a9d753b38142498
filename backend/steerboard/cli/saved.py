"""The commands under scorers and classifiers, and the list and remove commands of every saved thing."""

from collections.abc import Callable
from typing import Annotated, TypeVar

from pydantic import BaseModel
from typer import Option, Typer

from steerboard.cli.options import Json, Trial, command_group
from steerboard.cli.output import reply
from steerboard.kinds.method import saving
from steerboard.training.classifiers.blueprint import CLASSIFIERS
from steerboard.training.scorer import SCORERS

T = TypeVar("T", bound=BaseModel)


def saved_group(
    noun: str, about: str, listed: Callable[[], list[T]], line: Callable[[T], str], remove: Callable[[str], None]
) -> Typer:
    """A group with the commands list and remove, for one type of saved thing."""
    app = command_group(f"{noun}s", about)

    @app.command("list", help=f"List the saved {noun}s.")
    def list_saved(as_json: Json = False) -> None:
        saved = listed()
        content = {f"{noun}s": [each.model_dump() for each in saved]}
        reply(as_json, content, *map(line, saved), footer=f"{len(saved):,} saved.")

    @app.command("remove", help="Remove one. The results that used it stay as they are.")
    def remove_saved(name: str, as_json: Json = False) -> None:
        remove(name)
        reply(as_json, {"removed": name}, f"Removed {name}.")

    return app


scorers = saved_group(
    "scorer",
    "Keep the reward models that you have trained.",
    SCORERS.all,
    lambda each: f"{each.name}: agrees with {each.accuracy} of held-out votes",
    saving.remove_scorer,
)
classifiers = saved_group(
    "classifier",
    "Keep the classifiers that you have trained.",
    CLASSIFIERS.all,
    lambda each: f"{each.name}: {each.about}",
    saving.remove_classifier,
)


@scorers.command("save")
def save_scorer(
    name: str,
    run: Annotated[str, Option(help="A run of the method reward_models.")],
    trial: Trial = 0,
    as_json: Json = False,
) -> None:
    """Keep a run's scorer, to judge in a peer review or to make best-of-N models."""
    saved = saving.save_scorer(name, run, trial=trial)
    reply(as_json, {"scorer": saved.model_dump()}, f"Saved {saved.name}.")


@classifiers.command("save")
def save_classifier(
    name: str,
    run: Annotated[str, Option(help="A method's run that trained a classifier.")],
    file: Annotated[str | None, Option(help="Which of them. Default: classifier.safetensors.")] = None,
    trial: Trial = 0,
    as_json: Json = False,
) -> None:
    """Keep a run's classifier. Another run then starts from it with --set saved=NAME."""
    saved = saving.save_classifier(name, run, trial=trial, file=file)
    reply(as_json, {"classifier": saved.model_dump()}, f"Saved {saved.name}.")
