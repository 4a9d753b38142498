"""An evaluation in sentences and tables, for the page, the terminal and the report."""

import pandas as pd

from steerboard.core.formatting import count, duration, money, name_list
from steerboard.kinds.answers import ending
from steerboard.kinds.evaluate.result import Evaluation
from steerboard.kinds.evaluate.scores import MEASURES, Estimate, ModelScore, Quantity, Scores
from steerboard.kinds.voted import filled_table

TITLES: dict[Quantity, str] = {"passed": "Passes its checks", "seconds": "Seconds", "tokens": "Tokens", "cost": "Cost"}
NAMED_GAPS = 3
TOO_FEW = "Too few checked"


def stated(estimate: Estimate | None, measure: Quantity, *, difference: bool = False) -> str | None:
    def number(value: float) -> str:
        if measure == "cost":
            return ("+" if difference and value > 0 else "") + money(value)
        digits, value = (2, value) if measure == "seconds" else (0, value * (100 if measure == "passed" else 1))
        return f"{value:{'+' if difference else ''}z,.{digits}f}".replace("-", "−")

    if estimate is None:
        return None
    unit = "" if measure != "passed" else " points" if difference else "%"
    if estimate.lower is None or estimate.upper is None:
        return number(estimate.value) + unit
    return f"{number(estimate.value)}{unit} ({number(estimate.lower)} to {number(estimate.upper)})"


def verdict(result: Evaluation) -> str:
    gaps = [line for score in result.scores if (line := _gap(result, score))]
    more = f"So it is with {count(len(gaps) - NAMED_GAPS, 'more model')}." if len(gaps) > NAMED_GAPS else ""
    return " ".join(filter(None, [_finding(result), *gaps[:NAMED_GAPS], more]))


def _finding(result: Evaluation) -> str:
    if not (answers := sum(score.answers for score in result.scores)):
        return "The first answers are on their way." if result.live else "No model answered."
    if not (checked := [(score.model, score.passed) for score in result.scores if score.passed and score.enough]):
        if result.live:
            return "Answers are arriving."
        if not all(score.enough for score in result.scores):
            return "Too few answers could be checked to give a pass rate."
        return f"{count(answers, 'answer')}, and no check tells which are better. Vote on them, or start a peer review."
    (best, passed), *others = checked
    line = (
        f"{best} passes {passed.value:.0%} of {count(passed.questions, 'checked prompt')} (95% interval "
        f"{passed.lower:.0%} to {passed.upper:.0%})."
    )
    if result.live:
        return f"So far, {line}"
    leads = {name: result.tally.between(best, name).passed for name, _ in others}
    if close := [name for name, lead in leads.items() if not (lead and lead.clear and lead.value > 0)]:
        return f"{line} Against {name_list(close)}, it is too close to call."
    if leads:
        least = stated(leads[others[0][0]], "passed", difference=True)
        return f"{line} It is clearly ahead of {'the next, ' if len(leads) > 1 else ''}{others[0][0]}: {least}."
    return line


def _gap(result: Evaluation, score: ModelScore) -> str | None:
    """What a model's pass rate leaves out, where a request failed or too many answers have no verdict."""
    if not score.failed and score.enough:
        return None
    own = [cell for cell in result.answers if cell.model == score.model]
    cut_off = sum(cell.cut_off and cell.passed is None and bool(cell.grades) for cell in own)
    unchecked = score.unscored - cut_off + sum(cell.answered and cell.error is not None for cell in own)
    causes = {"failed": score.failed, "got cut off": cut_off, "could not be checked": unchecked}
    causes["did not finish"] = sum(cell.status in ("stopped", "lost") for cell in own)
    said = " and ".join(f"{number:,} {cause}" for cause, number in causes.items() if number)
    return f"Of {score.model}'s {count(len(own), 'request')}, {said}{'' if score.enough else ', so it is not ranked'}."


def warnings(result: Evaluation) -> list[str]:
    lines = list(result.request.notes)
    for score in result.scores:
        if errors := [cell.error for cell in result.answers if cell.model == score.model and cell.error]:
            lines.append(f"No pass rate counts {count(len(errors), 'answer')} of {score.model}. {errors[0]}")
    unscored = [cell for cell in result.answers if cell.done and cell.passed is None and cell.grades]
    if cut_off := sum(cell.cut_off for cell in unscored):
        lines.append(
            f"Neither passed nor failed, since a token limit cut them off: {count(cut_off, 'answer')}. "
            "A higher limit may let them finish."
        )
    if others := len(unscored) - cut_off:
        lines.append(f"Neither passed nor failed, since a check gave no verdict: {count(others, 'answer')}.")
    rows = result.request.rows
    if (different := len({result.request.questions[row] for row in rows})) < len(rows):
        lines.append(
            f"The {len(rows):,} rows hold {count(different, 'different prompt')}. Repeats of a prompt count as one, "
            "by their average."
        )
    return lines


