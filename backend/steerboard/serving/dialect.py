"""Translating a `GenerationRequest` into the HTTP request that a model's engine expects."""

import json
import re
from collections.abc import Sequence
from typing import Any

from steerboard.core.errors import RefusedError
from steerboard.serving.models import Model
from steerboard.serving.protocol import CONTROL_IN_CHOICE, SHIFT_ARGUMENT, GenerationRequest, Sampling

WORD_JOINER = "\u2060"


def encode_request(
    model: Model, request: GenerationRequest, control_tokens: Sequence[str]
) -> tuple[str, dict[str, Any]]:
    """The path and the JSON body to post."""
    body = request.sampling.model_dump(include=set(Sampling.model_fields), exclude_none=True)
    body |= {"stream": True, "stream_options": {"include_usage": True}}
    # Some hosted models refuse a temperature and a top-p together. Without one, vLLM takes the model's default.
    if request.sampling.top_p == 1 and model.engine != "vllm":
        del body["top_p"]
    if model.engine == "vllm":  # So that an answer that is stopped early has a token count too.
        body["stream_options"]["continuous_usage_stats"] = True
    if request.shift:
        body["vllm_xargs"] = {SHIFT_ARGUMENT: json.dumps(request.shift)}
    if request.stop:
        body["stop"] = request.stop
    if any(token in choice for choice in request.choices for token in control_tokens):
        raise RefusedError(CONTROL_IN_CHOICE)
    if request.choices:
        body["structured_outputs"] = {"choice": request.choices}
    if request.ignore_eos:
        body["ignore_eos"] = True
    if request.data and model.engine == "embedded":
        body["data"] = request.data
    else:
        request = request.folded()
    if isinstance(request.prompt, str):
        return "completions", {**body, "prompt": request.prompt}
    if model.engine == "openai":
        body["max_completion_tokens"] = body.pop("max_tokens")
    messages = [
        {"role": turn.role, "content": _escape_control_tokens(turn.content, control_tokens)} for turn in request.prompt
    ]
    return "chat/completions", {**body, "messages": messages}


def _escape_control_tokens(text: str, control_tokens: Sequence[str]) -> str:
    """vLLM obeys control tokens typed into a message. An invisible character inside one makes it plain text."""
    if not control_tokens:
        return text
    starts = (f"{re.escape(token[0])}(?={re.escape(token[1:])})" for token in control_tokens if len(token) > 1)
    return re.sub("|".join(starts) or "(?!)", rf"\g<0>{WORD_JOINER}", text)
