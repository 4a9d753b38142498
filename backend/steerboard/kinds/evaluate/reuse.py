"""What an evaluation takes over from an earlier one: answers, votes and the voting link."""

from collections.abc import Mapping
from typing import Any

from steerboard.access import owners
from steerboard.kinds.evaluate.request import Entrant, EvaluateRequest, Reply
from steerboard.kinds.evaluate.result import as_evaluation
from steerboard.kinds.loading import load_result
from steerboard.serving.models import Model
from steerboard.store import ballots
from steerboard.store import runs as stored

SIDES = ("left", "right")


def reuse_answers(request: EvaluateRequest, models: Mapping[str, Model]) -> list[ballots.Record]:
    """Copy in the answers of the same model, with the same settings, to the same row. Returns the votes on them."""

    def settings(entrant: Entrant, served: Mapping[str, Model]) -> tuple[dict[str, Any], Model]:
        return entrant.model_dump(exclude={"label", "input_price", "output_price"}), served[entrant.model]

    request.reused = []
    if not request.reuse:
        return []
    earlier = as_evaluation(load_result(request.reuse))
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
            entrant.seed = earlier.first_seed(twins[0])
            request.reused += [Reply(**cell.model_dump() | {"model": label, "grades": []}) for cell in cells]
            kept |= {(cell.row, cell.model): label for cell in cells}
    rows = same.intersection(request.rows)
    return [
        each | {side: kept[each["row"], each[side]] for side in SIDES} | {"carried": True}
        for each in ballots.of_run(earlier.run)
        if each["choice"] and each["row"] in rows and all((each["row"], each[side]) in kept for side in SIDES)
    ]


def move_voting_link(request: EvaluateRequest, run_id: str) -> None:
    """Move the voting link of the visitor's own try to the whole run, so that later votes count there."""
    tried = stored.header(request.reuse)
    if tried and tried.voting_key and owners.may_change(tried):
        earlier = as_evaluation(load_result(tried.id))
        if earlier.request.sample and not request.sample and earlier.prompts == request.prompts:
            stored.update(tried.id, voting_key=None)
            stored.update(run_id, voting_key=tried.voting_key)
