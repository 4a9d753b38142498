"""The training loop, in stretches that each end with a checkpoint."""

import itertools
import math
import random
from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any, Generic, NamedTuple, Protocol, TypeVar

import safetensors.torch
import torch
from torch import Tensor

from steerboard.core.errors import is_out_of_memory
from steerboard.lm.model import private_copy
from steerboard.training import losses
from steerboard.training.policy import Policy, Weights
from steerboard.training.sequences import Group
from steerboard.training.settings import Tuning

T = TypeVar("T")
WARM_UP, LONGEST_GRADIENT = 0.1, 1.0
# For a batch of examples' places: the parts of its loss. Each part's graph is freed before the next is built.
Objective = Callable[[Sequence[int]], Iterator[Tensor]]


class Journal(Protocol):
    """What training needs of a method's run."""

    @property
    def seed(self) -> int: ...
    @property
    def gpus(self) -> int: ...
    def step(self, name: str, work: Callable[[], T]) -> T: ...
    def advance(self, fraction: float) -> None: ...
    def save(self, name: str, content: bytes) -> None: ...
    def load(self, name: str) -> bytes: ...


@dataclass(frozen=True)
class Course:
    name: str
    examples: int
    objective: Objective
    epochs: int = 1
    stretches: int = 1  # Each is a step of the run.
    after: str | None = None  # The course whose weights it starts from.


class Trained(NamedTuple, Generic[T]):
    seen: list[tuple[int, T]]  # After each stretch that went well: the updates so far, and what `watch` returned.
    problem: str | None  # Why it ended early.


class DivergedError(Exception):
    pass


