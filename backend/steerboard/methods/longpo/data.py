"""The method's settings and data: documents, cut into passages and into the stretches that are read at once."""

import json
import random
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple, Self

from pydantic import Field, model_validator

from steerboard.core.errors import InputError
from steerboard.files.documents import read_document
from steerboard.files.tables import Role, Table, folded, is_table, sheets
from steerboard.methods import contract
from steerboard.methods.contract import RARE, Inputs, ModelName, rows_by_role, table_of
from steerboard.methods.tips import TIPS
from steerboard.serving.models import SMALL
from steerboard.training.settings import Tuning

ROLES = (
    Role("text", "Document", ("document", "chunks", "context", "content", "article", "body"), required=True),
    Role("question", "Question"),
    Role("answer", "Its answer, as the text has it"),
    Role("questions", offered=False),  # XQuAD's list, beside a list of passages.
)
SHORT_ROLES = (
    Role("prompt", "Prompt", ("instruction", "question"), required=True),
    Role("response", "Response", ("answer", "output", "chosen"), required=True),
    Role("context", "Text that goes with the prompt"),
)
FEWEST, HELD_OUT = 4, 1 / 3
STEMS = ("Alder", "Brack", "Corn", "Dun", "Elm", "Fen", "Gorse", "Hazel", "Ivy", "Kel", "Lark", "Marl", "Nettle", "Orr")
ENDINGS = ("bury", "wick", "mouth", "stead", "holm")
TRADES = ("wool", "cider", "slate", "honey", "rope", "salt", "glass", "paper", "cheese", "timber", "copper", "linen")
BUILDINGS = ("lighthouse", "windmill", "library", "clock tower", "theatre", "granary", "observatory", "aqueduct")
PARAGRAPH = (
    "{town} lies {miles} miles from the county seat, and has long lived by its {trade}. Visitors come mostly for the "
    "{building}, which was finished in {year}. The last survey counted {houses} houses there."
)
QUESTIONS = {
    "year": "In which year was the {building} of {town} finished?",
    "houses": "How many houses did the last survey count in {town}?",
    "trade": "What has {town} long lived by?",
}
TOWNS, REPORTS = 6, 48


class OwnSettings(contract.Settings):
    model: ModelName = Field(SMALL.name, description="It writes the questions and answers, and a copy is trained.")
    weight: float = Field(
        0.01, gt=0, le=100, title="λ, the preference's weight", description="Beside the loss on the text itself."
    )
    document_words: int = Field(
        150, ge=40, le=100_000, title="Words read at once", description="A longer document is cut into such stretches."
    )
    fill: bool = Field(
        False, title="Fill short documents", description="With other documents' passages, up to that many words."
    )
    own_questions: bool = Field(
        True, title="Train on its own questions", description="If not, it trains on yours, without their answers."
    )
    documents: int = Field(9, ge=4, le=100_000, description="Or stretches, at most. A third is held out.", **RARE)
    passage_words: int = Field(45, ge=10, le=30_000, description="Paragraphs are joined up to about this.", **RARE)
    turns: int = Field(2, ge=1, le=8, title="Questions for each document", **RARE)
    answer_tokens: int = Field(20, ge=2, le=1_024, description="An answer is cut off there.", **RARE)
    epochs: int = Field(2, ge=1, le=20, **RARE)
    short_tasks: int = Field(8, ge=2, le=5_000, description="How many measure the drift.", **RARE)


class Settings(Tuning, OwnSettings):
    batch: int = Field(1, ge=1, le=256, description="The documents in one update.", **RARE)

    @model_validator(mode="after")
    def passage_is_shorter(self) -> Self:
        if 2 * self.passage_words > self.document_words:
            raise ValueError("document_words must be at least twice passage_words, or nothing is buried.")
        return self


class Question(NamedTuple):
    passage: str
    question: str
    answer: str


