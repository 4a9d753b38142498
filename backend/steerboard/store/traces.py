"""What a method leaves as it goes: the steps that it has finished, and the points of its charts.

Both belong to a stage: a step, or the stretch between two. Stages are numbered in the order that they come.
"""

import struct
import threading
from array import array
from collections.abc import Collection, Iterable, Sequence
from typing import NamedTuple

import sqlalchemy as sa
from sqlalchemy.dialects import postgresql, sqlite

from steerboard.store.database import execute, plain
from steerboard.store.tables import items, points, steps

BlockKey = tuple[int, int, int]


class Step(NamedTuple):
    position: int
    stage: int
    name: str
    value: str


class PointBlock(NamedTuple):
    position: int
    stage: int
    number: int
    chart: str
    series: str
    pairs: bytes

    @property
    def key(self) -> BlockKey:
        return self.position, self.stage, self.number


KEY = (points.c.position, points.c.stage, points.c.number)


def finished_steps(run_id: str, position: int | None = None) -> list[Step]:
    query = sa.select(*(steps.c[name] for name in Step._fields)).where(steps.c.run_id == run_id)
    if position is not None:
        query = query.where(steps.c.position == position)
    return [Step(*row) for row in execute(query.order_by(steps.c.position, steps.c.stage))]


def blocks(run_id: str, positions: Collection[int] | None = None, keys: Sequence[BlockKey] = ()) -> list[PointBlock]:
    """A run's blocks of points, in the order that they were reported. `positions` or `keys` narrow them down."""
    query = sa.select(*(points.c[name] for name in PointBlock._fields)).where(points.c.run_id == run_id)
    if positions is not None:
        query = query.where(points.c.position.in_(positions))
    if keys:
        query = query.where(sa.tuple_(*KEY).in_(keys))
    return [PointBlock(*row) for row in execute(query.order_by(*KEY))]


def block_sizes(run_id: str) -> dict[BlockKey, int]:
    query = sa.select(*KEY, sa.func.length(points.c.pairs)).where(points.c.run_id == run_id).order_by(*KEY)
    return {(position, stage, number): size for position, stage, number, size in execute(query)}


def write(store: sa.Connection, run_id: str, finished: Sequence[Step], grown: Iterable[PointBlock]) -> None:
    """Store steps and points. Writing the same twice does no harm, so a write whose reply was lost can be retried."""
    insert = postgresql.insert if store.dialect.name == "postgresql" else sqlite.insert
    if rows := [step._asdict() | {"run_id": run_id, "name": plain(step.name)} for step in finished]:
        store.execute(insert(steps).on_conflict_do_nothing(), rows)
    if rows := [block._asdict() | {"run_id": run_id, "series": plain(block.series)} for block in grown]:
        new = insert(points)
        grow = new.on_conflict_do_update(index_elements=list(points.primary_key), set_={"pairs": new.excluded.pairs})
        store.execute(grow, rows)


def drop_unfinished(store: sa.Connection, run_id: str, positions: range) -> None:
    """Forget the points that will be reported again: in an unfinished item, all but its finished steps'."""
    unfinished = sa.select(items.c.position).where(
        items.c.run_id == run_id, items.c.position.between(positions.start, positions.stop - 1), items.c.progress < 1
    )
    kept = sa.exists().where(steps.c.run_id == run_id, steps.c.position == KEY[0], steps.c.stage == KEY[1])
    store.execute(points.delete().where(points.c.run_id == run_id, points.c.position.in_(unfinished), ~kept))


class TraceBuffer:
    """Steps and points on their way from a method's thread to the store."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._steps: list[Step] = []
        self._grown: dict[BlockKey, tuple[str, str, array[float]]] = {}

    def add_step(self, step: Step) -> None:
        with self._lock:
            self._steps.append(step)

    def add_point(self, key: BlockKey, chart: str, series: str, pairs: "array[float]", x: float, y: float) -> None:
        with self._lock:
            pairs.extend((x, y))
            self._grown[key] = (chart, series, pairs)

    def drain(self) -> tuple[list[Step], dict[BlockKey, PointBlock]]:
        """The steps that have finished and the blocks that have grown since the last call."""
        with self._lock:
            steps, grown, self._steps, self._grown = self._steps, self._grown, [], {}
            return steps, {
                key: PointBlock(*key, chart, series, struct.pack(f"<{len(pairs)}d", *pairs))
                for key, (chart, series, pairs) in grown.items()
            }
