"""Calibrations: saved from a run over known human texts, found by name, and made again for a new detector."""

import asyncio
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress

import numpy as np
from pydantic import BaseModel

from steerboard.access import visitors
from steerboard.core.errors import EngineError, InputError, NotFoundError
from steerboard.core.types import storable
from steerboard.detect import model
from steerboard.detect.thresholds import FEWEST_TEXTS, MOST_TEXTS, Calibration, allowed_above
from steerboard.files.tables import folded
from steerboard.kinds.detect.request import DetectRequest, Document, Examined
from steerboard.kinds.detect.result import BUILT_IN, CALIBRATIONS, Detection
from steerboard.kinds.detect.scoring import examine
from steerboard.kinds.result import Result
from steerboard.measures.intervals import Rate
from steerboard.serving.client import Connect
from steerboard.store import runs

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
    if not FEWEST_TEXTS <= len(humans := known_humans(result.documents, calibrating=True)) <= MOST_TEXTS:
        raise InputError(
            f"A calibration takes {FEWEST_TEXTS} to {MOST_TEXTS:,} different English texts, and this run scored "
            f"{len(humans):,}."
        )
    CALIBRATIONS.add(folded(name), {"calibration": calibration_of(name, humans).model_dump(), "run": result.run})
    return next(each for each in listed() if each.name == name)


def remove(name: str) -> None:
    """Delete a calibration. Runs that used it keep their own copy."""
    visitors.require_admin("delete calibrations")
    if find(name) is None:
        raise InputError("The built-in calibration cannot be deleted.")
    CALIBRATIONS.remove(folded(name))


def false_alarms(result: Detection) -> dict[float, Rate]:
    """For each rate that could be chosen, how many of the known human texts would be flagged."""
    request, own, detector = result.request, result.request.calibration, model.shipped()
    humans = known_humans(result.documents, calibrating=request.calibrating)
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


def known_humans(documents: Iterable[Examined], *, calibrating: bool) -> list[Examined]:
    """The known human documents that were scored as English. A text that was given twice counts once."""
    humans = [
        document
        for document in documents
        if (document.known == "human" or (document.known is None and calibrating))
        and any(sentence.evidence is not None for sentence in document.sentences)
    ]
    return list({folded(document.text): document for document in humans}.values())


def calibration_of(name: str, humans: Sequence[Examined]) -> Calibration:
    """A calibration from scored texts. If another detector scored any, it is made again when first used."""

    def level(document: Examined) -> float:
        read = [(each.evidence, each.end - each.start) for each in document.sentences if each.evidence is not None]
        evidence, lengths = np.array(read).T
        return float(np.average(evidence, weights=lengths))

    fingerprint = model.shipped().fingerprint
    return Calibration(
        name=name,
        detector=fingerprint if all(document.detector == fingerprint for document in humans) else "",
        level=round(float(np.mean([level(document) for document in humans])), 4),
        scores=sorted(document.text_score or 0 for document in humans),
    )


def current_or_texts(calibration: Calibration) -> Calibration | list[Document]:
    """The calibration as this detector scores it or, if that has yet to be made, the texts to make it from."""
    fingerprint = model.shipped().fingerprint
    if calibration.detector == fingerprint:
        return calibration
    if saved := CALIBRATIONS.get(folded(calibration.name)):
        if saved.calibration.detector == fingerprint:
            return saved.calibration
        with suppress(NotFoundError):
            if (request := DetectRequest(**runs.load(saved.run).request)).calibrating:
                return [document for document in request.documents if document.known in (None, "human")]
    raise _refusal(calibration, "the run that held its texts is gone")


async def current(calibration: Calibration, connect: Connect, tell: Callable[[str], None]) -> Calibration:
    if isinstance(found := await asyncio.to_thread(current_or_texts, calibration), Calibration):
        return found
    examined = [Examined(id=document.id, text=document.text) for document in found]
    for number, (document, finding) in enumerate(zip(found, examined, strict=True), start=1):
        tell(
            f"Making the calibration again for the new detector: text {number:,} of {len(found):,}. This happens once."
        )
        await examine(document, finding, connect, batch=True)
        if finding.error:
            raise EngineError(finding.error)
    if len(humans := known_humans(examined, calibrating=True)) < FEWEST_TEXTS:
        raise _refusal(calibration, f"this one can score only {len(humans)} of its texts")
    remade = calibration_of(calibration.name, humans)
    if saved := await asyncio.to_thread(CALIBRATIONS.get, key := folded(remade.name)):
        await asyncio.to_thread(CALIBRATIONS.replace, key, {"calibration": remade.model_dump(), "run": saved.run})
    return remade


def _refusal(calibration: Calibration, why: str) -> InputError:
    return InputError(
        f"The calibration '{calibration.name[:80]}' was made with another detector, and {why}. Choose the built-in "
        "calibration, or delete this one and add it again from its texts, on the Calibrate page or with "
        "'steerboard calibrations add'."
    )
