"""Answering one conversation, or continuing one text, a token at a time."""

import json
import math
from collections.abc import Sequence
from functools import cache

import llguidance
import llguidance.hf
import torch
from transformers import TopPLogitsWarper

from steerboard.core.errors import EngineError, InputError
from steerboard.lm import segments
from steerboard.lm.hooks import dense
from steerboard.lm.model import LocalModel
from steerboard.serving.embedded.sequence import Adapter, Steps, TokenSequence
from steerboard.serving.protocol import CONTROL_IN_CHOICE, Chunk, GenerationRequest, Sampling

GREEDY_BELOW = 1e-4  # Dividing by a smaller temperature overflows.
CONTEXT_TOKENS = 4  # A token's text, such as its leading space, can depend on those before it.


def generate(model: LocalModel, request: GenerationRequest, adapter: Adapter | None = None) -> Steps[Chunk]:
    sampling, chat = request.sampling, not isinstance(request.prompt, str)
    if adapter and adapter.segment_table is not None and not isinstance(request.prompt, str):
        prompt, roles = segments.encode(model, request.prompt, request.data)
    else:
        prompt, roles = model.encode(request.folded().prompt), []
    last = len(prompt) - 1
    sequence = TokenSequence([*prompt], last, vectors=dense(model, request.shift), shifted_from=last, adapter=adapter)
    sequence.segments = roles
    limit = min(sampling.max_tokens, model.context - len(prompt))
    constraint = ChoiceConstraint(model, request.choices) if request.choices else None
    rng = torch.Generator()
    rng.manual_seed(rng.seed() if sampling.seed is None else sampling.seed)

    # Some templates open the reasoning themselves; the client must know that it has begun.
    if chat and not constraint and model.decode(prompt[-8:]).rstrip().endswith("<think>"):
        yield Chunk(text="<think>")

    detokenizer, reason = Detokenizer(model, prompt, request.stop), None
    while reason is None:
        while sequence.unread:
            yield sequence
        logits = sequence.logits[-1].cpu()
        token = pick_token(constraint.restrict(logits) if constraint else logits, sampling, rng)
        if constraint:
            constraint.accept(token)
        sequence.tokens.append(token)
        count = len(sequence.tokens) - len(prompt)
        ended = token in model.end_tokens and not request.ignore_eos
        reason = "stop" if ended else "length" if count == limit else None
        text = detokenizer.add([] if ended else [token], last=reason is not None)
        reason = "stop" if detokenizer.stopped else reason
        yield Chunk(text=text, tokens=count, prompt_tokens=len(prompt), finish_reason=reason)


def pick_token(logits: torch.Tensor, sampling: Sampling, rng: torch.Generator) -> int:
    likeliest = int(logits.numpy().argmax())  # Several times as fast as torch's. It picks a NaN, if there is one.
    if not math.isfinite(logits[likeliest]):
        raise EngineError("The model's numbers overflowed. Set STEERBOARD_DTYPE to float32.")
    if sampling.temperature < GREEDY_BELOW:
        return likeliest
    scores = logits[None] / sampling.temperature
    if sampling.top_p < 1:
        scores = TopPLogitsWarper(sampling.top_p)(None, scores)
    # Inverse-CDF sampling would be faster, but a batch's rounding error would then change a seeded draw.
    return int(torch.multinomial(scores[0].softmax(-1), 1, generator=rng))


class ChoiceConstraint:
    """Constrained decoding: masks the logits so that the answer is one of the given texts, as vLLM does."""

    def __init__(self, model: LocalModel, choices: Sequence[str]) -> None:
        if any(map(model.control.search, choices)):
            raise InputError(CONTROL_IN_CHOICE)
        grammar = llguidance.grammar_from("choice", json.dumps(list(choices)))
        self._matcher = llguidance.LLMatcher(_vocabulary(model), grammar, log_level=0)
        if self._matcher.is_error():
            raise InputError(f"These choices cannot be offered: {self._matcher.get_error()}")

    def restrict(self, logits: torch.Tensor) -> torch.Tensor:
        allowed = torch.frombuffer(bytearray(self._matcher.compute_logit_bias()), dtype=torch.uint8)
        return logits.masked_fill(allowed[: len(logits)] == 0, -torch.inf)

    def accept(self, token: int) -> None:
        self._matcher.consume_token(token)


@cache
def _vocabulary(model: LocalModel) -> llguidance.LLTokenizer:
    size = max(model.vocabulary, len(model.tokenizer))
    return llguidance.hf.from_tokenizer(model.tokenizer, size, sorted(model.end_tokens), slices=[])


class Detokenizer:
    """Turns tokens into text as they come, without decoding the whole answer again."""

    def __init__(self, model: LocalModel, prompt: Sequence[int], stops: Sequence[str]) -> None:
        self.stopped = False
        self._model, self._stops = model, stops
        self._context = list(prompt[-CONTEXT_TOKENS:])
        self._pending: list[int] = []
        self._held = ""

    def add(self, tokens: Sequence[int], *, last: bool) -> str:
        """Add tokens, and return the new text that is final. Text that may begin a stop string is held back."""
        text = self._held + self._decode(tokens, last=last)
        if found := [text.index(stop) for stop in self._stops if stop in text]:
            self.stopped = True
            return text[: min(found)]
        begun = (place for place in range(len(text)) if any(stop.startswith(text[place:]) for stop in self._stops))
        certain = len(text) if last else next(begun, len(text))
        self._held = text[certain:]
        return text[:certain]

    def _decode(self, tokens: Sequence[int], *, last: bool) -> str:
        self._pending += tokens
        text = self._model.decode(self._context + self._pending)[len(self._model.decode(self._context)) :]
        if not last and (not text or text.endswith("\ufffd")):  # A character whose other bytes are still to come.
            return ""
        self._context, self._pending = self._pending, []
        return text
