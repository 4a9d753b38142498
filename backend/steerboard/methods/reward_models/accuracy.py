"""Comparing the heads on real votes by cross-validation, in which each prompt is held out once."""

from collections.abc import Hashable, Iterator, Sequence
from functools import partial
from typing import Any

import numpy as np

from steerboard.methods import estimates
from steerboard.methods.contract import Asset, Outcome, Run, Score, Sheet, report_estimate
from steerboard.methods.estimates import against, brief, stated
from steerboard.methods.preferences import COIN, LENGTH, by_length, embedded, hits, sample, shuffled
from steerboard.methods.reward_models import charts
from steerboard.methods.reward_models.settings import HEADS, Settings
from steerboard.training.heads import Array, HeadName
from steerboard.training.scorer import FILE, Scorer
from steerboard.votes.preferences import Preferences

SHARES = (0.125, 0.25, 0.5)  # The shares of the training pairs at which the learning curve is measured.
STEPS, FEW_PAIRS = len(SHARES) + len(HEADS) + 2, 100


def folds(prompts: Sequence[Hashable], count: int, seed: int) -> Iterator[tuple[Array, Array]]:
    """For each fold: the indices to train on, and the held-out indices."""
    distinct = shuffled(list(dict.fromkeys(prompts)), seed)
    numbers = {prompt: index % count for index, prompt in enumerate(distinct)}
    fold = np.array([numbers[prompt] for prompt in prompts])
    for number in range(min(count, len(distinct))):
        yield np.flatnonzero(fold != number), np.flatnonzero(fold == number)


def compare(data: Preferences, settings: Settings, run: Run) -> Outcome:
    pairs = sample(data.pairs, settings.most_pairs, run.seed)
    prompts, kept = [pair.opening for pair in pairs], HEADS[settings.head]
    embeddings = embedded(run, "Reading the answers", settings.encoder, [pair[:3] for pair in pairs])
    splits = list(folds(prompts, settings.folds, run.seed))

    def held_out_margins(head: HeadName, share: float) -> Array:
        margins, sizes = np.zeros(len(pairs)), []
        for number, (train, held) in enumerate(splits, start=1):
            sizes.append(len(part := train[: max(2, round(share * len(train)))]))
            fitted = settings.fit(head, embeddings[part], [prompts[index] for index in part], run.seed)
            margins[held] = fitted.margins(embeddings[held])
            run.advance(number / len(splits))
        if head == settings.head:
            agreement = estimates.share(kept, hits(margins), prompts)
            report_estimate(run, charts.LEARNING, kept, round(np.mean(sizes)), agreement)
        return margins

    for share in SHARES:
        run.step(f"Learning from {share:.0%}", partial(held_out_margins, settings.head, share))
    margins = {
        HEADS[head]: np.array(run.step(HEADS[head], partial(held_out_margins, head, 1)))
        for head in sorted(HEADS, key=lambda head: head != settings.head)
    }
    margins[LENGTH] = np.zeros(len(pairs))
    for train, held in splits:
        margins[LENGTH][held] = by_length([pairs[n] for n in train], [pairs[n] for n in held])

    def keep() -> None:
        run.save(FILE, Scorer(settings.encoder, settings.fit(settings.head, embeddings, prompts, run.seed)).dump())

    run.step("The scorer to keep", keep)
    outcome = _outcome({name: hits(each) for name, each in margins.items()}, prompts, data)
    columns: dict[str, Any] = dict(zip(("prompt", "chosen", "rejected"), zip(*pairs, strict=True), strict=False))
    outcome.sheets["pairs"] = Sheet("Each pair's held-out margin", columns | {"margin": margins[kept].tolist()})
    return outcome


def _outcome(right: dict[str, Array], prompts: Sequence[str], data: Preferences) -> Outcome:
    scores = [estimates.share(name, each, prompts) for name, each in right.items()]
    kept, length = scores[0], scores[-1]
    leads = {name: estimates.lead(each, right[kept.name], prompts) for name, each in right.items() if name != kept.name}
    verdict = (
        f"The {kept.name} scorer agrees with {stated(kept, '.1%')} of held-out votes: "
        f"{against(estimates.lead(right[kept.name], right[LENGTH], prompts))} length alone, at {length.value:.1%}."
    )
    better = [name for name, lead in leads.items() if name != LENGTH and estimates.direction(lead) > 0]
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
    metrics = estimates.values_of("agreement", scores) | data.counts
    metrics |= {"scorer_accuracy": metrics[f"agreement/{kept.name}"], "pairs": len(prompts)}
    sheets = {"heads": Sheet.of("The heads, with 95% intervals", rows)}
    scores.append(Score(name=COIN, value=0.5))
    return Outcome(verdict, scores, metrics, notes, warnings, sheets, {FILE: Asset("scorer", "The scorer")})
