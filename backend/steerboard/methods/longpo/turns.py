"""A question about one passage, with the model's answer from that passage (yS) and from the whole document (yL)."""

import random
import re
from collections.abc import Sequence
from typing import NamedTuple

from steerboard.labeller.labels import outcome_of
from steerboard.measures.overlap import words_of
from steerboard.methods.asking import ask_all
from steerboard.methods.contract import Run
from steerboard.methods.longpo.data import Document, Question, Settings
from steerboard.serving.protocol import Sampling

ASKING = "{passage}\n\nWrite one short question about a fact in the text above."
QUESTION = "Answer from the text above, in a few words. {question}"
QUESTION_TOKENS = 32


class Turn(NamedTuple):
    passage: str
    question: str
    right: str  # The right answer, used only for scoring. It is blank if unknown.
    short: str
    short_ended: bool
    long: str
    long_ended: bool

    @property
    def target(self) -> str:
        return self.right or self.short

    @property
    def flaw(self) -> str | None:
        """Why this turn cannot be a preference pair, or None if it can."""
        if not self.question:
            return "where it wrote no question"
        if not (self.short and self.long):
            return "empty"
        if words_of(self.short) == words_of(self.long):
            return "identical"
        return None if outcome_of(self.short, self.question) == "answered" else "refused or repetitive"


def prompt(text: str, question: str) -> str:
    """A question about a text. Later turns pass no text, since the first turn holds it."""
    return f"{text}\n\n{QUESTION.format(question=question)}".strip()


def write_turns(documents: Sequence[Document], own_questions: bool, settings: Settings, run: Run) -> list[list[Turn]]:
    """Write each document's turns. Unless `own_questions`, a document's uploaded questions are used if it has any."""
    rng, asked = random.Random(f"{run.seed} {documents[0].text}"), list[tuple[int, Question]]()
    for index, document in enumerate(documents):
        choices = (not own_questions and document.given) or [Question(passage, "", "") for passage in document.passages]
        asked += [(index, each) for each in rng.sample(choices, min(settings.turns, len(choices)))]

    sampling = Sampling(max_tokens=QUESTION_TOKENS, temperature=0.7, top_p=0.9)
    requests = [
        (ASKING.format(passage=each.passage), sampling.model_copy(update={"seed": rng.randrange(2**31)}))
        for _, each in asked
        if not each.question
    ]
    written = (first_question(answer.text) for answer in ask_all(run, settings.model, requests))
    asked = [(index, each._replace(question=each.question or next(written))) for index, each in asked]

    prompts = [
        prompt(text, each.question)
        for index, each in asked
        if each.question
        for text in (each.passage, documents[index].text)
    ]
    answers = ask_all(run, settings.model, [(each, Sampling(max_tokens=settings.answer_tokens)) for each in prompts])
    replies = ((each.text.strip(), each.finish_reason == "stop") for each in answers)
    turns = [list[Turn]() for _ in documents]
    for index, each in asked:
        short, long = (next(replies), next(replies)) if each.question else (("", True), ("", True))
        turns[index].append(Turn(*each, *short, *long))
    return turns


def first_question(text: str) -> str:
    """The first question in a text, or "" if there is none."""
    found = re.search(r"(?:^|[\n:\"“]|[.!] )\W*(\w[^\n:\"“?]{8,}\?)", text)
    return found[1] if found else ""
