"""A sentence encoder's view of texts. It loads in the process that asks, outside the engines' memory budget."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from transformers import AutoModel, AutoTokenizer

from steerboard import settings
from steerboard.serving.embedded.hardware import use_threads
from steerboard.serving.weights import fetch

ENCODER = "sentence-transformers/all-MiniLM-L6-v2"
WINDOW, WINDOWS_AT_ONCE = 256, 16


class Encoder:
    def __init__(self) -> None:
        folder = fetch(ENCODER, chat=False)
        use_threads(settings.threads())
        self._tokenizer: Any = AutoTokenizer.from_pretrained(folder, trust_remote_code=False)
        self._network = AutoModel.from_pretrained(
            folder, dtype=torch.float32, use_safetensors=True, trust_remote_code=False
        ).eval()

    @torch.inference_mode()
    def embed(self, texts: Sequence[str]) -> NDArray[np.float64]:
        """The mean state of each text's tokens, at length 1. A long text is read to its end, in windows."""
        windows = self._tokenizer(
            list(texts), truncation=True, max_length=WINDOW, return_overflowing_tokens=True, padding=True
        )
        tokens, mask = torch.tensor(windows["input_ids"]), torch.tensor(windows["attention_mask"])
        sums = np.zeros((len(texts), self._network.config.hidden_size))
        for batch in mask.sum(1).argsort().split(WINDOWS_AT_ONCE):
            own = mask[batch, : mask[batch].sum(1).max()]
            states = self._network(tokens[batch, : own.shape[1]], own).last_hidden_state
            owners = [windows["overflow_to_sample_mapping"][place] for place in batch]
            np.add.at(sums, owners, (states * own[..., None]).sum(1).numpy())
        return sums / np.linalg.norm(sums, axis=1, keepdims=True)
