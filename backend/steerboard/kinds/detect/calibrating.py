"""Making a calibration from a run's findings, and making it again when the detector has changed."""

import asyncio
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress

import numpy as np
from pydantic import BaseModel

from steerboard.core.errors import EngineError, InputError, NotFoundError
from steerboard.detect import model
from steerboard.detect.thresholds import FEWEST_TEXTS, Calibration
from steerboard.files.tables import folded
from steerboard.kinds.detect.findings import Examined
from steerboard.kinds.detect.request import DetectRequest, Document
from steerboard.kinds.detect.scoring import examine
from steerboard.serving.client import Connect
from steerboard.store import runs
from steerboard.store.assets import AssetStore


class StoredCalibration(BaseModel):
    calibration: Calibration
    run: str  # It holds the texts, and may have been deleted.
    created: float


CALIBRATIONS = AssetStore("calibration", StoredCalibration)  # By name, in one letter case.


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
