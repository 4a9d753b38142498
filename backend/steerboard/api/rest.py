"""The REST API under /api, with the routes that serve a run of any kind. It is described at /api/openapi.json."""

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
from steerboard.api import kinds, monitoring
from steerboard.api.guards import guarded
from steerboard.api.responses import FILE, attachment, failure, run_events
from steerboard.core.errors import SteerboardError
from steerboard.core.types import Strict, Text
from steerboard.kinds.loading import overview
from steerboard.kinds.registry import declared_kinds, method_kind
from steerboard.kinds.result import Overview
from steerboard.measures import series
from steerboard.runs import exports, replay, sharing
from steerboard.serving.web import EventStream

KINDS = [*declared_kinds(), method_kind("")]
Format = Annotated[str, Query(json_schema_extra={"enum": [*exports.all_formats()]})]


class Problem(BaseModel):
    message: str


class Failure(BaseModel):
    error: Problem


class RunList(BaseModel):
    runs: list[Overview]
    total: int


class Naming(Strict):
    name: Text | None


class Cloning(Strict):
    changes: dict[Text, Any] = Field({}, description="By the names under /runs/{run}/parameters.")
    name: Text | None = None


class Series(BaseModel):
    trial: int
    chart: str
    series: str
    x: list[float | None]
    y: list[float | None] = Field(description="null is a value that was missing or not finite.")


class Rest(FastAPI):
    def openapi(self) -> dict[str, Any]:
        """Add each kind's request schema. FastAPI cannot see them, since a recipe's kind validates its request."""
        if not self.openapi_schema:
            schemas = super().openapi()["components"]["schemas"]
            requests = [kind.request for kind in KINDS]
            for request in requests:
                schema = request.model_json_schema(ref_template="#/components/schemas/{model}")
                schemas |= schema.pop("$defs", {}) | {request.__name__: schema}
            references = [{"$ref": f"#/components/schemas/{request.__name__}"} for request in requests]
            schemas["Recipe"]["properties"]["request"] = {"anyOf": references}
        return super().openapi()


app = Rest(
    title="Steerboard",
    version=version("steerboard"),
    docs_url=None,  # Swagger UI and ReDoc would load scripts from another host.
    redoc_url=None,
    middleware=[Middleware(guarded)],
    responses={"4XX": {"model": Failure}, "5XX": {"model": Failure}},
    generate_unique_id_function=lambda route: route.name,
)


@app.exception_handler(SteerboardError)
@app.exception_handler(HTTPException)
def expected_error(_request: Request, error: Exception) -> Response:
    return failure(error)


@app.exception_handler(RequestValidationError)
def invalid_request(_request: Request, error: RequestValidationError) -> Response:
    first = error.errors()[0]
    return failure(HTTPException(400, f"{'.'.join(map(str, first['loc']))}: {first['msg']}."))


@app.head("/health", include_in_schema=False)
@app.get("/health")
async def health() -> dict[str, str]:
    return {"status": "ok", "version": version("steerboard")}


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
    return EventStream(run_events(runs.summary(run).id))


@app.get("/runs/{run}/files/{name}", response_class=Response, responses=FILE)
def download_file(run: str, name: str, trial: int = 0) -> Response:
    content = runs.load_result(run).download(trial, name)
    return attachment(content, name, "text/csv" if name.endswith(".csv") else "application/octet-stream")


@app.get("/export", response_class=Response, responses=FILE)
def export_runs(run: Annotated[list[str], Query()], format: Format = "json") -> Response:
    """Repeat `run` for several. The HTML report and the MLflow-style table set them side by side."""
    content, form = exports.export(run, format), exports.all_formats()[format]
    return attachment(content, exports.file_name(run, form), form.media_type)


@app.get("/runs/{run}/sharing")
def preview_sharing(run: str) -> sharing.Sharing:
    """Who can open the link, and what it shows them."""
    return sharing.preview(run)


@app.put("/runs/{run}/sharing")
def share_run(run: str) -> sharing.Sharing:
    return sharing.share(run)


@app.delete("/runs/{run}/sharing")
def stop_sharing(run: str) -> sharing.Sharing:
    return sharing.share(run, shared=False)


app.include_router(kinds.router)
app.include_router(monitoring.router)


def _overview(run_id: str) -> Overview:
    return overview(runs.summary(run_id))
