"""Calibrations: saved from a run over known human texts, and found again by name."""

from pydantic import BaseModel

from steerboard.access import visitors
from steerboard.core.errors import InputError, NotFoundError
from steerboard.core.types import storable
from steerboard.detect import model
from steerboard.detect.thresholds import FEWEST_TEXTS, MOST_TEXTS, Calibration, allowed_above
from steerboard.files.tables import folded
from steerboard.kinds.detect import calibrating
from steerboard.kinds.detect.calibrating import CALIBRATIONS
from steerboard.kinds.detect.findings import Examined
from steerboard.kinds.detect.result import BUILT_IN, Detection
from steerboard.kinds.result import Result
from steerboard.measures.intervals import Rate

NAME_CHARACTERS = 80
RATES = (0.001, 0.005, 0.01, 0.02, 0.05, 0.1)  # The false-alarm rates that the pages offer.


class Saved(BaseModel):
    name: str
    texts: int
    run: str
    created: float


def listed() -> list[Saved]:
    saved = [
        Saved(name=each.calibration.name, texts=len(each.calibration.scores), run=each.run, created=each.created)
        for each in CALIBRATIONS.all()
    ]
    return sorted(saved, key=lambda each: folded(each.name))


def find(name: str) -> Calibration | None:
    """The calibration of that name. None stands for the built-in one."""
    if folded(name) in ("", folded(BUILT_IN)):
        return None
    if (found := CALIBRATIONS.get(folded(name))) is None:
        names = ", ".join([BUILT_IN, *(each.name for each in listed())])
        raise NotFoundError(f"There is no calibration '{name[:NAME_CHARACTERS]}'. There are: {names}.")
    return found.calibration


def checked_name(name: str) -> str:
    name = " ".join(storable(name).replace("\0", "").split())
    if not 0 < len(name) <= NAME_CHARACTERS:
        raise InputError(f"A calibration's name holds 1 to {NAME_CHARACTERS} characters, not {len(name):,}.")
    if folded(name) in map(folded, [BUILT_IN, *(each.name for each in listed())]):
        raise InputError(f"There is already a calibration called '{name}'. Choose another name, or delete that one.")
    return name


def save(name: str, result: Result) -> Saved:
    visitors.require_member("save calibrations")
    name = checked_name(name)
    if not isinstance(result, Detection) or not result.request.calibrating:
        raise InputError("A calibration is made from a run over texts that are known to be human.")
    if result.status != "finished":
        raise InputError(f"The run is {result.status}. A calibration needs it to finish. {result.error or ''}".strip())
    if not FEWEST_TEXTS <= len(humans := known_humans(result)) <= MOST_TEXTS:
        raise InputError(
            f"A calibration takes {FEWEST_TEXTS} to {MOST_TEXTS:,} different English texts, and this run scored "
            f"{len(humans):,}."
        )
    CALIBRATIONS.add(
        folded(name), {"calibration": calibrating.calibration_of(name, humans).model_dump(), "run": result.run}
    )
    return next(each for each in listed() if each.name == name)


def remove(name: str) -> None:
    """Delete a calibration. Runs that used it keep their own copy."""
    visitors.require_admin("delete calibrations")
    if find(name) is None:
        raise InputError("The built-in calibration cannot be deleted.")
    CALIBRATIONS.remove(folded(name))


def known_humans(result: Detection) -> list[Examined]:
    return calibrating.known_humans(result.documents, calibrating=result.request.calibrating)


def false_alarms(result: Detection) -> dict[float, Rate]:
    """For each rate that could be chosen, how many of the known human texts would be flagged."""
    humans, request, detector = known_humans(result), result.request, model.shipped()
    own = request.calibration
    comparable = own is None or own.detector == detector.fingerprint

    def flagged(document: Examined, rate: float) -> bool:
        if rate == request.false_alarm_rate or document.text_score is None or document.humans_as_high is None:
            return document.flagged
        if comparable and document.detector == detector.fingerprint:
            return document.text_score > detector.threshold(rate, own)
        # Another detector's scores are not here, but the text's rank among them was stored.
        return document.humans_as_high.count <= allowed_above(document.humans_as_high.total, rate)

    rates = sorted({*RATES, request.false_alarm_rate}) if humans else []
    return {rate: Rate.among(flagged(document, rate) for document in humans) for rate in rates}
