"""An encoder with its adapter merged in, which reads a passage in overlapping windows, or a reply after its request."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import peft
import torch
from transformers import AutoModelForTokenClassification, AutoTokenizer

from steerboard.lm import adapters, hardware, weights
from steerboard.serving.embedded.projections import quantise_all, replace_linear_layers

WINDOW, OVERLAP = 190, 32  # Tokens. With its two special tokens, a window is as long as the longest in training.
WINDOWS_AT_ONCE = 4
REQUEST_TOKENS, REPLY_TOKENS, OPENING_TOKENS = 48, 112, 8
SAMPLE = Path(__file__).parents[1] / "embedded" / "sample.txt"  # Typical input, for fitting the int8 scales.


class TokenClassifier:
    def __init__(self, base: Path, adapter: Path, device: str = "cpu", *, int8: bool = True) -> None:
        self._tokenizer, self._device = AutoTokenizer.from_pretrained(base), device
        outputs = weights.tensor_shapes(adapter / adapters.WEIGHTS)["base_model.model.classifier.bias"][0]
        network = AutoModelForTokenClassification.from_pretrained(
            base, num_labels=outputs, dtype=torch.float32, use_safetensors=True
        )
        self._network = peft.PeftModel.from_pretrained(network, adapter).merge_and_unload().to(device).eval()
        self.int8 = int8 and hardware.has_packed_kernels(device, torch.float32)
        if self.int8:
            replace_linear_layers(self._network.base_model)
            quantise_all(self._network, lambda: self.read([" ".join(SAMPLE.read_text(encoding="utf-8").split())]))
            hardware.return_freed_memory()

    @torch.inference_mode()
    def read(self, sentences: Sequence[str]) -> list[list[float]]:
        """For each sentence of a passage, the mean of its tokens' outputs."""
        spaced = [f" {sentence}" for sentence in sentences]
        encoded = self._tokenizer(spaced, add_special_tokens=False, split_special_tokens=True, verbose=False).input_ids
        outputs = self._outputs(torch.tensor([token for own in encoded for token in own]))
        return [own.mean(0).tolist() for own in outputs.split([len(own) for own in encoded])]

    @torch.inference_mode()
    def read_pairs(self, pairs: Sequence[tuple[str, str]]) -> list[list[float]]:
        return pair_outputs(self._network, self._tokenizer, pairs).tolist()

    def _outputs(self, tokens: torch.Tensor) -> torch.Tensor:
        places = windows(len(tokens))
        size, pad = places.shape[1], torch.nn.functional.pad
        framed = pad(tokens[places], (1, 0), value=self._tokenizer.cls_token_id)
        framed = pad(framed, (0, 1), value=self._tokenizer.sep_token_id).to(self._device)
        logits = torch.cat([self._network(batch).logits[:, 1:-1].cpu() for batch in framed.split(WINDOWS_AT_ONCE)])
        # Where windows overlap, a token counts for more in the one that gives it more context.
        ramp = torch.arange(1.0, size + 1)
        weight = torch.minimum(ramp, ramp.flip(0)).repeat(len(places))[:, None]
        sums = torch.zeros(len(tokens), logits.shape[-1]).index_add_(0, places.flatten(), logits.flatten(0, 1) * weight)
        return sums / torch.zeros(len(tokens), 1).index_add_(0, places.flatten(), weight)


def pair_outputs(network: Any, tokenizer: Any, pairs: Sequence[tuple[str, str]]) -> torch.Tensor:
    """For each (request, reply), a weighted mean of the reply tokens' outputs. A long request loses its middle."""
    rows, half = [], REQUEST_TOKENS // 2
    for pair in pairs:
        request, reply = tokenizer(list(pair), add_special_tokens=False, split_special_tokens=True)["input_ids"]
        before = [tokenizer.cls_token_id, *request[:half], *request[half:][-half:], tokenizer.sep_token_id]
        own = [*reply[:REPLY_TOKENS], tokenizer.sep_token_id]
        rows.append(torch.tensor([[*before, *own], [1] * len(before) + [2] * len(own)]).T)
    tokens, parts = torch.nn.utils.rnn.pad_sequence(rows, batch_first=True).to(network.device).unbind(-1)
    logits, in_reply = network(input_ids=tokens, attention_mask=(parts > 0).long()).logits, (parts == 2)[..., None]
    # Early tokens count for more, or a long offer of other help would drown the refusal before it.
    shares = in_reply / (OPENING_TOKENS + in_reply.cumsum(1))
    return (logits * shares).sum(1) / shares.sum(1)


def windows(tokens: int) -> torch.Tensor:
    """The token positions of each window: the fewest equal, evenly spaced windows that cover every token."""
    count = max(1, -(-(tokens - OVERLAP) // (WINDOW - OVERLAP)))
    size = -(-(tokens + (count - 1) * OVERLAP) // count)
    return torch.linspace(0, tokens - size, count).round().long()[:, None] + torch.arange(size)
