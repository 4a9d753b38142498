"""What a detection means, so that the pages, the report and the command line say the same thing."""

from steerboard.detect.findings import Examined, Finding
from steerboard.detect.request import DetectRequest, Outside
from steerboard.measures.intervals import Rate
from steerboard.methods.pald.detector import BUILT_IN
from steerboard.methods.pald.gate import texts_needed
from steerboard.service.detection.calibrations import known_humans
from steerboard.service.results import Detection
from steerboard.service.wording import count
from steerboard.serving.models import SMALL

VERDICTS = {
    "none": "No clear sign of LLM writing",
    "some": "Part of this text reads as LLM-written",
    "all": "All of this text reads as LLM-written",
    "cannot tell": "Cannot tell",
}
BRIEF_VERDICTS = {"none": "No clear sign", "some": "Part flagged", "all": "All flagged", "cannot tell": "Cannot tell"}
NEVER_PROOF = "This is evidence for a review, never proof of who wrote a text."
LEANINGS = {2: "Strongly LLM-like", 0.5: "LLM-like", -0.5: "Could be either", -2: "Human-like"}  # From these log-odds.
NOTICEABLE_GAP = 0.05


def verdict(finding: Finding, names: dict[str, str] = VERDICTS) -> str:
    return names.get(str(finding.verdict), "Waiting" if finding.pending else "Not scored")


def share(finding: Finding) -> str:
    if finding.share is None or finding.interval is None:
        return f"Not scored. {finding.reason}"
    return f"Estimated share {finding.share:.0%} (95% interval {finding.interval[0]:.0%} to {finding.interval[1]:.0%})"


def chance(probability: float) -> str:
    """The detector is never certain."""
    return "under 1%" if probability < 0.01 else "over 99%" if probability > 0.99 else f"{probability:.0%}"


def rate(false_alarm_rate: float) -> str:
    return f"{100 * false_alarm_rate:g}%"


def leaning(evidence: float | None) -> str | None:
    if evidence is None:
        return None
    return next((words for least, words in LEANINGS.items() if evidence >= least), "Strongly human-like")


def flagged_share(finding: Finding) -> float:
    lengths = [(sentence.end - sentence.start, sentence.flagged) for sentence in finding.sentences]
    return sum(length for length, flagged in lengths if flagged) / sum(length for length, _ in lengths)


def flags(finding: Finding, request: DetectRequest) -> str:
    """Why sentences are flagged or not, and why they need not add up to the share."""
    said, estimate = [], finding.share or 0
    if finding.flagged:
        marked, part = sum(sentence.flagged for sentence in finding.sentences), flagged_share(finding)
        said.append(f"{marked:,} of {count(len(finding.sentences), 'sentence')} flagged: {part:.0%} of the characters.")
        if abs(part - estimate) >= NOTICEABLE_GAP:
            said.append(
                "The share is higher, since it also counts sentences that are too doubtful to flag."
                if estimate > part
                else "The share is lower, since some of the flags are likely to be mistakes."
            )
    else:
        said.append(f"No sentence is flagged at a false-alarm rate of {rate(request.false_alarm_rate)}.")
        said.append("That does not clear the text: much LLM writing passes.")
        if estimate >= NOTICEABLE_GAP:
            said.append("The share also counts signs that are too weak for a flag.")
    if rivals := finding.humans_as_high:
        number = f"{rivals.count:,}" if rivals.count else "none"
        said.append(f"Of the calibration's {rivals.total:,} human texts, {number} scored at least this high.")
    return " ".join(said)


def basis(result: Detection) -> str:
    """The scoring model, the threshold and the calibration set."""
    request = result.request
    scored = next((document for document in result.documents if document.humans_as_high), None)
    revision = next((document.revision for document in result.documents if document.revision), None)
    said = f"Scoring model: {SMALL.name}{f', revision {revision[:7]}' if revision else ''}. "
    said += f"False-alarm rate: {rate(request.false_alarm_rate)}"
    said += f", which sets the threshold for a text's score at {scored.threshold:.2f}. " if scored else ". "
    size = f", {scored.humans_as_high.total:,} human texts" if scored and scored.humans_as_high else ""
    if not (own := request.calibration):
        return (
            f"{said}Calibration: {BUILT_IN.lower()}{size} (essays, news, fiction, reviews, answers and abstracts). "
            "Other kinds of writing can be flagged more often."
        )
    return f"{said}Calibration: “{own.name}”{size}. {promise(len(own.scores), request.false_alarm_rate)}"


def promise(texts: int, false_alarm_rate: float) -> str:
    if texts >= (needed := texts_needed(false_alarm_rate)):
        return f"On average, at most {rate(false_alarm_rate)} of new human texts of that kind are flagged."
    return (
        f"It takes {needed:,} texts to vouch for {rate(false_alarm_rate)}. These {texts:,} vouch for "
        f"{1 / (texts + 1):.1%} on average, and the threshold stays at least as strict as the built-in one."
    )


def outside(result: Outside) -> str:
    """Each tool's numbers, under the meaning that it gives them."""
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
    if document.chance is not None:
        lines.append(f"Chance that any of it is LLM-written: {chance(document.chance)}, from even odds.")
    if document.sentences:
        lines.append(flags(document, request))
    return lines + [outside(other) for other in document.others]


def known_authors(result: Detection) -> list[str]:
    """How the flags fared on the texts whose author was given."""
    others = [each for each in result.documents if each.known in ("llm", "mixed") and each.status == "scored"]
    groups = {"Known human texts flagged": known_humans(result), "Texts with known LLM writing flagged": others}
    return [
        f"{name}: {Rate(count=sum(each.flagged for each in documents), total=len(documents))}."
        for name, documents in groups.items()
        if documents
    ]


def summary(result: Detection) -> str:
    if result.total == 1:
        return share(result.documents[0]).rstrip(".") + "."
    return f"{result.metrics['scored']:,} of {result.total:,} documents scored, {result.metrics['flagged']:,} flagged."
