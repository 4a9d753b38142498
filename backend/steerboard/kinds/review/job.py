"""Each pair of answers goes, unnamed and in both orders, to up to five judges."""

import asyncio
import math
import random
from itertools import combinations

from steerboard.core.errors import InputError, SteerboardError
from steerboard.kinds.contract import Job, Setup
from steerboard.kinds.review.request import MOST_REVIEWS, Review, ReviewRequest, Verdict
from steerboard.measures.judges import better_of
from steerboard.serving.batches import keep_busy, model_by_model
from steerboard.serving.client import Engine
from steerboard.training.scorer import saved

CHOICES = {"A": "first", "B": "second", "tie": "tie", None: None}
REVIEWERS = 5  # As in PiCO.
KEPT_CHARACTERS = 2_000


def plan(request: ReviewRequest, setup: Setup) -> list[Review]:
    if not request.judges:
        raise InputError("Choose at least one judge.")
    each = len(request.judges) if request.is_test else min(REVIEWERS, len(request.judges))
    if (count := each * sum(math.comb(len(request.questions[n].answers), 2) for n in request.asked)) > MOST_REVIEWS:
        raise InputError(f"That is {count:,} reviews, and the limit is {MOST_REVIEWS:,}. Review fewer questions.")
    rng = random.Random(request.seed)
    return [
        Review(question=question, model_a=a, model_b=b, judge=judge)
        for question in request.asked
        for a, b in combinations(request.questions[question].answers, 2)
        for judge in sorted(rng.sample(request.judges, each), key=request.judges.index)
    ]


async def review(job: Job[ReviewRequest, Review]) -> None:
    request, models, reviews = job.request, job.models, job.items

    async def judge_pair(engine: Engine, position: int) -> None:
        own = reviews[position]
        entry, own.revision = request.questions[own.question], engine.revision
        a, b = entry.answers[own.model_a], entry.answers[own.model_b]
        for first, second in [(a, b), (b, a)][len(own.verdicts) :]:
            word, said = await better_of(engine, entry.prompt, first, second)
            own.verdicts.append(Verdict.model_validate({"choice": CHOICES[word], "said": said[:KEPT_CHARACTERS]}))
        own.finish()
        job.changed(position)

    async def judge_all(judge: str) -> None:
        waiting = [position for position, each in reviews.items() if each.judge == judge]
        await keep_busy(job.connect, models[judge], waiting, judge_pair, job.fail)

    def score_pair(position: int) -> None:
        own = reviews[position]
        entry, scorer = request.questions[own.question], saved(request.scorers[own.judge])
        a, b = scorer.scores(entry.prompt, [entry.answers[own.model_a], entry.answers[own.model_b]])
        own.verdicts = [
            Verdict(choice="first" if x > y else "second" if x < y else "tie", said=f"Scores: {x:.3f} and {y:.3f}.")
            for x, y in [(a, b), (b, a)]
        ]
        own.finish()
        job.changed(position)

    for position in [position for position, each in reviews.items() if each.judge in request.scorers]:
        try:
            await asyncio.to_thread(score_pair, position)
        except SteerboardError as error:
            job.fail(position, str(error))
    await model_by_model(judge_all, [(judge, models[judge]) for judge in request.model_names])
