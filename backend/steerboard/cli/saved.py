"""The commands under scorers, classifiers and calibrations."""

from collections.abc import Callable
from pathlib import Path
from typing import Annotated, TypeVar, cast

import typer
from pydantic import BaseModel

from steerboard import runs
from steerboard.cli import results
from steerboard.cli.jobs import Columns, read_documents
from steerboard.cli.output import Json, print_json, say
from steerboard.core.formatting import when
from steerboard.detect.thresholds import FALSE_ALARM_RATE
from steerboard.kinds.detect import calibrations, summary
from steerboard.kinds.detect.result import Detection
from steerboard.kinds.method import saving
from steerboard.training.classifiers.blueprint import CLASSIFIERS
from steerboard.training.scorer import SCORERS

T = TypeVar("T", bound=BaseModel)
Trial = Annotated[int, typer.Option(help="In a sweep. From 0.")]


def _group(
    noun: str, about: str, listed: Callable[[], list[T]], line: Callable[[T], str], remove: Callable[[str], None]
) -> typer.Typer:
    """The commands that every type of saved thing has: list and remove."""
    app = typer.Typer(name=f"{noun}s", help=about, no_args_is_help=True, rich_markup_mode=None)

    @app.command("list", help=f"List the saved {noun}s.")
    def list_saved(as_json: Json = False) -> None:
        saved = listed()
        if as_json:
            print_json({f"{noun}s": [each.model_dump() for each in saved]})
            return
        for each in saved:
            say(line(each))
        say(f"{len(saved):,} saved.", dim=True)

    @app.command("remove", help="Remove one. The results that used it stay as they are.")
    def remove_saved(name: str, as_json: Json = False) -> None:
        remove(name)
        print_json({"removed": name}) if as_json else say(f"Removed {name}.")

    return app


GROUPS = scorers, classifiers, calibration_commands = (
    _group(
        "scorer",
        "Keep the reward models that you have trained.",
        SCORERS.all,
        lambda each: f"{each.name}: agrees with {each.accuracy} of held-out votes",
        saving.remove_scorer,
    ),
    _group(
        "classifier",
        "Keep the classifiers that you have trained.",
        CLASSIFIERS.all,
        lambda each: f"{each.name}: {each.about}",
        saving.remove_classifier,
    ),
    _group(
        "calibration",
        "Calibrate the detector on your own human texts.",
        calibrations.listed,
        lambda each: f"{each.name}: {each.texts:,} texts, {when(each.created)}",
        calibrations.remove,
    ),
)


@scorers.command("save")
def save_scorer(
    name: str,
    run: Annotated[str, typer.Option(help="A run of the method reward_models.")],
    trial: Trial = 0,
    as_json: Json = False,
) -> None:
    """Keep a run's scorer, to judge in a peer review or to make best-of-N models."""
    saved = saving.save_scorer(name, run, trial=trial)
    print_json({"scorer": saved.model_dump()}) if as_json else say(f"Saved {saved.name}.")


@classifiers.command("save")
def save_classifier(
    name: str,
    run: Annotated[str, typer.Option(help="A method's run that trained a classifier.")],
    file: Annotated[str | None, typer.Option(help="Which of them. Default: classifier.safetensors.")] = None,
    trial: Trial = 0,
    as_json: Json = False,
) -> None:
    """Keep a run's classifier. Another run then starts from it with --set saved=NAME."""
    saved = saving.save_classifier(name, run, trial=trial, file=file)
    print_json({"classifier": saved.model_dump()}) if as_json else say(f"Saved {saved.name}.")


@calibration_commands.command("add")
def add_calibration(
    name: str,
    files: Annotated[list[Path], typer.Argument(help="Texts that people wrote: documents, zips or tables.")],
    columns: Columns = None,
    as_json: Json = False,
) -> None:
    """Measure the false alarms on known human texts, and save a calibration for their kind."""
    name = calibrations.checked_name(name)
    run_id = runs.start("detect", {"documents": read_documents(files, columns), "calibrating": True})
    result = cast(Detection, results.follow(run_id))
    saved, rates = calibrations.save(name, result), calibrations.false_alarms(result)
    if as_json:
        before = [{"rate": rate, "flagged": found.count, "texts": found.total} for rate, found in rates.items()]
        print_json({"calibration": saved.model_dump(), "run": result.run, "false_alarms": before})
        return
    for rate, found in rates.items():
        say(f"Set to {summary.rate(rate)}, the built-in calibration flags {found}.")
    say(f"Saved {saved.name}. {summary.promise(saved.texts, FALSE_ALARM_RATE)}", bold=True)
