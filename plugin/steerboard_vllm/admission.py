"""Checking each steered request in vLLM's API process. In the worker, a bad shift would crash the server."""

import secrets
from functools import wraps
from typing import Any

from steerboard_vllm.shift import parse, shift_text

# Why steered requests are refused, until the endpoint has seen steering work.
problem: str | None = "Steering is not set up: start the server with VLLM_PLUGINS=steerboard."


def install() -> None:
    from vllm.exceptions import VLLMValidationError
    from vllm.v1.engine.input_processor import InputProcessor

    process_inputs = InputProcessor.process_inputs

    @wraps(process_inputs)
    def admit(processor: Any, *args: Any, **options: Any) -> Any:
        request = process_inputs(processor, *args, **options)
        if (text := shift_text(request.sampling_params)) is None:
            return request
        if problem:
            raise VLLMValidationError(problem, parameter="vllm_xargs")
        config = processor.model_config.hf_text_config
        try:
            parse(text, config.num_hidden_layers, config.hidden_size)
        except ValueError as error:
            raise VLLMValidationError(str(error), parameter="vllm_xargs") from None
        # Isolate its prefix cache. One salt per shift would not do: where a shift starts depends on the prompt too.
        request.cache_salt = secrets.token_hex()
        return request

    InputProcessor.process_inputs = admit
