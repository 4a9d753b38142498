"""The REST API under /api. Its OpenAPI description is at /api/openapi.json."""

from functools import reduce
from importlib.metadata import version
from operator import or_
from typing import Annotated, Any

from fastapi import FastAPI, Query, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from pydantic import BaseModel, Field, SerializeAsAny
from starlette.exceptions import HTTPException
from starlette.middleware import Middleware

from steerboard import runs
from steerboard.api import events, monitoring, sharing, trained
from steerboard.api.failures import failure
from steerboard.api.guards import guarded
from steerboard.core.errors import SteerboardError
from steerboard.core.types import Strict, Text
from steerboard.kinds.curve import labels
from steerboard.kinds.curve.request import Case
from steerboard.kinds.detect import calibrations
from steerboard.kinds.evaluate import voting
from steerboard.kinds.evaluate.pairing import Ballot, Choice
from steerboard.kinds.loading import overview
from steerboard.kinds.method import cards
from steerboard.kinds.registry import declared_kinds, method_kind
from steerboard.kinds.result import Overview
from steerboard.kinds.steer import dials
from steerboard.measures import series
from steerboard.measures.refusals import RefusalLabel
from steerboard.methods import registry
from steerboard.runs import exports, replay
from steerboard.safety.vectors import FileName
from steerboard.serving.web import EventStream

KINDS = [*declared_kinds(), method_kind("")]
Format = Annotated[str, Query(json_schema_extra={"enum": [*exports.all_formats()]})]
FILE: dict[int | str, Any] = {200: {"content": {"*/*": {}}}}


class Problem(BaseModel):
    message: str


class Failure(BaseModel):
    error: Problem


class MethodList(BaseModel):
    methods: list[cards.MethodCard]


class RunList(BaseModel):
    runs: list[Overview]
    total: int


class Naming(Strict):
    name: Text | None


class Cloning(Strict):
    changes: dict[Text, Any] = Field({}, description="By the names under /runs/{run}/parameters.")
    name: Text | None = None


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


class Series(BaseModel):
    trial: int
    chart: str
    series: str
    x: list[float | None]
    y: list[float | None] = Field(description="null is a value that was missing or not finite.")


class Rest(FastAPI):
    def openapi(self) -> dict[str, Any]:
        """A recipe's request is checked by its kind, so the forms that it can take are added here."""
        if not self.openapi_schema:
            schemas = super().openapi()["components"]["schemas"]
            forms = [kind.request for kind in KINDS]
            for form in forms:
                schema = form.model_json_schema(ref_template="#/components/schemas/{model}")
                schemas |= schema.pop("$defs", {}) | {form.__name__: schema}
            references = [{"$ref": f"#/components/schemas/{form.__name__}"} for form in forms]
            schemas["Recipe"]["properties"]["request"] = {"anyOf": references}
        return super().openapi()


app = Rest(
    title="Steerboard",
    version=version("steerboard"),
    docs_url=None,  # Those two pages would load scripts from another host.
    redoc_url=None,
    middleware=[Middleware(guarded)],
    responses={"4XX": {"model": Failure}, "5XX": {"model": Failure}},
    generate_unique_id_function=lambda route: route.name,
)


@app.exception_handler(SteerboardError)
@app.exception_handler(HTTPException)
def explain(_request: Request, error: Exception) -> Response:
    return failure(error)


@app.exception_handler(RequestValidationError)
def explain_form(_request: Request, error: RequestValidationError) -> Response:
    first = error.errors()[0]
    return failure(HTTPException(400, f"{'.'.join(map(str, first['loc']))}: {first['msg']}."))


@app.head("/health", include_in_schema=False)
@app.get("/health")
async def health() -> dict[str, str]:
    return {"status": "ok", "version": version("steerboard")}


@app.get("/methods")
def list_methods(search: str = "") -> MethodList:
    return MethodList(methods=[cards.card(method) for method in cards.search(search)])


@app.get("/methods/{name}")
def show_method(name: str) -> cards.MethodCard:
    return cards.card(registry.find(name))


@app.get("/runs")
def list_runs(
    status: Annotated[list[runs.Status], Query(default_factory=list)],
    kind: Annotated[list[str], Query(default_factory=list)],
    search: str = "",
    limit: Annotated[int, Query(ge=1, le=1_000)] = 100,
    offset: Annotated[int, Query(ge=0)] = 0,
) -> RunList:
    """The newest first."""
    found, total = runs.find(search, status, kind, limit, offset)
    return RunList(runs=[overview(run) for run in found], total=total)


@app.post("/runs", status_code=201)
def start_run(recipe: replay.Recipe) -> Overview:
    """Returns at once. An exported settings file is a valid body. Only listed models can be named."""
    return _overview(runs.start(recipe.kind, recipe.request, recipe.name, listed_only=True))


