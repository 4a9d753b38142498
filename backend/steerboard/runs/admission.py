"""Charging a demo's visitor or a team's member for a run, and limiting how many are under way."""

import threading
from collections.abc import Iterator, Mapping
from contextlib import contextmanager

from steerboard.access import allowances, visitors
from steerboard.access.limits import check, tokens_for
from steerboard.core import formatting, hosting
from steerboard.core.errors import BusyError
from steerboard.kinds.base import Request
from steerboard.kinds.registry import AnyKind
from steerboard.serving.models import Model
from steerboard.store import queue
from steerboard.store import runs as stored

_lock = threading.Lock()
_networks: dict[str, str] = {}  # Where each long run came from. Addresses are never stored.


@contextmanager
def admitted(
    run_id: str, kind: AnyKind, request: Request, models: Mapping[str, Model], items: int, *, waits: bool = True
) -> Iterator[None]:
    """Charge for a run, which the block creates or resumes. Meanwhile no other is let in.

    Only a run that `waits` for its work to be done needs room beside the others.
    """
    if not (visitor := visitors.current()).metered:
        yield
        return
    limits = hosting.limits()
    check(items, getattr(limits, kind.item_limit), f"{kind.noun}s in a run")
    check(request.characters, limits.run_characters, "characters of text in a run")
    tokens = tokens_for(list(kind.cost(request)), models)
    with _lock:
        live = stored.live()
        if waits and sum(run.visitor == visitor.id for run in live) >= limits.live_runs:
            own = formatting.count(limits.live_runs, "run")
            raise BusyError(f"You have {own} under way, which is the limit here. Wait, or stop one on the Runs page.")
        if waits and visitor.limited:
            _check_room(len(live), visitor.network if request.queues else None)
        allowances.spend(tokens_an_hour=tokens, long_runs_an_hour=request.queues)
        yield
        if visitor.limited and request.queues:
            _networks[run_id] = visitor.network


def _check_room(live: int, network: str | None) -> None:
    """Refuse a run if the demo is full. `network` is given for a long run, since an address has a queue share."""
    limits, long_runs = hosting.limits(), {task.run_id for task in queue.open_tasks() if task.place != "supervisor"}
    for ended in _networks.keys() - long_runs:
        del _networks[ended]
    if live >= limits.everyones_live_runs or (network is not None and len(long_runs) >= limits.everyones_long_runs):
        raise BusyError("This demo is busy with other visitors' runs. Nothing was started. Try again in a minute.")
    if sum(each == network for each in _networks.values()) >= limits.network_long_runs:
        raise BusyError(
            f"Your network has {formatting.count(limits.network_long_runs, 'long run')} under way or waiting, which "
            "is this demo's limit. Nothing was started. Try again when one has ended."
        )
