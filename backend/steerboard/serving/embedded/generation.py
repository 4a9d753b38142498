"""Answering one conversation, a token at a time."""

from collections.abc import Sequence

import torch
from transformers import TopPLogitsWarper

from steerboard.serving.embedded.hooks import dense, shifted
from steerboard.serving.embedded.model import LocalModel, Steps, chunks
from steerboard.serving.protocol import Message, Piece, Sampling, Shift

GREEDY_BELOW = 1e-4  # Dividing by a smaller temperature overflows.


def generate(model: LocalModel, messages: Sequence[Message], sampling: Sampling, shift: Shift) -> Steps[Piece]:
    prompt = model.encode_chat(messages)
    vectors = dense(model, shift)
    limit = min(sampling.max_tokens, model.context - len(prompt))
    randomness = torch.Generator()
    randomness.manual_seed(randomness.seed() if sampling.seed is None else sampling.seed)

    *opening, unread = chunks(prompt)
    cache = None
    for chunk in opening:
        _, cache = model.forward(chunk, cache)
        yield None

    # Some templates open the reasoning themselves; the client must know that it has begun.
    if model.decode(prompt[-8:]).rstrip().endswith("<think>"):
        yield Piece(text="<think>")

    answer: list[int] = []
    sent, reason = 0, None
    while reason is None:
        with shifted(model, vectors, start=-1):
            logits, cache = model.forward(unread, cache)
        answer.append(pick_token(logits[-1].cpu(), sampling, randomness))
        unread = answer[-1:]
        reason = "stop" if answer[-1] in model.end_tokens else "length" if len(answer) == limit else None
        text = model.decode(answer[:-1] if reason == "stop" else answer)
        if reason is None:
            text = text.rstrip("\ufffd")  # A character whose other bytes are still to come.
        yield Piece(text=text[sent:], tokens=len(answer), finish_reason=reason)
        sent = max(sent, len(text))


def pick_token(logits: torch.Tensor, sampling: Sampling, randomness: torch.Generator) -> int:
    if sampling.temperature < GREEDY_BELOW:
        return int(logits.argmax())
    scores = logits[None] / sampling.temperature
    if sampling.top_p < 1:
        scores = TopPLogitsWarper(sampling.top_p)(None, scores)
    return int(torch.multinomial(scores[0].softmax(-1), 1, generator=randomness))
