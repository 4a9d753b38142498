"""A detection in sentences, rows and highlighted text, so that every front end says the same thing."""

from collections.abc import Sequence
from html import escape

from steerboard.core.formatting import count
from steerboard.detect.thresholds import texts_needed
from steerboard.files.writing import csv_of, csv_of_records
from steerboard.kinds.detect.calibrations import known_humans
from steerboard.kinds.detect.request import DetectRequest, Examined, Finding, Outside, ScoredSentence
from steerboard.kinds.detect.result import BUILT_IN, Detection
from steerboard.measures.intervals import Rate

VERDICTS = {
    "none": "No clear sign of LLM writing",
    "some": "Part of this text was likely {role} by an LLM",
    "all": "This text was likely {role} by an LLM",
    "cannot tell": "Cannot tell whether an LLM had a part in this text",
}
BRIEF_VERDICTS = {
    "none": "No clear sign",
    "some": "Partly {role} by an LLM",
    "all": "{role} by an LLM",
    "cannot tell": "Cannot tell",
}
ROLES = {"written": "written", "edited": "edited", "unclear": "written or edited"}
ROLE_NOTES = {
    "edited": "It reads like a person's own text that an LLM reworded or polished, not like one written from nothing.",
    "unclear": "Whether the LLM wrote it from nothing or reworded a person's text is not clear.",
}
EXCLUDED = {"references": "a reference list", "quotation": "block quotations", "code": "code"}
NEVER_PROOF = "This is evidence for a review, never proof of who wrote a text."
LEANINGS = {2: "Strongly LLM-like", 0.5: "LLM-like", -0.5: "Could be either", -2: "Human-like"}  # From these log-odds.


def verdict(finding: Finding, names: dict[str, str] = VERDICTS) -> str:
    said = names.get(str(finding.verdict), "Waiting" if finding.pending else "Not scored").format(role=role(finding))
    return said[0].upper() + said[1:]


def role(finding: Finding) -> str:
    return ROLES[finding.role or "written"]


def percent(part: float) -> str:
    """A share as a percentage. Rounding never makes it 0% or 100%."""
    return f"{min(max(part, 0.01), 0.99) if 0 < part < 1 else part:.0%}"


def interval(finding: Finding) -> str | None:
    return " to ".join(map(percent, finding.interval)) if finding.interval else None


def share(finding: Finding) -> str:
    if finding.interval is None:
        return f"Not scored. {finding.reason}"
    if finding.clear_share is None:
        return f"The share is too uncertain for a figure: it could be anywhere from {interval(finding)}"
    return f"Estimated share {percent(finding.clear_share)} (95% interval {interval(finding)})"


def chance(probability: float) -> str:
    """A probability as a percentage. It is never 0% or 100%, since the detector is never certain."""
    return "under 1%" if probability < 0.01 else "over 99%" if probability > 0.99 else f"{probability:.0%}"


def rate(false_alarm_rate: float) -> str:
    return f"{100 * false_alarm_rate:g}%"


def leaning(evidence: float | None) -> str | None:
    if evidence is None:
        return None
    return next((words for least, words in LEANINGS.items() if evidence >= least), "Strongly human-like")


def flags(finding: Finding, request: DetectRequest) -> str:
    """What is flagged, and how unusual that would be for a person."""
    if finding.flagged:
        # Results from before store format 3 hold no evidence.
        counted = [each for each in finding.sentences if each.evidence is not None] or finding.sentences
        said = [f"{sum(each.flagged for each in counted):,} of {count(len(counted), 'sentence')} flagged."]
    else:
        said = [f"No sentence is flagged at a false-alarm rate of {rate(request.false_alarm_rate)}."]
        said.append("A text with no flag may still be LLM-written.")
    if rivals := finding.humans_as_high:
        number = f"{rivals.count:,}" if rivals.count else "none"
        said.append(f"Of the calibration's {rivals.total:,} human texts, {number} scored at least this high.")
    return " ".join(said)


