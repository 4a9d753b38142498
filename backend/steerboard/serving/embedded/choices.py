"""Holding an answer to one of a few given texts, token by token, as vLLM does."""

import json
from collections.abc import Sequence
from functools import cache

import llguidance
import llguidance.hf
import torch

from steerboard.core.errors import InputError
from steerboard.lm.model import LocalModel
from steerboard.serving.protocol import CONTROL_IN_CHOICE


class Choice:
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

    def take(self, token: int) -> None:
        self._matcher.consume_token(token)


@cache
def _vocabulary(model: LocalModel) -> llguidance.LLTokenizer:
    size = max(model.vocabulary, len(model.tokenizer))
    return llguidance.hf.from_tokenizer(model.tokenizer, size, sorted(model.end_tokens), slices=[])
