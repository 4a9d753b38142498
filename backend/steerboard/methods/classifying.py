"""What the methods on the classifier kit share: how one is chosen, and how it is first trained."""

from typing import TYPE_CHECKING, Self

from pydantic import Field, model_validator

from steerboard.core.errors import InputError
from steerboard.methods import contract
from steerboard.methods.contract import RARE, Chart, Input, Inputs, Run, SavedName, Weights
from steerboard.training.classifiers.blueprint import Blueprint, saved_file
from steerboard.training.classifiers.data import Examples, feature_places
from steerboard.training.classifiers.origin import Origin

if TYPE_CHECKING:
    from torch import Tensor

    from steerboard.training.classifiers.networks import Classifier

CLASSIFIER = Input(
    "classifier",
    "Classifier",
    "A safetensors file from an earlier run. With none, one is first trained here.",
    required=False,
    table=False,
)
TRAINING = Chart("training", "Training", "Epoch", "Loss", "Near 0, the network has memorised its rows.", y_format=".2f")
FEWEST_TRAINED = 40


class Settings(contract.Settings):
    saved: SavedName = Field("", title="Saved classifier", description="With none, one is first trained here.")
    network: Weights = Field(
        "", title="Hugging Face model", description="For images: your trained classifier, or a base to train from."
    )
    training_epochs: int = Field(30, ge=1, le=500, title="Epochs of training", **RARE)
    side: int = Field(32, ge=8, le=128, title="Pixels a side", description="For the built-in network.", **RARE)

    @model_validator(mode="after")
    def one_of_each(self) -> Self:
        if self.saved and self.network:
            raise ValueError("Choose a saved classifier or a Hugging Face model, not both.")
        return self


def origin_of(inputs: Inputs, settings: Settings) -> Origin:
    if (files := inputs.files.get(CLASSIFIER.name, [])) and (settings.saved or settings.network):
        raise InputError("Give one classifier: a file, a saved one or a Hugging Face model.")
    content = saved_file(settings.saved) if settings.saved else next(iter(files), None)
    return Origin(content, settings.network, settings.side)


def train(classifier: "Classifier", name: str, rows: tuple["Tensor", "Tensor"], epochs: int, run: Run) -> "Classifier":
    def report(epoch: int, loss: float) -> None:
        run.report(TRAINING, name, epoch, loss)
        run.advance(epoch / epochs)

    if (count := len(rows[1])) < FEWEST_TRAINED:
        raise InputError(f"To train a classifier takes {FEWEST_TRAINED} labelled training examples, not {count}.")
    return classifier.fit(*rows, epochs, run.seed, report)


def unused_columns(examples: Examples, blueprint: Blueprint, origin: Origin) -> list[str]:
    """A warning, if a classifier that was made here leaves any out."""
    table, read = examples.table, {column.name for column in blueprint.columns}
    if not (read and origin.is_blank):
        return []
    unused = [table.columns[place] for place in feature_places(table) if table.columns[place] not in read]
    return [f"Columns left out as free text, or as never varying: {', '.join(unused[:12])}."] * bool(unused)
