"""A run's outcome: the examples, exactly what is guaranteed of them, and how they compare with the baselines."""

import math
from collections.abc import Mapping, Sequence

from steerboard.methods import estimates
from steerboard.methods.adadpsyn import accountant
from steerboard.methods.adadpsyn.budget import Budget
from steerboard.methods.adadpsyn.charts import REAL, ZERO_SHOT
from steerboard.methods.adadpsyn.records import Records
from steerboard.methods.adadpsyn.settings import Settings
from steerboard.methods.contract import Outcome, Sheet
from steerboard.methods.estimates import against, brief, stated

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


def outcome(
    records: Records,
    settings: Settings,
    budget: Budget,
    spent: Sequence[float],
    sets: Mapping[str, Sequence[tuple[str, str]]],
    hits: Mapping[str, Sequence[bool]],
    agreement: Mapping[str, Sequence[float]],
) -> Outcome:
    own, (total, runs) = budget.releases[0].name, spent
    scores = {name: estimates.share(name, each) for name, each in hits.items()}
    guarantee = f"ε {settings.epsilon:g}, δ {settings.delta:g}"
    verdict = f"These {len(sets[own])} examples are differentially private at {guarantee}."
    this_run = accountant.epsilon(budget.cost, settings.delta)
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
        return f"{against(estimates.lead(hits[own], hits[name]))} {scores[name].value:.0%} {phrase}"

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

    agreed = {name: estimates.share(name, each) for name, each in agreement.items()}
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
    metrics = {"epsilon": accountant.epsilon(budget.releases[0].cost, settings.delta)}
    metrics |= {"epsilon_of_run": this_run, "epsilon_of_table": total}
    metrics |= estimates.values_of("accuracy", scores.values()) | estimates.values_of("agreement", agreed.values())
    shown = list(scores.values()) if records.test else []
    return Outcome(verdict, shown, metrics, notes, warnings, sheets, {PROMPT_FILE: "A prompt with the examples"})


def _up(epsilon: float) -> str:
    """Format ε rounded up, so that spending is never understated."""
    return f"{math.ceil(epsilon * 100) / 100:g}"
