"""Whether this installation can do its work, and what to change if not. It starts no engine."""

import secrets
import shutil
from collections.abc import Callable
from pathlib import Path
from typing import Literal

from pydantic import BaseModel

from steerboard.core import hosting, settings
from steerboard.core.errors import SteerboardError, StoreError
from steerboard.lm import adapters, memory, weights
from steerboard.models import catalogue, engines, keys
from steerboard.runtime.cluster import RayWorkers
from steerboard.serving.vllm import installation
from steerboard.store import artifacts, runs

GB, LITTLE_DISK, LITTLE_MEMORY = 1e9, 2e9, 3e9
Level = Literal["ok", "warning", "problem"]
Diagnosis = tuple[Level, str]


class HealthCheck(BaseModel):
    name: str
    level: Level
    detail: str


def examine() -> list[HealthCheck]:
    """Run every check. After a bad setting the others are skipped, since they would only repeat it."""
    if (first := _checked("Settings", _settings)).level == "problem":
        return [first]
    others = {"Disk": _disk, "Store": _store, "Files": _files, "Memory": _memory, "Models": _models}
    others |= {"Engines": _engines} | ({"Ray": _ray} if settings.environment().ray else {})
    return [first, *(_checked(name, look) for name, look in others.items())]


def unready() -> list[str]:
    """The names of the essential parts, the store and the files, that cannot be used just now."""
    checks = _checked("store", _store), _checked("files", _files)
    return [check.name for check in checks if check.level == "problem"]


def _checked(name: str, look: Callable[[], Diagnosis]) -> HealthCheck:
    try:
        level, detail = look()
    except SteerboardError as error:
        level, detail = "problem", str(error)
    return HealthCheck(name=name, level=level, detail=detail)


def _settings() -> Diagnosis:
    settings.environment()
    hosting.check()
    return "ok", f"The home folder is {settings.home()}. The mode is {hosting.mode()}."


def _disk() -> Diagnosis:
    if (free := shutil.disk_usage(settings.home()).free) < LITTLE_DISK:
        return "warning", f"Only {free / GB:.1f} GB are free. Delete runs, or move STEERBOARD_HOME."
    return "ok", f"{free / GB:,.0f} GB are free."


def _store() -> Diagnosis:
    return "ok", f"Runs in {settings.masked(settings.environment().database or 'SQLite')}: {runs.find(limit=0)[1]:,}."


def _files() -> Diagnosis:
    folder, content = f"probe-{secrets.token_hex(8)}", secrets.token_bytes()
    try:
        artifacts.write(folder, "probe", content)
        if artifacts.read(folder, "probe") != content:
            raise StoreError(f"A file at {settings.masked(settings.files())} did not read back as it was written.")
    finally:
        artifacts.delete(folder)
    return "ok", f"{settings.masked(settings.files())} can be written and read."


def _memory() -> Diagnosis:
    said = f"Models may use {memory.budget() / GB:.1f} GB."
    return ("ok", said) if memory.budget() >= LITTLE_MEMORY else ("warning", f"{said} Only the smallest will load.")


def _models() -> Diagnosis:
    models, problems, absent = catalogue.all_models(), [], []
    for model in models:
        try:
            if not model.key_pasted:  # Only the dashboard that was given such a key holds it.
                keys.key_for(model)
            if model.url:
                continue
            if model.engine == "vllm":
                installation.command()
            if model.adapter:
                adapters.check(Path(model.adapter))
            if weights.local_folder(model.source):
                weights.check(model.source)
            else:
                absent.append(model.name)
        except SteerboardError as error:
            problems.append(f"{model.name}: {error}")
    if problems:
        return "problem", " ".join(problems)
    later = f" These download on first use: {', '.join(absent)}." if absent else ""
    return "ok", f"{len(models)} are listed. Endpoints were not called.{later}"


def _engines() -> Diagnosis:
    states = [state for replicas in engines.replica_states().values() for state in replicas]
    if failed := [state.detail for state in states if state.state == "failed"]:
        return "problem", " ".join(dict.fromkeys(failed))
    return "ok", f"The default is {installation.default_engine()}. Replicas that are loaded: {len(states)}."


def _ray() -> Diagnosis:
    if not (nodes := RayWorkers(settings.environment().ray or "").nodes()):
        return "problem", "The cluster has no node with a core, so queued runs would wait."
    cores, gpus = map(sum, zip(*nodes, strict=True))
    return "ok", f"Nodes: {len(nodes)}. Cores: {cores}. GPUs: {gpus}."
