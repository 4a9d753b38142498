"""Starting, watching and stopping the engines that Steerboard runs itself."""

import time
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

from steerboard import supervisor_client
from steerboard.access import visitors
from steerboard.core.errors import EngineError, InputError
from steerboard.serving.models import Model
from steerboard.serving.process import log_file
from steerboard.serving.protocol import EngineState

LOG_LINES, LOG_BYTES = 100, 200_000
# A model is as far along as its furthest replica.
PROGRESS = ("stopped", "failed", "waiting", "downloading", "loading", "ready")


def replica_states() -> dict[str, list[EngineState]]:
    """Each replica's state, by `Model.deployment`. Models that are not loaded are left out."""
    reply = supervisor_client.ask("/replicas") or {}
    return {key: [EngineState(**state) for state in states] for key, states in reply.items()}


def furthest(states: list[EngineState]) -> EngineState:
    return max(states, key=lambda state: PROGRESS.index(state.state), default=EngineState())


def preparing(wanted: Mapping[str, Sequence[Model]]) -> dict[str, EngineState]:
    """For each name, the first of its engines that is still getting ready, if any is."""
    states, found = replica_states() if wanted else {}, dict[str, EngineState]()
    for name, models in wanted.items():
        for model in models:
            if (state := furthest(states.get(model.deployment, []))).state in ("waiting", "downloading", "loading"):
                found.setdefault(name, state)
    return found


def start(model: Model) -> None:
    supervisor_client.order("/engines/start", _own(model).model_dump())


def stop(model: Model) -> None:
    """Stop a model's engine, which other models may share. Open requests end with an error, and keep their text."""
    supervisor_client.ask("/engines/unload", _own(model).deployment)


def restart(model: Model) -> None:
    stop(model)
    start(model)


def wait_until_ready(model: Model, watch: Callable[[EngineState], None]) -> None:
    while states := replica_states().get(model.deployment):
        if starting := [state for state in states if state.state not in ("ready", "failed")]:
            watch(furthest(starting))
            time.sleep(0.2)
        elif (state := furthest(states)).state == "failed":
            raise EngineError(state.detail)
        else:
            return
    raise EngineError(f"The engine of {model.name} was stopped.")


def logs(model: Model) -> list[str]:
    """The end of each replica's log."""
    return [_end_of(log_file(model, number)) for number in range(_own(model).replicas)]


def _end_of(log: Path) -> str:
    if not log.exists():
        return ""
    with log.open("rb") as file:
        file.seek(max(0, log.stat().st_size - LOG_BYTES))
        return "\n".join(file.read(LOG_BYTES).decode(errors="replace").splitlines()[-LOG_LINES:])


def _own(model: Model) -> Model:
    visitors.require_admin("control engines or read their logs")
    if model.url:
        raise InputError(f"{model.name} runs at {model.url}, and Steerboard does not manage that server.")
    return model


def preparation(name: str, engine: EngineState) -> str | None:
    """What a model is doing before it can answer, if anything."""
    steps = {
        "waiting": f"{name} is waiting for other models to free memory…",
        "downloading": f"Downloading {name}: {engine.detail}. This happens once.",
        "loading": f"Loading {name}… {engine.detail}".strip(),
    }
    return steps.get(engine.state)
