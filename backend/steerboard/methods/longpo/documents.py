"""Reading documents, and cutting them into passages and into the stretches that a model reads at once."""

import json
import random
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from steerboard.core.errors import InputError
from steerboard.files.documents import read_document
from steerboard.files.tables import Role, Table, folded, is_table, sheets
from steerboard.methods.contract import Inputs, rows_by_role
from steerboard.methods.longpo.settings import Settings
from steerboard.methods.tips import TIPS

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
