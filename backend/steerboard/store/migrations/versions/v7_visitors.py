"""Whose a run is, who may open it and until when; and the tokens of people who have signed in."""

import sqlalchemy as sa
from alembic import op

revision = "7"
down_revision = "6"


def upgrade() -> None:
    op.add_column("runs", sa.Column("visitor", sa.String(32)))
    op.add_column("runs", sa.Column("author", sa.Text))
    op.add_column("runs", sa.Column("visibility", sa.String(16), nullable=False, server_default="private"))
    op.add_column("runs", sa.Column("expires", sa.Double))
    op.create_index("ix_runs_visitor", "runs", ["visitor"])
    op.create_table(
        "tokens",
        sa.Column("id", sa.String(32), primary_key=True),
        sa.Column("digest", sa.String(64), nullable=False, unique=True),
        sa.Column("visitor", sa.String(32)),
        sa.Column("person", sa.JSON),
        sa.Column("name", sa.Text),
        sa.Column("created", sa.Double, nullable=False),
        sa.Column("expires", sa.Double, nullable=False),
    )
