"""Each model's engine, state and abilities, as the Models page and `steerboard models list` show them."""

from concurrent.futures import ThreadPoolExecutor
from typing import Any

from pydantic import BaseModel

from steerboard.core import formatting
from steerboard.core.errors import EngineError, InputError
from steerboard.lm import memory, weights
from steerboard.measures.intervals import Rate
from steerboard.models import catalogue, endpoints, engines
from steerboard.safety.lookup import has_calibration
from steerboard.serving.models import Model
from steerboard.serving.protocol import Ability, Agreement, EngineState

PROBE_SECONDS = 4


class ReplicaStatus(BaseModel):
    state: str
    detail: str = ""
    url: str | None = None
    requests: int | None = None
    restarts: int | None = None


class ModelStatus(BaseModel):
    name: str
    source: str
    engine: str
    url: str | None
    abilities: list[Ability]
    # "not downloaded", "stopped", "downloading", "loading", "ready", "failed", "needs key" or "unavailable".
    state: str
    detail: str = ""
    progress: float | None = None
    notes: list[str] = []
    memory_bytes: int = 0
    replicas: list[ReplicaStatus] = []


def list_models() -> list[ModelStatus]:
    """Every model on offer. Endpoints are asked whether they still serve theirs."""
    with ThreadPoolExecutor(8) as threads:
        return list(threads.map(status_of, catalogue.all_models()))


def status_of(model: Model) -> ModelStatus:
    found, problem = _endpoint_status(model) if model.url else _engine_status(model)
    status = ModelStatus(
        name=model.name,
        source=model.source,
        engine=model.engine_label,
        url=model.url,
        abilities=[ability for ability in abilities(model) if ability != "steer" or not problem],
        **found,
    )
    if problem:
        status.notes.append(f"No safety dial. {problem}")
    if len(status.replicas) > 1:
        ready = sum(replica.state == "ready" for replica in status.replicas)
        troubles = [replica.detail for replica in status.replicas if replica.state in ("failed", "unavailable")]
        status.notes.append(" ".join([f"{ready} of {len(status.replicas)} replicas ready.", *troubles[:1]]))
    if restarts := sum(replica.restarts or 0 for replica in status.replicas):
        status.notes.append(f"Restarted after {formatting.count(restarts, 'fault')}.")
    return status


def abilities(model: Model) -> list[Ability]:
    """What its engine can do, less steering where there is no calibration to steer by."""
    return [ability for ability in model.abilities if ability != "steer" or has_calibration(model)]


def memory_use() -> tuple[int, int]:
    """The bytes set aside for loaded models, and the budget."""
    return sum(state.memory for states in engines.replica_states().values() for state in states), memory.budget()


def _engine_status(model: Model) -> tuple[dict[str, Any], str | None]:
    if not (states := engines.replica_states().get(model.deployment)):
        if (folder := weights.local_folder(model.source)) is None:
            return {"state": "not downloaded", "detail": "Downloads when it is first used."}, None
        if not folder.is_dir():
            return {"state": "unavailable", "detail": "Its folder is gone."}, None
        return {"state": "stopped", "detail": "Loads when it is next used."}, None
    best = engines.furthest(states)
    return {
        **_shown(best),
        "progress": best.progress,
        "notes": [agreement(best.agreement)] if best.agreement else [],
        "memory_bytes": sum(state.memory for state in states),
        "replicas": [
            ReplicaStatus(**_shown(state), requests=state.requests, restarts=state.restarts) for state in states
        ],
    }, best.steering_problem


def _shown(state: EngineState) -> dict[str, Any]:
    if state.state == "waiting":
        return {"state": "loading", "detail": "Waiting for other models to free memory."}
    return {"state": state.state, "detail": state.detail}


def _endpoint_status(model: Model) -> tuple[dict[str, Any], str | None]:
    with ThreadPoolExecutor() as threads:
        replicas = list(threads.map(lambda url: _replica_status(model, url), model.urls))
    best = max(replicas, key=lambda replica: replica.state == "ready")
    steerable = best.state == "ready" and model.engine == "vllm"
    problem = endpoints.steering_problem(model, PROBE_SECONDS) if steerable else None
    return {"state": best.state, "detail": best.detail, "replicas": replicas}, problem


def _replica_status(model: Model, url: str) -> ReplicaStatus:
    try:
        served = endpoints.offered(model, url=url, seconds=PROBE_SECONDS)
    except InputError as error:
        return ReplicaStatus(url=url, state="needs key", detail=str(error))
    except EngineError as error:
        return ReplicaStatus(url=url, state="unavailable", detail=str(error))
    if model.source not in served:
        return ReplicaStatus(url=url, state="unavailable", detail="The endpoint no longer offers it.")
    return ReplicaStatus(url=url, state="ready")


def agreement(found: Agreement) -> str:
    rate = Rate(count=found.count, total=found.total)
    return f"Cost of int8: in a sample text, it chose the full model's next token at {rate.of('places')}."
