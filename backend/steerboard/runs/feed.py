"""What is new in a run since the last call. Each point and item comes once, even if a step is done again."""

import threading
from collections.abc import Iterator
from typing import Any

from steerboard import runs
from steerboard.core.errors import SteerboardError
from steerboard.kinds.loading import overview
from steerboard.measures.series import series_of
from steerboard.store import runs as stored
from steerboard.store import traces

AT_ONCE = 100
closing = threading.Event()  # The server waits for open streams before it ends, so they must end first.

Event = tuple[str, dict[str, Any]]


class Feed:
    def __init__(self, run_id: str) -> None:
        self.ended = False
        self._run_id = run_id
        self._state: object = None
        self._items: set[int] = set()
        self._bytes: dict[traces.BlockKey, int] = {}

    def poll(self) -> list[Event]:
        if closing.is_set():
            raise SteerboardError("The server is shutting down. Follow the run again once it is back.")
        run = overview(runs.summary(self._run_id))  # Read first: if it has ended, later reads miss nothing.
        state, self.ended = (run.status, run.position, run.updated), not run.live
        if state == self._state:
            return []
        self._state, status = state, run.model_dump(mode="json")
        return [("status", status), *self._points(), *self._done_items(), *([("end", status)] if self.ended else [])]

    def _points(self) -> Iterator[Event]:
        grown = [key for key, size in traces.block_sizes(self._run_id).items() if size > self._bytes.get(key, 0)]
        for first in range(0, len(grown), AT_ONCE):
            for block in traces.blocks(self._run_id, keys=grown[first : first + AT_ONCE]):
                if new := block.pairs[self._bytes.get(block.key, 0) :]:
                    self._bytes[block.key] = len(block.pairs)
                    yield "points", series_of(block.position, block.chart, block.series, new).as_json()

    def _done_items(self) -> Iterator[Event]:
        new = sorted(stored.done_positions(self._run_id) - self._items)
        self._items.update(new)
        for first in range(0, len(new), AT_ONCE):
            for position, item in stored.items_at(self._run_id, new[first : first + AT_ONCE]).items():
                yield "item", {"position": position, **item}