class Trainer:
    """Loads its model when a step first needs it. Every course starts from the same LoRA weights and seed."""

    def __init__(self, source: str, tuning: Tuning, run: Journal, *, segmented: bool = False) -> None:
        self._source, self._tuning, self._run, self._segmented = source, tuning, run, segmented
        self._references: dict[Hashable, Tensor] = {}

    @cached_property
    def policy(self) -> Policy:
        model = private_copy(self._source, gpu=self._run.gpus > 0, float32=True)  # Or rounding swamps a margin.
        size = {"blocks": self._tuning.blocks, "rank": self._tuning.rank}
        return Policy(model, self._source, **size, seed=self._run.seed, segmented=self._segmented)

    def at(self, course: str | None) -> Policy:
        """The policy at that course's last checkpoint, or untouched."""
        self.policy.load(self._checkpoint(course) if course else self.policy.untouched)
        return self.policy

    @torch.no_grad()
    def reference(self, course: str | None, group: Group, which: tuple[int, ...] | None = None) -> Tensor:
        """The log-probabilities under a finished course's weights. Each is worked out once."""
        if (key := (course, group, which)) not in self._references:
            current = self.policy.weights()
            self._references[key] = self.at(course).log_probs(group, which)
            self.policy.load(current)
        return self._references[key]

    def sft(self, groups: Sequence[Group], sides: Sequence[Sequence[int]]) -> Objective:
        """`sides` gives the places of the answers to imitate in each group."""

        def parts(batch: Sequence[int]) -> Iterator[Tensor]:
            tokens = sum(len(groups[place][side].places) for place in batch for side in sides[place])
            return (losses.sft(self.policy.log_probs(groups[place], sides[place]), tokens) for place in batch)

        return parts

    def dpo(
        self,
        groups: Sequence[Group],
        reference: str | None,
        sides: Sequence[Sequence[int]] | None = None,
        weights: Sequence[float] | None = None,
    ) -> Objective:
        """`sides` gives the places of each group's chosen and rejected answer. By default those are 0 and 1."""

        def parts(batch: Sequence[int]) -> Iterator[Tensor]:
            for place in batch:
                group, which = groups[place], list(sides[place]) if sides else [0, 1]
                before = self.reference(reference, group)[which]
                loss = losses.dpo(self.policy.log_probs(group, which), before, self._tuning.beta)
                yield loss * (weights[place] if weights else 1) / len(batch)

        return parts

    def train(
        self,
        course: Course,
        report: Callable[[int, float], None],
        watch: Callable[[int], T] = lambda updates: None,  # type: ignore[assignment, return-value]
    ) -> Trained[T]:
        """`report` gets each update's loss. A course that diverges or runs out of memory keeps its last checkpoint."""
        batches = self.batches(course)
        ends = [len(batches) * number // course.stretches for number in range(course.stretches + 1)]
        seen, problem = list[tuple[int, T]](), None
        for number, (first, last) in enumerate(itertools.pairwise(ends), start=1):
            work: Callable[[], dict[str, Any]] = partial(self._stretch, course, batches, first, last, report, watch)
            done = self._run.step(f"{course.name}, {number} of {course.stretches}", dict if problem else work)
            problem = problem or done.get("problem")
            if "seen" in done:
                seen.append((last, done["seen"]))
        return Trained(seen, problem)

    def batches(self, course: Course) -> list[list[int]]:
        chance, size = random.Random(self._run.seed), self._tuning.batch
        orders = [chance.sample(range(course.examples), course.examples) for _ in range(course.epochs)]
        return [order[first : first + size] for order in orders for first in range(0, len(order), size)]

    def _stretch(
        self,
        course: Course,
        batches: list[list[int]],
        first: int,
        last: int,
        report: Callable[[int, float], None],
        watch: Callable[[int], T],
    ) -> dict[str, Any]:
        optimiser, done, opening = self._restore(course, first)
        try:
            for update in range(done, last):
                warm = max(1, round(WARM_UP * len(batches)))
                optimiser.param_groups[0]["lr"] = self._tuning.learning_rate * min(1, (update + 1) / warm)
                optimiser.zero_grad()
                loss = 0.0
                for part in course.objective(batches[update]):
                    part.backward()
                    loss += part.item()
                opening = loss if opening is None else opening
                if update >= first:
                    report(update + 1, loss)
                    self._run.advance((update + 1 - first) / (last + 1 - first))
                _check(loss, opening, torch.nn.utils.clip_grad_norm_(self.policy.parameters.values(), LONGEST_GRADIENT))
                optimiser.step()
            if last > first and opening is not None:
                with torch.no_grad():  # No loss has yet seen the last update.
                    _check(sum(map(float, course.objective(batches[last - 1]))), opening)
        except (DivergedError, MemoryError, RuntimeError) as error:
            if not (isinstance(error, DivergedError) or is_out_of_memory(error)):
                raise
            what, remedy = (
                ("diverged", "a lower learning rate")
                if isinstance(error, DivergedError)
                else ("ran out of memory", "shorter texts, fewer blocks or a smaller model")
            )
            kept = f"from after update {first}" if first else "from before its first update"
            return {
                "problem": f"{course.name} {what} at update {update + 1}. Its checkpoint {kept} is kept. Try {remedy}."
            }
        self._save(course, optimiser, last, opening)
        return {"seen": watch(last)}

    def _restore(self, course: Course, first: int) -> tuple[torch.optim.AdamW, int, float | None]:
        """The optimiser, the updates that it has made, and the course's first loss."""
        optimiser = torch.optim.AdamW(self.policy.parameters.values(), weight_decay=0)
        saved = self._checkpoint(course.name) if first else {}
        if not saved or saved["updates"] != first:  # Or it is of a stretch that was not recorded, so replay up to here.
            self.at(course.after)
            self._save(course, optimiser, 0, None)
            return optimiser, 0, None
        self.policy.load(saved)
        state = {
            place: {part: saved[f"{place}.{part}"] for part in ("step", "exp_avg", "exp_avg_sq")}
            for place in range(len(self.policy.parameters))
            if f"{place}.step" in saved
        }
        optimiser.load_state_dict(optimiser.state_dict() | {"state": state})
        return optimiser, first, float(saved["opening"])

    def _save(self, course: Course, optimiser: torch.optim.AdamW, updates: int, opening: float | None) -> None:
        state = optimiser.state_dict()["state"]
        tensors = {f"{place}.{part}": value for place, own in state.items() for part, value in own.items()}
        tensors |= {"updates": torch.tensor(updates), "opening": torch.tensor(opening or 0.0)}
        self._run.save(_file(course.name), safetensors.torch.save(tensors | self.policy.weights()))

    def _checkpoint(self, course: str) -> Weights:
        return safetensors.torch.load(self._run.load(_file(course)))


def _check(loss: float, opening: float, gradient: Tensor | float = 0) -> None:
    """With clipped gradients, a run that has gone wrong often stays finite."""
    if not (loss < 3 * opening + 5 and math.isfinite(gradient)):
        raise DivergedError


def _file(course: str) -> str:
    return f"checkpoints/{course.encode().hex()}.safetensors"
