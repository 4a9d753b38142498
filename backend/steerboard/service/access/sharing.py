"""Opening a run's link to others, closing it again, and saying beforehand what it shows."""

from collections.abc import Iterable, Iterator

from pydantic import BaseModel, Field

from steerboard.errors import InputError
from steerboard.service import runs
from steerboard.service.access import owners
from steerboard.service.compare.results import Evaluation, PeerReview, Ranking, cast_ballots
from steerboard.service.results import Comparison, Curve, Detection, MethodResult, Result, Steering
from steerboard.service.wording import count
from steerboard.store import runs as stored
from steerboard.store.runs import Visibility

NAMED = 3
VOTERS_SEE = ("The prompts and the answers, a pair at a time", "Who wrote a pair, once they have voted on it")


class Sharing(BaseModel):
    visibility: Visibility
    link: str
    exposes: list[str] = Field(description="What anyone who opens the shared link can read and download.")
    voting_key: str | None = Field(None, description="It stands for an evaluation's id in voting, and nowhere else.")


def preview(run_id: str) -> Sharing:
    result = runs.load_result(run_id)
    exposes = [*_contents(result), f"Its title, {_some([result.label])}, and its settings"]
    return Sharing(
        visibility=result.visibility,
        link=result.link,
        exposes=exposes + [f"Your name, {result.author}"] * bool(result.author),
        voting_key=stored.summary(result.run).voting_key if owners.may_change(result) else None,
    )


def share(run_id: str, shared: bool = True) -> Sharing:
    if (run := owners.changeable(run_id)).visibility == "recorded":
        raise InputError("A recorded example is always open to everyone.")
    stored.set_visibility(run.id, "shared" if shared else "private")
    if not shared:
        stored.set_voting_key(run.id, None)
    return preview(run.id)


def open_voting(run_id: str, opened: bool = True) -> Sharing:
    """Let others vote on an evaluation without opening it to them, which would show who wrote each answer."""
    if (run := owners.changeable(run_id)).kind != "evaluate" or run.visibility == "recorded":
        raise InputError("Only an evaluation of your own takes votes.")
    stored.set_voting_key(run.id, (run.voting_key or stored.new_id()) if opened else None)
    return preview(run.id)


def _contents(result: Result) -> Iterator[str]:
    if isinstance(result, Comparison):
        yield f"The whole conversation ({count(len(result.request.messages), 'message')}), and any system prompts"
        yield count(result.total, "answer")
    elif isinstance(result, Steering):
        yield f"{count(len(result.request.prompts), 'prompt')}: {_some(result.request.prompts)}"
        yield f"{count(result.total, 'answer')}, the unsteered ones too"
    elif isinstance(result, Curve):
        yield f"{count(len(result.request.prompts), 'prompt')}: {_some(each.prompt for each in result.request.prompts)}"
        yield "Every answer, harmful ones too, and your corrections of their labels"
    elif isinstance(result, Detection):
        yield f"The full text of {count(result.total, 'document')}: {_some(each.id for each in result.documents)}"
        yield "Each sentence's score, and any authors that you gave"
    elif isinstance(result, Evaluation):
        yield f"All {count(len(result.prompts), 'prompt')}, also any that were not asked, with their other columns"
        yield f"{count(result.total, 'answer')} and their checks"
        yield f"Every vote ({len(cast_ballots(result.run)):,} so far), with its voter's name. Others can vote too"
    elif isinstance(result, PeerReview):
        yield f"{count(len(result.request.questions), 'question')} with their answers, and the judges' verdicts"
        yield "How far the judges agree with any votes on its evaluation"
    elif isinstance(result, Ranking):
        yield f"Every vote from {_some([result.request.source])}, with any voters' names, prompts and answers"
    elif isinstance(result, MethodResult):
        request = result.request
        if open_ := [
            each.name for name, own in request.inputs.items() if name not in request.private_inputs for each in own
        ]:
            yield f"The whole of your {count(len(set(open_)), 'file')}: {_some(open_)}"
        if request.private_inputs:
            yield "The private file's name, but not its content"
        yield "The verdict, the charts, and each table and model that it offers for download"


def _some(texts: Iterable[str]) -> str:
    distinct = list(dict.fromkeys(texts))
    named = ", ".join(f"“{text[:60]}{'…' * (len(text) > 60)}”" for text in distinct[:NAMED])
    return named + f" and {len(distinct) - NAMED:,} more" * (len(distinct) > NAMED)
