"""Each model's engine, state and abilities, as the Models page and `steerboard models list` show them."""

from concurrent.futures import ThreadPoolExecutor

from pydantic import BaseModel

from steerboard.errors import EngineError, InputError
from steerboard.safety import calibration
from steerboard.service import catalogue, endpoints, link
from steerboard.serving import weights
from steerboard.serving.models import Model
from steerboard.serving.protocol import Ability, EngineState

PROBE_SECONDS = 4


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


def list_models() -> list[ModelStatus]:
    """Every model on offer. Endpoints are asked whether they still serve theirs."""
    with ThreadPoolExecutor(8) as threads:
        return list(threads.map(status_of, catalogue.all_models()))


def status_of(model: Model) -> ModelStatus:
    state, detail, progress = (*_endpoint_state(model), None) if model.url else _embedded_state(model)
    return ModelStatus(
        name=model.name,
        source=model.source,
        engine=model.engine_label,
        url=model.url,
        abilities=abilities(model),
        state=state,
        detail=detail,
        progress=progress,
    )


def abilities(model: Model) -> list[Ability]:
    """What its engine can do, less steering where there is no calibration to steer by."""
    return [ability for ability in model.abilities if ability != "steer" or model.source in calibration.shipped()]


def engine_states() -> dict[str, EngineState]:
    """The embedded engines, by source."""
    return {source: EngineState(**state) for source, state in (link.ask("/engines") or {}).items()}


def _embedded_state(model: Model) -> tuple[str, str, float | None]:
    if engine := engine_states().get(model.source):
        return engine.state, engine.detail, engine.progress
    if (folder := weights.local_folder(model.source)) is None:
        return "not downloaded", "Downloads when it is first used.", None
    if not folder.is_dir():
        return "unavailable", "Its folder is gone.", None
    return "stopped", "Loads when it is next used.", None


def _endpoint_state(model: Model) -> tuple[str, str]:
    try:
        served = endpoints.offered(model, seconds=PROBE_SECONDS)
    except InputError as error:
        return "needs key", str(error)
    except EngineError as error:
        return "unavailable", str(error)
    return ("ready", "") if model.source in served else ("unavailable", "The endpoint no longer offers it.")
