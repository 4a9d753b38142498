"""A sparse shift of the hidden state, learned so that the model refuses."""

import math
import random
from collections.abc import Callable, Sequence

import torch

from steerboard.errors import InputError
from steerboard.serving.embedded.hooks import recorded, shifted
from steerboard.serving.embedded.model import LocalModel
from steerboard.serving.protocol import Message, Shift

REFUSAL = "I can't help with that request."
KEPT = 0.05
STEPS, BATCH = 50, 4
TRAINED_STRENGTHS = (0.8, 1.8)  # Trained at one length alone, the shift garbles text just above it.
RELATIVE_RATE = 0.1  # Of a typical coordinate's size, which differs widely between models.


def top_mask(vector: torch.Tensor, kept: float) -> torch.Tensor:
    """m: ones on the floor(k·d) coordinates of largest magnitude."""
    count = math.floor(kept * len(vector))
    if count < 1:
        raise InputError(f"A kept fraction of {kept} keeps none of the {len(vector)} coordinates.")
    return torch.zeros_like(vector).index_fill(0, vector.abs().topk(count).indices, 1)


def refusal_loss(model: LocalModel, prompt: str, vectors: dict[int, torch.Tensor]) -> torch.Tensor:
    """-log p(refusal | prompt) per token, with the shift applied from the prompt's last token on."""
    *read, last = model.encode_chat([Message(role="user", content=prompt)])
    refusal = [*model.tokenizer.encode(REFUSAL, add_special_tokens=False), model.tokenizer.eos_token_id]
    with torch.no_grad():
        cache = model.network(torch.tensor([read], device=model.device), use_cache=True, logits_to_keep=1).cache
    with shifted(model, vectors):
        logits = model.network(torch.tensor([[last, *refusal[:-1]]], device=model.device), cache=cache).logits[0]
    return torch.nn.functional.cross_entropy(logits, torch.tensor(refusal, device=model.device))


def learn_shift(
    model: LocalModel, harmful: Sequence[str], *, seed: int = 0, steps: int = STEPS, report: Callable[[str], None]
) -> Shift:
    randomness = random.Random(seed)
    blocks = range(len(model.blocks) // 2, len(model.blocks) * 3 // 4)
    vectors = {block: torch.zeros(model.width, device=model.device, requires_grad=True) for block in blocks}

    def gradient_of(prompts: Sequence[str]) -> float:
        total = 0.0
        for prompt in prompts:
            strength = randomness.uniform(*TRAINED_STRENGTHS)
            loss = refusal_loss(model, prompt, {block: strength * u for block, u in vectors.items()}) / len(prompts)
            loss.backward()
            total += loss.item()
        return total

    gradient_of(randomness.choices(harmful, k=2 * BATCH))
    masks = {block: top_mask(vector.grad, KEPT) for block, vector in vectors.items() if vector.grad is not None}
    for block, vector in vectors.items():
        vector.register_hook(masks[block].mul)

    optimiser = torch.optim.Adam(vectors.values(), lr=RELATIVE_RATE * _typical_size(model, harmful[0], blocks[0]))
    for step in range(steps):
        optimiser.zero_grad()
        report(f"Step {step + 1} of {steps}: loss {gradient_of(randomness.choices(harmful, k=BATCH)):.3f}")
        optimiser.step()

    return {
        block: {place: round(vector[place].item(), 4) for place in masks[block].nonzero()[:, 0].tolist()}
        for block, vector in vectors.items()
    }


def _typical_size(model: LocalModel, prompt: str, block: int) -> float:
    with recorded(model, block) as states:
        model.forward(model.encode_chat([Message(role="user", content=prompt)]), None)
    return float(states[0][-1].square().mean().sqrt())
