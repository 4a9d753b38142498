"""Text embeddings from a sentence encoder. It loads in the calling process, outside the engines' memory budget."""

from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from transformers import AutoModel, AutoModelForSequenceClassification, AutoTokenizer

from steerboard.core import settings
from steerboard.core.errors import InputError, first_line
from steerboard.lm.hardware import use_threads
from steerboard.lm.weights import fetch
from steerboard.training.settings import ENCODER
from steerboard.votes.preferences import turns_in

WINDOW, WINDOWS_AT_ONCE = 256, 16
PROMPT_TOKENS, MOST_TOKENS, TOKENS_AT_ONCE = 48, 512, 2_048


class Encoder:
    def __init__(self, source: str = ENCODER) -> None:
        self._tokenizer, self._network = load(source, AutoModel)
        self._most = min(MOST_TOKENS, getattr(self._network.config, "max_position_embeddings", MOST_TOKENS) - 2)

    @torch.inference_mode()
    def embed(self, texts: Sequence[str]) -> NDArray[np.float64]:
        """The mean state of each text's tokens, scaled to length 1. A long text is read to its end, in windows."""
        windows = self._tokenizer(
            list(texts), truncation=True, max_length=WINDOW, return_overflowing_tokens=True, padding=True
        )
        tokens, mask = torch.tensor(windows["input_ids"]), torch.tensor(windows["attention_mask"])
        sums = np.zeros((len(texts), self._network.config.hidden_size))
        for batch in mask.sum(1).argsort().split(WINDOWS_AT_ONCE):
            attended = mask[batch, : mask[batch].sum(1).max()]
            states = self._network(tokens[batch, : attended.shape[1]], attended).last_hidden_state
            owners = [windows["overflow_to_sample_mapping"][index] for index in batch]
            np.add.at(sums, owners, (states * attended[..., None]).sum(1).numpy())
        return sums / np.linalg.norm(sums, axis=1, keepdims=True)

    @torch.inference_mode()
    def embed_answers(
        self, exchanges: Sequence[tuple[str, str]], advance: Callable[[float], None] = lambda fraction: None
    ) -> NDArray[np.float32]:
        """The mean state of each answer's tokens, read after the end of its prompt's last turn.

        The prompt is cut and never the answer, or both sides of a pair would look alike. A long one is read in windows.
        """
        start, end = ([] if n is None else [n] for n in (self._tokenizer.cls_token_id, self._tokenizer.sep_token_id))
        windows = []
        for owner, (prompt, answer) in enumerate(exchanges):
            before = [*start, *self._encode(turns_in(prompt)[-1][1])[-PROMPT_TOKENS:], *end]
            body, room = self._encode(answer), self._most - len(before) - len(end)
            for first in range(0, max(1, len(body)), room):
                windows.append((owner, before, body[first : first + room] + end))
        windows.sort(key=lambda window: len(window[1]) + len(window[2]))

        sums, counts = np.zeros((len(exchanges), self._network.config.hidden_size)), np.zeros((len(exchanges), 1))
        total = len(windows)
        while windows:
            longest = len(windows[-1][1]) + len(windows[-1][2])
            batch = [windows.pop() for _ in range(min(len(windows), TOKENS_AT_ONCE // longest))]
            tokens = torch.tensor([[*before, *body, *[-1] * longest][:longest] for _, before, body in batch])
            states = self._network(tokens.clamp_min(0), attention_mask=(tokens >= 0).long()).last_hidden_state.numpy()
            for (owner, before, body), row in zip(batch, states, strict=True):
                sums[owner] += row[len(before) : len(before) + len(body)].sum(0)
                counts[owner] += len(body)
            advance(1 - len(windows) / total)
        return (sums / np.maximum(counts, 1)).astype(np.float32)

    def _encode(self, text: str) -> list[int]:
        return self._tokenizer.encode(text, add_special_tokens=False, split_special_tokens=True, verbose=False)


@lru_cache(2)
def shared_encoder(source: str) -> Encoder:
    return Encoder(source)


def load(source: str, auto_class: Any) -> tuple[Any, Any]:
    """Load a tokenizer, and a network built by `auto_class`, which is one of transformers' Auto classes."""
    folder = fetch(source, chat=False)
    use_threads(settings.threads())
    try:
        tokenizer = AutoTokenizer.from_pretrained(folder, trust_remote_code=False)
        network, loading = auto_class.from_pretrained(
            folder, dtype=torch.float32, use_safetensors=True, trust_remote_code=False, output_loading_info=True
        )
    except (OSError, ValueError) as error:
        raise InputError(f"{source} cannot be loaded: {first_line(error)}") from error
    if missing := [key for key in loading["missing_keys"] if "pooler" not in key]:  # They would be left random.
        raise InputError(f"{source} is not the kind of model that is needed here: it lacks {min(missing)}.")
    return tokenizer, network.eval()


@torch.inference_mode()
def cross_scores(source: str, exchanges: Sequence[tuple[str, str]], advance: Callable[[float], None]) -> list[float]:
    """Score (prompt, answer) pairs with a cross-encoder, which reads both together and gives one number."""
    tokenizer, network = load(source, AutoModelForSequenceClassification)
    if network.config.num_labels != 1:
        raise InputError(f"{source} gives {network.config.num_labels} numbers for a text, and a scorer must give one.")
    scores = list[float]()
    for first in range(0, len(exchanges), WINDOWS_AT_ONCE):
        prompts, answers = map(list, zip(*exchanges[first : first + WINDOWS_AT_ONCE], strict=True))
        batch = tokenizer(prompts, answers, padding=True, truncation=True, max_length=MOST_TOKENS, return_tensors="pt")
        scores += network(**batch).logits[:, 0].tolist()
        advance(len(scores) / len(exchanges))
    return scores
