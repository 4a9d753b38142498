"""What an analyst has decided in a trial's review queue. It is kept among the run's files."""

import json
from collections.abc import Sequence

from steerboard.access import owners
from steerboard.core.errors import StoreError
from steerboard.store import artifacts

FILE = "decisions.json"


def load(run_id: str, trial: int) -> list[str | None]:
    try:
        return list(json.loads(artifacts.read(owners.readable(run_id).id, f"{trial}/{FILE}")))
    except StoreError as error:
        if isinstance(error.__cause__, FileNotFoundError):
            return []
        raise


def save(run_id: str, trial: int, decided: Sequence[str | None]) -> None:
    artifacts.write(owners.changeable(run_id).id, f"{trial}/{FILE}", json.dumps(list(decided)).encode())
