"""What the methods that train a classifier share: its settings, where it comes from, and its first training."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Self

from pydantic import Field, model_validator

from steerboard.core.errors import InputError
from steerboard.files.pictures import Pictures, table_or_pictures
from steerboard.files.tables import Role
from steerboard.methods import contract
from steerboard.methods.contract import RARE, Chart, Input, Inputs, Run, SavedName, Weights
from steerboard.training.classifiers.blueprint import ClassifierSpec, saved_file
from steerboard.training.classifiers.data import Examples, feature_places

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


@dataclass(frozen=True)
class Origin:
    """Where a run's classifier comes from: a file, a Hugging Face model, or neither, if one is to be trained."""

    content: bytes | None = None  # A classifier's file.
    source: str = ""  # A Hugging Face model's id or folder.
    side: int = 32  # The image size of a new built-in network.

    @property
    def is_blank(self) -> bool:
        return not (self.content or self.source)

    def check(self, examples: Examples, rows: Sequence[int]) -> ClassifierSpec | None:
        """Refuse examples that the classifier cannot read, and return its blueprint. A new one is scaled on `rows`.

        A Hugging Face model gives None, since it would have to be downloaded first.
        """
        if self.source and not isinstance(examples.table, Pictures):
            raise InputError("A Hugging Face model reads images here. For a table, leave it blank.")
        if self.source:
            return None
        blueprint = (
            ClassifierSpec.of(self.content, "The file")
            if self.content
            else ClassifierSpec.fitted(examples, rows, self.side)
        )
        blueprint.check(examples)
        return blueprint

    def open(self, examples: Examples, rows: Sequence[int], seed: int) -> tuple["Classifier", bool]:
        """Return the network, and whether it is already trained. A model that lacks the labels gets a new head."""
        from steerboard.training.classifiers.networks import Classifier

        if self.content:
            return Classifier.load(self.content), True
        if not self.source:
            return Classifier(ClassifierSpec.fitted(examples, rows, self.side), seed), False
        if (pretrained := Classifier.pretrained(self.source)).blueprint.knows(examples) or not examples.labelled:
            return pretrained, True
        return Classifier.pretrained(self.source, sorted(set(examples.labels)), seed), False


@dataclass
class Data:
    examples: Examples
    origin: Origin

    def warnings(self, blueprint: ClassifierSpec) -> list[str]:
        """What was left out of the examples: rows when they were read, and columns by a classifier made here."""
        table, used = self.examples.table, {column.name for column in blueprint.columns}
        warnings = list(self.examples.notes)
        if used and self.origin.is_blank:
            unused = [table.columns[place] for place in feature_places(table) if table.columns[place] not in used]
            if unused:
                warnings.append(f"Columns left out as free text, or as never varying: {', '.join(unused[:12])}.")
        return warnings


def examples_input(help: str, roles: tuple[Role, ...]) -> Input:
    return Input("data", "Examples", help, roles, reader=table_or_pictures)


def origin_of(inputs: Inputs, settings: Settings) -> Origin:
    if (uploaded := inputs.file(CLASSIFIER.name)) is not None and (settings.saved or settings.network):
        raise InputError("Give one classifier: a file, a saved one or a Hugging Face model.")
    content = saved_file(settings.saved) if settings.saved else uploaded
    return Origin(content, settings.network, settings.side)


def train(classifier: "Classifier", name: str, rows: tuple["Tensor", "Tensor"], epochs: int, run: Run) -> "Classifier":
    """Train on the run's device, and chart the loss as the series `name`."""
    if (count := len(rows[1])) < FEWEST_TRAINED:
        raise InputError(f"To train a classifier takes {FEWEST_TRAINED} labelled training examples, not {count}.")
    for epoch, loss in enumerate(classifier.placed(run.gpus).train_epochs(*rows, epochs, run.seed), start=1):
        run.report(TRAINING, name, epoch, loss)
        run.advance(epoch / epochs)
    return classifier
