"""Opening a run's link to others, closing it again, and saying beforehand what it shows."""

from pydantic import BaseModel, Field

from steerboard import runs
from steerboard.access import owners
from steerboard.core.errors import InputError
from steerboard.core.formatting import quoted_list
from steerboard.kinds.registry import kind_named
from steerboard.store import runs as stored
from steerboard.store.runs import Visibility


class Sharing(BaseModel):
    visibility: Visibility
    link: str
    exposes: list[str] = Field(description="What anyone who opens the shared link can read and download.")
    voting_key: str | None = Field(None, description="It stands for an evaluation's id in voting, and nowhere else.")


def preview(run_id: str) -> Sharing:
    result = runs.load_result(run_id)
    title = f"Its title, {quoted_list([result.label])}, and its settings"
    exposes = [*kind_named(result.kind).disclosure(result), title]
    return Sharing(
        visibility=result.visibility,
        link=result.link,
        exposes=[*exposes, f"Your name, {result.author}"] if result.author else exposes,
        voting_key=stored.summary(result.run).voting_key if owners.may_change(result) else None,
    )


def share(run_id: str, shared: bool = True) -> Sharing:
    if (run := owners.changeable(run_id)).visibility == "recorded":
        raise InputError("A recorded example is always open to everyone.")
    stored.update(run.id, visibility="shared" if shared else "private")
    if not shared:
        stored.update(run.id, voting_key=None)
    return preview(run.id)