class Document(NamedTuple):
    source: int  # The number of the uploaded text that this is a stretch of.
    passages: list[str]  # The passages that can be asked about, which leaves out any filler.
    text: str
    given: list[Question]


@dataclass
class Corpus:
    documents: list[Document] = field(default_factory=list)
    short_tasks: list[tuple[str, str]] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)


def document_sheets(
    name: str, content: bytes, roles: Sequence[Role], chosen: Mapping[str, str], only: str | None = None
) -> Iterator[Table]:
    """Read a table as usual, and any other document as a table of one cell."""
    if is_table(Path(name)):
        yield from sheets(name, content, roles, chosen, only)
    else:
        text, warnings = read_document(name, content)
        if text.strip():
            yield Table(name, ["text"], [[text]], notes=warnings)


def read(inputs: Inputs, settings: Settings) -> Corpus:
    corpus, texts = Corpus(), dict[str, list[tuple[str, str, int | None]]]()
    for table in inputs.tables["documents"]:
        corpus.warnings += table.notes
        for row, cells in enumerate(rows_by_role(table)):
            texts.setdefault(cells["text"], []).extend(_questions(table, row, cells))
    short = lost = 0
    for source, (text, questions) in enumerate(texts.items()):
        passages = _json_passages(text) or passages_of(text, settings.passage_words)
        given = [Question(passage, *each[:2]) for each in questions if (passage := _passage_with(passages, *each[1:]))]
        stretches = [group for group in _joined(passages, settings.document_words) if len(group) > 1 or settings.fill]
        for stretch in stretches:
            inside = [each for each in given if each.passage in stretch]
            corpus.documents.append(Document(source, stretch, "\n\n".join(stretch), inside))
        short, lost = short + (not stretches), lost + len(questions) - len(given)
    if short:
        corpus.warnings.append(f"Documents left out as empty, or as no longer than one passage: {short:,}.")
    if lost:
        corpus.warnings.append(f"Questions left out since their answer is not in the text, word for word: {lost:,}.")
    if len(corpus.documents) < FEWEST:
        lack = (
            f"It takes {FEWEST} documents, or stretches of {settings.document_words:,} words, with two "
            f"passages or more. There are {len(corpus.documents)}. Add more text, or read fewer words at once."
        )
        raise InputError(" ".join([lack, *corpus.warnings]))
    if not settings.own_questions and sum(bool(each.given) for each in corpus.documents) < FEWEST:
        raise InputError(f"To train on your questions, {FEWEST} documents need a question and its answer.")
    corpus.short_tasks = _short_tasks(inputs.tables.get("short_tasks", []))
    return corpus


def passages_of(text: str, words: int) -> list[str]:
    """Join paragraphs into passages of about `words`. A long one is cut at its sentences, or else anywhere."""
    parts = []
    for paragraph in map(str.split, re.split(r"\n\s*\n", text)):
        if len(paragraph) <= 2 * words:
            parts += [" ".join(paragraph)] if paragraph else []
            continue
        for sentence in map(str.split, re.split(r"(?<=[.!?]) ", " ".join(paragraph))):
            parts += [" ".join(sentence[first : first + words]) for first in range(0, len(sentence), words)]
    return [" ".join(group) for group in _joined(parts, words)]


def split(documents: Sequence[Document], settings: Settings, seed: int) -> tuple[list[Document], list[Document]]:
    """Return the training and the held-out documents. Given enough texts, the stretches of one stay together."""
    rng = random.Random(seed)
    drawn = sorted(rng.sample(documents, len(documents)), key=lambda each: not each.given)[: settings.documents]
    keys = [each.source for each in drawn]
    keys = keys if len(set(keys)) >= FEWEST else list(range(len(drawn)))
    held = set(list(dict.fromkeys(keys))[: max(2, round(HELD_OUT * len(set(keys))))])
    sides = [[each for each, key in zip(drawn, keys, strict=True) if (key in held) == side] for side in (False, True)]
    trained, tested = ([_filled(each, side, settings, rng) for each in side] for side in sides)
    return trained, tested


