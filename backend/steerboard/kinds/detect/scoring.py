"""One document gets its verdict, share and sentences' scores, or the reason that it has none."""

import asyncio
from collections.abc import Callable

from steerboard.core.errors import SteerboardError
from steerboard.detect import model
from steerboard.detect.prose import FEWEST_WORDS, Prose, is_foreign, lacks_spaces, prose_of
from steerboard.detect.sentences import count_disguises
from steerboard.detect.thresholds import FALSE_ALARM_RATE, Calibration
from steerboard.files.documents.limits import MOST_CHARACTERS
from steerboard.kinds.detect.request import Document, Finding, ScoredSentence
from steerboard.serving.client import Connect, Engine
from steerboard.serving.models import DETECTOR

MANY_DISGUISES = 5  # A formula or a pasted web page can hold a few.


async def examine(
    document: Document,
    finding: Finding,
    connect: Connect,
    advanced: Callable[[float], None] = lambda part: None,
    rate: float = FALSE_ALARM_RATE,
    calibration: Calibration | None = None,
    *,
    batch: bool,
) -> None:
    if prose := await asyncio.to_thread(_screen, document, finding):
        # Connecting for each document restarts an engine that has died; one that cannot start ends the run.
        async with connect(DETECTOR, batch=batch) as engine:
            try:
                await _score(engine, prose, finding, rate, calibration, advanced)
            except SteerboardError as error:
                finding.fail(str(error))


def _screen(document: Document, finding: Finding) -> Prose | None:
    """The document's prose, or None if it cannot be scored. The finding then says why."""

    def refuse(status: str, reason: str) -> Prose | None:
        finding.status, finding.reason = status, reason
        return None

    text, finding.warnings = document.text, list(document.warnings)
    if document.unreadable:
        return refuse("unreadable", document.unreadable)
    if len(text) > MOST_CHARACTERS:
        return refuse("too_long", f"It has {len(text):,} characters, and the limit is {MOST_CHARACTERS:,}. Split it.")
    if lacks_spaces(text):
        return refuse("not_english", f"It is not English prose: its {len(text):,} characters have hardly any spaces.")

    prose = prose_of(text)
    plain = " ".join(sentence.plain for sentence in prose.sentences)
    finding.words, finding.excluded = prose.words, prose.excluded
    if not prose.sentences and not prose.excluded:
        return refuse("empty", "It holds no text.")
    if is_foreign(plain) and (finding.words >= FEWEST_WORDS or not plain.isascii()):
        return refuse("not_english", "It is not English prose, which is all that the detector knows.")
    if finding.words < FEWEST_WORDS:
        besides = " besides its references, quotations and code" if prose.excluded else ""
        reason = f"Not enough evidence: it takes {FEWEST_WORDS} words, and this has {finding.words}{besides}."
        return refuse("too_short", reason)
    if (disguises := count_disguises(text)) >= MANY_DISGUISES:
        finding.warnings.append(
            f"Its words hold {disguises:,} invisible or look-alike characters. They were read as plain ones."
        )
    return prose


async def _score(
    engine: Engine,
    prose: Prose,
    finding: Finding,
    rate: float,
    calibration: Calibration | None,
    advanced: Callable[[float], None],
) -> None:
    detector, readable = model.shipped(), prose.readable
    sentences = [ScoredSentence(start=each.start, end=each.end, score=0, flagged=False) for each in prose.sentences]
    if len(readable) < len(sentences) and len(" ".join(readable).split()) < FEWEST_WORDS:
        finding.warnings.append("This does not look like English prose, which is all that the detector knows.")
        finding.verdict, finding.share, finding.interval, finding.chance = "cannot tell", 0.5, (0, 1), 0.5
    else:
        evidence = await model.read_evidence(readable, engine, advanced)
        reading = await asyncio.to_thread(detector.read, evidence, rate, calibration)
        for name in vars(reading).keys() - {"scores", "flagged"}:
            setattr(finding, name, getattr(reading, name))
        read = [sentence for sentence, english in zip(sentences, prose.english, strict=True) if english]
        for sentence, score, flagged, llm in zip(read, reading.scores, reading.flagged, evidence.llm, strict=True):
            sentence.score, sentence.flagged, sentence.evidence = score, flagged, float(llm)
        if skipped := len(sentences) - len(read):
            finding.warnings.append(
                f"{skipped:,} of its {len(sentences):,} sentences do not look like English prose, and are not counted."
            )
    finding.sentences, finding.revision, finding.detector = sentences, engine.revision, detector.fingerprint
    finding.status = "scored"
