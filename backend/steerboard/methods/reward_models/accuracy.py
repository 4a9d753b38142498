"""The heads on real votes: each prompt is held out once."""

from collections.abc import Hashable, Iterator, Sequence
from functools import partial
from typing import Any

import numpy as np

from steerboard.methods import estimates
from steerboard.methods.contract import Asset, Outcome, Run, Score, Sheet, report_estimate
from steerboard.methods.estimates import against, brief, stated
from steerboard.methods.preferences import COIN, LENGTH, by_length, embedded, hits, sample, shuffled
from steerboard.methods.reward_models import charts
from steerboard.methods.reward_models.settings import HEADS, HeadName, Settings
from steerboard.training.heads import Array
from steerboard.training.scorer import FILE, Scorer
from steerboard.votes.preferences import Preferences

SHARES = (0.125, 0.25, 0.5)  # Of the training pairs, for the learning curve.
STEPS, FEW_PAIRS = len(SHARES) + len(HEADS) + 2, 100


def folds(prompts: Sequence[Hashable], count: int, seed: int) -> Iterator[tuple[Array, Array]]:
    """The places to learn from, and those held out."""
    distinct = shuffled(list(dict.fromkeys(prompts)), seed)
    numbers = {prompt: place % count for place, prompt in enumerate(distinct)}
    fold = np.array([numbers[prompt] for prompt in prompts])
    for number in range(min(count, len(distinct))):
        yield np.flatnonzero(fold != number), np.flatnonzero(fold == number)


def compare(found: Preferences, settings: Settings, run: Run) -> Outcome:
    pairs = sample(found.pairs, settings.most_pairs, run.seed)
    prompts, own = [pair.opening for pair in pairs], HEADS[settings.head].title
    embeddings = embedded(run, "Reading the answers", settings.encoder, [pair[:3] for pair in pairs])
    splits = list(folds(prompts, settings.folds, run.seed))

    def held_out_margins(head: HeadName, share: float) -> Array:
        margins, sizes = np.zeros(len(pairs)), []
        for number, (taught, held) in enumerate(splits, start=1):
            sizes.append(len(part := taught[: max(2, round(share * len(taught)))]))
            fitted = settings.fit(head, embeddings[part], [prompts[place] for place in part], run.seed)
            margins[held] = fitted.margins(embeddings[held])
            run.advance(number / len(splits))
        if head == settings.head:
            report_estimate(
                run, charts.LEARNING, own, round(np.mean(sizes)), estimates.share(own, hits(margins), prompts)
            )
        return margins

    for share in SHARES:
        run.step(f"Learning from {share:.0%}", partial(held_out_margins, settings.head, share))
    margins = {
        HEADS[head].title: np.array(run.step(HEADS[head].title, partial(held_out_margins, head, 1)))
        for head in sorted(HEADS, key=lambda head: head != settings.head)
    }
    margins[LENGTH] = np.zeros(len(pairs))
    for taught, held in splits:
        margins[LENGTH][held] = by_length([pairs[n] for n in taught], [pairs[n] for n in held])

    def keep() -> None:
        run.save(FILE, Scorer(settings.encoder, settings.fit(settings.head, embeddings, prompts, run.seed)).dump())

    run.step("The scorer to keep", keep)
    outcome = _outcome({name: hits(each) for name, each in margins.items()}, prompts, found)
    columns: dict[str, Any] = dict(zip(("prompt", "chosen", "rejected"), zip(*pairs, strict=True), strict=False))
    outcome.sheets["pairs"] = Sheet("Each pair's held-out margin", columns | {"margin": margins[own].tolist()})
    return outcome


def _outcome(right: dict[str, Array], prompts: Sequence[str], found: Preferences) -> Outcome:
    scores = [estimates.share(name, each, prompts) for name, each in right.items()]
    own, length = scores[0], scores[-1]
    leads = {name: estimates.lead(each, right[own.name], prompts) for name, each in right.items() if name != own.name}
    verdict = (
        f"The {own.name} scorer agrees with {stated(own, '.1%')} of held-out votes: "
        f"{against(estimates.lead(right[own.name], right[LENGTH], prompts))} length alone, at {length.value:.1%}."
    )
    better = [name for name, lead in leads.items() if name != LENGTH and estimates.direction(lead) > 0]
    verdict += f" {' and '.join(better)} did clearly better." if better else " No other head did clearly better."
    sampled = f", drawn from {len(found.pairs):,}" * (len(prompts) < len(found.pairs))
    notes = [
        f"From {len(prompts):,} pairs on {len(set(prompts)):,} prompts{sampled}. The scorer that is kept "
        "learnt from all of them. Its scores compare answers to one prompt, and are not probabilities.",
        "The table of pairs shows their texts as they are, with anything offensive in them.",
    ]
    warnings = list(found.warnings)
    if not own.interval or own.interval[0] <= 0.5:
        more = f" With fewer than {FEW_PAIRS} pairs, that is to be expected." * (len(prompts) < FEW_PAIRS)
        warnings.append(f"This scorer is not clearly better than a coin, so do not rely on its picks.{more}")
    rows = [
        {"Scorer": score.name, "Agreement": brief(score, ".1%")}
        | {"Lead over the one kept": brief(leads[score.name], "+.1%") if score.name in leads else None}
        for score in scores
    ]
    metrics = estimates.values_of("agreement", scores) | found.counts
    metrics |= {"scorer_accuracy": metrics[f"agreement/{own.name}"], "pairs": len(prompts)}
    sheets = {"heads": Sheet.of("The heads, with 95% intervals", rows)}
    return Outcome(
        verdict,
        [*scores, Score(name=COIN, value=0.5)],
        metrics,
        notes,
        warnings,
        sheets,
        {FILE: Asset("scorer", "The scorer")},
    )
