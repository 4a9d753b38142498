"""What a front end sends the supervisor to start or resume a run."""

from typing import Any

from pydantic import BaseModel


class Order(BaseModel):
    """The front end looks up the keys and models, since the supervisor has another environment and folder."""

    run_id: str
    api_keys: dict[str, str]
    places: dict[str, str]
    memory_mb: int | None = None  # The most that each of its workers may take.


class Submission(Order):
    columns: dict[str, Any]  # Of the run's row: its kind, request, models, owner and so on.
    items: list[dict[str, Any]]
