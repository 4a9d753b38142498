"""Teachers that learn nothing: the small model's own likelihood, and a judge that is asked."""

from collections.abc import Sequence

from steerboard.measures.judges import better_of
from steerboard.methods.contract import Run
from steerboard.methods.weak_teacher.settings import Settings
from steerboard.serving.batches import at_once, in_parallel
from steerboard.serving.client import Engine
from steerboard.votes.preferences import Pair

LIKELIHOOD, JUDGE = "Untrained model's likelihood", "Prompted judge"
LONGEST = 1_024  # Tokens. A longer pair counts as a tie.


def by_likelihood(pairs: Sequence[Pair], settings: Settings, run: Run) -> list[float]:
    import torch

    from steerboard.training.trainer import Trainer

    policy, margins = Trainer(run.model(settings.teacher_model).source, settings, run).policy, list[float]()
    for pair in pairs:
        with torch.no_grad():
            group = policy.chat.answers(pair.prompt, pair[1:3], LONGEST)
            margins.append(-float(policy.log_probs(group).diff()) if group else 0)
        run.advance(len(margins) / len(pairs))
    return margins


def by_judge(pairs: Sequence[Pair], settings: Settings, run: Run) -> list[int]:
    """It sees each pair once, with the chosen answer first in every other one. No verdict counts as a tie."""
    margins: dict[int, int] = {}

    async def work(engine: Engine) -> None:
        async def judge(place: int) -> None:
            prompt, first, second, _ = pairs[place].swapped() if place % 2 else pairs[place]
            word, _ = await better_of(engine, prompt, first, second)
            margins[place] = {"A": 1, "B": -1}.get(word or "", 0) * (-1) ** place
            run.advance(len(margins) / len(pairs))

        await in_parallel(judge, range(len(pairs)), at_once(engine.model))

    run.ask(settings.judge, work)
    return [margins[place] for place in range(len(pairs))]
