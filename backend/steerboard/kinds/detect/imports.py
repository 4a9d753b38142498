"""Results from GPTZero and Pangram, to stand beside ours."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import PurePosixPath
from typing import Any

from pydantic import ValidationError

from steerboard.core.errors import InputError, describe
from steerboard.detect.sentences import even_out
from steerboard.files.grids import json_values
from steerboard.files.text import as_text, suffix, unpacked
from steerboard.kinds.base import grouped
from steerboard.kinds.detect.request import Document, Outside

TELLTALE = re.compile(rb'"(fraction_ai|highlight_sentence_for_ai|class_probabilities)"\s*:')
TRUE = ("true", "1", "1.0")


@dataclass
class Imported:
    id: str
    text: str  # What the tool says that it read.
    marked: list[str]
    result: Outside


def holds_results(name: str, content: bytes) -> bool:
    return suffix(name) in (".json", ".jsonl", ".ndjson") and bool(
        TELLTALE.search(unpacked(name, content).replace(b"\0", b""))  # UTF-16 too.
    )


def read_results(name: str, content: bytes) -> list[Imported]:
    """The results in a file that holds one API reply, or a list, wrapper or JSON lines of them."""
    text = as_text(name, unpacked(name, content))
    try:
        found = list(_results([value for _, value in json_values(name, text)], ""))
    except ValidationError as error:
        raise InputError(f"{name} is not as GPTZero or Pangram writes it. {describe(error)}") from error
    except KeyError as error:
        raise InputError(f"{name} is not as GPTZero or Pangram writes it. It lacks {error}.") from error
    except (AttributeError, OverflowError, RecursionError, TypeError, ValueError) as error:
        raise InputError(f"{name} is not as GPTZero or Pangram writes it. A value has the wrong type.") from error
    if not found:
        raise InputError(f"{name} holds no GPTZero or Pangram result.")
    for number, each in enumerate(found, start=1):
        each.id = each.id or (name if len(found) == 1 else f"{name}, result {number}")
    return found


def attach(results: Sequence[Imported], documents: list[Document]) -> None:
    """Attach each result to the documents with its text, or else its name. Failing both, it becomes a document."""
    if not results:
        return
    by_text = grouped(documents, lambda document: _letters(document.text)[0])
    by_name = grouped(documents, lambda document: PurePosixPath(document.id).stem.casefold())
    for each in results:
        letters, named = _letters(each.text)[0], by_name.get(PurePosixPath(each.id).stem.casefold(), [])
        named = [document for document in named if document.id == each.id] or named
        if not (owners := by_text.get(letters, []) if letters else []) and len(named) == 1:
            owners = named
            if letters:
                named[0].warnings.append(f"{each.result.tool}'s result has this name, but it read a different text.")
        if not owners:
            lacking = f"This {each.result.tool} result holds no text, and no document has its name."
            owners = [Document(id=each.id, text=each.text, unreadable=None if letters else lacking)]
            documents += owners
            by_text[letters] = owners
        for document in owners:
            if all(other.tool != each.result.tool for other in document.others):
                document.others.append(each.result.model_copy(update={"spans": _spans(each.marked, document.text)}))


def _results(value: Any, name: str) -> Iterator[Imported]:
    if isinstance(value, list):
        for part in value:
            yield from _results(part, name)
    elif isinstance(value, dict):
        name = str(next((value[key] for key in ("filename", "id") if value.get(key) is not None), name))
        if "fraction_ai" in value:
            yield _pangram(value, name)
        elif "predicted_class" in value or "class_probabilities" in value:
            yield _gptzero(value, name)
        else:
            for part in value.values():
                yield from _results(part, name if not isinstance(part, list) or len(part) == 1 else "")


def _gptzero(document: dict[str, Any], name: str) -> Imported:
    """Read GPTZero's reply. Its probabilities are for the whole document, so the share comes from highlights."""
    sentences = document.get("sentences") or []
    marked = [each["sentence"] for each in sentences if str(each.get("highlight_sentence_for_ai")).lower() in TRUE]
    written = sum(len(each["sentence"]) for each in sentences)
    human = (document.get("class_probabilities") or {}).get("human")
    result = Outside(
        tool="GPTZero",
        verdict=document.get("predicted_class"),
        share=sum(map(len, marked)) / written if written else None,
        chance=None if human is None else round(1 - float(human), 6),
    )
    text = document.get("inputText") or " ".join(each["sentence"] for each in sentences)
    return Imported(name, str(text), marked, result)


def _pangram(reply: dict[str, Any], name: str) -> Imported:
    windows = reply.get("windows") or []
    text = str(reply.get("text") or " ".join(window.get("text", "") for window in windows))
    marked = [
        str(window.get("text") or text[int(float(window["start_index"])) : int(float(window["end_index"]))])
        for window in windows
        if re.search(r"^(?!.*(human|unlikely)).*\bai\b", window["label"], re.IGNORECASE)
    ]
    result = Outside(
        tool="Pangram",
        verdict=reply.get("prediction_short") or reply.get("headline"),
        share=reply["fraction_ai"],
        assisted=reply.get("fraction_ai_assisted"),
    )
    return Imported(name, text, marked, result)


def _letters(text: str) -> tuple[str, list[int]]:
    """The text's letters and their offsets, without the spacing and punctuation that tools extract differently."""
    evened = zip(*even_out(text, range(len(text))), strict=True)
    kept = [(letter, offset) for letter, offset in evened if letter.isalnum()]
    return "".join(letter for letter, _ in kept), [offset for _, offset in kept]


def _spans(marked: Sequence[str], text: str) -> list[tuple[int, int]]:
    (letters, origins), spans, place = _letters(text), [], 0
    for passage in filter(None, (_letters(each)[0] for each in marked)):
        if (start := letters.find(passage, place)) >= 0:
            spans.append((origins[start], origins[start + len(passage) - 1] + 1))
            place = start + 1  # Windows can overlap.
    return spans
