"""The method's charts and outcome: the examples, exactly what is guaranteed of them, and how they compare."""

import math
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

from steerboard.measures.reporting import stated
from steerboard.methods.adadpsyn.data import Records, Settings
from steerboard.methods.contract import Chart, Outcome, Sheet
from steerboard.methods.estimates import against, brief, lead, share, values_of

if TYPE_CHECKING:  # It imports SciPy, which is slow.
    from steerboard.methods.adadpsyn.budget import Budget

ZERO_SHOT, NO_RECORDS = "No examples", "Written with no rows (ε 0)"
NO_NOISE, REAL = "No noise (not private)", "Real rows (not private)"

ACCURACY = Chart(
    "accuracy",
    "What privacy costs",
    "ε (higher is less private)",
    "Accuracy",
    "One set of examples for each point.",
    y_format=".0%",
    log_x=True,
)
AGREEMENT = Chart(
    "agreement",
    "How often the noise leaves a token alone",
    "ε (higher is less private)",
    "Same token as with no noise",
    "Both methods are replayed many times on the same votes. This tells them apart better than accuracy does.",
    y_format=".0%",
    log_x=True,
)
PROMPT_FILE = "prompt.txt"
NOT_COVERED = (
    "The guarantee is for one row: a person with several rows is protected less. The labels, the number of rows with "
    "each, the headers and the file's name count as public. Whoever runs this server can read the table until you "
    "delete the run."
)
COMPARISON_IS_NOT_PRIVATE = (
    "The comparison's figures come from private rows without noise, so no ε covers this page, its link or its report. "
    "Share only the downloaded examples, or run with the comparison off."
)


def summarise(
    records: Records,
    settings: Settings,
    budget: "Budget",
    spent: Sequence[float],
    sets: Mapping[str, Sequence[tuple[str, str]]],
    hits: Mapping[str, Sequence[bool]],
    agreement: Mapping[str, Sequence[float]],
) -> Outcome:
    own, (total, runs) = budget.releases[0].name, spent
    scores = {name: share(name, each) for name, each in hits.items()}
    guarantee = f"ε {settings.epsilon:g}, δ {settings.delta:g}"
    verdict = f"These {len(sets[own])} examples are differentially private at {guarantee}."
    this_run = budget.epsilon(budget.cost)
    if settings.comparison:
        verdict += (
            f" With its comparison, the run spent ε {_up(this_run)}, and the figures on this page are not private."
        )
    notes = [
        f"The ledger: this run spent ε {_up(this_run)}, and this table has now spent ε {_up(total)} in {runs:,} "
        f"run{'s' if runs > 1 else ''}. That total holds for someone who sees every private set that was drawn.",
        "The examples can go into any number of prompts, to any model, at no further cost.",
    ]

    def beside(name: str, phrase: str) -> str:
        return f"{against(lead(hits[own], hits[name]))} {scores[name].value:.0%} {phrase}"

    if records.test:
        verdict += f" With them the model is right on {stated(scores[own], '.0%')}: {beside(ZERO_SHOT, 'with none')}."
    else:
        notes.append("To see how well they work, add public test rows.")
    if settings.comparison:
        fixed_radius = beside(budget.releases[1].name, "by the fixed radius")
        notes.append(f"Against the baselines: {fixed_radius}, and {beside(REAL, 'with real rows')}.")
    warnings = [COMPARISON_IS_NOT_PRIVATE, NOT_COVERED] if settings.comparison else [NOT_COVERED]
    if records.left_out:
        warnings.append(f"Rows left out, as their label is blank, rare or not chosen: {records.left_out:,}.")

    agreed = {name: share(name, each) for name, each in agreement.items()}
    noises = {each.name: round(each.aggregator.sum_noise, 3) for each in budget.releases}
    arms = [
        {"Examples": name, "Accuracy": brief(score, ".0%") if records.test else None, "Noise": noises.get(name)}
        | {"Same token as with no noise": brief(agreed[name], ".0%") if name in agreed else None}
        for name, score in scores.items()
    ]
    sheets = {
        "examples": Sheet.of("The examples", [{"text": text, "label": label} for text, label in sets[own]]),
        "arms": Sheet.of("Each set, with 95% intervals", arms).without_blanks(),
    }
    if settings.comparison:
        every = [{"Set": name, "text": text, "label": label} for name, each in sets.items() for text, label in each]
        sheets["sets"] = Sheet.of(f"Every private set (ε {_up(this_run)} together)", every)
    metrics = {"epsilon": budget.epsilon(budget.releases[0].cost)}
    metrics |= {"epsilon_of_run": this_run, "epsilon_of_table": total}
    metrics |= values_of("accuracy", scores.values()) | values_of("agreement", agreed.values())
    shown = list(scores.values()) if records.test else []
    return Outcome(verdict, shown, metrics, notes, warnings, sheets, {PROMPT_FILE: "A prompt with the examples"})


def _up(epsilon: float) -> str:
    """Format ε rounded up, so that spending is never understated."""
    return f"{math.ceil(epsilon * 100) / 100:g}"
