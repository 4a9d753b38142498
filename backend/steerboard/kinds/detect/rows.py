"""A detection run as rows to export, and as highlighted text."""

from collections.abc import Iterator, Sequence
from html import escape
from typing import Any

from steerboard.files.writing import csv_of, csv_of_records
from steerboard.kinds.detect.findings import Examined, ScoredSentence
from steerboard.kinds.detect.request import Outside
from steerboard.kinds.detect.result import Detection


def sentence_rows(result: Detection) -> Iterator[dict[str, Any]]:
    for document in result.documents:
        for number, sentence in enumerate(document.sentences, start=1):
            yield (
                {"run": result.run, "id": document.id, "sentence": number, **sentence.model_dump()}
                | {"text": document.text[sentence.start : sentence.end]}
                | {f"{other.tool.lower()}_flagged": is_marked(sentence, other) for other in document.others}
            )


def is_marked(sentence: ScoredSentence, other: Outside) -> bool:
    """Whether the other tool marked most of the sentence."""
    overlap = sum(max(0, min(end, sentence.end) - max(start, sentence.start)) for start, end in other.spans)
    return overlap > (sentence.end - sentence.start) / 2


def highlighted(document: Examined) -> str:
    """HTML whose text is exactly the document's. The style sheet underlines each mark, and greys what is left out."""
    spans = [(each.start, each.end, "span", 'class="left-out" title="Not counted"') for each in document.excluded]
    for number, sentence in enumerate(document.sentences, start=1):
        about = f'title="Sentence {number}: score {sentence.score:.2f}" data-number="{number}"'
        if document.detector and sentence.evidence is None:
            about = 'class="left-out" title="Not counted: it does not look like English prose"'
        spans.append((sentence.start, sentence.end, "mark" if sentence.flagged else "span", about))
    parts, written = [], 0
    for start, end, tag, about in sorted(spans):
        parts += [escape(document.text[written:start]), f"<{tag} {about}>{escape(document.text[start:end])}</{tag}>"]
        written = end
    return f'<div class="scored-text">{"".join(parts)}{escape(document.text[written:])}</div>'


def sentences_file(results: Sequence[Detection]) -> bytes:
    rows = [row for result in results for row in sentence_rows(result)]
    return csv_of_records(rows) if rows else csv_of(["run", "id", "sentence", "start", "end", "score", "flagged"], [])
