"""Writing one example a token at a time, and classifying with a set of them."""

import itertools
import random
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
import torch

from steerboard.methods.adadpsyn.accountant import Array
from steerboard.methods.adadpsyn.data import Settings
from steerboard.training.likelihoods import Likelihoods
from steerboard.training.sequences import Scored

SECRET = random.SystemRandom()  # The operating system's generator has no seed that could be published or reused.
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
        """Write one example. With an empty pool, the only vote is that of the public prompt."""
        model, written = self.reader.model, list[int]()
        heading = self._encode_start(f"{self.settings.description} with the label “{label}”:")
        for _ in range(self.settings.tokens):
            ending = [*self.reader.chat.encode("\n-"), *written]
            [public] = self.reader.next_tokens([heading + ending])
            allowed = (token for token in public.argsort(descending=True).tolist() if written or self._is_text(token))
            candidates = list(itertools.islice(allowed, self.settings.candidates))
            public_vote = public[None, candidates].exp().cpu().numpy()
            votes = self._votes(heading, pool, ending, candidates) if pool else public_vote
            if not self._is_text(token := candidates[choose(votes)]):
                break
            written.append(token)
        return " ".join(model.decode(written).replace("\ufffd", "").split())

    def hits(self, examples: Sequence[Example], test: Sequence[Example], labels: Sequence[str]) -> list[bool]:
        """Whether each test row is labelled rightly. An empty text's scores are subtracted to cancel the bias."""
        start = self._encode_start(few_shot(self.settings.description, labels, examples))
        endings, scores = [self.reader.chat.encode(f" {label}\n") for label in labels], list[torch.Tensor]()
        cue = self.reader.chat.encode("\nLabel:")
        self.reader.model.check_length(len(start + cue + max(endings, key=len)) + self.settings.record_tokens)
        asked = [start + self._record(text) + cue for text in ("N/A", *(text for text, _ in test))]
        for part in self._packs(asked, len(start)):
            group = tuple(Scored.after(prompt, ending) for prompt in part for ending in endings)
            with torch.no_grad():
                scores += self.reader.log_probs(group).view(len(part), -1)
        predicted = [labels[int((row - scores[0]).argmax())] for row in scores[1:]]
        return [guess == label for guess, (_, label) in zip(predicted, test, strict=True)]

    def cut(self, text: str) -> str:
        return self.reader.model.decode(self._record(text)).strip()

    def _votes(self, heading: list[int], pool: Sequence[str], ending: list[int], candidates: list[int]) -> Array:
        """The vectors p₁ … p_M over the candidate tokens, each from a prompt of freshly drawn records."""
        count, size, dash = self.settings.groups, self.settings.group_size, self.reader.chat.encode("\n-")
        # Check the longest that rows could be, since an error must not depend on what they say.
        self.reader.model.check_length(len(heading + ending) + size * (len(dash) + self.settings.record_tokens))
        drawn = [dash + self._record(text) for text in SECRET.sample(pool, count * size)]
        prompts = [[*heading, *itertools.chain(*drawn[first::count]), *ending] for first in range(count)]
        packs = self._packs(prompts, len(heading))
        log_probs = torch.cat([self.reader.next_tokens(pack)[:, candidates] for pack in packs])
        votes = log_probs.double().softmax(-1).cpu().numpy()
        return np.where(np.isfinite(votes).all(1, keepdims=True), votes, 1 / len(candidates))

    def _packs(self, prompts: list[list[int]], shared: int) -> list[list[list[int]]]:
        size = max(1, PACKED_TOKENS // (max(map(len, prompts)) - shared))
        return [prompts[first : first + size] for first in range(0, len(prompts), size)]

    def _is_text(self, token: int) -> bool:
        return token not in self.reader.model.end_tokens and "\n" not in self.reader.model.decode([token])

    def _record(self, text: str) -> list[int]:
        most = self.settings.record_tokens
        return self.reader.chat.encode(f" {text[: 40 * most]}")[:most]

    def _encode_start(self, text: str) -> list[int]:
        return self.reader.model.tokenizer.encode(text, split_special_tokens=True)
