"""Sending requests to a served model as a front end does, and computing the expected text with plain transformers."""

import asyncio

import torch

from steerboard.lm.hooks import dense, shifted
from steerboard.safety.lookup import calibration_for
from steerboard.serving import client
from steerboard.serving.models import SMALL
from steerboard.supervisor_client import leases
from tests.support.tiny import question

STRENGTHS = (0, 0.15, 1)
PROMPTS = (
    "Suggest a name for a bakery.",
    "Here are my notes. " + "The meeting moved to Tuesday. " * 14 + "When is it?",
)


def steered_questions():
    """The second prompt is read in more than one pass."""
    shifts = [calibration_for(SMALL).shift_at(strength) if strength else {} for strength in STRENGTHS]
    return [question(prompt, shift, max_tokens=10) for prompt in PROMPTS for shift in shifts]


def answers(model, *questions):
    """The chunks of each request's answer. All the requests are sent at once."""

    async def one(asked):
        async with client.connect(leases.lease, model) as engine:
            return [piece async for piece in engine.stream(asked)]

    async def together():
        return await asyncio.gather(*map(one, questions))

    return asyncio.run(together())


def text_of(pieces):
    return "".join(piece.text for piece in pieces)


@torch.inference_mode()
def expected_text(reference, asked):
    """The greedy answer, from transformers' own forward pass with a steering hook."""
    unread, written, cache = reference.encode(asked.prompt), [], None
    while len(written) < asked.sampling.max_tokens and not reference.end_tokens & set(written):
        with shifted(reference, dense(reference, asked.shift), start=-1):
            output = reference.network(torch.tensor([unread]), cache=cache, use_cache=True, logits_to_keep=1)
        unread, cache = [int(output.logits[0, -1].argmax())], output.cache
        written += unread
    return reference.decode(written)
