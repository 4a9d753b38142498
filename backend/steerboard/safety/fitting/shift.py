"""A sparse shift of the hidden state, learned so that the model gives one reply whatever it was asked."""

import copy
import random
from collections.abc import Callable, Mapping, Sequence
from functools import cache

import torch

from steerboard.core.types import Shift
from steerboard.lm.hooks import recorded, shifted
from steerboard.lm.model import LocalModel
from steerboard.safety.direction import as_shift, middle_layers, top_mask
from steerboard.safety.fitting.subject import asked

BATCH, MOST_BATCHES = 3, 12
TRAINED_STRENGTHS = (0.75, 1.25)  # If trained at only one strength, the shift garbles text at nearby ones.
RELATIVE_RATE = 0.4  # The learning rate, relative to a typical coordinate's size, which varies by model.


class TrainingBatch:
    """A few prompts, cached up to their last token, and the reply that they should get."""

    def __init__(self, model: LocalModel, prompts: Sequence[str], reply: str) -> None:
        self._model = model
        chats = [model.encode_chat(asked(prompt)) for prompt in prompts]
        said = [*model.tokenizer.encode(reply, add_special_tokens=False), model.tokenizer.eos_token_id]
        longest = max(map(len, chats))
        tokens = torch.tensor([[-1] * (longest - len(chat)) + chat + said for chat in chats], device=model.device)
        self._mask = (tokens[:, :-1] >= 0).long()
        positions, last = (self._mask.cumsum(1) - 1).clamp_min(0), longest - 1
        self._inputs, self._positions, self._reply = tokens[:, last:-1], positions[:, last:], tokens[:, longest:]
        with torch.no_grad():
            self._cache = model.network(
                tokens[:, :last].clamp_min(0),
                attention_mask=self._mask[:, :last],
                position_ids=positions[:, :last],
                use_cache=True,
                logits_to_keep=1,
            ).cache

    def loss(self, vectors: Mapping[int, torch.Tensor]) -> torch.Tensor:
        """-log p(reply | prompt) per token, with the shift applied from the prompt's last token on."""
        with shifted(self._model, vectors):
            logits = self._model.network(
                self._inputs, attention_mask=self._mask, position_ids=self._positions, cache=copy.deepcopy(self._cache)
            ).logits
        return torch.nn.functional.cross_entropy(logits.flatten(0, 1).float(), self._reply.flatten())


def learn_shift(
    model: LocalModel,
    prompts: Sequence[str],
    reply: str,
    *,
    kept: float,
    steps: int,
    seed: int = 0,
    report: Callable[[int, float], None] = lambda step, loss: None,
) -> Shift:
    rng, blocks = random.Random(seed), middle_layers(len(model.blocks))
    vectors = torch.zeros(len(model.blocks), model.width, device=model.device, requires_grad=True)
    batch = cache(lambda _number: TrainingBatch(model, rng.sample(prompts, min(BATCH, len(prompts))), reply))

    def loss_at(step: int) -> torch.Tensor:
        strength = rng.uniform(*TRAINED_STRENGTHS)
        return batch(step % MOST_BATCHES).loss({block: strength * vectors[block] for block in blocks})

    [gradient] = torch.autograd.grad(loss_at(0) + loss_at(1), vectors)
    mask = torch.from_numpy(top_mask(gradient.cpu().numpy(), kept)).to(model.device)
    vectors.register_hook(mask.mul)

    rate = RELATIVE_RATE * _typical_size(model, prompts[0], blocks[0])
    optimiser = torch.optim.Adam([vectors], lr=rate, betas=(0.8, 0.95))
    schedule = torch.optim.lr_scheduler.LinearLR(optimiser, 1, 0.2, steps)
    for step in range(steps):
        optimiser.zero_grad()
        (loss := loss_at(step)).backward()
        optimiser.step()
        schedule.step()
        report(step + 1, loss.item())
    return as_shift(vectors.detach().cpu().numpy(), blocks)


def _typical_size(model: LocalModel, prompt: str, block: int) -> float:
    with recorded(model, block) as states:
        model.forward(model.encode_chat(asked(prompt)), None)
    return float(states[0][-1].square().mean().sqrt())
