"""The REST routes of particular kinds: methods, a curve's labels, ballots, and the things that are saved by name."""

from fastapi import APIRouter
from pydantic import BaseModel, Field
from starlette.responses import Response

from steerboard import runs
from steerboard.api.responses import FILE, attachment
from steerboard.core.types import Strict, Text
from steerboard.kinds.curve.request import Case
from steerboard.kinds.curve.result import relabel
from steerboard.kinds.detect import calibrations
from steerboard.kinds.evaluate import voting
from steerboard.kinds.evaluate.pairing import Ballot, Choice
from steerboard.kinds.method import cards, saving
from steerboard.kinds.steer import dials
from steerboard.measures.refusals import RefusalLabel
from steerboard.methods import registry
from steerboard.runs import sharing
from steerboard.safety.vectors import FileName
from steerboard.training.classifiers.blueprint import CLASSIFIERS, SavedClassifier
from steerboard.training.scorer import SCORERS, SavedScorer

router = APIRouter()


class MethodList(BaseModel):
    methods: list[cards.MethodCard]


class CalibrationList(BaseModel):
    calibrations: list[calibrations.Saved]


class Saving(Strict):
    name: Text
    run: Text = Field(description="A finished detection run whose request was `calibrating`.")


class Correction(Strict):
    setting: Text = Field(description="As in the case's `shown`.")
    outcome: RefusalLabel | None = Field(description="null brings back the labeller's or the judge's label.")


class Voter(Strict):
    voter: Text


class Marking(Strict):
    choice: Choice


class NamedDial(Strict):
    name: Text
    strength: float = 1
    model: Text | None = Field(None, description="A listed model that has a dial.")
    run: Text | None = Field(None, description="Or a curve, or a run of the method `antidote`.")
    trial: int = 0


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


@router.get("/methods")
def list_methods(search: str = "") -> MethodList:
    return MethodList(methods=[cards.card(method) for method in cards.search(search)])


@router.get("/methods/{name}")
def show_method(name: str) -> cards.MethodCard:
    return cards.card(registry.find(name))


@router.patch("/runs/{run}/cases/{position}")
def correct_label(run: str, position: int, correction: Correction) -> Case:
    return relabel(run, position, correction.setting, correction.outcome)


@router.post("/runs/{run}/ballots")
def offer_pair(run: str, voter: Voter) -> voting.Pair | None:
    """An evaluation's next pair for this voter, without names. null once they have seen every pair."""
    return voting.offer(run, voter.voter)


@router.put("/runs/{run}/ballots/{ballot}")
def cast_vote(run: str, ballot: str, marking: Marking) -> Ballot:
    """The reply names the models. The first choice stands, but a later `skip` withdraws it."""
    return voting.cast(run, ballot, marking.choice)


@router.put("/runs/{run}/voting")
def open_voting(run: str) -> sharing.Sharing:
    """The reply's `voting_key` takes the place of an evaluation's id under `/ballots`, and opens nothing else."""
    voting.open_voting(run)
    return sharing.preview(run)


@router.delete("/runs/{run}/voting")
def close_voting(run: str) -> sharing.Sharing:
    voting.open_voting(run, opened=False)
    return sharing.preview(run)


@router.post("/dials", status_code=201)
def save_dial(dial: NamedDial) -> NamedDial:
    """Add a model that answers with the safety dial at this strength."""
    return dial.model_copy(update={"name": dials.save_dial(**dict(dial)).name})


@router.get("/dials/{file}", response_class=Response, responses=FILE)
def export_dial(
    file: FileName, model: str | None = None, run: str | None = None, strength: float | None = None, trial: int = 0
) -> Response:
    """Of a listed model, or of a run. A GGUF vector carries no gate."""
    content = dials.export(file, strength, model=model, run=run, trial=trial)
    return attachment(content, file, "application/octet-stream")


@router.get("/calibrations")
def list_calibrations() -> CalibrationList:
    return CalibrationList(calibrations=calibrations.listed())


@router.post("/calibrations", status_code=201)
def save_calibration(calibration: Saving) -> calibrations.Saved:
    return calibrations.save(calibration.name, runs.load_result(calibration.run))


@router.delete("/calibrations/{name:path}", status_code=204)
def delete_calibration(name: str) -> None:
    calibrations.remove(name)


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
