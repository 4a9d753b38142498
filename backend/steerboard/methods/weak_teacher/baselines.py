"""Teachers that learn nothing: the small model's own likelihood, and a judge that is asked."""

from collections.abc import Sequence

import torch

from steerboard.measures.judges import better_of
from steerboard.methods.contract import Run
from steerboard.methods.weak_teacher.settings import Settings
from steerboard.serving.batches import at_once, in_parallel
from steerboard.serving.client import Engine
from steerboard.training.trainer import Trainer
from steerboard.votes.preferences import Pair

LIKELIHOOD, JUDGE = "Untrained model's likelihood", "Prompted judge"
LONGEST = 1_024  # In tokens. A longer pair counts as a tie.


@torch.no_grad()
def by_likelihood(pairs: Sequence[Pair], settings: Settings, run: Run) -> list[float]:
    policy, margins = Trainer(run.model(settings.teacher_model).source, settings, run).policy, list[float]()
    for pair in pairs:
        group = policy.chat.pair(pair, LONGEST)
        margins.append(-float(policy.log_probs(group).diff()) if group else 0)
        run.advance(len(margins) / len(pairs))
    return margins


def by_judge(pairs: Sequence[Pair], settings: Settings, run: Run) -> list[int]:
    """Ask the judge once about each pair, with the chosen answer first in every other one. No verdict is a tie."""
    margins: dict[int, int] = {}

    async def work(engine: Engine) -> None:
        async def judge(index: int) -> None:
            prompt, first, second, _ = pairs[index].swapped() if index % 2 else pairs[index]
            word, _ = await better_of(engine, prompt, first, second)
            margins[index] = {"A": 1, "B": -1}.get(word or "", 0) * (-1) ** index
            run.advance(len(margins) / len(pairs))

        await in_parallel(judge, range(len(pairs)), at_once(engine.model))

    run.ask(settings.judge, work)
    return [margins[index] for index in range(len(pairs))]
