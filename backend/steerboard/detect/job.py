"""Each document gets its LLM-written share and its sentences' scores, or the reason that it has none."""

import asyncio
import re
from collections.abc import Callable, Mapping
from typing import Self

from pydantic import BaseModel, model_validator

from steerboard.detect.detector import Verdict, shipped
from steerboard.detect.sentences import Sentence, passages, split_sentences
from steerboard.errors import SteerboardError
from steerboard.serving.client import Connect, Engine
from steerboard.serving.models import SMALL, Model
from steerboard.serving.protocol import SentenceFeatures, Strict, Text

FEWEST_WORDS = 25
MOST_CHARACTERS = 500_000
MOST_DOCUMENTS = 10_000
WORD = re.compile(r"[^\W\d_]+(?:['’][^\W\d_]+)*|\d+")
COMMON_ENGLISH = re.compile(
    r"\b(?:the|of|and|to|that|is|it|for|with|are|this|be|have|you|not|they|we|my|on|by|from|he|she|at|can|were|had)\b",
    re.IGNORECASE,
)


class Document(Strict):
    id: Text
    text: Text = ""
    unreadable: str | None = None  # Why its file gave no text.


class DetectRequest(Strict):
    documents: list[Document]

    @model_validator(mode="after")
    def check(self) -> Self:
        if not 0 < len(self.documents) <= MOST_DOCUMENTS:
            raise ValueError(f"A run holds 1 to {MOST_DOCUMENTS:,} documents, not {len(self.documents):,}.")
        return self

    @property
    def title(self) -> str:
        first, *others = self.documents
        return f"{len(self.documents):,} documents" if others else first.text.strip() or first.id

    @property
    def model_names(self) -> list[str]:
        return [SMALL.name]

    @property
    def queues(self) -> bool:
        return len(self.documents) > 1


class ScoredSentence(BaseModel):
    start: int
    end: int
    score: float
    flagged: bool


class Finding(BaseModel):
    id: str
    # "scored", or why not: "empty", "too_short", "too_long", "not_english", "unreadable", "error", "stopped", "lost".
    status: str = "waiting"
    reason: str | None = None
    progress: float = 0
    words: int = 0
    verdict: Verdict | None = None
    share: float | None = None
    interval: tuple[float, float] | None = None
    sentences: list[ScoredSentence] = []
    warnings: list[str] = []
    revision: str | None = None

    @property
    def pending(self) -> bool:
        return self.status == "waiting"

    @property
    def done(self) -> bool:
        return self.status not in ("waiting", "stopped", "lost", "error")

    @property
    def error(self) -> str | None:
        return self.reason if self.status == "error" else None

    def fail(self, error: str) -> None:
        self.status, self.reason = "error", error

    def interrupt(self, why: str) -> None:
        if self.pending:
            self.status, self.reason = why, "The run ended before this text was read to its end."

    def blank(self) -> Self:
        return type(self)(id=self.id)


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
                    await _score(engine, sentences, finding, advanced)
                except SteerboardError as error:
                    finding.fail(str(error))
        changed(position)


def _screen(document: Document, finding: Finding) -> list[Sentence]:
    """The document's sentences. If it cannot be scored, the finding says why."""
    if len(document.text) > MOST_CHARACTERS:
        finding.status = "too_long"
        finding.reason = f"It has {len(document.text):,} characters, and the limit is {MOST_CHARACTERS:,}. Split it."
        return []
    sentences = split_sentences(document.text)
    plain = " ".join(sentence.plain for sentence in sentences)
    letters = [character for character in plain if character.isalpha()]
    finding.words = len(WORD.findall(plain))
    if document.unreadable:
        finding.status, finding.reason = "unreadable", document.unreadable
    elif not sentences:
        finding.status, finding.reason = "empty", "It holds no text."
    elif sum(map(str.isascii, letters)) < len(letters) / 2 or (not letters and finding.words >= FEWEST_WORDS):
        finding.status, finding.reason = "not_english", "It is not English prose, which is all that the detector knows."
    elif finding.words < FEWEST_WORDS:
        finding.status = "too_short"
        finding.reason = f"Not enough evidence: it takes {FEWEST_WORDS} words, and this has {finding.words}."
    elif len(COMMON_ENGLISH.findall(plain)) < 0.08 * finding.words:
        finding.warnings.append("This does not look like English prose, so the figures may mean nothing.")
    return sentences


async def _score(
    engine: Engine, sentences: list[Sentence], finding: Finding, advanced: Callable[[float], None]
) -> None:
    detector = shipped()
    features: list[SentenceFeatures] = []
    for passage in passages([sentence.plain for sentence in sentences]):
        features += await engine.score(passage, detector.block)
        advanced(len(features) / len(sentences))

    reading = await asyncio.to_thread(detector.read, features, [len(sentence.plain) for sentence in sentences])
    finding.status, finding.revision = "scored", engine.revision
    finding.verdict, finding.share, finding.interval = reading.verdict, reading.share, reading.interval
    finding.sentences = [
        ScoredSentence(start=sentence.start, end=sentence.end, score=round(score, 6), flagged=flagged)
        for sentence, score, flagged in zip(sentences, reading.scores, reading.flagged, strict=True)
    ]
    if engine.revision != detector.revision:
        finding.warnings.append("The detector was fitted on another revision of its model, so it may be less accurate.")
