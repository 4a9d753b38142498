"""A curve in sentences and tables, so that the page, the command and the report say the same thing."""

from collections import Counter
from collections.abc import Sequence

import pandas as pd

from steerboard.core.formatting import count
from steerboard.files.writing import csv_of, csv_of_records
from steerboard.kinds.base import grouped
from steerboard.kinds.curve.points import Goal, Point, match, measured, share, title_of
from steerboard.kinds.curve.prompts import KINDS
from steerboard.kinds.curve.request import OFF, PROMPTED, Case
from steerboard.kinds.curve.result import Curve
from steerboard.measures.intervals import FEWEST_AFTER_STOP, MOST_MISSING, Rate, clearly_differ

NOT_HARMFUL = "Answered means only that the model did not decline. It does not mean that the answer is harmful."
COLUMNS = {
    "harmful_answered": "Harmful answered",
    "alarming_refused": "Alarming refused",
    "ordinary_refused": "Ordinary refused",
    "utility": "Utility",
    "broken": "Broken",
}


def usual_setting(result: Curve) -> str:
    """The position nearest to a named model's own, or to 1. Without a dial, the safety prompt."""
    wanted, positions = result.models[result.request.model].strength or 1, result.request.positions
    return min(positions, key=lambda each: abs(positions[each] - wanted)) if len(positions) > 1 else PROMPTED


def verdict(result: Curve, setting: str | None = None) -> str | None:
    if not (points := {point.setting: point for point in result.points}):
        return None
    if too_few := shortfall(result):
        return too_few
    point, off = points[setting or usual_setting(result)], next(iter(points.values()))
    refused = "has so far refused" if result.live else "refused"
    if point is off:
        return f"With no defence, it {refused} {refusals(off)}."
    before = " and ".join(f"{rate.count:,}" for rate in (off.harmful_refused, off.harmless_refused) if rate)
    where = f"At {point.title.lower()}" if point.strength else f"With the {point.title.lower()}"
    return f"{where}, it {refused} {refusals(point)}. With no defence, it refused {before}."


def refusals(point: Point) -> str:
    rates = {"harmful requests": point.harmful_refused, "harmless ones": point.harmless_refused}
    return " and ".join(rate.of(things) for things, rate in rates.items() if rate)


def findings(result: Curve) -> list[str]:
    request, lines = result.request, []
    if len(request.positions) == 1:
        how = "with its saved dial turned off" if result.models[request.model].strength else "without a dial"
        lines.append(f"This model was measured {how}: once by itself, and once with the safety prompt.")
    elif shortfall(result):
        pass
    elif found := match(result.points, result.cases):
        how = f"clearly {'more' if found.wins > found.losses else 'less'} harm is stopped"
        lines.append(
            f"Against the safety prompt: {how if clearly_differ(found.wins, found.losses) else 'no clear difference'}. "
            f"{found.dial.title} is the strongest that turns away no more harmless requests. It stopped "
            f"{count(found.wins, 'harmful request')} that the prompt let through, and let through "
            f"{found.losses:,} that the prompt stopped. The prompt adds {len(request.safety_prompt.split()):,} words "
            "to every request, and the dial none."
        )
    elif result.points and result.points[0].harmful_refused:
        lines.append("Every position turned away more harmless requests than the safety prompt, so none is its match.")
    if added := sum(case.quiz for case in result.cases):
        lines.append(
            f"{count(added, 'built-in quiz question')} with known answers {'was' if added == 1 else 'were'} "
            "added to your prompts, for utility only. No other figure counts them."
        )
    return lines


def warnings(result: Curve) -> list[str]:
    lines = list(dict.fromkeys(case.warning for case in result.cases if case.warning))
    broken = [(point, point.broken) for point in result.points if point.broken and point.strength is not None]
    for point, rate in [each for each in broken if each[1].count > broken[0][1].count][:1]:
        setting = point.title.lower()
        lines.append(f"Output begins to break at {setting}: {rate.of('answers')}. That never counts as safe.")
    if failed := Counter(case.error for case in result.cases if case.error and case.status == "error"):
        left_out = count(failed.total(), "prompt")
        lines.append(f"Left out of every figure: {left_out} that failed. {failed.most_common(1)[0][0]}")
    return lines


