"""What a detection run is asked, and what it finds in each document."""

from typing import Annotated, Literal, Self

from pydantic import BaseModel, Field, model_validator

from steerboard.core.errors import InputError
from steerboard.core.formatting import count
from steerboard.core.types import Strict, Text
from steerboard.detect.exclusions import Exclusion
from steerboard.detect.labels import Author
from steerboard.detect.model import WIDE, LlmRole
from steerboard.detect.thresholds import FALSE_ALARM_RATE, HIGHEST_RATE, LOWEST_RATE, Calibration, Verdict
from steerboard.kinds.base import Item, Request
from steerboard.measures.intervals import Rate
from steerboard.serving.models import DETECTOR

MOST_DOCUMENTS = 10_000

Fraction = Annotated[float, Field(ge=0, le=1.001)]  # Other tools' rounding can pass 1.


class Outside(Strict):
    """Another detector's result."""

    tool: Literal["GPTZero", "Pangram"]
    verdict: Text | None = None
    share: Fraction | None = None
    assisted: Fraction | None = None
    chance: Fraction | None = None
    spans: list[tuple[int, int]] = []  # What it marked, as offsets in our document's text.


class Document(Strict):
    id: Text
    text: Text = ""
    unreadable: Text | None = None  # Why its file gave no text.
    warnings: list[Text] = []  # From reading its file.
    known: Author | None = None
    others: list[Outside] = []


class DetectRequest(Request):
    documents: list[Document]
    false_alarm_rate: float = Field(FALSE_ALARM_RATE, ge=LOWEST_RATE, le=HIGHEST_RATE)
    calibration: Calibration | None = Field(None, description="A saved one's name will do. The run keeps a copy.")
    calibrating: bool = Field(False, description="The documents are known to be human, and may become a calibration.")

    @model_validator(mode="after")
    def check(self) -> Self:
        check_count(len(self.documents))
        return self

    @property
    def title(self) -> str:
        first, *others = self.documents
        if self.calibrating:
            return f"Calibration on {count(len(self.documents), 'text')}"
        return f"{len(self.documents):,} documents" if others else first.text.strip() or first.id

    @property
    def model_names(self) -> list[str]:
        return [DETECTOR.name]

    @property
    def queues(self) -> bool:
        return len(self.documents) > 1


def check_count(documents: int) -> None:
    if not 0 < documents <= MOST_DOCUMENTS:
        raise InputError(f"A run holds 1 to {MOST_DOCUMENTS:,} documents, not {documents:,}.")


class ScoredSentence(BaseModel):
    start: int
    end: int
    score: float
    flagged: bool
    evidence: float | None = Field(None, description="Its wording's log-odds. null if it is not English.")


class Finding(Item):
    id: str
    # "scored", or why not: "empty", "too_short", "too_long", "not_english", "unreadable", "error", "stopped", "lost".
    status: str = "waiting"
    error: str | None = Field(None, exclude=True)  # It is stored and exported as `reason`.
    reason: str | None = None
    progress: float = 0
    words: int = 0
    verdict: Verdict | None = None
    role: LlmRole | None = Field(None, description="Whether the LLM wrote the flagged sentences, or edited a person's.")
    share: float | None = None
    interval: tuple[float, float] | None = None
    distribution: list[float] = Field([], description="The chance that the share is nearest to 0%, 5%, … 100%.")
    chance: float | None = Field(None, description="That an LLM wrote any of it, from even odds.")
    text_score: float | None = Field(None, description="Sentences are flagged only if it is above the threshold.")
    threshold: float | None = None
    humans_as_high: Rate | None = Field(None, description="The calibration's texts that scored at least as high.")
    sentences: list[ScoredSentence] = []
    excluded: list[Exclusion] = Field([], description="What was neither read nor counted in the share.")
    warnings: list[str] = []
    revision: str | None = None
    detector: str | None = Field(None, description="The fingerprint of the detector that scored it.")

    @property
    def clear_share(self) -> float | None:
        """The share, if it is sure enough to be shown as a figure or sorted on."""
        if self.interval is None or self.verdict == "cannot tell" or self.interval[1] - self.interval[0] > WIDE:
            return None
        return self.share

    @property
    def tabled_share(self) -> float | None:
        """The share for spreadsheets and means. An older result, which has no fingerprint, keeps its share."""
        return self.clear_share if self.detector else self.share

    @property
    def flagged(self) -> bool:
        return any(sentence.flagged for sentence in self.sentences)

    def fail(self, error: str) -> None:
        super().fail(error)
        self.reason = error

    def interrupt(self, status: str) -> None:
        if self.pending:
            self.status, self.reason = status, "The run ended before this text was read to its end."

    def blank(self) -> Self:
        return type(self)(id=self.id)


class Examined(Finding):
    """A finding beside what it was given. Only the request stores these."""

    text: str = Field("", description="What the offsets index.")
    known: Author | None = None
    others: list[Outside] = []
