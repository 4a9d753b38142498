"""What a detection run is asked."""

from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from steerboard.core.errors import InputError
from steerboard.core.formatting import count
from steerboard.core.types import Strict, Text
from steerboard.detect.labels import Author
from steerboard.detect.thresholds import FALSE_ALARM_RATE, HIGHEST_RATE, LOWEST_RATE, Calibration
from steerboard.kinds.base import Request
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
