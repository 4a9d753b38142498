"""What a detection run finds."""

from typing import Self

from pydantic import BaseModel, Field

from steerboard.detect.request import Outside
from steerboard.measures.intervals import Rate
from steerboard.methods.pald.gate import Verdict
from steerboard.methods.pald.labels import Author


class ScoredSentence(BaseModel):
    start: int
    end: int
    score: float
    flagged: bool
    evidence: float | None = Field(None, description="Its log-odds without its neighbours. null if it is not English.")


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
    distribution: list[float] = Field([], description="The chance that the share is nearest to 0%, 5%, … 100%.")
    chance: float | None = Field(None, description="That an LLM wrote any of it, from even odds.")
    text_score: float | None = Field(None, description="Sentences are flagged only if it is above the threshold.")
    threshold: float | None = None
    humans_as_high: Rate | None = Field(None, description="The calibration's texts that scored at least as high.")
    sentences: list[ScoredSentence] = []
    warnings: list[str] = []
    revision: str | None = None

    @property
    def flagged(self) -> bool:
        return any(sentence.flagged for sentence in self.sentences)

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


class Examined(Finding):
    """A finding beside what it was given. Only the request stores these."""

    text: str = Field("", description="What the offsets index.")
    known: Author | None = None
    others: list[Outside] = []
