"""Loss = NLL + λ·L_pref, and the baselines that leave a part of it out."""

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple, Self

import torch
from torch import Tensor

from steerboard.methods.longpo.outcome import OWN
from steerboard.methods.longpo.turns import Turn, prompt
from steerboard.training import losses
from steerboard.training.sequences import Chat, Exchange, Group
from steerboard.training.trainer import Objective, Trainer

CHOSEN, REJECTED, WHOLE = range(3)


class Example(NamedTuple):
    long: Group  # The document and then every turn: with yS, with yL, and the first again with all its tokens scored.
    short: list[Group]  # Each turn alone after its own passage: with yS, and with yL.

    @classmethod
    def of(cls, chat: Chat, document: str, turns: Sequence[Turn]) -> Self:
        def both(texts: Sequence[str], matching: Sequence[Turn]) -> Group:
            asked = [(prompt(text, turn.question), turn) for text, turn in zip(texts, matching, strict=True)]
            chosen = [Exchange(question, turn.short, turn.short_ended) for question, turn in asked]
            rejected = [Exchange(question, turn.long, turn.long_ended) for question, turn in asked]
            return chat.conversation(chosen), chat.conversation(rejected)

        long = both([document, *[""] * (len(turns) - 1)], turns)
        return cls((*long, long[CHOSEN].whole()), [both([turn.passage], [turn]) for turn in turns])


class Recipe(NamedTuple):
    imitates: int | None  # The index in `Example.long` of the sequence whose mean token loss counts.
    weight: float  # λ.
    short_reference: bool = True


def recipes(weight: float) -> dict[str, Recipe]:
    other = 0.01 if weight == 1 else 1
    return {
        OWN: Recipe(WHOLE, weight),
        f"LongPO at λ = {other}": Recipe(WHOLE, other),
        "SFT": Recipe(CHOSEN, 0),
        "DPO": Recipe(None, 1, short_reference=False),
        "The text's loss alone (λ = 0)": Recipe(WHOLE, 0),
        "The preference alone": Recipe(None, 1),
    }


def reference(trainer: Trainer, example: Example, *, short: bool) -> Tensor:
    """log π_S(yS|·) and log π_S(yL|·). LongPO's reads each turn's passage, and DPO's reads the document."""
    if short:
        return torch.stack([trainer.reference(None, group) for group in example.short]).sum(0)
    return trainer.reference(None, example.long, (CHOSEN, REJECTED))


def objective(
    trainer: Trainer, examples: Sequence[Example], recipe: Recipe, beta: float, record: Callable[[float], None]
) -> Objective:
    """A recipe's training objective. `record` is called with each example's L_pref."""
    which = ([CHOSEN, REJECTED] if recipe.weight else []) + ([] if recipe.imitates is None else [recipe.imitates])

    def parts(batch: Sequence[int]) -> Iterator[Tensor]:
        for example in (examples[index] for index in batch):
            before = reference(trainer, example, short=recipe.short_reference) if recipe.weight else None
            log_probs, terms = trainer.policy.log_probs(example.long, which), []
            if before is not None:
                record((preference := losses.dpo(log_probs[:2], before, beta)).item())
                terms.append(recipe.weight * preference / len(batch))
            if recipe.imitates is not None:
                tokens = sum(len(examples[index].long[recipe.imitates].places) for index in batch)
                terms.append(losses.sft(log_probs[-1], tokens))
            yield torch.stack(terms).sum()

    return parts
