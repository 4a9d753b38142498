"""A run's turn in the queue and its voting link, a task's memory limit, and what tells overlapping private tables."""

import sqlalchemy as sa
from alembic import op

revision = "8"
down_revision = "7"


def upgrade() -> None:
    op.add_column("runs", sa.Column("turn", sa.Integer, nullable=False, server_default="0"))
    op.add_column("runs", sa.Column("voting_key", sa.String(32)))
    op.create_index("ix_runs_voting_key", "runs", ["voting_key"])
    op.add_column("tasks", sa.Column("memory_mb", sa.Integer))
    op.add_column("ledger", sa.Column("sketch", sa.JSON))