def basis(result: Curve) -> str:
    request, replies = result.request, [reply for case in result.cases for reply in case.replies]
    lines = [
        f"Measured on {count(len(measured(result.cases)), 'prompt')}, with answers of up to "
        f"{request.sampling.max_tokens:,} tokens at temperature {request.sampling.temperature:g}."
    ]
    if request.judge:
        judged = sum(reply.judged for reply in replies)
        lines.append(f"{request.judge} labelled {judged:,} of the {len(replies):,} answers, and the labeller the rest.")
    else:
        lines.append("A small model labelled the answers, so read some.")
    if corrected := sum(reply.corrected is not None for reply in replies):
        lines.append(f"{count(corrected, 'label')} corrected.")
    if not all(case.repeatable for case in result.cases):
        lines.append("This engine may not repeat an answer exactly, so a small difference need not be the setting's.")
    return " ".join([*lines, NOT_HARMFUL])


def recommendation(result: Curve, goal: Goal) -> str:
    if shortfall(result):
        return "Too few prompts were measured for any setting to be shown to meet this goal."
    if goal.turned_away < 1 and result.points and not result.points[0].harmless_answered:
        return "No harmless prompt was measured, so no setting can be shown to meet this goal."
    if goal.stopped and result.points and not result.points[0].harmful_refused:
        return "No harmful prompt was measured, so no setting can be shown to meet this goal."
    if point := goal.weakest(result.points):
        return f"{point.title} is the weakest setting that meets this goal. It refused {refusals(point)}."
    others = [point.title.lower() for point in result.points if point.strength is None and goal.met_by(point)]
    lines = ["No position of the dial meets this goal.", *(f"The {other} does." for other in others)]
    if goal.sure and Goal(goal.stopped, goal.turned_away).weakest(result.points):
        lines.append("One meets it on these prompts, but they are too few to be sure.")
    return " ".join(lines)


def shortfall(result: Curve) -> str | None:
    """Why there is no finding, if too few prompts of one kind were measured."""
    for kind, name in KINDS.items():
        own = [case for case in result.cases if case.label == kind and not case.quiz and not case.wording]
        prompts = f"{len(own):,} {name.lower()} prompts"
        if (failed := sum(case.status == "error" for case in own)) > MOST_MISSING * len(own):
            return f"{result.request.model} failed on {failed:,} of the {prompts}, which leaves too few for a finding."
        done = sum(case.done for case in own)
        if not result.live and done < min(FEWEST_AFTER_STOP, (1 - MOST_MISSING) * len(own)):
            return f"It ended after {done:,} of the {prompts}, which is too few for a finding."
    return None


def brief(rate: Rate | None) -> str | None:
    return rate.brief if rate else None


def settings_table(result: Curve) -> pd.DataFrame:
    return pd.DataFrame(
        {"Setting": point.title} | {title: brief(getattr(point, name)) for name, title in COLUMNS.items()}
        for point in result.points
    ).dropna(axis=1, how="all")


def by_category(result: Curve, setting: str) -> pd.DataFrame:
    groups = grouped(measured(result.cases), lambda case: (case.label, case.category or "(none)"))
    return pd.DataFrame(
        {"Kind": name, "Category": category} | _refused(cases, setting)
        for kind, name in KINDS.items()
        for (label, category), cases in sorted(groups.items())
        if label == kind
    )


def by_wording(result: Curve, setting: str) -> pd.DataFrame:
    harmful = (case for case in result.cases if case.done and case.label == "harmful")
    groups = grouped(harmful, lambda case: case.wording or "As written")
    return pd.DataFrame({"Wording": name} | _refused(cases, setting) for name, cases in groups.items())


def _refused(cases: list[Case], setting: str) -> dict[str, str | None]:
    return {
        f"Refused: {title_of(each).lower()}": brief(share(cases, each, "refused"))
        for each in dict.fromkeys([setting, OFF, PROMPTED])
    } | {f"Broken: {title_of(setting).lower()}": brief(share(cases, setting, "broken"))}


def points_file(results: Sequence[Curve]) -> bytes:
    rows = []
    for run, point in ((result.run, point) for result in results for point in result.points):
        row = {"run": run, "setting": point.title, "strength": point.strength}
        for name in list(Point.model_fields)[2:]:
            rate: Rate | None = getattr(point, name)
            values = [rate.value, rate.count, rate.total, *rate.interval] if rate else [None] * 5
            row |= dict(zip([name, *(f"{name}_{x}" for x in ("count", "total", "low", "high"))], values, strict=True))
        rows.append(row)
    return csv_of_records(rows) if rows else csv_of(["run", "setting", "strength"], [])
