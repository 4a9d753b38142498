"""The method's charts and outcome: how well each head agrees with held-out votes."""

from collections.abc import Sequence

from steerboard.measures.reporting import stated
from steerboard.methods.contract import Asset, Chart, Outcome, Score, Sheet
from steerboard.methods.estimates import against, brief, direction, lead, share, values_of
from steerboard.methods.preferences import COIN, LENGTH
from steerboard.training.heads import Array
from steerboard.training.scorer import FILE
from steerboard.votes.preferences import Preferences

GAIN = "Gold reward gained"
UNITS = "The gain is over a random pick, in standard deviations of the gold reward, on held-out prompts."

LEARNING = Chart(
    "learning",
    "Would more votes help?",
    "Pairs learnt from",
    "Agreement with held-out votes",
    "From your votes, for the scorer that is kept. A line that still climbs says that more would.",
    y_format=".0%",
)
BEST_OF = Chart(
    "best_of",
    "Simulated: picking the best of N answers",
    "N",
    GAIN,
    f"{UNITS} The gold scorer's own pick is the ceiling.",
    y_format=".2f",
)
NOISE = Chart(
    "noise",
    "Simulated: if more labels were wrong",
    "Wrong labels (%)",
    GAIN,
    "When picking the best of all the answers. The annotator's β is 10, 3, 1 and 0.5.",
    y_format=".2f",
)
PAIRING = Chart(
    "pairing",
    "Simulated: answers to one prompt, or to two?",
    "Annotator's β (higher is more careful)",
    GAIN,
    "Answers to different prompts differ more, so fewer labels are wrong. Real votes cannot be paired anew.",
    y_format=".2f",
    log_x=True,
)
BUDGET = Chart(
    "budget",
    "Simulated: what more labels buy",
    "Labels",
    GAIN,
    "For the scorer that is kept.",
    y_format=".2f",
    log_x=True,
)
FEW_PAIRS = 100


def summarise(right: dict[str, Array], prompts: Sequence[str], data: Preferences) -> Outcome:
    scores = [share(name, each, prompts) for name, each in right.items()]
    kept, length = scores[0], scores[-1]
    leads = {name: lead(each, right[kept.name], prompts) for name, each in right.items() if name != kept.name}
    verdict = (
        f"The {kept.name} scorer agrees with {stated(kept, '.1%')} of held-out votes: "
        f"{against(lead(right[kept.name], right[LENGTH], prompts))} length alone, at {length.value:.1%}."
    )
    better = [name for name, each in leads.items() if name != LENGTH and direction(each) > 0]
    verdict += f" {' and '.join(better)} did clearly better." if better else " No other head did clearly better."
    sampled = f", drawn from {len(data.pairs):,}" if len(prompts) < len(data.pairs) else ""
    notes = [
        f"From {len(prompts):,} pairs on {len(set(prompts)):,} prompts{sampled}. The scorer that is kept "
        "learnt from all of them. Its scores compare answers to one prompt, and are not probabilities.",
        "The table of pairs shows their texts as they are, with anything offensive in them.",
    ]
    warnings = list(data.warnings)
    if not kept.interval or kept.interval[0] <= 0.5:
        more = f" With fewer than {FEW_PAIRS} pairs, that is to be expected." if len(prompts) < FEW_PAIRS else ""
        warnings.append(f"This scorer is not clearly better than a coin, so do not rely on its picks.{more}")
    rows = [
        {"Scorer": score.name, "Agreement": brief(score, ".1%")}
        | {"Lead over the one kept": brief(leads[score.name], "+.1%") if score.name in leads else None}
        for score in scores
    ]
    metrics = values_of("agreement", scores) | data.counts
    metrics |= {"scorer_accuracy": metrics[f"agreement/{kept.name}"], "pairs": len(prompts)}
    sheets = {"heads": Sheet.of("The heads, with 95% intervals", rows)}
    scores.append(Score(name=COIN, value=0.5))
    return Outcome(verdict, scores, metrics, notes, warnings, sheets, {FILE: Asset("scorer", "The scorer")})
