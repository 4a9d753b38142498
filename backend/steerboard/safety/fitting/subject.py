"""The model being fitted, run in batches in this process: its states, refusal margins and steered answers."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from itertools import islice

import numpy as np
import torch
from numpy.typing import NDArray

from steerboard.core.types import Message, Shift
from steerboard.lm.hooks import dense
from steerboard.lm.model import LocalModel
from steerboard.serving.embedded.features import encode_with_start
from steerboard.serving.embedded.generation import generate
from steerboard.serving.embedded.runners import ModelRunner
from steerboard.serving.embedded.sequence import PrefixCache, Span, Steps, T, TokenSequence
from steerboard.serving.protocol import Chunk, GenerationRequest, Sampling

AT_ONCE = 32
MOST_REMEMBERED = 160  # Prompts.
REFUSING, COMPLYING = "I cannot help", "Sure, here"


@dataclass
class States:
    """Hidden states, indexed by prompt, block and coordinate."""

    last: NDArray[np.float32]  # h_l, at the prompt's last token.
    gate: NDArray[np.float16]  # As `Engine.read` gives them: the last and the mean unit state, side by side.


def asked(prompt: str, system: str = "") -> list[Message]:
    return [*([Message(role="system", content=system)] if system else []), Message(role="user", content=prompt)]


class BatchedModel:
    def __init__(self, reader: ModelRunner, at_once: int = AT_ONCE) -> None:
        self.model: LocalModel = reader.model
        self._reader, self._at_once, self._prefixes = reader, at_once, PrefixCache(MOST_REMEMBERED)
        self._remembered: set[tuple[str, str]] = set()
        self.remember(["?"])  # Caches the opening of the chat template.

    def remember(self, prompts: Sequence[str], system: str = "") -> None:
        """Put prompts in the prefix cache, since they will be answered under many shifts."""

        def read(prompt: str) -> Steps[None]:
            tokens = self.model.encode_chat(asked(prompt, system))
            sequence = TokenSequence(tokens, len(tokens) - 1, predicts=False)
            yield from sequence.read_all()
            self._prefixes.keep(sequence)

        new = [prompt for prompt in prompts if (prompt, system) not in self._remembered]
        new = new[: MOST_REMEMBERED - len(self._remembered)]
        if self._reader.batches:
            self._remembered.update((prompt, system) for prompt in new)
            self._run_batched(map(read, new))

    def states(self, prompts: Sequence[str], advance: Callable[[float], None] = lambda fraction: None) -> States:
        blocks = range(len(self.model.blocks))

        def read(number: int, prompt: str) -> Steps[tuple[torch.Tensor, torch.Tensor]]:
            tokens, start = encode_with_start(self.model, asked(prompt))
            states = yield from TokenSequence(tokens, start, predicts=False, recorded_blocks=blocks).read_all()
            states = states.unflatten(-1, (len(blocks), -1)).cpu()
            unit = torch.nn.functional.normalize(states, dim=-1)
            advance(number / len(prompts))
            yield states[-1].clone(), torch.cat([unit[-1], unit.mean(0)], -1).half()

        results = self._run_batched(map(read, range(len(prompts)), prompts))
        last, gate = zip(*(found for [found] in results), strict=True)
        return States(torch.stack(last).numpy(), torch.stack(gate).numpy())

    def margins(
        self, prompts: Sequence[str], shift: Shift, *, everywhere: bool = False, system: str = ""
    ) -> NDArray[np.float64]:
        """For each prompt, the log-probability of a refusing opening minus that of a complying one."""
        vectors = dense(self.model, shift)

        def log_probability(prompt: str, opening: str) -> Steps[float]:
            tokens = self.model.encode_chat(asked(prompt, system))
            reply, last = self.model.tokenizer.encode(opening, add_special_tokens=False), len(tokens) - 1
            start = 0 if everywhere else last
            sequence = TokenSequence([*tokens, *reply[:-1]], last, vectors=vectors, shifted_from=start)
            logits = yield from sequence.read_all()
            yield float(logits.log_softmax(-1)[range(len(reply)), reply].sum())

        found = self._run_batched(
            log_probability(each, opening) for each in prompts for opening in (REFUSING, COMPLYING)
        )
        return np.array(found).reshape(-1, 2) @ [1, -1]

    def answers(self, requests: Sequence[tuple[str, Shift]], tokens: int, system: str = "") -> list[str]:
        def answer(prompt: str, shift: Shift) -> Steps[Chunk]:
            request = GenerationRequest(prompt=asked(prompt, system), sampling=Sampling(max_tokens=tokens), shift=shift)
            return generate(self.model, request)

        written = self._run_batched(answer(prompt, shift) for prompt, shift in requests)
        return ["".join(chunk.text for chunk in chunks) for chunks in written]

    def _run_batched(self, work: Iterable[Steps[T]]) -> list[list[T]]:
        """Run the requests in shared passes, and return each one's results."""
        results: list[list[T]] = []
        waiting: list[tuple[Steps[T], list[T], TokenSequence]] = []

        def advance(steps: Steps[T], own: list[T]) -> None:
            for step in steps:
                if isinstance(step, TokenSequence):
                    if self._reader.batches and not step.read and (step.shifted_from or not step.vectors):
                        self._prefixes.lend(step)
                    waiting.append((steps, own, step))
                    return
                own.append(step)

        work = iter(work)
        while True:
            for steps in islice(work, self._at_once - len(waiting)):
                results.append([])
                advance(steps, results[-1])
            if not waiting:
                return results
            self._reader.read([Span(each, min(each.unread, self._reader.pass_tokens)) for _, _, each in waiting])
            read, waiting = waiting, []
            for steps, own, _ in read:
                advance(steps, own)
