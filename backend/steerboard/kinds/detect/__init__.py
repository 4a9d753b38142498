"""Detect: how much of each document an LLM wrote, and which sentences."""

from collections.abc import Iterator, Mapping
from functools import partial
from typing import Any

from steerboard.access.limits import Usage
from steerboard.core.formatting import count, quoted_list
from steerboard.kinds.contract import Export, Job, Kind, Setup
from steerboard.kinds.detect import calibrations, example, summary
from steerboard.kinds.detect.request import DetectRequest, Examined, Finding
from steerboard.kinds.detect.result import Detection
from steerboard.kinds.detect.scoring import examine
from steerboard.kinds.view import Section, View, ViewTable
from steerboard.serving.models import DETECTOR


class DetectKind(Kind[DetectRequest, Finding, Detection]):
    name, title, icon, noun = "detect", "Detect", "manage_search", "document"
    request, item, result = DetectRequest, Finding, Detection
    exports = {"sentences": Export("Every sentence (CSV)", "-sentences.csv", summary.sentences_file)}
    pages = ("detect", "batch", "calibrate")
    supersedes = True

    def parse(self, fields: Mapping[str, Any]) -> DetectRequest:
        if isinstance(name := fields.get("calibration"), str):
            fields = {**fields, "calibration": calibrations.find(name)}
        return super().parse(fields)

    def plan(self, request: DetectRequest, setup: Setup) -> list[Finding]:
        setup.models[DETECTOR.name] = DETECTOR
        if request.calibration:
            calibrations.current_or_texts(request.calibration)  # It refuses one that cannot be made again.
        return [Finding(id=document.id) for document in request.documents]

    def cost(self, request: DetectRequest) -> list[Usage]:
        return [Usage(DETECTOR.name, request.characters)]

    async def run(self, job: Job[DetectRequest, Finding]) -> None:
        def update(position: int, field: str, value: object) -> None:
            setattr(job.items[position], field, value)
            job.changed(position)

        request, rate, calibration = job.request, job.request.false_alarm_rate, job.request.calibration
        for position, finding in job.items.items():
            if calibration:
                calibration = await calibrations.current(calibration, job.connect, partial(update, position, "reason"))
                finding.reason = None
            advanced = partial(update, position, "progress")
            await examine(
                request.documents[position], finding, job.connect, advanced, rate, calibration, batch=request.queues
            )
            job.changed(position)

    def disclosure(self, result: Detection) -> Iterator[str]:
        yield f"The full text of {count(result.total, 'document')}: {quoted_list(each.id for each in result.documents)}"
        yield "Each sentence's score, and any authors that you gave"

    def view(self, result: Detection, *, full: bool) -> View:
        view = View(" ".join([summary.headline(result), *summary.known_authors(result), summary.NEVER_PROOF]))
        view.notes = [summary.basis(result)]
        view.sections = [_section(document, result.request, full) for document in result.documents]
        if full:
            view.notes.append("Flagged sentences are underlined, and numbered as in the export.")
            table = [
                {"Document": each.id, "Verdict": summary.verdict(each, summary.BRIEF_VERDICTS)}
                | {"Share": None if each.pending else summary.share(each)}
                for each in result.documents
            ]
            view.tables = [ViewTable.of("Documents", table)] if result.total > 1 else []
        return view

    def pages_for(self, result: Detection) -> list[str]:
        return ["calibrate"] if result.request.calibrating else ["batch"] if result.total > 1 else ["detect", "batch"]

    def example(self, page: str) -> dict[str, Any]:
        if page == "calibrate":
            return {"documents": example.human_texts(), "calibrating": True}
        return {"documents": example.batch() if page == "batch" else [{"id": "The example", "text": example.ESSAY}]}


def _section(document: Examined, request: DetectRequest, full: bool) -> Section:
    flagged = [each for each in document.sentences if each.flagged]
    text = "\n".join(f"  [{each.start}-{each.end}] {document.text[each.start : each.end]}" for each in flagged)
    html = summary.highlighted(document) if full and document.sentences else ""
    heading = f"{document.id}: {summary.verdict(document)}"
    return Section(heading, text, summary.about(document, request), document.warnings, html)


KIND = DetectKind()
