"""The examples, the classifier to audit, and its surrogates."""

from dataclasses import dataclass

from steerboard.core.errors import InputError
from steerboard.files.tables import folded
from steerboard.methods.classifying import FEWEST_TRAINED, origin_of
from steerboard.methods.contract import Inputs
from steerboard.methods.prior_opt.settings import Settings
from steerboard.methods.shapes import sorted_shapes
from steerboard.training.classifiers.blueprint import Blueprint, saved_file
from steerboard.training.classifiers.data import OPTIONAL_LABEL, Examples, read_examples
from steerboard.training.classifiers.origin import Origin


@dataclass
class Material:
    examples: Examples
    origin: Origin
    surrogates: list[Origin]  # The analyst's own.


def example(settings: Settings, seed: int) -> Inputs:
    return Inputs({"data": [sorted_shapes(1_000, 200, seed, OPTIONAL_LABEL)]})


def read(inputs: Inputs, settings: Settings) -> Material:
    origin = origin_of(inputs, settings)
    examples = read_examples(*inputs.tables["data"], labels_needed=origin.is_blank)
    if origin.is_blank and ((count := len(examples.training)) < FEWEST_TRAINED or not examples.unseen):
        raise InputError(
            f"Give a classifier, or {FEWEST_TRAINED} examples to train one and more to audit. There are {count} to "
            f"train on, and {len(examples.unseen)} others."
        )
    surrogates = [Origin(content) for content in inputs.files.get("surrogates", [])]
    surrogates += [Origin(saved_file(settings.saved_surrogate))] if settings.saved_surrogate else []
    surrogates += [Origin(source=settings.surrogate_network)] if settings.surrogate_network else []
    for each in (origin, *surrogates):
        each.check(examples, examples.training)
    if blueprint := origin.blueprint(examples, examples.training):
        check(blueprint, [Blueprint.of(own.content, "The file") for own in surrogates if own.content], settings)
    return Material(examples, origin, surrogates)


def check(audited: Blueprint, surrogates: list[Blueprint], settings: Settings) -> None:
    if audited.movable.sum() < 2:
        raise InputError("The classifier must read at least two columns of numbers. A category has no small change.")
    target_of(audited, settings)
    for surrogate in surrogates:
        if sorted(map(folded, surrogate.classes)) != sorted(map(folded, audited.classes)):
            raise InputError(f"A surrogate must have the classifier's classes: {', '.join(audited.classes)[:200]}.")
        if [(own.name, own.levels) for own in surrogate.columns] != [(own.name, own.levels) for own in audited.columns]:
            raise InputError("A surrogate must read the same columns and categories as the classifier.")


def target_of(blueprint: Blueprint, settings: Settings) -> int | None:
    if not (wanted := folded(settings.target)):
        return None
    if wanted not in (names := list(map(folded, blueprint.classes))):
        raise InputError(f"There is no class '{wanted}'. There are: {', '.join(blueprint.classes)[:200]}.")
    return names.index(wanted)
