"""Comparing the heads on real votes by cross-validation, in which each prompt is held out once."""

from collections.abc import Hashable, Iterator, Sequence
from functools import partial
from typing import Any

import numpy as np

from steerboard.methods import estimates
from steerboard.methods.contract import Outcome, Run, Sheet, report_estimate, tracked
from steerboard.methods.preferences import LENGTH, by_length, embedded, hits, sample, shuffled
from steerboard.methods.reward_models.data import HEADS, Settings
from steerboard.methods.reward_models.outcome import LEARNING, summarise
from steerboard.training.heads import Array, HeadName
from steerboard.training.scorer import FILE, Scorer
from steerboard.votes.preferences import Preferences

SHARES = (0.125, 0.25, 0.5)  # The shares of the training pairs at which the learning curve is measured.
STEPS = len(SHARES) + len(HEADS) + 2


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
        for train, held in tracked(run, splits):
            sizes.append(len(part := train[: max(2, round(share * len(train)))]))
            fitted = settings.fit(head, embeddings[part], [prompts[index] for index in part], run.seed)
            margins[held] = fitted.margins(embeddings[held])
        if head == settings.head:
            agreement = estimates.share(kept, hits(margins), prompts)
            report_estimate(run, LEARNING, kept, round(np.mean(sizes)), agreement)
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
    outcome = summarise({name: hits(each) for name, each in margins.items()}, prompts, data)
    columns: dict[str, Any] = dict(zip(("prompt", "chosen", "rejected"), zip(*pairs, strict=True), strict=False))
    outcome.sheets["pairs"] = Sheet("Each pair's held-out margin", columns | {"margin": margins[kept].tolist()})
    return outcome
