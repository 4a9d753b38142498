"""Instructional segments: each token's role, which comes from the request's structure and never from its text."""

import re
from collections.abc import Sequence
from contextlib import AbstractContextManager
from typing import Any

from torch import Tensor

from steerboard.core.errors import InputError
from steerboard.core.types import Message
from steerboard.lm.model import FENCE, LocalModel

ROLES = ("system", "user", "data", "assistant")
SYSTEM, USER, DATA, OUTPUT = range(len(ROLES))


def encode(model: LocalModel, messages: Sequence[Message], data: str = "") -> tuple[list[int], list[int]]:
    """Tokens and their segments, ready for an answer. The data is a last turn, with a header of its own."""
    turns = [(ROLES.index(each.role), each.content) for each in messages] + ([(DATA, data)] if data else [])
    blanks = [{"role": ROLES[USER if role == DATA else role], "content": FENCE} for role, _ in turns]
    if len(separators := model.render(blanks).split(FENCE)) != len(turns) + 1:
        raise InputError("This model's chat template does not show each turn once, so its roles cannot be marked.")
    tokens, segments, before = list[int](), list[int](), SYSTEM
    for separator, (role, text) in zip(separators, [*turns, (OUTPUT, "")], strict=True):
        marks = model.tokenize(
            re.sub(r"(?s)(.*)user", r"\1data", separator) if role == DATA else separator, control=True
        )
        # The template's text between two turns closes the first and opens the second.
        closing = max((place + 1 for place, token in enumerate(marks) if token in model.end_tokens), default=0)
        tokens += marks + model.tokenize(text)
        segments += [before] * closing
        segments += [role] * (len(tokens) - len(segments))
        before = role
    model.check_length(len(tokens))
    return tokens, segments


def added(model: LocalModel, rows: Tensor) -> AbstractContextManager[Any]:
    """The first layer's input becomes E[token] + S[segment]. `rows` holds the second term for each token."""
    return model.network.get_input_embeddings().register_forward_hook(lambda _layer, _tokens, states: states + rows)
