"""The routes that keep what a method has trained."""

from fastapi import APIRouter
from pydantic import BaseModel, Field

from steerboard.core.types import Strict, Text
from steerboard.kinds.method import saving
from steerboard.training.classifiers.blueprint import CLASSIFIERS, SavedClassifier
from steerboard.training.scorer import SCORERS, SavedScorer

router = APIRouter()


class NamedScorer(Strict):
    name: Text
    run: Text
    trial: int = 0


class NamedAdapter(NamedScorer):
    file: Text | None = Field(None, description="Which of the run's adapters. By default, adapter.zip.")


class NamedClassifier(NamedScorer):
    file: Text | None = Field(None, description="Which of the run's classifiers. By default, classifier.safetensors.")


class ClassifierList(BaseModel):
    classifiers: list[SavedClassifier]


class NamedBestOf(Strict):
    name: Text
    model: Text = Field(description="The listed model that writes the answers.")
    scorer: Text
    candidates: int = 4


class ScorerList(BaseModel):
    scorers: list[SavedScorer]


@router.post("/adapters", status_code=201)
def save_adapter(adapter: NamedAdapter) -> NamedAdapter:
    """Add a model that answers with an adapter that a run has trained."""
    return adapter.model_copy(update={"name": saving.save_adapter(**dict(adapter)).name})


@router.get("/scorers")
def list_scorers() -> ScorerList:
    return ScorerList(scorers=SCORERS.all())


@router.post("/scorers", status_code=201)
def save_scorer(scorer: NamedScorer) -> SavedScorer:
    return saving.save_scorer(**dict(scorer))


@router.delete("/scorers/{name:path}", status_code=204)
def delete_scorer(name: str) -> None:
    saving.remove_scorer(name)


@router.post("/best-of", status_code=201)
def save_best_of(best_of: NamedBestOf) -> NamedBestOf:
    """Add a model that writes several answers, and gives the one that a saved scorer ranks first."""
    return best_of.model_copy(update={"name": saving.save_best_of(**dict(best_of)).name})


@router.get("/classifiers")
def list_classifiers() -> ClassifierList:
    return ClassifierList(classifiers=CLASSIFIERS.all())


@router.post("/classifiers", status_code=201)
def save_classifier(classifier: NamedClassifier) -> SavedClassifier:
    return saving.save_classifier(**dict(classifier))


@router.delete("/classifiers/{name:path}", status_code=204)
def delete_classifier(name: str) -> None:
    saving.remove_classifier(name)
