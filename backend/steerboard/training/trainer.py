"""The training loop. It saves a checkpoint at the end of each step of the run, so that a run can resume."""

import itertools
import math
import random
from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

import safetensors.torch
import torch
from torch import Tensor
from torch.nn.utils import clip_grad_norm_

from steerboard.core.errors import is_out_of_memory
from steerboard.lm.model import private_copy
from steerboard.measures.reporting import Run
from steerboard.training import losses
from steerboard.training.policy import Policy, Weights
from steerboard.training.sequences import Group
from steerboard.training.settings import Tuning

WARM_UP, MAX_GRADIENT_NORM = 0.1, 1.0
# Yields the parts of the loss on a batch of examples' indices. Each part's graph is freed before the next is built.
Objective = Callable[[Sequence[int]], Iterator[Tensor]]


@dataclass(frozen=True)
class Stage:
    """One stage of fine-tuning, such as SFT or DPO."""

    name: str
    examples: int
    objective: Objective
    epochs: int = 1
    checkpoints: int = 1  # Each ends a step of the run.
    after: str | None = None  # The stage whose weights it starts from.
    report: Callable[[int, float], None] = lambda update, loss: None
    evaluate: Callable[[int], Any] = lambda updates: None  # Called at each checkpoint. It returns JSON's types.


class DivergedError(Exception):
    pass


