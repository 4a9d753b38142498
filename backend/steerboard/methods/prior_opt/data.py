"""The method's settings and data: its examples, the classifier to audit, and the surrogates."""

from dataclasses import dataclass

from pydantic import Field

from steerboard.core.errors import InputError
from steerboard.files.tables import folded
from steerboard.methods import classifying
from steerboard.methods.classifying import FEWEST_TRAINED, Origin, origin_of
from steerboard.methods.contract import RARE, Inputs, SavedName, Weights
from steerboard.training.classifiers.blueprint import ClassifierSpec, saved_file
from steerboard.training.classifiers.data import read_examples

MOST_SURROGATES = 3


class Settings(classifying.Settings):
    audited: int = Field(10, ge=1, le=1_000, title="Examples to audit")
    queries: int = Field(1_000, ge=100, le=50_000, description="For each example and search.")
    radius: float = Field(1, gt=0, le=100, title="A small change", description="The length within which flips count.")
    target: str = Field(
        "", max_length=200, title="Class to aim at", description="With none, any wrong answer counts as a flip."
    )
    saved_surrogate: SavedName = Field("", title="Saved surrogate")
    surrogate_network: Weights = Field("", title="Hugging Face surrogate", description="With the same classes.")
    surrogates: int = Field(
        2, ge=0, le=MOST_SURROGATES, title="Surrogates to train", description="If you give none.", **RARE
    )
    probes: int = Field(200, ge=5, le=1_000, title="q, probes for a gradient", **RARE)
    sigma: float = Field(1e-3, gt=0, le=0.1, title="σ, a probe's turn", **RARE)


@dataclass
class Data(classifying.Data):
    surrogates: list[Origin]  # The surrogates that the user gave.


def read(inputs: Inputs, settings: Settings) -> Data:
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
    blueprint, *others = (each.check(examples, examples.training) for each in (origin, *surrogates))
    if blueprint:
        check(blueprint, [other for other in others if other], settings)
    return Data(examples, origin, surrogates)


def check(audited: ClassifierSpec, surrogates: list[ClassifierSpec], settings: Settings) -> None:
    """Refuse a classifier that cannot be attacked, a target class that it lacks, and mismatched surrogates."""
    if audited.movable.sum() < 2:
        raise InputError("The classifier must read at least two columns of numbers. A category has no small change.")
    target_of(audited, settings)
    for surrogate in surrogates:
        if sorted(map(folded, surrogate.classes)) != sorted(map(folded, audited.classes)):
            raise InputError(f"A surrogate must have the classifier's classes: {', '.join(audited.classes)[:200]}.")
        if [(col.name, col.levels) for col in surrogate.columns] != [(col.name, col.levels) for col in audited.columns]:
            raise InputError("A surrogate must read the same columns and categories as the classifier.")


def target_of(blueprint: ClassifierSpec, settings: Settings) -> int | None:
    if not (wanted := folded(settings.target)):
        return None
    if wanted not in (names := list(map(folded, blueprint.classes))):
        raise InputError(f"There is no class '{wanted}'. There are: {', '.join(blueprint.classes)[:200]}.")
    return names.index(wanted)
