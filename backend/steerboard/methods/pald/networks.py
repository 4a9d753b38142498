"""The scorers that no engine can serve: Binoculars needs two whole distributions at once, and a classifier a head."""

import re
from collections.abc import Sequence
from typing import Any

import torch
from transformers import AutoModelForSequenceClassification, AutoTokenizer

from steerboard.core.errors import InputError, SteerboardError, first_line
from steerboard.lm.model import LocalModel
from steerboard.lm.weights import fetch
from steerboard.serving.embedded.runners import ModelRunner
from steerboard.serving.embedded.tuning import read_logits, tune

LLM_LABEL = re.compile(r"\b(ai|llm|fake|machine|generated|(chat)?gpt)\b", re.IGNORECASE)
LONGEST_WINDOW = 512  # In tokens.


def binoculars(performer: torch.Tensor, observer: torch.Tensor, tokens: torch.Tensor) -> float:
    """T = −B, from each model's logits for `tokens`. B is the log-perplexity over the cross-perplexity."""
    log_p = performer.log_softmax(-1)
    return -float(log_p.gather(-1, tokens[:, None]).mean() / (observer.softmax(-1) * log_p).sum(-1).mean())


class Binoculars:
    def __init__(self, performer: str, observer: str, device: str = "cpu") -> None:
        self._readers = [_language_model(source, device) for source in (performer, observer)]
        first, second = (reader.model for reader in self._readers)
        if (first.vocabulary, first.tokenizer.get_vocab()) != (second.vocabulary, second.tokenizer.get_vocab()):
            raise InputError(f"Binoculars needs two models with one tokenizer, and {observer} has another.")

    def __call__(self, texts: Sequence[str]) -> list[float]:
        model, scores = self._readers[0].model, []
        for text in texts:
            tokens = model.tokenizer.encode(f"\n{text}", add_special_tokens=False, split_special_tokens=True)
            model.check_length(len(tokens))
            performer, observer = (read_logits(reader, tokens[:-1]) for reader in self._readers)
            scores.append(binoculars(performer, observer, torch.tensor(tokens[1:], device=model.device)))
        return scores


class Classifier:
    """T is the logit of the LLM's label less that of the others. A long text is read in windows."""

    def __init__(self, source: str, label: str = "", device: str = "cpu") -> None:
        folder = fetch(source, chat=False)
        try:
            self._tokenizer: Any = AutoTokenizer.from_pretrained(folder, trust_remote_code=False)
            network, loading = AutoModelForSequenceClassification.from_pretrained(
                folder, dtype=torch.float32, use_safetensors=True, trust_remote_code=False, output_loading_info=True
            )
        except Exception as error:  # transformers has no error class of its own.
            raise InputError(f"{source} cannot be loaded as a text classifier: {first_line(error)}") from error
        if loading["missing_keys"]:  # transformers would give it a random head.
            raise InputError(f"{source} is not a text classifier: it has no trained head.")
        self._network: Any = network.to(device).eval()
        self._label = _llm_label_index(source, network.config.id2label, label)

    def __call__(self, texts: Sequence[str]) -> list[float]:
        return [self._score(text) for text in texts]

    @torch.inference_mode()
    def _score(self, text: str) -> float:
        room = min(self._tokenizer.model_max_length, LONGEST_WINDOW)
        windows = self._tokenizer(
            text, truncation=True, max_length=room, return_overflowing_tokens=True, split_special_tokens=True
        )["input_ids"]
        total = 0.0
        for window in windows:
            logits = self._network(torch.tensor([window], device=self._network.device)).logits[0]
            others = torch.cat([logits[: self._label], logits[self._label + 1 :]])
            total += len(window) * float(logits[self._label] - (others.logsumexp(0) if len(others) else 0))
        return total / sum(map(len, windows))


def _language_model(source: str, device: str) -> ModelRunner:
    try:
        return tune(LocalModel(fetch(source, chat=False), device))
    except SteerboardError:
        raise
    except Exception as error:
        raise InputError(f"{source} cannot be loaded as a language model: {first_line(error)}") from error


def _llm_label_index(source: str, labels: dict[int, str], wanted: str) -> int:
    if wanted:
        matches = [n for n, name in labels.items() if name.casefold() == wanted.casefold()]
    else:
        matches = [n for n, name in labels.items() if len(labels) == 1 or LLM_LABEL.search(name.replace("_", " "))]
    if len(matches) != 1:
        raise InputError(f"Say which label of {source} means LLM-written. It has: {', '.join(labels.values())[:200]}.")
    return matches[0]
