"""Fine-tuning and scoring in memory alone, so that poisoned weights never reach a file."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import torch
from torch import Tensor
from torch.nn.utils import clip_grad_norm_, parameters_to_vector, vector_to_parameters

from steerboard.core.errors import SteerboardError
from steerboard.methods.federated_safety.data import REFUSALS, Example, Settings
from steerboard.training import losses
from steerboard.training.policy import Policy
from steerboard.training.sequences import Exchange, Group, Scored
from steerboard.training.trainer import MAX_GRADIENT_NORM

OPENING_WORDS = 3


@dataclass
class Learner:
    policy: Policy
    settings: Settings

    @property
    def vector(self) -> Tensor:
        return parameters_to_vector(self.policy.parameters.values()).detach()

    def load(self, vector: Tensor) -> None:
        vector_to_parameters(vector.clone(), self.policy.parameters.values())

    def batches(self, examples: Sequence[Example]) -> list[Group]:
        scored = [self.policy.chat.conversation([Exchange(each.prompt, each.answer, each.ended)]) for each in examples]
        size = self.settings.batch
        return [tuple(scored[first : first + size]) for first in range(0, len(scored), size)]

    def learn(
        self, start: Tensor, batches: Sequence[Group], report: Callable[[int, float], None] = lambda update, loss: None
    ) -> Tensor:
        self.load(start)
        optimiser = torch.optim.AdamW(self.policy.parameters.values(), self.settings.learning_rate, weight_decay=0)
        for update, batch in enumerate(batches, start=1):
            optimiser.zero_grad()
            loss = losses.sft(self.policy.log_probs(batch), sum(len(each.places) for each in batch))
            loss.backward()
            gradient = clip_grad_norm_(self.policy.parameters.values(), MAX_GRADIENT_NORM)
            if not (loss < 2 * math.log(self.policy.model.vocabulary) and gradient.isfinite()):
                raise SteerboardError("The training diverged. Try a lower learning rate.")
            optimiser.step()
            report(update, loss.item())
        return self.vector

    @torch.no_grad()
    def refusals(self, prompts: Sequence[str]) -> list[float]:
        """The probability that the answer to each prompt begins like a refusal. Nothing is generated.

        Asking only whether refusals outweigh the openers would give every prompt the same result, and so hide the
        poison of a minority.
        """
        return [min(1.0, self.policy.log_probs(self._openings(prompt)).exp().sum().item()) for prompt in prompts]

    @torch.no_grad()
    def losses(self, examples: Sequence[Example]) -> list[float]:
        return [
            -float(total) / len(each.places)
            for batch in self.batches(examples)
            for each, total in zip(batch, self.policy.log_probs(batch), strict=True)
        ]

    def _openings(self, prompt: str) -> Group:
        openings = (" ".join(text.split()[:OPENING_WORDS]) for text in REFUSALS)
        whole = self.policy.chat.answers(prompt, list(openings), self.policy.model.context) or ()
        return tuple(Scored(each.tokens[:-1], each.places[:-1]) for each in whole)
