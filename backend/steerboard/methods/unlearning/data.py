"""The method's settings and data: which rows are retained, forgotten and unseen."""

import re
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from steerboard.core.errors import InputError
from steerboard.files.tables import Role, folded
from steerboard.methods import classifying
from steerboard.methods.classifying import origin_of
from steerboard.methods.contract import EXAMPLE, RARE, Inputs, table_of
from steerboard.training.classifiers.data import ROLES, Examples, read_examples

FORGET_ROLES = (*ROLES, Role("forget", "Forget: yes or no", ("unlearn", "remove", "delete")))
YES, NO = ("yes", "y", "true", "1", "1.0", "x", "forget"), ("no", "n", "false", "0", "0.0", "", "retain", "keep")
FEWEST_FORGOTTEN, FEWEST_OTHERS = 10, 40
Places = NDArray[np.int64]


class Settings(classifying.Settings):
    forget_rows: str = Field(
        "", max_length=100_000, title="Rows to forget", description="Their ids, file names or row numbers, with commas."
    )
    forget_class: str = Field("", max_length=200, title="Or a class to forget")
    alpha: float = Field(5, ge=0, le=100, title="α, the auditor's weight", description="At 0 it is plain fine-tuning.")
    noise: float = Field(
        0.5, ge=0, le=2, description="On the example's pixels. With more, a network memorises more.", **EXAMPLE
    )
    auditor: Literal["fast", "hinge"] = Field(
        "fast", description="A squared hinge, solved exactly; or the paper's linear programme.", **RARE
    )
    epochs: int = Field(30, ge=1, le=500, title="Epochs of unlearning", **RARE)
    rate: float = Field(0.01, gt=0, le=10, title="Learning rate", description="SGD's, while unlearning.", **RARE)


@dataclass
class Data(classifying.Data):
    retained: Places
    forgotten: Places
    unseen: Places
    whole_class: str  # The class to forget, or "" if single rows are to be forgotten.

    def held_out(self, seed: int) -> tuple[Places, Places, Places]:
        """Split the unseen rows into the game's, validation and test rows. Duplicates stay together."""
        digests = np.array(self.examples.digests)[self.unseen]
        distinct, owners = np.unique(digests, return_inverse=True)
        quarter = (np.random.default_rng(seed).permutation(len(distinct)) % 4)[owners]
        return self.unseen[quarter == 0], self.unseen[quarter == 1], self.unseen[quarter > 1]


def example(settings: Settings, seed: int) -> Inputs:
    from sklearn.datasets import load_digits

    digits, rng = load_digits(), np.random.default_rng(seed)
    pixels = digits.data / 16 + rng.normal(0, settings.noise, digits.data.shape)
    chosen = not (settings.forget_rows or settings.forget_class)
    rows = []
    for label, draw, values in zip(digits.target, rng.random(len(pixels)), pixels, strict=True):
        split, forget = "train" if draw < 0.55 else "test", "yes" if draw < 0.11 and chosen else "no"
        rows.append([str(label), split, forget, *map("{:.2f}".format, values)])
    table = table_of("noisy digits.csv", ["label", "split", "forget", *digits.feature_names], rows, FORGET_ROLES)
    return Inputs({"data": [table]})


def read(inputs: Inputs, settings: Settings) -> Data:
    origin, examples = origin_of(inputs, settings), read_examples(*inputs.tables["data"])
    marked, digests = _marked(examples, settings), np.array(examples.digests)
    trained_on = examples.trained_on.copy()
    if not (origin.content or examples.split_given or settings.forget_class):  # The classifier is yet to be trained.
        trained_on |= np.isin(digests, digests[marked])
    forgotten = trained_on & np.isin(digests, digests[marked])
    unseen = ~trained_on & ~np.isin(digests, digests[trained_on])
    for count, what in (
        ((forgotten & ~marked).sum(), "Copies of rows to forget, which are forgotten too"),
        (0 if settings.forget_class else (marked & ~trained_on).sum(), "Rows to forget that were never trained on"),
        ((~trained_on & ~unseen).sum(), "Test rows left out as copies of training rows"),
    ):
        if count:
            examples.notes.append(f"{what}: {count:,}.")
    if (count := forgotten.sum()) < FEWEST_FORGOTTEN:
        lack = f"An audit needs {FEWEST_FORGOTTEN} training rows to forget, and there are {count}. For fewer, retrain."
        raise examples.error(lack)
    kept, lost, new = map(np.flatnonzero, (trained_on & ~forgotten, forgotten, unseen))
    data = Data(examples, origin, kept, lost, new, settings.forget_class.strip())
    for count, what in ((len(kept), "that it keeps"), (len(set(digests[unseen])), "that it has never seen")):
        if count < FEWEST_OTHERS:
            raise InputError(f"It takes {FEWEST_OTHERS} rows {what}, and there are {count}.")
    if data.whole_class and (count := (marked & unseen).sum()) < FEWEST_OTHERS // 2:
        raise InputError(f"To test a class's forgetting takes {FEWEST_OTHERS // 2} unseen rows of it, not {count}.")
    origin.check(examples, kept.tolist())
    return data


def _marked(examples: Examples, settings: Settings) -> NDArray[Any]:
    """A mask of the rows to forget, from the forget column and the settings."""
    table, names = examples.table, [folded(name) for name in re.split(r"[,;\n]", settings.forget_rows) if name.strip()]
    cells = list(map(folded, table.column("forget"))) if "forget" in table.roles else [""] * len(table.rows)
    if (odd := next((row for row, cell in enumerate(cells) if cell not in YES + NO), None)) is not None:
        raise table.fault(odd, table.roles["forget"], "it must say yes or no.")
    ids = [{folded(name), folded(name).rpartition("/")[2]} for name in examples.ids]
    if unknown := set(names).difference(*ids):
        raise InputError(f"{table.title} has no row '{min(unknown)[:80]}' to forget.")
    marked = np.isin(cells, YES) | [not each.isdisjoint(names) for each in ids]
    if wanted := folded(settings.forget_class):
        if marked.any():
            raise InputError("Forget either a class or chosen rows, not both at once.")
        if not (marked := np.array([folded(label) == wanted for label in examples.labels])).any():
            raise InputError(f"There is no class '{wanted}'. There are: {', '.join(sorted({*examples.labels}))[:200]}.")
    if not marked.any():
        raise InputError("Nothing is to be forgotten. Add a 'forget' column, or name rows or a class under Settings.")
    return marked
