"""Calibrations: saved from a run over known human texts, and found again by name."""

from pydantic import BaseModel

from steerboard.detect.findings import Examined
from steerboard.errors import InputError, UnknownError
from steerboard.files.tables import folded
from steerboard.measures.intervals import Rate
from steerboard.methods.pald import detector
from steerboard.methods.pald.gate import FEWEST_TEXTS, MOST_TEXTS, Calibration
from steerboard.methods.pald.sentences import split_sentences
from steerboard.service.access import visitors
from steerboard.service.results import Detection, Result
from steerboard.serving.protocol import storable
from steerboard.store import calibrations as stored

BUILT_IN = detector.BUILT_IN
NAME_CHARACTERS = 80
RATES = (0.001, 0.005, 0.01, 0.02, 0.05, 0.1)  # Those that the pages offer.


class Saved(BaseModel):
    name: str
    texts: int
    run: str
    created: float


def listed() -> list[Saved]:
    return [
        Saved(name=own["name"], texts=len(own["scores"]), run=row["run_id"], created=row["created"])
        for row in stored.rows()
        for own in [row["definition"]]
    ]


def find(name: str) -> Calibration | None:
    """None is the built-in one."""
    if folded(name) in ("", folded(BUILT_IN)):
        return None
    saved = {row["key"]: Calibration(**row["definition"]) for row in stored.rows()}
    if (found := saved.get(folded(name))) is None:
        names = ", ".join([BUILT_IN, *(each.name for each in saved.values())])
        raise UnknownError(f"There is no calibration '{name[:NAME_CHARACTERS]}'. There are: {names}.")
    return found


def checked_name(name: str) -> str:
    name = " ".join(storable(name).replace("\0", "").split())
    if not 0 < len(name) <= NAME_CHARACTERS:
        raise InputError(f"A calibration's name holds 1 to {NAME_CHARACTERS} characters, not {len(name):,}.")
    if folded(name) in map(folded, [BUILT_IN, *(each.name for each in listed())]):
        raise InputError(f"There is already a calibration called '{name}'. Choose another name, or delete that one.")
    return name


def save(name: str, result: Result) -> Saved:
    visitors.require_member("save calibrations")
    name, fitted = checked_name(name), detector.shipped()
    if not isinstance(result, Detection) or not result.request.calibrating:
        raise InputError("A calibration is made from a run over texts that are known to be human.")
    if result.status != "finished":
        raise InputError(f"The run is {result.status}. A calibration needs it to finish. {result.error or ''}".strip())
    if not FEWEST_TEXTS <= len(humans := known_humans(result)) <= MOST_TEXTS:
        raise InputError(
            f"A calibration takes {FEWEST_TEXTS} to {MOST_TEXTS:,} different English texts, and this run scored "
            f"{len(humans):,}."
        )
    texts = [[sentence.plain for sentence in split_sentences(document.text)] for document in humans]
    evidence = [[sentence.evidence for sentence in document.sentences] for document in humans]
    stored.add(folded(name), fitted.calibrate(name, texts, evidence).model_dump(), result.run)
    return next(each for each in listed() if each.name == name)


def remove(name: str) -> None:
    """Runs that used it keep their own copy."""
    visitors.require_admin("delete calibrations")
    if find(name) is None:
        raise InputError("The built-in calibration cannot be deleted.")
    stored.remove(folded(name))


def known_humans(result: Detection) -> list[Examined]:
    """Those that were scored as English. A text that was given twice counts once."""
    humans = [
        document
        for document in result.documents
        if (document.known == "human" or (document.known is None and result.request.calibrating))
        and any(sentence.evidence is not None for sentence in document.sentences)
    ]
    return list({folded(document.text): document for document in humans}.values())


def false_alarms(result: Detection) -> dict[float, Rate]:
    """For each rate that could be chosen, how many of the known human texts would be flagged."""
    scores, request = [document.text_score or 0 for document in known_humans(result)], result.request
    bars = {
        rate: detector.shipped().threshold(rate, request.calibration) for rate in {*RATES, request.false_alarm_rate}
    }
    return {
        rate: Rate(count=sum(score > bars[rate] for score in scores), total=len(scores))
        for rate in (sorted(bars) if scores else [])
    }
