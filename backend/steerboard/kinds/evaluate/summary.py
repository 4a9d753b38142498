"""An evaluation in sentences."""

from steerboard.core.formatting import count, duration, money, name_list
from steerboard.kinds.evaluate.result import Evaluation
from steerboard.kinds.evaluate.scores import Estimate, ModelScore, Quantity

TITLES: dict[Quantity, str] = {"passed": "Passes its checks", "seconds": "Seconds", "tokens": "Tokens", "cost": "Cost"}
NAMED_GAPS = 3


def stated(estimate: Estimate | None, measure: Quantity, *, difference: bool = False) -> str | None:
    def number(value: float) -> str:
        if measure == "cost":
            return ("+" if difference and value > 0 else "") + money(value)
        digits, value = (2, value) if measure == "seconds" else (0, value * (100 if measure == "passed" else 1))
        return f"{value:{'+' if difference else ''}z,.{digits}f}".replace("-", "−")

    if estimate is None:
        return None
    unit = (" points" if difference else "%") * (measure == "passed")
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
    reused = sum(cell.origin == "reused" for cell in result.answers)
    lines = [
        "Brackets are 95% intervals over prompts, and differences are taken prompt by prompt.",
        (
            "Seconds are from asking to the last word, while the model answered other rows too."
            if result.request.contestants
            else ""
        ),
        (f"Reused from an earlier run with the same settings: {count(reused, 'answer')}." if reused else ""),
    ]
    return " ".join(filter(None, lines))


def forecast_of(result: Evaluation) -> str | None:
    if (found := result.forecast) is None:
        return None
    soonest, latest = map(duration, found.seconds)
    span = (
        f"about {latest}"
        if soonest == latest
        else f"{soonest} to {latest}".replace(" seconds to", " to", "seconds" in latest)
    )
    line = f"The other {count(found.rows, 'row')} should take {span}"
    if found.cost:
        line += f" and cost {money(found.cost[0])} to {money(found.cost[1])}"
        line += f", not counting {name_list(found.unpriced)}" if found.unpriced else ""
    unknown = " For a cost, give the models prices in their settings." if not found.cost else ""
    return f"{line}.{' The judge’s work comes on top.' if result.request.judge else ''}{unknown}"