def basis(result: Evaluation) -> str:
    lines = ["Brackets are 95% intervals over prompts, and differences are taken prompt by prompt."]
    if result.request.contestants:
        lines.append("Seconds are from asking to the last word, while the model answered other rows too.")
    if reused := sum(cell.origin == "reused" for cell in result.answers):
        lines.append(f"Reused from an earlier run with the same settings: {count(reused, 'answer')}.")
    return " ".join(lines)


def forecast_of(result: Evaluation) -> str | None:
    if (found := result.forecast) is None:
        return None
    soonest, latest = map(duration, found.seconds)
    start = soonest.removesuffix(" seconds") if "seconds" in latest else soonest
    span = f"about {latest}" if soonest == latest else f"{start} to {latest}"
    line = f"The other {count(found.rows, 'row')} should take {span}"
    if found.cost:
        line += f" and cost {money(found.cost[0])} to {money(found.cost[1])}"
        line += f", not counting {name_list(found.unpriced)}" if found.unpriced else ""
    unknown = " For a cost, give the models prices in their settings." if not found.cost else ""
    return f"{line}.{' The judge’s work comes on top.' if result.request.judge else ''}{unknown}"


def score_table(result: Evaluation) -> pd.DataFrame:
    rows = []
    for score in result.scores:
        row: dict[str, object] = {"Model": score.model}
        row |= {TITLES[measure]: stated(getattr(score, measure), measure) for measure in MEASURES}
        row |= {} if score.enough else {TITLES["passed"]: TOO_FEW}
        costs = [cell.cost for cell in result.answers if cell.model == score.model and cell.answered]
        row["Cost in all"] = money(sum(cost or 0 for cost in costs)) if costs and None not in costs else None
        faults = {"Cut off": score.cut_off, "Failed": score.failed, "Unscored": score.unscored}
        rows.append(row | {"Answers": score.answers} | {title: number or None for title, number in faults.items()})
    return filled_table(rows)


def difference_table(result: Evaluation, against: str) -> pd.DataFrame:
    rows = []
    for score in (score for score in result.scores if score.model != against):
        found = result.tally.between(score.model, against)
        call = found.passed and (
            "Too close to call" if not found.passed.clear else "Better" if found.passed.value > 0 else "Worse"
        )
        call = call if score.enough and result.tally.of(against).enough else TOO_FEW
        gaps = {TITLES[measure]: stated(getattr(found, measure), measure, difference=True) for measure in MEASURES}
        rows.append({"Model": score.model, "On the checks": call} | gaps)
    return filled_table(rows)


def category_table(result: Evaluation) -> pd.DataFrame:
    """Each model's pass rate in each category."""
    names = sorted({result.prompts[cell.row].category for cell in result.answers if cell.passed is not None} - {""})
    rows, ranked = [], {score.model for score in result.scores if score.enough}
    for name in names[:100]:
        own = Scores(result.request, (cell for cell in result.answers if result.prompts[cell.row].category == name))
        passes = {score.model: own.of(score.model).passed for score in result.scores}
        prompts = max(each.questions for each in passes.values() if each)
        rates = {model: stated(each, "passed") if model in ranked else TOO_FEW for model, each in passes.items()}
        rows.append({"Category": f"{name} ({prompts:,})"} | rates)
    return pd.DataFrame(rows)


def answer_table(result: Evaluation) -> pd.DataFrame:
    rows, marks = [], {True: "Passed", False: "Failed", None: None}
    for cell in (cell for cell in result.answers if cell.answered or cell.error):
        unmet = [f"{grade.check}: {grade.evidence}" for grade in cell.grades if not grade.passed]
        note = " ".join(filter(None, [cell.error or ending(cell.finish_reason), *unmet])) or None
        row = result.prompts[cell.row]
        rows.append([row.opening, cell.model, row.exchange(cell), marks[cell.passed], note])
    return pd.DataFrame(rows, columns=["Prompt", "Model", "Answer", "Checks", "Note"] if rows else None, dtype=object)
