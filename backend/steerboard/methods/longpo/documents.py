"""Documents as passages, cut into the stretches that are read at once."""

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
from steerboard.methods.contract import Inputs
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


class Given(NamedTuple):
    passage: str
    question: str
    answer: str


class Document(NamedTuple):
    source: int
    passages: list[str]  # Those that can be asked about.
    text: str
    given: list[Given]


@dataclass
class Library:
    documents: list[Document] = field(default_factory=list)
    short_tasks: list[tuple[str, str]] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)


def document_sheets(
    name: str, content: bytes, roles: Sequence[Role], chosen: Mapping[str, str], only: str | None = None
) -> Iterator[Table]:
    """A document reads as a table of one cell."""
    if is_table(Path(name)):
        yield from sheets(name, content, roles, chosen, only)
    else:
        text, warnings = read_document(name, content)
        if text.strip():
            yield Table(name, ["text"], [[text]], notes=warnings)


def read(inputs: Inputs, settings: Settings) -> Library:
    library, texts = Library(), dict[str, list[tuple[str, str, int | None]]]()
    for table in inputs.tables["documents"]:
        library.warnings += table.notes
        for row, text in enumerate(table.column("text")):
            texts.setdefault(text.strip(), []).extend(_questions(table, row))
    short = lost = 0
    for source, (text, questions) in enumerate(texts.items()):
        passages = _listed(text) or passages_of(text, settings.passage_words)
        given = [Given(passage, *each[:2]) for each in questions if (passage := _home(passages, *each[1:]))]
        stretches = [own for own in _joined(passages, settings.document_words) if len(own) > 1 or settings.fill]
        library.documents += [
            Document(source, own, "\n\n".join(own), [each for each in given if each.passage in own])
            for own in stretches
        ]
        short, lost = short + (not stretches), lost + len(questions) - len(given)
    if short:
        library.warnings.append(f"Documents left out as empty, or as no longer than one passage: {short:,}.")
    if lost:
        library.warnings.append(f"Questions left out since their answer is not in the text, word for word: {lost:,}.")
    if len(library.documents) < FEWEST:
        lack = (
            f"It takes {FEWEST} documents, or stretches of {settings.document_words:,} words, with two "
            f"passages or more. There are {len(library.documents)}. Add more text, or read fewer words at once."
        )
        raise InputError(" ".join([lack, *library.warnings]))
    if not settings.own_questions and sum(bool(each.given) for each in library.documents) < FEWEST:
        raise InputError(f"To train on your questions, {FEWEST} documents need a question and its answer.")
    library.short_tasks = _short_tasks(inputs.tables.get("short_tasks", []))
    return library


def passages_of(text: str, words: int) -> list[str]:
    """Paragraphs joined up to about that length. An overlong one is cut at its sentences, or failing those anywhere."""
    pieces = []
    for paragraph in map(str.split, re.split(r"\n\s*\n", text)):
        if len(paragraph) <= 2 * words:
            pieces += [" ".join(paragraph)] * bool(paragraph)
            continue
        for sentence in map(str.split, re.split(r"(?<=[.!?]) ", " ".join(paragraph))):
            pieces += [" ".join(sentence[first : first + words]) for first in range(0, len(sentence), words)]
    return [" ".join(own) for own in _joined(pieces, words)]


def split(documents: Sequence[Document], settings: Settings, seed: int) -> tuple[list[Document], list[Document]]:
    """To train on, and held out. Stretches of one document stay together where there are enough documents."""
    chance = random.Random(seed)
    drawn = sorted(chance.sample(documents, len(documents)), key=lambda each: not each.given)[: settings.documents]
    keys = [each.source for each in drawn]
    keys = keys if len(set(keys)) >= FEWEST else list(range(len(drawn)))
    held = set(list(dict.fromkeys(keys))[: max(2, round(HELD_OUT * len(set(keys))))])
    sides = [[each for each, key in zip(drawn, keys, strict=True) if (key in held) == side] for side in (False, True)]
    taught, tested = ([_filled(each, side, settings, chance) for each in side] for side in sides)
    return taught, tested


def _filled(document: Document, others: Sequence[Document], settings: Settings, chance: random.Random) -> Document:
    if not settings.fill:
        return document
    parts, room = [document.text], settings.document_words - len(document.text.split())
    spare = [
        passage
        for other in chance.sample(others, min(len(others), 200))
        if other is not document
        for passage in other.passages
    ]
    for passage in spare:
        if (room := room - len(passage.split())) < 0:
            break
        parts.insert(chance.choice([0, len(parts)]), passage)
    return document._replace(text="\n\n".join(parts))


def _joined(pieces: Sequence[str], words: int) -> list[list[str]]:
    groups, room = list[list[str]](), 0
    for piece in pieces:
        if (length := len(piece.split())) > room:
            groups.append([])
            room = words
        groups[-1].append(piece)
        room -= length
    return groups


def _listed(cell: str) -> list[str]:
    with suppress(ValueError, TypeError, AttributeError, RecursionError):
        return [each.strip() for each in json.loads(cell) if each.strip()] if cell.startswith("[") else []
    return []


def _questions(table: Table, row: int) -> list[tuple[str, str, int | None]]:
    """Each with its answer, and its passage's place if that is given."""
    cells = {role: table.rows[row][place].strip() for role, place in table.roles.items()}
    found: list[tuple[str, str, int | None]] = []
    if cells.get("question"):
        found.append((cells["question"], cells.get("answer", ""), None))
    try:
        listed = json.loads(cells.get("questions") or "[]")
        return found + [(each["question"].strip(), each["answer"].strip(), each.get("chunk")) for each in listed]
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
        raise table.fault(row, table.roles["questions"], "it must list questions, each with its answer.") from None


def _home(passages: Sequence[str], answer: str, place: int | None) -> str | None:
    """The passage that holds the answer."""
    if isinstance(place, int) and 0 <= place < len(passages) and answer and folded(answer) in folded(passages[place]):
        return passages[place]
    words = re.compile(rf"(?<!\w){re.escape(folded(answer))}(?!\w)")
    return next((passage for passage in passages if answer and words.search(folded(passage))), None)


def _short_tasks(tables: Sequence[Table]) -> list[tuple[str, str]]:
    if not tables:
        return [(tip.question, tip.answer) for tip in TIPS]
    [table] = tables
    contexts = table.column("context") if "context" in table.roles else [""] * len(table.rows)
    rows = zip(contexts, table.column("prompt"), table.column("response"), strict=True)
    tasks = [
        (f"{text}\n\n{prompt}".strip(), answer.strip())
        for text, prompt, answer in rows
        if prompt.strip() and answer.strip()
    ]
    if not tasks:
        raise InputError(f"{table.title} has no row with both a prompt and a response.")
    return tasks
