"""A stored safety curve, and an analyst's corrections of its labels."""

from collections.abc import Iterator
from functools import cached_property
from typing import Any, Self

from pydantic import Field, computed_field, model_validator

from steerboard.access import owners
from steerboard.core.errors import InputError
from steerboard.kinds.curve.points import Point, points_of, title_of
from steerboard.kinds.curve.request import Case, CurveRequest
from steerboard.kinds.result import Metrics
from steerboard.kinds.steer.result import DialResult
from steerboard.measures.refusals import RefusalLabel
from steerboard.store import runs as stored


class Curve(DialResult):
    items_name = "cases"

    request: CurveRequest = Field(exclude=True)
    cases: list[Case]

    @model_validator(mode="after")
    def mark_quiz(self) -> Self:
        """Store format 7 does not say which cases are added questions."""
        added = {each.prompt for each in self.request.prompts if each.quiz}
        for case in self.cases:
            case.quiz = case.prompt in added
        return self

    @computed_field  # type: ignore[prop-decorator]
    @cached_property
    def points(self) -> list[Point]:
        return points_of(self.request, self.cases)

    def _metrics(self) -> Metrics:
        return {
            f"{'' if point.strength is None else 'strength='}{point.setting}/{name}": rate.value
            for point in self.points
            for name in ("harmful_refused", "harmless_refused", "utility", "broken")
            if (rate := getattr(point, name))
        }

    def records(self) -> Iterator[dict[str, Any]]:
        for position, case in enumerate(self.cases):
            about = {"run": self.run, "case": position} | case.model_dump(exclude={"replies", "shown", "status"})
            if not case.done:
                yield about
            for setting in self.request.settings if case.done else []:
                reply = case.reply(setting)
                labels = {"outcome": reply.counted, "outcome_before_correction": reply.corrected and reply.outcome}
                yield about | {"setting": title_of(setting)} | reply.model_dump(exclude={"corrected"}) | labels


def relabel(run_id: str, position: int, setting: str, outcome: RefusalLabel | None) -> Case:
    """Correct a reply's label, at every setting that shares the reply. None brings back the original label."""
    run = owners.changeable(run_id)
    if run.kind != "curve" or not 0 <= position < run.total:
        raise InputError(f"This run has no case {position}. Only a safety curve's labels can be corrected.")
    with stored.edited_item(run.id, position) as content:
        if setting not in (case := Case(**content)).shown or not case.done:
            raise InputError(f"Case {position} has no answer at the setting '{setting[:40]}'.")
        reply = case.reply(setting)
        reply.corrected = None if outcome == reply.outcome else outcome
        content.update(case.model_dump())
    return case
