"""An estimate of the time and money that all rows will take, from a try on a few."""

from collections import defaultdict
from collections.abc import Mapping, Sequence

from pydantic import BaseModel, Field

from steerboard.kinds.evaluate.request import Cell, EvaluateRequest
from steerboard.measures.intervals import mean_interval
from steerboard.serving.batches import at_once
from steerboard.serving.models import Model


class Forecast(BaseModel):
    """For the rows that were not tried. Loading the models, waiting in the queue and a judge's work are not in it."""

    rows: int
    seconds: tuple[float, float] = Field(description="A rough range.")
    cost: tuple[float, float] | None = Field(description="A 95% interval, over the models that have prices.")
    unpriced: list[str]


def forecast(request: EvaluateRequest, models: Mapping[str, Model], cells: Sequence[Cell]) -> Forecast | None:
    tried = {label: [cell for cell in cells if cell.model == label and cell.answered] for label in request.entrants}
    if not (rest := len(request.prompts) - len(request.rows)) or not tried or min(map(len, tried.values())) < 2:
        return None
    own, hosted = [0.0, 0.0], [0.0, 0.0]
    for label, each in tried.items():
        model = models[request.entrants[label].model]
        for end, seconds in enumerate(_seconds(each, rest, at_once(model))):
            if model.url:
                hosted[end] = max(hosted[end], seconds)
            else:
                own[end] += seconds

    priced = [label for label, each in tried.items() if all(cell.cost is not None for cell in each)]
    costs = defaultdict(list)
    for label in priced:
        for cell in tried[label]:
            costs[cell.row].append(cell.cost or 0)
    totals = [sum(each) for each in costs.values() if len(each) == len(priced)]
    ends = mean_interval(totals, overlap=1 / rest)  # A prediction interval, since the rows to come vary too.
    return Forecast(
        rows=rest,
        seconds=(max(own[0], hosted[0]), max(own[1], hosted[1])),
        cost=ends and (max(0, rest * ends[0]), rest * ends[1]),
        unpriced=[label for label in tried if label not in priced],
    )


def _seconds(cells: Sequence[Cell], rows: int, seats: int) -> tuple[float, float]:
    """A range. At best a full engine answers each row as fast as in the try; at worst its throughput is the same."""
    taken = [cell.seconds or 0 for cell in cells]
    low, high = mean_interval(taken) or (0, 0)
    slowest = max(taken) * rows / min(seats, len(cells))
    return max(low, min(taken)) * max(1, rows / seats), max(slowest, high * max(1, rows / seats))
