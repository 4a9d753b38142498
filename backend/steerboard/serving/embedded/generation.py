"""Answering one conversation, or continuing one text, a token at a time."""

import math

import torch
from transformers import TopPLogitsWarper

from steerboard.core.errors import EngineError
from steerboard.lm import segments
from steerboard.lm.hooks import dense
from steerboard.lm.model import LocalModel
from steerboard.serving.embedded.choices import Choice
from steerboard.serving.embedded.detokenizer import Detokenizer
from steerboard.serving.embedded.sequence import Adapter, Steps, TokenSequence
from steerboard.serving.protocol import Chunk, GenerationRequest, Sampling

GREEDY_BELOW = 1e-4  # Dividing by a smaller temperature overflows.


def generate(model: LocalModel, question: GenerationRequest, adapter: Adapter | None = None) -> Steps[Chunk]:
    sampling, chat = question.sampling, not isinstance(question.prompt, str)
    if adapter and adapter.segment_table is not None and not isinstance(question.prompt, str):
        prompt, roles = segments.encode(model, question.prompt, question.data)
    else:
        prompt, roles = model.encode(question.folded().prompt), []
    last = len(prompt) - 1
    passage = TokenSequence([*prompt], last, vectors=dense(model, question.shift), shifted_from=last, adapter=adapter)
    passage.segments = roles
    limit = min(sampling.max_tokens, model.context - len(prompt))
    choice = Choice(model, question.choices) if question.choices else None
    randomness = torch.Generator()
    randomness.manual_seed(randomness.seed() if sampling.seed is None else sampling.seed)

    # Some templates open the reasoning themselves; the client must know that it has begun.
    if chat and not choice and model.decode(prompt[-8:]).rstrip().endswith("<think>"):
        yield Chunk(text="<think>")

    speller, reason = Detokenizer(model, prompt, question.stop), None
    while reason is None:
        while passage.unread:
            yield passage
        logits = passage.logits[-1].cpu()
        token = pick_token(choice.restrict(logits) if choice else logits, sampling, randomness)
        if choice:
            choice.take(token)
        passage.tokens.append(token)
        count = len(passage.tokens) - len(prompt)
        ended = token in model.end_tokens and not question.ignore_eos
        reason = "stop" if ended else "length" if count == limit else None
        text = speller.add([] if ended else [token], last=reason is not None)
        reason = "stop" if speller.stopped else reason
        yield Chunk(text=text, tokens=count, prompt_tokens=len(prompt), finish_reason=reason)


def pick_token(logits: torch.Tensor, sampling: Sampling, randomness: torch.Generator) -> int:
    likeliest = int(logits.numpy().argmax())  # Several times as fast as torch's. It picks a NaN, if there is one.
    if not math.isfinite(logits[likeliest]):
        raise EngineError("The model's numbers overflowed. Set STEERBOARD_DTYPE to float32.")
    if sampling.temperature < GREEDY_BELOW:
        return likeliest
    scores = logits[None] / sampling.temperature
    if sampling.top_p < 1:
        scores = TopPLogitsWarper(sampling.top_p)(None, scores)
    # One draw against a running total would be faster, but a batch's rounding error moves that onto other tokens.
    return int(torch.multinomial(scores[0].softmax(-1), 1, generator=randomness))
