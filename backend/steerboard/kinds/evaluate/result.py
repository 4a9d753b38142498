"""A stored evaluation."""

import json
from collections.abc import Iterator
from functools import cached_property
from itertools import combinations
from typing import Any

import pandas as pd
from pydantic import Field, computed_field

from steerboard.checks.syntax import as_typed
from steerboard.core.errors import InputError
from steerboard.kinds.evaluate.pairing import POINTS, WINNERS, Ballot
from steerboard.kinds.evaluate.request import MOST_CONTESTANTS, SEEDS, Cell, EvaluateRequest, Row
from steerboard.kinds.evaluate.scores import MEASURES, Difference, Forecast, ModelScore, Scores, forecast
from steerboard.kinds.result import Metrics, Result
from steerboard.kinds.voted import VotedResult
from steerboard.store import ballots
from steerboard.votes.battles import battles_of

AFFIXES = ("__prefix", "__suffix")  # promptfoo's columns that are already part of the prompt.


class Evaluation(VotedResult):
    items_name = "answers"

    request: EvaluateRequest = Field(exclude=True)
    answers: list[Cell]

    @cached_property
    def tally(self) -> Scores:
        return Scores(self.request, self.answers)

    @computed_field  # type: ignore[prop-decorator]
    @property
    def prompts(self) -> list[Row]:
        return self.request.prompts

    @computed_field  # type: ignore[prop-decorator]
    @cached_property
    def scores(self) -> list[ModelScore]:
        """The most passes first."""
        return self.tally.ranked

    @computed_field  # type: ignore[prop-decorator]
    @property
    def differences(self) -> list[Difference]:
        """The difference of every pair of models or, among many, of the best from each other one."""
        pairs, models = list(combinations((score.model for score in self.scores), 2)), len(self.scores)
        return [self.tally.between(*pair) for pair in (pairs if models <= MOST_CONTESTANTS else pairs[: models - 1])]

    @computed_field  # type: ignore[prop-decorator]
    @property
    def forecast(self) -> Forecast | None:
        return None if self.live else forecast(self.request, self.models, self.answers)

    def _metrics(self) -> Metrics:
        return {
            f"{each.model}/{name}": own.value
            for each in self.scores
            for name in MEASURES
            if (own := getattr(each, name)) and (each.enough or name != "passed")
        }

    @property
    def is_recorded_copy(self) -> bool:
        return not self.request.reuse and all(cell.origin == "reused" for cell in self.answers)

    def first_seed(self, label: str) -> int | None:
        """The seed that a contestant was given or drew. Each row's seed is counted on from it."""
        cell = next(cell for cell in self.answers if cell.model == label)
        return None if cell.seed is None else (cell.seed - cell.row) % SEEDS

    def _request_fields(self, exclude: set[str]) -> dict[str, Any]:
        fields = super()._request_fields(exclude | {"reuse", "reused"})
        for contestant, label in zip(fields["contestants"], self.request.entrants, strict=True):
            contestant["seed"] = self.first_seed(label)
        return fields

    def parameters(self) -> dict[str, Any]:
        return super().parameters() | {"checks": [as_typed(check) for check in self.request.checks]}

    def json_extras(self) -> dict[str, Any]:
        return {"answers": list(self.records()), **super().json_extras()}

    def records(self) -> Iterator[dict[str, Any]]:
        """A row for each answer, in a layout that an evaluation can import again."""
        for cell in self.answers:
            if not (cell.answered or cell.error):
                continue
            row = self.prompts[cell.row]
            whole = len(row.turns) > 1 or row.context or row.turns[0].lstrip().startswith("[")
            odd = len(row.expected) > 1 or any(each.lstrip().startswith("[") for each in row.expected)
            rest = cell.model_dump(exclude={"row", "model", "text"})
            yield {
                "run": self.run,
                "question_id": row.id,
                "category": row.category,
                **{f"Var: {name}": text for name, text in row.variables.items() if name not in AFFIXES},
                "prompt": row.turns[0],
                "turns": [*map(dict, row.context), *row.turns] if whole else None,
                "expected": json.dumps(row.expected, ensure_ascii=False) if odd else "".join(row.expected),
                "checks": [check.model_dump(exclude_defaults=True) for check in row.checks] or None,
                "model": cell.model,
                "answer": cell.text,
                **{name: None if value == [] else value for name, value in rest.items()},
            }

    def battles(self) -> pd.DataFrame:
        cells, request, records = {(cell.row, cell.model): cell for cell in self.answers}, self.request, []
        for ballot in cast_ballots(self.run):
            row, first = request.prompts[ballot.row], request.prompts[request.questions[ballot.row]]
            record = {"model_a": ballot.left, "model_b": ballot.right, "winner": WINNERS[str(ballot.choice)]}
            record |= {"judge": ballot.voter, "question_id": first.id, "turn": "" if row is first else row.id}
            record |= {"category": row.category, "prompt": row.opening}
            sides = {"a": cells[ballot.row, ballot.left], "b": cells[ballot.row, ballot.right]}
            if ballot.carried and any(cell.answered and cell.origin == "asked" for cell in sides.values()):
                continue  # The model's revision had changed, so this is not the answer that was voted on.
            record |= {f"answer_{side}": row.exchange(cell) for side, cell in sides.items()}
            for name in ("seconds", "cost"):
                record |= {f"{name}_{side}": getattr(cell, name) for side, cell in sides.items()}
            records.append(record)
        return battles_of(records)


def cast_ballots(evaluation: str) -> list[Ballot]:
    return [Ballot(**record) for record in ballots.of_run(evaluation) if record["choice"] in POINTS]


def as_evaluation(result: Result) -> Evaluation:
    if not isinstance(result, Evaluation):
        raise InputError(f"The run {result.run} is not an evaluation.")
    return result
