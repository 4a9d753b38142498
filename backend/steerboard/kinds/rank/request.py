"""What a leaderboard is asked for, and what it holds."""

from typing import ClassVar

from pydantic import BaseModel, Field

from steerboard.core.types import Text
from steerboard.files.text import MAX_LARGE_BYTES
from steerboard.files.uploads import Upload
from steerboard.kinds.base import Item, Request

MOST_FILES = 50


class VoteFile(Upload):
    most_bytes: ClassVar[int | None] = MAX_LARGE_BYTES


class RankRequest(Request):
    data_fields = {"files"}
    origin_fields = {"source", "notes", "run"}

    files: list[VoteFile] = Field([], max_length=MOST_FILES, description="Votes, and the texts that they refer to.")
    run: Text = Field("", description="Or a run whose votes to rank. With neither, the simulated example.")
    source: Text = Field("", max_length=500, description="What to call the votes.")
    notes: list[Text] = Field([], max_length=MOST_FILES, description="What was left out in reading them.")
    style_control: bool = Field(
        False, description="Rate the models as if their answers had the same length and layout."
    )
    self_votes: bool = Field(False, description="Count a model's votes on its own answers.")
    merge_case: bool = Field(False, description="Take names that differ only in letter case for one model.")
    resamples: int | None = Field(
        None, ge=100, le=2_000, description="By default 1,000, or 200 for many votes or models."
    )
    seed: int = Field(0, ge=0, lt=2**31)

    @property
    def title(self) -> str:
        return self.source[:100].strip() + (", with style control" if self.style_control else "")

    @property
    def queues(self) -> bool:
        return False


class Standing(BaseModel):
    model: str
    rating: float
    lower: float
    upper: float
    rank: int
    votes: int
    group: int = Field(description="From 1. Ratings and ranks compare within a group only.")
    wins: int
    ties: int
    losses: int
    win_rate: float = Field(description="A tie is half a win.")
    seconds: float | None = Field(None, description="An answer's mean, as are the next two.")
    cost: float | None = None
    words: float | None = None


class Effect(BaseModel):
    """The rating points that an answer gains from one standard deviation more of a style."""

    style: str
    value: float
    lower: float
    upper: float


class Board(BaseModel):
    models: list[Standing] = []
    votes: int = 0
    questions: int = 0
    effects: list[Effect] = []
    warnings: list[str] = []


class Standings(Board):
    categories: dict[str, Board] = {}
    unscored: int = 0
    self_battles: int = 0
    self_votes: int = Field(0, description="Those that were left out.")
    namesakes: list[list[str]] = []
    has_styles: bool = False
    has_self_votes: bool = False
    rows: int = Field(0, description="Counted or not.")
    resamples: int = 0


class Leaderboard(Standings, Item):
    data_fingerprint: str = ""
