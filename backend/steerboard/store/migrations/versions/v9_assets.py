"""Five tables of saved things become one, and a trial's downloads say what type of thing each is."""

import re

import sqlalchemy as sa
from alembic import op

revision = "9"
down_revision = "8"

# The jobs have no downloads, and multiview's classifier is in a format that only that method reads.
SKIPPED = ("multiview", "compare", "evaluate", "review", "rank", "steer", "curve", "detect")
ASSET_FILE = re.compile(r"(adapter).*\.zip|(scorer)\.safetensors|(classifier).*\.safetensors")


def upgrade() -> None:
    assets = op.create_table(
        "assets",
        sa.Column("type", sa.String(32), primary_key=True),
        sa.Column("name", sa.Text, primary_key=True),
        sa.Column("definition", sa.JSON, nullable=False),
        sa.Column("created", sa.Double, nullable=False),
    )
    store, schema = op.get_bind(), sa.MetaData()
    schema.reflect(store)
    for noun in ("model", "dial", "scorer", "classifier", "calibration"):
        for row in store.execute(schema.tables[f"{noun}s"].select()).all():
            definition = {"calibration": row.definition, "run": row.run_id} if noun == "calibration" else row.definition
            store.execute(assets.insert().values(type=noun, name=row[0], definition=definition, created=row.created))
        op.drop_table(f"{noun}s")
    items, runs = schema.tables["items"], schema.tables["runs"]
    for row in store.execute(sa.select(items).join(runs).where(runs.c.kind.not_in(SKIPPED))).all():
        for download in row.content.get("downloads", []):
            found = ASSET_FILE.fullmatch(download["name"])
            download["type"] = found and found[found.lastindex or 0]
        store.execute(items.update().filter_by(run_id=row.run_id, position=row.position).values(content=row.content))
