"""What Compare's requests take from earlier runs, before they start."""

from collections.abc import Callable, Mapping
from typing import Any

from pydantic import ValidationError

from steerboard.compare.evaluate.job import SEEDS
from steerboard.compare.evaluate.request import Entrant, EvaluateRequest, Reply
from steerboard.compare.ranking import example
from steerboard.compare.ranking.board import leaderboard
from steerboard.compare.ranking.counting import read_files
from steerboard.compare.ranking.request import RankRequest
from steerboard.compare.review import pairs
from steerboard.compare.review.request import ReviewRequest
from steerboard.errors import InputError, describe
from steerboard.service.access import admission, owners
from steerboard.service.compare import battles
from steerboard.service.compare.results import Evaluation, PeerReview, Ranking
from steerboard.service.overview import Result
from steerboard.serving.models import BUILT_IN, Model
from steerboard.store import artifacts, ballots, queue
from steerboard.store import runs as stored

Load = Callable[[str], Result]
SIDES = ("left", "right")


def reuse_answers(request: EvaluateRequest, models: Mapping[str, Model], load: Load) -> list[ballots.Record]:
    """Only those of the same model, with the same settings, to the same row. Returns the votes that come with them."""

    def settings(entrant: Entrant, served: Mapping[str, Model]) -> tuple[dict[str, Any], Model]:
        return entrant.model_dump(exclude={"label", "input_price", "output_price"}), served[entrant.model]

    request.reused = []
    if not request.reuse:
        return []
    earlier = evaluation(load(request.reuse))
    same = {
        n for n, (new, old) in enumerate(zip(request.prompts, earlier.prompts, strict=False)) if new.asked == old.asked
    }
    imported = {(each.row, each.model, each.text) for each in request.imported}
    kept = {
        (cell.row, cell.model): cell.model for cell in earlier.answers if (cell.row, cell.model, cell.text) in imported
    }
    for label, entrant in request.entrants.items():
        wanted = settings(entrant, models)
        twins = [own for own, each in earlier.request.entrants.items() if settings(each, earlier.models) == wanted]
        if cells := [
            cell for cell in earlier.answers if cell.model in twins[:1] and cell.answered and cell.row in same
        ]:
            entrant.seed = first_seed(earlier, twins[0])
            request.reused += [Reply(**cell.model_dump() | {"model": label, "grades": []}) for cell in cells]
            kept |= {(cell.row, cell.model): label for cell in cells}
    rows = same.intersection(request.rows)
    return [
        each | {side: kept[each["row"], each[side]] for side in SIDES} | {"carried": True}
        for each in ballots.of_run(earlier.run)
        if each["choice"] and each["row"] in rows and all((each["row"], each[side]) in kept for side in SIDES)
    ]


def move_voting_link(request: EvaluateRequest, run_id: str, load: Load) -> None:
    """From one's own try to the whole run, so that votes which are cast later are not left behind."""
    tried = stored.header(request.reuse)
    if tried and tried.voting_key and owners.may_change(tried):
        earlier = evaluation(load(tried.id))
        if earlier.request.sample and not request.sample and earlier.prompts == request.prompts:
            stored.set_voting_key(tried.id, None)
            stored.set_voting_key(run_id, tried.voting_key)


def first_seed(result: Evaluation, label: str) -> int | None:
    """The one that was given or drawn, from which each row's is counted."""
    cell = next(cell for cell in result.answers if cell.model == label)
    return None if cell.seed is None else (cell.seed - cell.row) % SEEDS


def with_questions(request: ReviewRequest, load: Load) -> ReviewRequest:
    if request.questions:
        return request
    fields: dict[str, Any] = {"questions": pairs.built_in(), "source": pairs.SOURCE}
    judges = [model.name for model in BUILT_IN]
    if request.evaluation:
        result = evaluation(load(request.evaluation))
        answers: dict[int, dict[str, str]] = {}
        for cell in result.answers:
            if cell.answered and result.request.questions[cell.row] == cell.row:
                answers.setdefault(cell.row, {})[cell.model] = result.prompts[cell.row].exchange(cell)
        if not (rows := [(result.prompts[row], own) for row, own in answers.items() if len(own) > 1]):
            raise InputError("That evaluation has no prompt with two answers yet.")
        entries = [{"id": row.id, "prompt": row.opening, "category": row.category, "answers": own} for row, own in rows]
        authors = {label: entrant.model for label, entrant in result.request.entrants.items()}
        fields, judges = {"questions": entries, "authors": authors, "source": result.label[:500]}, [*authors.values()]
    try:
        return ReviewRequest.model_validate(dict(request) | fields | {"judges": request.judges or judges})
    except ValidationError as error:
        raise InputError(describe(error)) from None


def note_scorers(request: ReviewRequest, saved: Mapping[str, str]) -> None:
    """A clone keeps the scorer that its run used, whatever has since become of the name."""
    known = {**saved, **request.scorers}
    request.scorers = {judge: known[judge] for judge in request.judges if judge in known}


def note_kin(request: ReviewRequest, judges: Mapping[str, Model], listed: Callable[[str], Model | None]) -> None:
    """A model with another prompt, dial or adapter still judges its own answer. So does a scorer that picked it."""
    weights = {
        label: (model.weights if (model := judges.get(name) or listed(name)) else name)
        for label, name in request.authors.items()
    }
    request.kin = {
        name: list(
            dict.fromkeys([request.label_of(name), *(label for label, own in weights.items() if own == judge.weights)])
        )
        for name, judge in judges.items()
    }
    pickers = {
        label: model.best_of.key for label, name in request.authors.items() if (model := listed(name)) and model.best_of
    }
    for name, key in request.scorers.items():
        request.kin[name] = [label for label, picker in pickers.items() if picker == key]


def record_ranking(run_id: str, request: RankRequest, name: str | None, load: Load) -> None:
    """It takes seconds and no model, so it is done here and stored as finished, with a copy of its votes."""
    if request.files:
        votes, notes = read_files(request.files)
        source = ", ".join(file.name for file in request.files)
    elif request.run:
        votes, notes = battles.battles_in(origin := load(request.run)), []
        source = f"{'Judges’ verdicts in' if isinstance(origin, PeerReview) else 'Votes on'} {origin.label}"
        if isinstance(origin, Ranking):
            source, notes, request.run = origin.request.source, origin.request.notes, origin.request.run
        if votes.empty:
            raise InputError("That run has no votes yet.")
    else:
        votes, notes, source = example.example(request.seed), [example.NOTE], example.SOURCE
    admission.check_votes(len(votes), len({*votes["model_a"].unique(), *votes["model_b"].unique()}))
    request.source, request.notes = request.source or source[:500], list(dict.fromkeys([*request.notes, *notes]))[:50]
    board = leaderboard(votes, request)
    artifacts.write(run_id, battles.FILE, battles.as_parquet(votes))
    title = " ".join(request.title[:120].split()) + ", with style control" * request.style_control
    fields = {"kind": "rank", "name": name, "title": title, "request": request.model_dump(), "models": {}}
    queue.create(run_id, fields | owners.stamp(), [board.model_dump()], [])


def evaluation(result: Result) -> Evaluation:
    if not isinstance(result, Evaluation):
        raise InputError(f"The run {result.run} is not an evaluation.")
    return result
