"""Writing one example a token at a time, and classifying with a set of them."""

import itertools
import random
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
import torch

from steerboard.methods.adadpsyn.accountant import Array
from steerboard.methods.adadpsyn.settings import Settings
from steerboard.training.likelihoods import Likelihoods
from steerboard.training.sequences import Scored

SECRET = random.SystemRandom()  # The operating system's. It has no seed that could be published or reused.
PACKED_TOKENS = 512
Example = tuple[str, str]  # A text and its label.


def secret_noise(deviation: float, count: int) -> Array:
    return np.array([SECRET.normalvariate(0, deviation) for _ in range(count)])


def few_shot(description: str, labels: Sequence[str], examples: Sequence[Example]) -> str:
    """A prompt, up to where the text to classify goes."""
    shown = "".join(f"Text: {text}\nLabel: {label}\n\n" for text, label in examples)
    return f"{description}, each with one of these labels: {', '.join(labels)}.\n\n{shown}Text:"


@dataclass
class Writer:
    reader: Likelihoods
    settings: Settings

    def write(self, label: str, pool: Sequence[str], choose: Callable[[Array], int]) -> str:
        """With an empty pool, the only vote is the public prompt's."""
        model, written = self.reader.model, list[int]()
        heading = self._begun(f"{self.settings.description} with the label “{label}”:")
        for _ in range(self.settings.tokens):
            ending = [*self._spell("\n-"), *written]
            [public] = self.reader.next_tokens([heading + ending])
            allowed = (token for token in public.argsort(descending=True).tolist() if written or self._is_text(token))
            candidates = list(itertools.islice(allowed, self.settings.candidates))
            votes = (
                self._votes(heading, pool, ending, candidates) if pool else public[None, candidates].exp().cpu().numpy()
            )
            if not self._is_text(token := candidates[choose(votes)]):
                break
            written.append(token)
        return " ".join(model.decode(written).replace("\ufffd", "").split())

    def hits(self, examples: Sequence[Example], test: Sequence[Example], labels: Sequence[str]) -> list[bool]:
        """Each label's likelihood is set against what it gets after an empty text, which cancels the prompt's bias."""
        start = self._begun(few_shot(self.settings.description, labels, examples))
        endings, scores = [self._spell(f" {label}\n") for label in labels], list[torch.Tensor]()
        self.reader.model.check_length(
            len(start + self._spell("\nLabel:") + max(endings, key=len)) + self.settings.record_tokens
        )
        asked = [start + self._record(text) + self._spell("\nLabel:") for text in ("N/A", *(text for text, _ in test))]
        for part in self._packs(asked, len(start)):
            group = tuple(
                Scored((*own, *end), tuple(range(len(own), len(own) + len(end)))) for own in part for end in endings
            )
            with torch.no_grad():
                scores += self.reader.log_probs(group).view(len(part), -1)
        return [
            labels[int((own - scores[0]).argmax())] == label for own, (_, label) in zip(scores[1:], test, strict=True)
        ]

    def cut(self, text: str) -> str:
        return self.reader.model.decode(self._record(text)).strip()

    def _votes(self, heading: list[int], pool: Sequence[str], ending: list[int], candidates: list[int]) -> Array:
        """p₁ … p_M, from records that are drawn afresh."""
        count, size, dash = self.settings.groups, self.settings.group_size, self._spell("\n-")
        # By the longest that rows could be, since an error must not depend on what they say.
        self.reader.model.check_length(len(heading + ending) + size * (len(dash) + self.settings.record_tokens))
        drawn = [dash + self._record(text) for text in SECRET.sample(pool, count * size)]
        prompts = [
            [*heading, *(token for own in drawn[first::count] for token in own), *ending] for first in range(count)
        ]
        log_probs = torch.cat(
            [self.reader.next_tokens(part)[:, candidates] for part in self._packs(prompts, len(heading))]
        )
        votes = log_probs.double().softmax(-1).cpu().numpy()
        return np.where(np.isfinite(votes).all(1, keepdims=True), votes, 1 / len(candidates))

    def _packs(self, prompts: list[list[int]], shared: int) -> list[list[list[int]]]:
        size = max(1, PACKED_TOKENS // (max(map(len, prompts)) - shared))
        return [prompts[first : first + size] for first in range(0, len(prompts), size)]

    def _is_text(self, token: int) -> bool:
        return token not in self.reader.model.end_tokens and "\n" not in self.reader.model.decode([token])

    def _record(self, text: str) -> list[int]:
        most = self.settings.record_tokens
        return self._spell(f" {text[: 40 * most]}")[:most]

    def _begun(self, text: str) -> list[int]:
        return self.reader.model.tokenizer.encode(text, split_special_tokens=True)

    def _spell(self, text: str) -> list[int]:
        return self.reader.chat.spell(text)
