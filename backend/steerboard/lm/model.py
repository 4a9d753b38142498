"""A transformers chat model in this process."""

import re
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

import torch
from jinja2 import TemplateError
from transformers import AutoModelForCausalLM, AutoTokenizer

from steerboard.core import settings
from steerboard.core.errors import EngineError, InputError
from steerboard.core.types import Message
from steerboard.lm import hardware, memory, weights

FENCE = "\0"


class LocalModel:
    def __init__(self, folder: Path, device: str = "cpu", dtype: torch.dtype = torch.float32) -> None:
        self.tokenizer: Any = AutoTokenizer.from_pretrained(folder, trust_remote_code=False)
        network, loading = AutoModelForCausalLM.from_pretrained(
            folder, dtype=dtype, use_safetensors=True, trust_remote_code=False, output_loading_info=True
        )
        if missing := loading["missing_keys"]:  # transformers would fill them with noise and answer anyway.
            raise EngineError(f"The weights in {folder} do not match its config.json: {min(missing)} is missing.")
        self.network: Any = network.to(device).eval().requires_grad_(False)
        self.device, self.dtype = device, dtype
        self.revision = weights.revision_of(folder)

        config = self.network.config.get_text_config()
        self.width: int = config.hidden_size
        self.vocabulary: int = config.vocab_size
        self.context: int = getattr(config, "max_position_embeddings", None) or self.tokenizer.model_max_length
        ends = self.network.generation_config.eos_token_id
        ends = ends if isinstance(ends, list) else [ends]
        self.end_tokens: set[int] = {*ends, self.tokenizer.eos_token_id} - {None}
        control = {n: token.content for n, token in self.tokenizer.added_tokens_decoder.items() if token.special}
        self.control = re.compile("|".join(map(re.escape, sorted(control.values(), key=len, reverse=True))) or "(?!)")
        self._hidden_tokens = {n for n, content in control.items() if content not in ("<think>", "</think>")}

    @cached_property
    def blocks(self) -> torch.nn.ModuleList:
        depth = self.network.config.get_text_config().num_hidden_layers
        for module in self.network.get_decoder().modules():
            if isinstance(module, torch.nn.ModuleList) and len(module) == depth:
                return module
        raise InputError("This model's blocks cannot be found, so it can answer but not be scored or steered.")

    @property
    def cache_bytes_per_token(self) -> int:
        """The key-value cache's size per token. For models with sliding or recurrent layers, this is an upper bound."""
        config = self.network.config.get_text_config()
        heads = getattr(config, "num_attention_heads", None) or 1
        groups = getattr(config, "num_key_value_heads", None) or heads
        size = getattr(config, "head_dim", None) or self.width // heads
        return 2 * config.num_hidden_layers * groups * size * self.dtype.itemsize

    def decode(self, tokens: Sequence[int]) -> str:
        """The text without control tokens, except those that mark reasoning."""
        visible = [token for token in tokens if token not in self._hidden_tokens]
        return self.tokenizer.decode(visible, clean_up_tokenization_spaces=False)

    def tokenize(self, text: str, *, control: bool = False) -> list[int]:
        """The text's tokens, with none added. A control token in it stays plain text, unless `control` is set."""
        return self.tokenizer.encode(text, add_special_tokens=False, split_special_tokens=not control)

    def encode(self, prompt: str | Sequence[Message]) -> list[int]:
        """A prompt's tokens. Control tokens in a plain string are obeyed, so a caller can apply its own template."""
        if not isinstance(prompt, str):
            return self.encode_chat(prompt)
        if not (tokens := self.tokenizer.encode(prompt)):
            raise InputError("The prompt is empty.")
        self.check_length(len(tokens))
        return tokens

    def encode_chat(self, messages: Sequence[Message]) -> list[int]:
        """The conversation's tokens, ready for an answer. A control token typed into a message stays text."""
        fenced = [
            {"role": m.role, "content": self.control.sub(rf"{FENCE}\g<0>{FENCE}", m.content.replace(FENCE, ""))}
            for m in messages
        ]
        tokens: list[int] = []
        for place, part in enumerate(self.render(fenced).split(FENCE)):
            tokens += self.tokenize(part, control=place % 2 == 0)
        self.check_length(len(tokens))
        return tokens

    def render(self, turns: list[dict[str, str]]) -> str:
        try:
            return self.tokenizer.apply_chat_template(turns, tokenize=False, add_generation_prompt=True)
        except TemplateError as error:
            raise InputError(f"This model does not accept the conversation: {error}") from error

    def check_length(self, tokens: int) -> None:
        if tokens >= self.context:
            raise InputError(
                f"The prompt is too long: it has {tokens:,} tokens, and this model reads at most "
                f"{self.context - 1:,}. Shorten it."
            )

    def forward(self, tokens: Sequence[int], cache: Any, *, kept: int = 1) -> tuple[torch.Tensor, Any]:
        """Read more tokens. Returns the logits after the last `kept` of them, and the grown cache."""
        with torch.inference_mode():
            output = self.network(
                torch.tensor([tokens], device=self.device), cache=cache, use_cache=True, logits_to_keep=kept
            )
        return output.logits[0, -kept:].float(), output.cache


def private_copy(source: str, *, gpu: bool, float32: bool = False) -> LocalModel:
    """Load a model here, for work that needs gradients. The pool does not budget for it, so free memory is checked."""
    hardware.use_threads(settings.threads())
    device, parameters = hardware.pick_device() if gpu else "cpu", weights.check(source)
    dtype = torch.float32 if float32 else hardware.pick_dtype(device, parameters)
    memory.check_fit(source, parameters * dtype.itemsize * 4 / 3, hardware.free_memory(device), "the free memory is")
    return LocalModel(weights.fetch(source), device, dtype)
