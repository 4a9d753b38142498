"""A question, in the words of the engine that gets it."""

import json
import re
from collections.abc import Sequence
from typing import Any

from steerboard.core.errors import RefusedError
from steerboard.serving.models import Model
from steerboard.serving.protocol import CONTROL_IN_CHOICE, SHIFT_ARGUMENT, GenerationRequest, Sampling

WORD_JOINER = "\u2060"


def request_for(model: Model, question: GenerationRequest, control_tokens: Sequence[str]) -> tuple[str, dict[str, Any]]:
    """The path and the body."""
    body: dict[str, Any] = {
        "stream": True,
        "stream_options": {"include_usage": True},
        **_sampling_fields(model, question.sampling),
    }
    if model.engine == "vllm":  # So that a stopped answer has its count too.
        body["stream_options"]["continuous_usage_stats"] = True
    if question.shift:
        body["vllm_xargs"] = {SHIFT_ARGUMENT: json.dumps(question.shift)}
    if question.stop:
        body["stop"] = question.stop
    if any(token in choice for choice in question.choices for token in control_tokens):
        raise RefusedError(CONTROL_IN_CHOICE)
    if question.choices:
        body["structured_outputs"] = {"choice": question.choices}
    if question.ignore_eos:
        body["ignore_eos"] = True
    if question.data and model.engine == "embedded":
        body["data"] = question.data
    else:
        question = question.folded()
    if isinstance(question.prompt, str):
        return "completions", {**body, "prompt": question.prompt}
    if model.engine == "openai":
        body["max_completion_tokens"] = body.pop("max_tokens")
    messages = [{"role": turn.role, "content": _defused(turn.content, control_tokens)} for turn in question.prompt]
    return "chat/completions", {**body, "messages": messages}


def _sampling_fields(model: Model, sampling: Sampling) -> dict[str, Any]:
    fields = sampling.model_dump(include=set(Sampling.model_fields), exclude_none=True)
    # Some hosted models refuse a temperature and a top-p together. Without one, vLLM takes the model's default.
    if sampling.top_p == 1 and model.engine != "vllm":
        del fields["top_p"]
    return fields


def _defused(text: str, control_tokens: Sequence[str]) -> str:
    """vLLM obeys a control token that is typed into a message. An invisible character inside makes it text."""
    if not control_tokens:
        return text
    starts = (f"{re.escape(token[0])}(?={re.escape(token[1:])})" for token in control_tokens if len(token) > 1)
    return re.sub("|".join(starts) or "(?!)", rf"\g<0>{WORD_JOINER}", text)
