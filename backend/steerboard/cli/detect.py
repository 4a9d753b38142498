"""The command detect, and those under calibrations."""

from functools import partial
from pathlib import Path
from typing import Annotated, cast

from typer import Argument, Option

from steerboard import runs
from steerboard.cli.options import Detach, Json, pairs
from steerboard.cli.output import print_json, say
from steerboard.cli.results import conclude, follow
from steerboard.cli.saved import saved_group
from steerboard.core.errors import InputError
from steerboard.core.formatting import when
from steerboard.detect.thresholds import FALSE_ALARM_RATE
from steerboard.files.text import read_bytes
from steerboard.kinds.detect import calibrations, summary
from steerboard.kinds.detect.intake import Source, gather
from steerboard.kinds.detect.request import Document
from steerboard.kinds.detect.result import Detection

Columns = Annotated[list[str] | None, Option("--column", metavar="ROLE=HEADER", help="For text, id or label.")]

app = saved_group(
    "calibration",
    "Calibrate the detector on your own human texts.",
    calibrations.listed,
    lambda each: f"{each.name}: {each.texts:,} texts, {when(each.created)}",
    calibrations.remove,
)


def detect(
    files: Annotated[
        list[Path],
        Argument(
            help="TXT, Markdown, HTML, DOCX, ODT, RTF, PDF, zips, tables of id, text, or GPTZero or Pangram JSON."
        ),
    ],
    false_alarm_rate: Annotated[float, Option(help="The share of human texts that may get a flag.")] = FALSE_ALARM_RATE,
    calibration: Annotated[str | None, Option(help="A saved one's name.")] = None,
    columns: Columns = None,
    detach: Detach = False,
    as_json: Json = False,
) -> None:
    """Estimate how much of each text an LLM wrote, and which sentences."""
    fields = {"false_alarm_rate": false_alarm_rate, "calibration": calibration}
    conclude(runs.start("detect", {"documents": _read_documents(files, columns), **fields}), as_json, detach)


@app.command("add")
def add_calibration(
    name: str,
    files: Annotated[list[Path], Argument(help="Texts that people wrote: documents, zips or tables.")],
    columns: Columns = None,
    as_json: Json = False,
) -> None:
    """Measure the false alarms on known human texts, and save a calibration for their kind."""
    name = calibrations.checked_name(name)
    run_id = runs.start("detect", {"documents": _read_documents(files, columns), "calibrating": True})
    result = cast(Detection, follow(run_id))
    saved, rates = calibrations.save(name, result), calibrations.false_alarms(result)
    if as_json:
        before = [{"rate": rate, "flagged": found.count, "texts": found.total} for rate, found in rates.items()]
        print_json({"calibration": saved.model_dump(), "run": result.run, "false_alarms": before})
        return
    for rate, found in rates.items():
        say(f"Set to {summary.rate(rate)}, the built-in calibration flags {found}.")
    say(f"Saved {saved.name}. {summary.promise(saved.texts, FALSE_ALARM_RATE)}", bold=True)


def _read_documents(files: list[Path], columns: list[str] | None) -> list[Document]:
    if missing := [path for path in files if not path.exists()]:
        raise InputError(f"There is no file {missing[0]}.")
    return gather(Source(str(path), partial(read_bytes, path), columns=pairs(columns, "--column")) for path in files)
