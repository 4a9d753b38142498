"""Saved scorers and classifiers, and the ledger of privacy budget."""

import sqlalchemy as sa
from alembic import op

revision = "6"
down_revision = "5"


def upgrade() -> None:
    for name in ("scorers", "classifiers"):
        op.create_table(
            name,
            sa.Column("name", sa.String(200), primary_key=True),
            sa.Column("definition", sa.JSON, nullable=False),
            sa.Column("created", sa.Double, nullable=False),
        )
    op.create_table(
        "ledger",
        sa.Column("id", sa.String(32), primary_key=True),
        sa.Column("rows", sa.String(64), nullable=False),
        sa.Column("account", sa.String(200), nullable=False),
        sa.Column("charges", sa.JSON, nullable=False),
        sa.Column("created", sa.Double, nullable=False),
    )