def _filled(document: Document, others: Sequence[Document], settings: Settings, rng: random.Random) -> Document:
    """With `fill`, pad a document with passages of the others."""
    if not settings.fill:
        return document
    parts, room = [document.text], settings.document_words - len(document.text.split())
    donors = [other for other in rng.sample(others, min(len(others), 200)) if other is not document]
    for passage in (passage for donor in donors for passage in donor.passages):
        if (room := room - len(passage.split())) < 0:
            break
        parts.insert(rng.choice([0, len(parts)]), passage)
    return document._replace(text="\n\n".join(parts))


def _joined(parts: Sequence[str], words: int) -> list[list[str]]:
    groups, room = list[list[str]](), 0
    for part in parts:
        if (length := len(part.split())) > room:
            groups.append([])
            room = words
        groups[-1].append(part)
        room -= length
    return groups


def _json_passages(cell: str) -> list[str]:
    with suppress(ValueError, TypeError, AttributeError, RecursionError):
        return [each.strip() for each in json.loads(cell) if each.strip()] if cell.startswith("[") else []
    return []


def _questions(table: Table, row: int, cells: Mapping[str, str]) -> list[tuple[str, str, int | None]]:
    """A row's questions, each with its answer and, if it is given, the index of its passage."""
    single = [(cells["question"], cells.get("answer", ""), None)] if cells.get("question") else []
    try:
        listed = json.loads(cells.get("questions") or "[]")
        return single + [(each["question"].strip(), each["answer"].strip(), each.get("chunk")) for each in listed]
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
        raise table.fault(row, table.roles["questions"], "it must list questions, each with its answer.") from None


def _passage_with(passages: Sequence[str], answer: str, index: int | None) -> str | None:
    if isinstance(index, int) and 0 <= index < len(passages) and answer and folded(answer) in folded(passages[index]):
        return passages[index]
    words = re.compile(rf"(?<!\w){re.escape(folded(answer))}(?!\w)")
    return next((passage for passage in passages if answer and words.search(folded(passage))), None)


def _short_tasks(tables: Sequence[Table]) -> list[tuple[str, str]]:
    if not tables:
        return [(tip.question, tip.answer) for tip in TIPS]
    [table] = tables
    if not (rows := [row for row in rows_by_role(table) if row["prompt"] and row["response"]]):
        raise InputError(f"{table.title} has no row with both a prompt and a response.")
    return [(f"{row.get('context', '')}\n\n{row['prompt']}".strip(), row["response"]) for row in rows]


def example(settings: Settings, seed: int) -> Inputs:
    """Made-up reports, in which each paragraph holds facts of the same kinds, so that the others distract."""
    rng, rows = random.Random(seed), []
    for _ in range(REPORTS):
        facts = {
            "town": [stem + rng.choice(ENDINGS) for stem in rng.sample(STEMS, TOWNS)],
            "trade": rng.sample(TRADES, TOWNS),
            "building": rng.choices(BUILDINGS, k=TOWNS),
            "miles": list(map(str, rng.sample(range(2, 60), TOWNS))),
            "year": list(map(str, rng.sample(range(1700, 1950), TOWNS))),
            "houses": list(map(str, rng.sample(range(100, 999), TOWNS))),
        }
        towns = [dict(zip(facts, values, strict=True)) for values in zip(*facts.values(), strict=True)]
        text = "\n\n".join(PARAGRAPH.format(**town) for town in towns)
        for town, (asked, question) in zip(rng.sample(towns, len(QUESTIONS)), QUESTIONS.items(), strict=True):
            rows.append([text, question.format(**town), town[asked]])
    return Inputs({"documents": [table_of("made-up towns.csv", ["text", "question", "answer"], rows, ROLES)]})
