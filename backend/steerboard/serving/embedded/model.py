"""A transformers chat model in this process."""

import re
from collections.abc import Generator, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any, TypeVar

import torch
from jinja2 import TemplateError
from transformers import AutoModelForCausalLM, AutoTokenizer

from steerboard.errors import EngineError, InputError
from steerboard.serving.protocol import Message

CHUNK_TOKENS = 256  # The most that is read in one step: it bounds memory and the wait of other requests.
FENCE = "\0"

T = TypeVar("T")
# Work that pauses after each forward pass, so that requests can take turns. None means nothing to say yet.
Steps = Generator[T | None, None, None]


class LocalModel:
    def __init__(self, folder: Path, device: str = "cpu", dtype: torch.dtype = torch.float32) -> None:
        self.tokenizer: Any = AutoTokenizer.from_pretrained(folder, trust_remote_code=False)
        network, loading = AutoModelForCausalLM.from_pretrained(
            folder, dtype=dtype, use_safetensors=True, trust_remote_code=False, output_loading_info=True
        )
        if missing := loading["missing_keys"]:  # transformers would fill them with noise and answer anyway.
            raise EngineError(f"The weights in {folder} do not match its config.json: {min(missing)} is missing.")
        self.network: Any = network.to(device).eval().requires_grad_(False)
        self.device = device
        self.revision = folder.name if folder.parent.name == "snapshots" else None

        config = self.network.config.get_text_config()
        self.width: int = config.hidden_size
        self.context: int = getattr(config, "max_position_embeddings", None) or self.tokenizer.model_max_length
        ends = self.network.generation_config.eos_token_id
        self.end_tokens: set[int] = {*(ends if isinstance(ends, list) else [ends]), self.tokenizer.eos_token_id}
        control = {n: token.content for n, token in self.tokenizer.added_tokens_decoder.items() if token.special}
        self._control = re.compile("|".join(map(re.escape, sorted(control.values(), key=len, reverse=True))) or "(?!)")
        self._unspoken = {n for n, content in control.items() if content not in ("<think>", "</think>")}

    @cached_property
    def blocks(self) -> torch.nn.ModuleList:
        depth = self.network.config.get_text_config().num_hidden_layers
        for module in self.network.get_decoder().modules():
            if isinstance(module, torch.nn.ModuleList) and len(module) == depth:
                return module
        raise InputError("This model's blocks cannot be found, so it can answer but not be scored or steered.")

    def decode(self, tokens: Sequence[int]) -> str:
        """The text without control tokens, except those that mark reasoning."""
        spoken = [token for token in tokens if token not in self._unspoken]
        return self.tokenizer.decode(spoken, clean_up_tokenization_spaces=False)

    def encode_chat(self, messages: Sequence[Message]) -> list[int]:
        """The conversation's tokens, ready for an answer. A control token typed into a message stays text."""
        fenced = [
            {"role": m.role, "content": self._control.sub(rf"{FENCE}\g<0>{FENCE}", m.content.replace(FENCE, ""))}
            for m in messages
        ]
        try:
            rendered = self.tokenizer.apply_chat_template(fenced, tokenize=False, add_generation_prompt=True)
        except TemplateError as error:
            raise InputError(f"This model does not accept the conversation: {error}") from error
        tokens: list[int] = []
        for place, part in enumerate(rendered.split(FENCE)):
            tokens += self.tokenizer.encode(part, add_special_tokens=False, split_special_tokens=place % 2 == 1)
        self.check_length(len(tokens))
        return tokens

    def check_length(self, tokens: int) -> None:
        if tokens >= self.context:
            raise InputError(
                f"The prompt is too long: it has {tokens:,} tokens, and this model reads at most "
                f"{self.context - 1:,}. Shorten it."
            )

    def forward(self, tokens: Sequence[int], cache: Any, *, all_logits: bool = False) -> tuple[torch.Tensor, Any]:
        """Read more tokens. Returns the logits after each of them, or after the last, and the grown cache."""
        with torch.inference_mode():
            output = self.network(
                torch.tensor([tokens], device=self.device),
                cache=cache,
                use_cache=True,
                logits_to_keep=0 if all_logits else 1,
            )
        return output.logits[0].float(), output.cache


def chunks(tokens: Sequence[int]) -> list[Sequence[int]]:
    return [tokens[start : start + CHUNK_TOKENS] for start in range(0, len(tokens), CHUNK_TOKENS)]


def finish(steps: Steps[T]) -> T:
    """Run stepwise work to its end, and return the last thing that it yields."""
    *_, last = steps
    assert last is not None
    return last
