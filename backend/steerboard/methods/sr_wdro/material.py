"""The examples, and the network that every way of training starts from."""

from dataclasses import dataclass

import numpy as np

from steerboard.core.errors import InputError
from steerboard.methods.classifying import FEWEST_TRAINED, origin_of
from steerboard.methods.contract import Inputs
from steerboard.methods.shapes import sorted_shapes
from steerboard.methods.sr_wdro.settings import Settings
from steerboard.training.classifiers.blueprint import Blueprint
from steerboard.training.classifiers.data import ROLES, Examples, read_examples
from steerboard.training.classifiers.origin import Origin

FEWEST_UNSEEN, TESTED_PER_WATCHED = 30, 5


@dataclass
class Material:
    examples: Examples
    origin: Origin

    def parts(self, settings: Settings, seed: int) -> tuple[list[int], list[int], list[int]]:
        """Training rows, those that choose an epoch, and the test's."""
        shuffle = np.random.default_rng(seed).permutation
        training, unseen = shuffle(self.examples.training).tolist(), shuffle(self.examples.unseen).tolist()
        watched = min(settings.watched, len(unseen) // 3)
        return training[: settings.rows], unseen[:watched], unseen[watched:][: TESTED_PER_WATCHED * settings.watched]


def example(settings: Settings, seed: int) -> Inputs:
    return Inputs({"data": [sorted_shapes(1_000, 400, seed, ROLES)]})


def read(inputs: Inputs, settings: Settings) -> Material:
    origin, examples = origin_of(inputs, settings), read_examples(*inputs.tables["data"])
    if (trained := len(examples.training)) < FEWEST_TRAINED or len(examples.unseen) < FEWEST_UNSEEN:
        lack = f"It takes {FEWEST_TRAINED} training examples and {FEWEST_UNSEEN} different others"
        raise InputError(" ".join([f"{lack}, and there are {trained} and {len(examples.unseen)}.", *examples.notes]))
    origin.check(examples, examples.training)
    if blueprint := origin.blueprint(examples, examples.training):
        _check_room(blueprint, settings)
    return Material(examples, origin)


def _check_room(blueprint: Blueprint, settings: Settings) -> None:
    if not blueprint.movable.any():
        raise InputError("The classifier must read a column of numbers. A category has no small change.")
    if blueprint.side and settings.epsilon >= 0.5:
        raise InputError("An ε of 0.5 can turn any image plain grey. Pixels run from 0 to 1, so 8 levels are 0.0314.")
