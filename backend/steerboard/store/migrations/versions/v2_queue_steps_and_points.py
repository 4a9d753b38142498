"""The queue, methods' steps and points, runs' names, and each item's progress."""

import sqlalchemy as sa
from alembic import op

revision = "2"
down_revision = "1"

UNDONE = (None, "waiting", "stopped", "lost", "error")


def upgrade() -> None:
    op.add_column("runs", sa.Column("name", sa.Text))
    op.add_column("runs", sa.Column("owner", sa.String(32)))
    for name in ("seen", "queued", "started", "head_start"):
        op.add_column("runs", sa.Column(name, sa.Double))
    op.add_column("items", sa.Column("progress", sa.Double, nullable=False, server_default="0"))
    _mark_done_items()
    op.create_index("ix_items_progress", "items", ["run_id", "progress"])
    op.create_table(
        "tasks",
        _run_id(),
        sa.Column("start", sa.Integer, primary_key=True),
        sa.Column("stop", sa.Integer, nullable=False),
        sa.Column("place", sa.String(16), nullable=False),
        sa.Column("cores", sa.Integer, nullable=False),
        sa.Column("gpus", sa.Integer, nullable=False),
        sa.Column("claim", sa.String(64)),
        sa.Column("attempts", sa.Integer, nullable=False),
    )
    op.create_table(
        "steps",
        _run_id(),
        sa.Column("position", sa.Integer, primary_key=True),
        sa.Column("stage", sa.Integer, primary_key=True),
        sa.Column("name", sa.Text, nullable=False),
        sa.Column("value", sa.Text, nullable=False),
    )
    op.create_table(
        "points",
        _run_id(),
        sa.Column("position", sa.Integer, primary_key=True),
        sa.Column("stage", sa.Integer, primary_key=True),
        sa.Column("number", sa.Integer, primary_key=True),
        sa.Column("chart", sa.String(64), nullable=False),
        sa.Column("series", sa.Text, nullable=False),
        sa.Column("pairs", sa.LargeBinary, nullable=False),
    )


def _run_id() -> sa.Column[str]:
    return sa.Column("run_id", sa.String(32), sa.ForeignKey("runs.id", ondelete="CASCADE"), primary_key=True)


def _mark_done_items() -> None:
    store = op.get_bind()
    items = sa.table("items", *map(sa.column, ["run_id", "position", "progress"]), sa.column("content", sa.JSON))
    done = [
        {"run": run_id, "place": position}
        for run_id, position, content in store.execute(sa.select(items.c.run_id, items.c.position, items.c.content))
        if content.get("finish_reason", content.get("status")) not in UNDONE  # An answer's, or a document's.
    ]
    if done:
        which = sa.and_(items.c.run_id == sa.bindparam("run"), items.c.position == sa.bindparam("place"))
        store.execute(items.update().where(which).values(progress=1), done)
