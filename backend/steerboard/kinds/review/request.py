"""What a peer review is asked to do, and what it keeps of each judge's verdicts."""

from typing import Annotated, Literal, Self

from pydantic import BaseModel, Field, model_validator

from steerboard.core.types import Strict, Text
from steerboard.kinds.base import Item, Request
from steerboard.serving.batches import evenly
from steerboard.serving.protocol import check_prompt
from steerboard.votes.roles import LONGEST_NAME

Digest = Annotated[str, Field(pattern=r"^[0-9a-f]{32}$")]
MOST_QUESTIONS, MOST_REVIEWS, MOST_JUDGES, MOST_MODELS = 5_000, 20_000, 20, 50


class Entry(Strict):
    """A question, and each model's answer to it."""

    id: Text = Field(max_length=500)
    prompt: Text
    answers: dict[Text, Text] = Field(min_length=2, max_length=MOST_MODELS)
    category: Text = ""
    better: Text | None = Field(None, description="In a test for judges: the key of the better answer.")


class ReviewRequest(Request):
    data_fields = {"questions"}
    origin_fields = {"authors", "source", "evaluation", "kin", "scorers"}

    evaluation: Text = Field(
        "", description="The evaluation whose answers are reviewed, and whose votes check the judges."
    )
    questions: list[Entry] = Field([], max_length=MOST_QUESTIONS, description="With neither, the built-in test.")
    authors: dict[Text, Text] = Field({}, description="The model behind each label, where it is known.")
    kin: dict[Text, list[Text]] = Field({}, description="Filled in: the labels that share each judge's weights.")
    source: Text = Field("", max_length=500)
    judges: list[Text] = Field([], max_length=MOST_JUDGES, description="By default, the evaluation's own models.")
    scorers: dict[Text, Digest] = Field({}, description="Filled in: the judges that are saved scorers.")
    sample: int | None = Field(None, ge=1, description="Review only this many questions, evenly spread.")
    self_review: bool = Field(False, description="Count a judge's verdicts on its own answers.")
    seed: int = Field(0, ge=0, lt=2**31)

    @model_validator(mode="after")
    def check(self) -> Self:
        self.judges = list(dict.fromkeys(self.judges))
        for each in self.questions:
            check_prompt(each.prompt, f"Question {each.id}")
            is_labelled_pair = each.better in each.answers and len(each.answers) == 2
            if not (is_labelled_pair if self.is_test else each.better is None):
                raise ValueError(f"Question {each.id}: in a test, each has two answers, and names the better.")
            if not all(0 < len(label) <= LONGEST_NAME for label in each.answers):
                raise ValueError(f"Question {each.id}: a model's name holds 1 to {LONGEST_NAME} characters.")
        if len({each.id for each in self.questions}) < len(self.questions):
            raise ValueError("Each question needs an id of its own.")
        if (count := len({label for each in self.questions for label in each.answers})) > MOST_MODELS:
            raise ValueError(f"A peer review takes up to {MOST_MODELS} models, not {count:,}.")
        return self

    @property
    def is_test(self) -> bool:
        return bool(self.questions) and self.questions[0].better is not None

    @property
    def asked(self) -> list[int]:
        return evenly(len(self.questions), self.sample)

    def label_of(self, judge: str) -> str:
        """A judge that is also a contestant goes by that one's label."""
        return next((label for label, model in self.authors.items() if model == judge), judge)

    def is_own(self, review: "Review") -> bool:
        """Whether its judge wrote one of the answers, under any label."""
        return not {review.model_a, review.model_b}.isdisjoint(self.kin.get(review.judge, ()))

    @property
    def title(self) -> str:
        return f"{'Judges tested on' if self.is_test else 'Peer review of'} {self.source or 'your answers'}"

    @property
    def model_names(self) -> list[str]:
        return [judge for judge in self.judges if judge not in self.scorers]


class Verdict(BaseModel):
    choice: Literal["first", "second", "tie"] | None = Field(description="Of the answers as shown. null is unscored.")
    said: str


class Review(Item):
    """One judge on one pair."""

    question: int
    model_a: str
    model_b: str
    judge: str
    verdicts: list[Verdict] = Field([], description="With model_a shown first, and then with model_b.")
    revision: str | None = None
