"""Each document gets its LLM-written share and its sentences' scores, or the reason that it has none."""

import asyncio
from collections.abc import Callable, Mapping

from steerboard.detect.findings import Finding, ScoredSentence
from steerboard.detect.request import DetectRequest, Document
from steerboard.errors import SteerboardError
from steerboard.files.documents import MOST_CHARACTERS
from steerboard.methods.pald import detector, language
from steerboard.methods.pald.sentences import Sentence, split_sentences
from steerboard.methods.pald.splicing import FEWEST_WORDS
from steerboard.methods.pald.typography import count_disguises
from steerboard.serving.client import Connect, Engine
from steerboard.serving.models import SMALL, Model

MANY_DISGUISES = 5  # A formula or a pasted web page can hold a few.


def plan(request: DetectRequest, models: Mapping[str, Model]) -> list[Finding]:
    return [Finding(id=document.id) for document in request.documents]


async def detect(
    request: DetectRequest,
    models: Mapping[str, Model],
    findings: Mapping[int, Finding],
    connect: Connect,
    changed: Callable[[int], None],
) -> None:
    for position, finding in findings.items():

        def advanced(progress: float, position: int = position) -> None:
            findings[position].progress = progress
            changed(position)

        sentences = await asyncio.to_thread(_screen, request.documents[position], finding)
        if finding.pending:
            # Connecting for each document restarts an engine that has died; one that cannot start ends the run.
            async with connect(models[SMALL.name].on_embedded(), batch=request.queues) as engine:
                try:
                    await _score(engine, request, sentences, finding, advanced)
                except SteerboardError as error:
                    finding.fail(str(error))
        changed(position)


def _screen(document: Document, finding: Finding) -> list[Sentence]:
    """The document's sentences. If it cannot be scored, the finding says why."""
    finding.warnings = list(document.warnings)
    if len(document.text) > MOST_CHARACTERS:
        finding.status = "too_long"
        finding.reason = f"It has {len(document.text):,} characters, and the limit is {MOST_CHARACTERS:,}. Split it."
        return []
    sentences = split_sentences(document.text)
    plain = " ".join(sentence.plain for sentence in sentences)
    finding.words = max(len(language.WORD.findall(plain)), len(document.text.split()) if sentences else 0)
    if document.unreadable:
        finding.status, finding.reason = "unreadable", document.unreadable
    elif not sentences:
        finding.status, finding.reason = "empty", "It holds no text."
    elif language.is_foreign(plain) and (finding.words >= FEWEST_WORDS or not plain.isascii()):
        finding.status, finding.reason = "not_english", "It is not English prose, which is all that the detector knows."
    elif finding.words < FEWEST_WORDS:
        finding.status = "too_short"
        finding.reason = f"Not enough evidence: it takes {FEWEST_WORDS} words, and this has {finding.words}."
    elif (disguises := count_disguises(document.text)) >= MANY_DISGUISES:
        finding.warnings.append(
            f"Its words hold {disguises:,} invisible or look-alike characters. They were read as plain ones."
        )
    return sentences


async def _score(
    engine: Engine,
    request: DetectRequest,
    sentences: list[Sentence],
    finding: Finding,
    advanced: Callable[[float], None],
) -> None:
    fitted, plain = detector.shipped(), [sentence.plain for sentence in sentences]
    signs = await fitted.weigh(plain, engine, advanced)
    reading = await asyncio.to_thread(fitted.read, plain, signs, request.false_alarm_rate, request.calibration)

    for name in ("verdict", "share", "interval", "distribution", "chance", "text_score", "threshold", "humans_as_high"):
        setattr(finding, name, getattr(reading, name))
    finding.sentences = [
        ScoredSentence(start=sentence.start, end=sentence.end, score=round(score, 6), flagged=flagged, evidence=own)
        for sentence, score, flagged, own in zip(
            sentences, reading.scores, reading.flagged, signs.evidence, strict=True
        )
    ]
    if skipped := signs.evidence.count(None):
        what = "This does not" if skipped == len(plain) else f"{skipped:,} of its {len(plain):,} sentences do not"
        finding.warnings.append(f"{what} look like English prose. Such text counts as evidence for neither side.")
    if engine.revision != fitted.revision:
        finding.warnings.append("The detector was fitted on another revision of its model, so it may be less accurate.")
    if request.calibration and request.calibration.detector != fitted.fingerprint:
        finding.warnings.append("The calibration was made with another release's detector. Make it again.")
    finding.status, finding.revision = "scored", engine.revision