class Trainer:
    """Loads its model when a step first needs it. Every stage starts from the same LoRA weights and seed."""

    def __init__(self, source: str, tuning: Tuning, run: Run, *, segmented: bool = False) -> None:
        self._source, self._tuning, self._run, self._segmented = source, tuning, run, segmented
        self._references: dict[Hashable, Tensor] = {}
        self.problems: list[str] = []  # Why any stage ended early, as warnings for the user.

    @cached_property
    def policy(self) -> Policy:
        model = private_copy(self._source, gpu=self._run.gpus > 0, float32=True)  # Rounding would swamp a margin.
        size = {"blocks": self._tuning.blocks, "rank": self._tuning.rank}
        return Policy(model, self._source, **size, seed=self._run.seed, segmented=self._segmented)

    def at(self, stage: str | None) -> Policy:
        """The policy at that stage's last checkpoint, or with None the untrained one."""
        self.policy.load(self._checkpoint(stage) if stage else self.policy.untouched)
        return self.policy

    @torch.no_grad()
    def reference(self, stage: str | None, group: Group, which: tuple[int, ...] | None = None) -> Tensor:
        """Log-probabilities under a finished stage's weights, each computed once."""
        if (key := (stage, group, which)) not in self._references:
            current = self.policy.weights()
            self._references[key] = self.at(stage).log_probs(group, which)
            self.policy.load(current)
        return self._references[key]

    def sft(self, groups: Sequence[Group], sides: Sequence[Sequence[int]]) -> Objective:
        """The objective of supervised fine-tuning. `sides` gives the indices of each group's answers to imitate."""

        def parts(batch: Sequence[int]) -> Iterator[Tensor]:
            tokens = sum(len(groups[index][side].places) for index in batch for side in sides[index])
            return (losses.sft(self.policy.log_probs(groups[index], sides[index]), tokens) for index in batch)

        return parts

    def dpo(
        self,
        groups: Sequence[Group],
        reference: str | None,
        sides: Sequence[Sequence[int]] | None = None,
        weights: Sequence[float] | None = None,
    ) -> Objective:
        """DPO's objective. `sides` gives the indices of each group's chosen and rejected answer, or else 0 and 1."""

        def parts(batch: Sequence[int]) -> Iterator[Tensor]:
            for index in batch:
                group, which = groups[index], list(sides[index]) if sides else [0, 1]
                before = self.reference(reference, group)[which]
                loss = losses.dpo(self.policy.log_probs(group, which), before, self._tuning.beta)
                yield loss * (weights[index] if weights else 1) / len(batch)

        return parts

    def train(self, stage: Stage) -> list[Any]:
        """Return what `evaluate` gave at each checkpoint. After a divergence or a lack of memory, none is added."""
        ends = [len(self.batches(stage)) * number // stage.checkpoints for number in range(stage.checkpoints + 1)]
        steps: list[dict[str, Any]] = []
        for number, (first, last) in enumerate(itertools.pairwise(ends), start=1):
            stopped = any("problem" in step for step in steps)
            work = dict if stopped else partial(self._train_between, stage, first, last)
            steps.append(self._run.step(f"{stage.name}, {number} of {stage.checkpoints}", work))
        self.problems += [step["problem"] for step in steps if "problem" in step]
        return [step["seen"] for step in steps if "seen" in step]

    def batches(self, stage: Stage) -> list[list[int]]:
        rng, size = random.Random(self._run.seed), self._tuning.batch
        orders = [rng.sample(range(stage.examples), stage.examples) for _ in range(stage.epochs)]
        return [order[first : first + size] for order in orders for first in range(0, len(order), size)]

    def _train_between(self, stage: Stage, first: int, last: int) -> dict[str, Any]:
        """One step of the run: make the updates from `first` to `last`, and save a checkpoint."""
        batches = self.batches(stage)
        warm_up = max(1, round(WARM_UP * len(batches)))
        optimiser, done, first_loss = self._restore(stage, first)
        try:
            for update in range(done, last):
                optimiser.param_groups[0]["lr"] = self._tuning.learning_rate * min(1, (update + 1) / warm_up)
                optimiser.zero_grad()
                loss = 0.0
                for part in stage.objective(batches[update]):
                    part.backward()
                    loss += part.item()
                first_loss = loss if first_loss is None else first_loss
                if update >= first:
                    stage.report(update + 1, loss)
                    self._run.advance((update + 1 - first) / (last + 1 - first))
                _check(loss, first_loss, clip_grad_norm_(self.policy.parameters.values(), MAX_GRADIENT_NORM))
                optimiser.step()
            if last > first and first_loss is not None:
                with torch.no_grad():  # Check the last update too, which no loss has yet reflected.
                    _check(sum(map(float, stage.objective(batches[last - 1]))), first_loss)
        except DivergedError:
            what, remedy = "diverged", "a lower learning rate"
        except (MemoryError, RuntimeError) as error:
            if not is_out_of_memory(error):
                raise
            what, remedy = "ran out of memory", "shorter texts, fewer blocks or a smaller model"
        else:
            self._save(stage, optimiser, last, first_loss)
            return {"seen": stage.evaluate(last)}
        kept = f"from after update {first}" if first else "from before its first update"
        return {"problem": f"{stage.name} {what} at update {update + 1}. Its checkpoint {kept} is kept. Try {remedy}."}

    def _restore(self, stage: Stage, first: int) -> tuple[torch.optim.AdamW, int, float | None]:
        """Return the optimiser, the number of updates that it has made, and the stage's first loss."""
        optimiser = torch.optim.AdamW(self.policy.parameters.values(), weight_decay=0)
        saved = self._checkpoint(stage.name) if first else {}
        if not saved or saved["updates"] != first:  # If the checkpoint is from an unrecorded step, start again.
            self.at(stage.after)
            self._save(stage, optimiser, 0, None)
            return optimiser, 0, None
        self.policy.load(saved)
        state = {
            index: {part: saved[f"{index}.{part}"] for part in ("step", "exp_avg", "exp_avg_sq")}
            for index in range(len(self.policy.parameters))
            if f"{index}.step" in saved
        }
        optimiser.load_state_dict(optimiser.state_dict() | {"state": state})
        return optimiser, first, float(saved["opening"])

    def _save(self, stage: Stage, optimiser: torch.optim.AdamW, updates: int, first_loss: float | None) -> None:
        state = optimiser.state_dict()["state"]
        tensors = {f"{index}.{part}": value for index, moments in state.items() for part, value in moments.items()}
        tensors |= {"updates": torch.tensor(updates), "opening": torch.tensor(first_loss or 0.0)}
        self._run.save(_file(stage.name), safetensors.torch.save(tensors | self.policy.weights()))

    def _checkpoint(self, stage: str) -> Weights:
        return safetensors.torch.load(self._run.load(_file(stage)))


def _check(loss: float, first_loss: float, gradient: Tensor | float = 0) -> None:
    """Detect divergence. With clipped gradients the loss often stays finite, so a large rise counts too."""
    if not (loss < 3 * first_loss + 5 and math.isfinite(gradient)):
        raise DivergedError


def _file(stage: str) -> str:
    return f"checkpoints/{stage.encode().hex()}.safetensors"
