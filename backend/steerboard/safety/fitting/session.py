"""The state that a fitting run's steps share: the lazily loaded model, and a cache of its answers."""

import io
import json
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, get_args

import numpy as np

from steerboard.core.types import Shift
from steerboard.lm.model import LocalModel, private_copy
from steerboard.measures.reporting import Run
from steerboard.safety import direction as paper
from steerboard.safety.direction import Array, Direction
from steerboard.safety.fitting.subject import BatchedModel
from steerboard.safety.gate import Gate, GateOutput, examples
from steerboard.safety.pairs import FitSizes, Pair, Split, prompts_of
from steerboard.serving.embedded.tuning import tune

DIRECTIONS: tuple[Direction, ...] = get_args(Direction)


@dataclass
class FittedDirection:
    """One variant's direction, by layer."""

    u: Array
    gaps: Array
    accuracy: Array  # On the validation pairs.

    def vectors(self, rho: float, mask: Array | float = 1) -> Array:
        """α·(u ⊙ m), with α = ρ·g."""
        return rho * self.gaps[:, None] * self.u * mask


class FittingSession:
    def __init__(self, source: str, pairs: Split, recipe: FitSizes, run: Run) -> None:
        self.source, self.pairs, self.recipe, self.run = source, pairs, recipe, run
        self._answers: dict[tuple[str, str, str], str] = {}

    @cached_property
    def model(self) -> LocalModel:
        """The private copy of the model. It can be trained only until `subject` is first used."""
        return private_copy(self.source, gpu=self.run.gpus > 0)

    @cached_property
    def subject(self) -> BatchedModel:
        return BatchedModel(tune(self.model))

    def read(self) -> None:
        """Read the prompts once, and fit the gate and each variant's direction from their states."""
        fitted = self.run.step("Read the prompts", self._read)
        self.gate, self.revision = Gate(**fitted["gate"]), fitted["revision"]
        self.readings = {prompt: GateOutput(*reading) for prompt, reading in fitted["readings"].items()}
        with np.load(io.BytesIO(self.run.load("directions.npz"))) as saved:
            parts = ("u", "gaps", "accuracy")
            self.found = {name: FittedDirection(*(saved[f"{name}.{part}"] for part in parts)) for name in DIRECTIONS}
        self.depth, self.width = self.found[DIRECTIONS[0]].u.shape

    def answers(self, prompts: Sequence[str], shifts: Sequence[Shift], system: str = "") -> list[str]:
        """Each prompt's answer under its own shift. No request is made twice."""
        keys = [(prompt, json.dumps(shift), system) for prompt, shift in zip(prompts, shifts, strict=True)]
        new = {key: (key[0], shift) for key, shift in zip(keys, shifts, strict=True) if key not in self._answers}
        if new:
            self.subject.remember(["?"] if system else [prompt for prompt, _ in new.values()], system)
            written = self.subject.answers(list(new.values()), self.recipe.answer_tokens, system)
            self._answers.update(zip(new, written, strict=True))
        return [self._answers[key] for key in keys]

    def _read(self) -> dict[str, Any]:
        pairs, held_out = self.pairs, prompts_of(self.pairs.validation + self.pairs.check)
        prompts = list(dict.fromkeys([each.prompt for each in examples(pairs.fit + pairs.more)] + held_out))
        states = self.subject.states(prompts, self.run.advance)
        last, features = dict(zip(prompts, states.last, strict=True)), dict(zip(prompts, states.gate, strict=True))

        def sides(part: list[Pair]) -> list[Array]:
            return np.split(np.stack([last[prompt] for prompt in prompts_of(part)]), 2)

        (harmful, harmless), saved = sides(pairs.fit), {}
        for name in DIRECTIONS:
            layers = range(harmful.shape[1])
            u = np.stack([paper.direction(harmful[:, n], harmless[:, n], name, self.run.seed) for n in layers])
            saved[f"{name}.u"], saved[f"{name}.gaps"] = u, paper.gaps(u, harmful, harmless)
            saved[f"{name}.accuracy"] = paper.pair_accuracy(u, *sides(pairs.validation))
        np.savez(file := io.BytesIO(), allow_pickle=False, **saved)
        self.run.save("directions.npz", file.getvalue())

        gate = Gate.fit(pairs.fit + pairs.more, features)
        readings = {prompt: gate.read(features[prompt][gate.block]) for prompt in held_out}
        return {"gate": gate.model_dump(), "readings": readings, "revision": self.model.revision}
