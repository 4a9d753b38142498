"""The store's tables, at the current format."""

import sqlalchemy as sa

schema = sa.MetaData()


def _run_id() -> sa.Column[str]:
    return sa.Column("run_id", sa.String(32), sa.ForeignKey("runs.id", ondelete="CASCADE"), primary_key=True)


runs = sa.Table(
    "runs",
    schema,
    sa.Column("id", sa.String(32), primary_key=True),
    sa.Column("kind", sa.String(64), nullable=False),
    sa.Column("status", sa.String(16), nullable=False, index=True),
    sa.Column("title", sa.Text, nullable=False),
    sa.Column("request", sa.JSON, nullable=False),
    sa.Column("models", sa.JSON, nullable=False),
    sa.Column("error", sa.Text),
    sa.Column("version", sa.String(32), nullable=False),
    sa.Column("created", sa.Double, nullable=False, index=True),
    sa.Column("updated", sa.Double, nullable=False),  # The last progress.
    sa.Column("name", sa.Text),
    sa.Column("owner", sa.String(32)),  # The home whose supervisor runs it.
    sa.Column("seen", sa.Double),  # That supervisor's last heartbeat.
    # These three are of the latest attempt, which a resumption begins.
    sa.Column("queued", sa.Double),
    sa.Column("started", sa.Double),
    sa.Column("head_start", sa.Double),  # The progress that it began with.
    sa.Column("visitor", sa.String(32), index=True),  # Whose it is. NULL is the host's.
    sa.Column("author", sa.Text),  # Their name, if they had signed in.
    sa.Column("visibility", sa.String(16), nullable=False, server_default="private"),
    sa.Column("expires", sa.Double),
    sa.Column("turn", sa.Integer, nullable=False, server_default="0"),  # The queue goes by this, and then by `queued`.
    sa.Column("voting_key", sa.String(32), index=True),  # It lets others vote on an evaluation, but not open it.
)

items = sa.Table(
    "items",
    schema,
    _run_id(),
    sa.Column("position", sa.Integer, primary_key=True),
    sa.Column("content", sa.JSON, nullable=False),
    sa.Column("progress", sa.Double, nullable=False, server_default="0"),  # 1 if, and only if, it is done.
    sa.Index("ix_items_progress", "run_id", "progress"),
)

# The queue: the stretches of live runs' items that are still to do.
tasks = sa.Table(
    "tasks",
    schema,
    _run_id(),
    sa.Column("start", sa.Integer, primary_key=True),
    sa.Column("stop", sa.Integer, nullable=False),
    sa.Column("place", sa.String(16), nullable=False),
    sa.Column("cores", sa.Integer, nullable=False),
    sa.Column("gpus", sa.Integer, nullable=False),
    sa.Column("claim", sa.String(64)),
    sa.Column("attempts", sa.Integer, nullable=False),
    sa.Column("memory_mb", sa.Integer),  # Its worker is ended if it takes more.
)

steps = sa.Table(
    "steps",
    schema,
    _run_id(),
    sa.Column("position", sa.Integer, primary_key=True),
    sa.Column("stage", sa.Integer, primary_key=True),
    sa.Column("name", sa.Text, nullable=False),
    sa.Column("value", sa.Text, nullable=False),  # Python's JSON, which keeps NaN.
)

# A row holds many points, so that a million are read in a moment.
points = sa.Table(
    "points",
    schema,
    _run_id(),
    sa.Column("position", sa.Integer, primary_key=True),
    sa.Column("stage", sa.Integer, primary_key=True),
    sa.Column("number", sa.Integer, primary_key=True),
    sa.Column("chart", sa.String(64), nullable=False),
    sa.Column("series", sa.Text, nullable=False),
    sa.Column("pairs", sa.LargeBinary, nullable=False),  # x, y, x, y… as little-endian doubles.
)

ballots = sa.Table(
    "ballots",
    schema,
    _run_id(),
    sa.Column("id", sa.String(32), primary_key=True),
    sa.Column("content", sa.JSON, nullable=False),  # The voter, the row, and the models on the left and the right.
    sa.Column("choice", sa.String(16)),
    sa.Column("created", sa.Double, nullable=False),
)

assets = sa.Table(
    "assets",
    schema,
    sa.Column("type", sa.String(32), primary_key=True),
    sa.Column("name", sa.Text, primary_key=True),
    sa.Column("definition", sa.JSON, nullable=False),
    sa.Column("created", sa.Double, nullable=False),
)

ledger = sa.Table(
    "ledger",
    schema,
    sa.Column("id", sa.String(32), primary_key=True),
    sa.Column("rows", sa.String(64), nullable=False),  # The private table's digest, which must never be shown.
    sa.Column("account", sa.String(200), nullable=False),  # The analyst's name for it, or blank.
    sa.Column("charges", sa.JSON, nullable=False),
    sa.Column("created", sa.Double, nullable=False),
    sa.Column("sketch", sa.JSON),  # Some digests of the table's parts, by which a changed copy is known.
)

tokens = sa.Table(
    "tokens",
    schema,
    sa.Column("id", sa.String(32), primary_key=True),
    sa.Column("digest", sa.String(64), nullable=False, unique=True),  # The secret itself is never stored.
    sa.Column("visitor", sa.String(32)),  # NULL is the host's.
    sa.Column("person", sa.JSON),  # What the provider said of them.
    sa.Column("name", sa.Text),  # NULL is a browser's sign-in.
    sa.Column("created", sa.Double, nullable=False),
    sa.Column("expires", sa.Double, nullable=False),
)