@app.get("/runs/{run}", response_model=Annotated[reduce(or_, [kind.result for kind in KINDS]), SerializeAsAny()])
def show_run(run: str) -> Response:
    return Response(runs.load_result(run).model_dump_json(), media_type="application/json")


@app.patch("/runs/{run}")
def rename_run(run: str, naming: Naming) -> Overview:
    runs.rename(run, naming.name)
    return _overview(run)


@app.delete("/runs/{run}", status_code=204)
def delete_run(run: str) -> None:
    runs.delete(run)


@app.post("/runs/{run}/stop")
def stop_run(run: str) -> Overview:
    runs.stop(run)
    return _overview(run)


@app.post("/runs/{run}/resume")
def resume_run(run: str) -> Overview:
    runs.resume(run)
    return _overview(run)


@app.post("/runs/{run}/clone", status_code=201)
def clone_run(run: str, cloning: Cloning) -> Overview:
    return _overview(replay.clone(run, cloning.changes, cloning.name, listed_only=True))


@app.get("/runs/{run}/parameters")
def show_parameters(run: str) -> dict[str, Any]:
    return runs.load_result(run).parameters()


@app.get("/runs/{run}/points", response_model=list[Series])
def show_points(run: str, most: Annotated[int, Query(ge=10, le=100_000)] = 1_000) -> Response:
    """Each series, thinned to `most` points with its spikes and gaps kept. The exports hold every point."""
    return JSONResponse([series.thinned(each, most).as_json() for each in series.load(runs.summary(run).id)])


@app.get("/runs/{run}/events", response_class=Response, responses={200: {"content": {"text/event-stream": {}}}})
def follow_run(run: str) -> Response:
    """Server-sent events from the run's beginning: `status`, `points`, `item` for each that is done, and last `end`."""
    return EventStream(events.of(runs.summary(run).id))


@app.get("/runs/{run}/files/{name}", response_class=Response, responses=FILE)
def download_file(run: str, name: str, trial: int = 0) -> Response:
    content = runs.load_result(run).download(trial, name)
    return _attachment(content, name, "text/csv" if name.endswith(".csv") else "application/octet-stream")


@app.get("/export", response_class=Response, responses=FILE)
def export_runs(run: Annotated[list[str], Query()], format: Format = "json") -> Response:
    """Repeat `run` for several. The HTML report and the MLflow-style table set them side by side."""
    content, form = exports.export(run, format), exports.all_formats()[format]
    return _attachment(content, exports.file_name(run, form), form.media_type)


@app.patch("/runs/{run}/cases/{position}")
def correct_label(run: str, position: int, correction: Correction) -> Case:
    return labels.correct(run, position, correction.setting, correction.outcome)


@app.post("/runs/{run}/ballots")
def offer_pair(run: str, voter: Voter) -> voting.Pair | None:
    """An evaluation's next pair for this voter, without names. null once they have seen every pair."""
    return voting.offer(run, voter.voter)


@app.put("/runs/{run}/ballots/{ballot}")
def cast_vote(run: str, ballot: str, marking: Marking) -> Ballot:
    """The reply names the models. The first choice stands, but a later `skip` withdraws it."""
    return voting.cast(run, ballot, marking.choice)


@app.post("/dials", status_code=201)
def save_dial(dial: NamedDial) -> NamedDial:
    """Add a model that answers with the safety dial at this strength."""
    return dial.model_copy(update={"name": dials.save_dial(**dict(dial)).name})


@app.get("/dials/{file}", response_class=Response, responses=FILE)
def export_dial(
    file: FileName,
    model: str | None = None,
    run: str | None = None,
    strength: float | None = None,
    trial: int = 0,
) -> Response:
    """Of a listed model, or of a run. A GGUF vector carries no gate."""
    content = dials.export(file, strength, model=model, run=run, trial=trial)
    return _attachment(content, file, "application/octet-stream")


@app.get("/calibrations")
def list_calibrations() -> CalibrationList:
    return CalibrationList(calibrations=calibrations.listed())


@app.post("/calibrations", status_code=201)
def save_calibration(saving: Saving) -> calibrations.Saved:
    return calibrations.save(saving.name, runs.load_result(saving.run))


@app.delete("/calibrations/{name:path}", status_code=204)
def delete_calibration(name: str) -> None:
    calibrations.remove(name)


app.include_router(sharing.router)
app.include_router(trained.router)
app.include_router(monitoring.router)


def _overview(run_id: str) -> Overview:
    return overview(runs.summary(run_id))


def _attachment(content: bytes, name: str, media_type: str) -> Response:
    headers = {"Content-Disposition": f'attachment; filename="{name}"', "X-Content-Type-Options": "nosniff"}
    return Response(content, headers=headers, media_type=media_type)
