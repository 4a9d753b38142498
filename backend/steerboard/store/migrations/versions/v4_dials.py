"""The safety calibrations behind named models."""

import sqlalchemy as sa
from alembic import op

revision = "4"
down_revision = "3"


def upgrade() -> None:
    op.create_table(
        "dials",
        sa.Column("key", sa.String(32), primary_key=True),
        sa.Column("definition", sa.JSON, nullable=False),
        sa.Column("created", sa.Double, nullable=False),
    )