def left_out(finding: Finding) -> str | None:
    kinds = [name for kind, name in EXCLUDED.items() if any(each.kind == kind for each in finding.excluded)]
    return f"Left out of the share: {', '.join(kinds)}." if kinds and finding.sentences else None


def basis(result: Detection) -> str:
    """The scoring model, the threshold and the calibration set."""
    request = result.request
    scored = next((document for document in result.documents if document.humans_as_high), None)
    revision = next((document.revision for document in result.documents if document.revision), None)
    said = f"Scoring model: {', '.join(result.models)}{f', revision {revision[:7]}' if revision else ''}. "
    said += f"False-alarm rate: {rate(request.false_alarm_rate)}"
    said += f", which sets the threshold for a text's score at {scored.threshold:.2f}. " if scored else ". "
    size = f", {scored.humans_as_high.total:,} human texts" if scored and scored.humans_as_high else ""
    if not (own := request.calibration):
        caution = "Other kinds of writing can be flagged more often."
        return f"{said}Calibration: {BUILT_IN.lower()}{size} of many genres. {caution}"
    return f"{said}Calibration: “{own.name}”{size}. {promise(len(own.scores), request.false_alarm_rate)}"


def promise(texts: int, false_alarm_rate: float) -> str:
    if texts >= (needed := texts_needed(false_alarm_rate)):
        return f"On average, at most {rate(false_alarm_rate)} of new human texts of that kind are flagged."
    return (
        f"It takes {needed:,} texts to vouch for {rate(false_alarm_rate)}. These {texts:,} vouch for "
        f"{1 / (texts + 1):.1%} on average, and the threshold stays at least as strict as the built-in one."
    )


def outside(result: Outside) -> str:
    """Another tool's result in a sentence, with each number under the meaning that the tool gives it."""
    parts = [f"says “{result.verdict}”"] if result.verdict else []
    if result.share is not None:
        parts.append(f"{result.share:.0%} {'highlighted' if result.tool == 'GPTZero' else 'AI-written'}")
    if result.assisted:
        parts.append(f"{result.assisted:.0%} AI-assisted")
    if result.chance is not None:
        parts.append(f"chance of any AI text {chance(result.chance)}")
    return f"{result.tool}: {', '.join(parts) or 'no figures'}."


def about(document: Examined, request: DetectRequest) -> list[str]:
    """A document's result in lines."""
    lines = [share(document).rstrip(".") + "."] if not document.pending else []
    lines += filter(None, [ROLE_NOTES.get(str(document.role)), left_out(document)])
    if document.sentences:
        lines.append(flags(document, request))
    return lines + [outside(other) for other in document.others]


def known_authors(result: Detection) -> list[str]:
    """How the flags fared on the texts whose author was given."""
    others = [each for each in result.documents if each.known in ("llm", "mixed") and each.status == "scored"]
    humans = known_humans(result.documents, calibrating=result.request.calibrating)
    groups = {"Known human texts flagged": humans, "Texts with known LLM writing flagged": others}
    return [f"{name}: {Rate.among(each.flagged for each in own)}." for name, own in groups.items() if own]


def headline(result: Detection) -> str:
    if result.total == 1:
        only = result.documents[0]
        return (f"{verdict(only)}. " if only.verdict else "") + share(only).rstrip(".") + "."
    said = f"{result.metrics['scored']:,} of {result.total:,} documents scored, {result.metrics['flagged']:,} flagged"
    edited = sum(document.role == "edited" for document in result.documents)
    return f"{said}, {edited:,} of them as edited." if edited else f"{said}."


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
    rows = [
        {"run": result.run, "id": document.id, "sentence": number, **sentence.model_dump()}
        | {"text": document.text[sentence.start : sentence.end]}
        | {f"{other.tool.lower()}_flagged": is_marked(sentence, other) for other in document.others}
        for result in results
        for document in result.documents
        for number, sentence in enumerate(document.sentences, start=1)
    ]
    return csv_of_records(rows) if rows else csv_of(["run", "id", "sentence", "start", "end", "score", "flagged"], [])
