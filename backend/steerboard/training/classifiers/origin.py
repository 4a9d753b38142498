"""Where a run's classifier comes from: the analyst's file, a Hugging Face model, or nothing yet."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from steerboard.core.errors import InputError
from steerboard.files.pictures import Pictures
from steerboard.training.classifiers.blueprint import Blueprint
from steerboard.training.classifiers.data import Examples

if TYPE_CHECKING:
    from steerboard.training.classifiers.networks import Classifier


@dataclass(frozen=True)
class Origin:
    content: bytes | None = None
    source: str = ""
    side: int = 32  # For the built-in network.

    @property
    def is_blank(self) -> bool:
        return not (self.content or self.source)

    def check(self, examples: Examples, rows: Sequence[int]) -> None:
        """As far as that is possible without loading it. `rows` would give a new one its scales."""
        if self.source and not isinstance(examples.table, Pictures):
            raise InputError("A Hugging Face model reads images here. For a table, leave it blank.")
        if blueprint := self.blueprint(examples, rows):
            blueprint.check(examples)

    def blueprint(self, examples: Examples, rows: Sequence[int]) -> Blueprint | None:
        """None for a Hugging Face model, which would have to be downloaded."""
        if self.content:
            return Blueprint.of(self.content, "The file")
        return None if self.source else Blueprint.fitted(examples, rows, self.side)

    def open(self, examples: Examples, rows: Sequence[int], seed: int) -> tuple["Classifier", bool]:
        """The network, and whether it is trained already. A model that lacks the labels gets a new head."""
        from steerboard.training.classifiers.networks import Classifier

        if self.content:
            return Classifier.load(self.content), True
        if not self.source:
            return Classifier(Blueprint.fitted(examples, rows, self.side), seed), False
        if (own := Classifier.pretrained(self.source)).blueprint.knows(examples) or not examples.labelled:
            return own, True
        return Classifier.pretrained(self.source, sorted(set(examples.labels)), seed), False
