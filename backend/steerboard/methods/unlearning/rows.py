"""Which rows are retained, forgotten, and unseen."""

import re
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from steerboard.core.errors import InputError
from steerboard.files.tables import Role, Table, folded
from steerboard.methods.classifying import origin_of
from steerboard.methods.contract import Inputs
from steerboard.methods.unlearning.settings import Settings
from steerboard.training.classifiers import data
from steerboard.training.classifiers.data import Examples, read_examples
from steerboard.training.classifiers.origin import Origin

ROLES = (*data.ROLES, Role("forget", "Forget: yes or no", ("unlearn", "remove", "delete")))
YES, NO = ("yes", "y", "true", "1", "1.0", "x", "forget"), ("no", "n", "false", "0", "0.0", "", "retain", "keep")
FEWEST_FORGOTTEN, FEWEST_OTHERS = 10, 40
Places = NDArray[np.int64]


@dataclass
class Material:
    examples: Examples
    retained: Places
    forgotten: Places
    unseen: Places
    whole_class: str
    origin: Origin

    def held_out(self, seed: int) -> tuple[Places, Places, Places]:
        """The game's unseen rows, those that choose an epoch, and the test's. Copies stay together."""
        digests = np.array(self.examples.digests)[self.unseen]
        distinct, owners = np.unique(digests, return_inverse=True)
        quarter = (np.random.default_rng(seed).permutation(len(distinct)) % 4)[owners]
        return self.unseen[quarter == 0], self.unseen[quarter == 1], self.unseen[quarter > 1]


def example(settings: Settings, seed: int) -> Inputs:
    from sklearn.datasets import load_digits

    digits, chance = load_digits(), np.random.default_rng(seed)
    pixels = digits.data / 16 + chance.normal(0, settings.noise, digits.data.shape)
    chosen = not (settings.forget_rows or settings.forget_class)
    rows = [
        [
            str(label),
            "train" if draw < 0.55 else "test",
            "yes" if draw < 0.11 and chosen else "no",
            *map("{:.2f}".format, own),
        ]
        for label, draw, own in zip(digits.target, chance.random(len(pixels)), pixels, strict=True)
    ]
    table = Table("noisy digits.csv", ["label", "split", "forget", *digits.feature_names], rows)
    table.cast(ROLES, {})
    return Inputs({"data": [table]})


def read(inputs: Inputs, settings: Settings) -> Material:
    origin, examples = origin_of(inputs, settings), read_examples(*inputs.tables["data"])
    marked, digests = _marked(examples, settings), np.array(examples.digests)
    trained_on = examples.trained_on.copy()
    if not (origin.content or examples.split_given or settings.forget_class):  # The classifier is yet to be trained.
        trained_on |= np.isin(digests, digests[marked])
    forgotten = trained_on & np.isin(digests, digests[marked])
    unseen = ~trained_on & ~np.isin(digests, digests[trained_on])
    for count, what in (
        ((forgotten & ~marked).sum(), "Copies of rows to forget, which are forgotten too"),
        ((marked & ~trained_on).sum() * (not settings.forget_class), "Rows to forget that were never trained on"),
        ((~trained_on & ~unseen).sum(), "Test rows left out as copies of training rows"),
    ):
        examples.notes += [f"{what}: {count:,}."] * bool(count)
    if (count := forgotten.sum()) < FEWEST_FORGOTTEN:
        lack = f"An audit needs {FEWEST_FORGOTTEN} training rows to forget, and there are {count}. For fewer, retrain."
        raise InputError(" ".join([lack, *examples.notes]))
    kept, lost, new = map(np.flatnonzero, (trained_on & ~forgotten, forgotten, unseen))
    material = Material(examples, kept, lost, new, settings.forget_class.strip(), origin)
    for count, what in (
        (len(material.retained), "that it keeps"),
        (len(set(digests[unseen])), "that it has never seen"),
    ):
        if count < FEWEST_OTHERS:
            raise InputError(f"It takes {FEWEST_OTHERS} rows {what}, and there are {count}.")
    if material.whole_class and (count := (marked & unseen).sum()) < FEWEST_OTHERS // 2:
        raise InputError(f"To test a class's forgetting takes {FEWEST_OTHERS // 2} unseen rows of it, not {count}.")
    origin.check(examples, kept.tolist())
    return material


def _marked(examples: Examples, settings: Settings) -> NDArray[Any]:
    table, names = examples.table, [folded(name) for name in re.split(r"[,;\n]", settings.forget_rows) if name.strip()]
    cells = list(map(folded, table.column("forget"))) if "forget" in table.roles else [""] * len(table.rows)
    if (odd := next((row for row, cell in enumerate(cells) if cell not in YES + NO), None)) is not None:
        raise table.fault(odd, table.roles["forget"], "it must say yes or no.")
    ids = [{folded(own), folded(own).rpartition("/")[2]} for own in examples.ids]
    if unknown := set(names).difference(*ids):
        raise InputError(f"{table.title} has no row '{min(unknown)[:80]}' to forget.")
    marked = np.isin(cells, YES) | [not own.isdisjoint(names) for own in ids]
    if wanted := folded(settings.forget_class):
        if marked.any():
            raise InputError("Forget either a class or chosen rows, not both at once.")
        if not (marked := np.array([folded(label) == wanted for label in examples.labels])).any():
            raise InputError(f"There is no class '{wanted}'. There are: {', '.join(sorted({*examples.labels}))[:200]}.")
    if not marked.any():
        raise InputError("Nothing is to be forgotten. Add a 'forget' column, or name rows or a class under Settings.")
    return marked
