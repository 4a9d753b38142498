"""What an evaluation is asked to do, and what it keeps of each answer."""

import json
from collections import Counter
from functools import cached_property
from typing import Any, Self

from pydantic import BaseModel, Field, field_validator, model_validator

from steerboard.checks.contains import EXPECTED
from steerboard.checks.contract import Check, Grade
from steerboard.checks.syntax import checks_in
from steerboard.core.formatting import count
from steerboard.core.types import Message, Strict, Text
from steerboard.files.tables import first_spelling, folded
from steerboard.kinds.base import Item, Request
from steerboard.kinds.compare import Contestant
from steerboard.serving.batches import evenly
from steerboard.serving.protocol import MAX_ANSWER_TOKENS, check_prompt
from steerboard.votes.roles import LONGEST_NAME, tidy

MOST_PROMPTS, MOST_ANSWERS, MOST_TURNS, MOST_CHECKS = 5_000, 20_000, 10, 20
MOST_CONTESTANTS, MOST_LABELS = 8, 100
TRIED_ROWS = 8
REPEATING = "repetition"  # The finish reason of an answer that was stopped in a loop. It is checked as it stands.
SETTINGS = {"temperature": "temperature", "top_p": "top-p", "max_tokens": "limit", "seed": "seed"}
SEEDS = 2**31


class Row(Strict):
    """One prompt, or one conversation."""

    id: Text = Field("", max_length=500)
    turns: list[Text] = Field(min_length=1, max_length=MOST_TURNS, description="The user's. The model answers each.")
    context: list[Message] = Field([], description="Turns that come before those.")
    category: Text = Field("", max_length=500)
    expected: list[Text] = Field([], max_length=100, description="Answers to the last turn. Any one will do.")
    checks: list[Check] = Field([], max_length=MOST_CHECKS)
    variables: dict[Text, Text] = {}

    @property
    def asked(self) -> str:
        """A key that is equal for rows that ask the same thing."""
        return json.dumps([[dict(message) for message in self.context], self.turns])

    @property
    def opening(self) -> str:
        """The conversation up to the model's first answer, as text."""
        earlier = [f"{message.role.capitalize()}: {message.content}" for message in self.context]
        return "\n\n".join([*earlier, ("User: " if earlier else "") + self.turns[0]])

    def exchange(self, reply: "Reply") -> str:
        """The rest of the conversation as text: the first answer, and any later turns with their answers."""
        first, *later = *reply.earlier, reply.text
        return first + "".join(f"\n\nUser: {a}\n\nAssistant: {b}" for a, b in zip(self.turns[1:], later, strict=False))


class Entrant(Contestant):
    label: Text = Field("", max_length=LONGEST_NAME, description="By default its name, with the settings that differ.")
    max_tokens: int | None = Field(  # type: ignore[assignment]
        None, ge=1, le=MAX_ANSWER_TOKENS, description="By default, an answer gets all the room that the model has."
    )
    temperature: float = Field(0, ge=0, le=2)
    input_price: float | None = Field(None, ge=0, le=1e6, description="Of a million tokens, as is the next.")
    output_price: float | None = Field(None, ge=0, le=1e6)

    def cost(self, prompt_tokens: int | None, tokens: int | None) -> float | None:
        if self.input_price is None or self.output_price is None or prompt_tokens is None or tokens is None:
            return None
        return (self.input_price * prompt_tokens + self.output_price * tokens) / 1e6


class Reply(BaseModel):
    """One model's side of one row."""

    row: int = Field(ge=0)
    model: Text = Field(description="The contestant's label.")
    text: Text = Field("", description="The answer to the last turn.")
    earlier: list[Text] = Field([], description="The answers to the turns before it.")
    reasoning: Text = ""
    finish_reason: Text | None = None
    error: Text | None = None
    tokens: int | None = Field(None, ge=0, description="Over all turns, as are the next two.")
    prompt_tokens: int | None = Field(None, ge=0)
    seconds: float | None = Field(None, ge=0, allow_inf_nan=False)
    first_token_seconds: float | None = None
    cost: float | None = Field(None, ge=0, allow_inf_nan=False)
    seed: int | None = None
    revision: Text | None = None
    grades: list[Grade] = []

    @property
    def cut_off(self) -> bool:
        """Whether a token limit ended the answer, in our word for that or another tool's."""
        return str(self.finish_reason).lower() in ("length", "max_tokens", "max_output_tokens", "model_length")


class Cell(Item, Reply):
    origin: str = Field("asked", description="Or imported, or reused from an earlier run with the same settings.")
    passed: bool | None = Field(None, description="Every check. null with none, or if one is unscored and none failed.")

    @property
    def answered(self) -> bool:
        return self.finish_reason not in (None, "error")

    @property
    def progress(self) -> float:
        return 0.8 * self.answered

    def blank(self) -> Self:
        """The cell as a resumed run takes it up. An answer that awaits only its checks is kept."""
        if self.answered or self.origin == "imported":
            return self.model_copy(update={"status": "waiting", "error": None if self.answered else self.error})
        return type(self)(row=self.row, model=self.model, seed=self.seed)


class EvaluateRequest(Request):
    data_fields = {"prompts", "imported"}
    origin_fields = {"source", "notes", "reuse", "reused"}

    prompts: list[Row] = Field(min_length=1, max_length=MOST_PROMPTS)
    source: Text = Field("", max_length=500, description="What to call the prompts.")
    notes: list[Text] = Field([], max_length=20, description="What was left out in reading them.")
    contestants: list[Entrant] = Field([], max_length=MOST_CONTESTANTS)
    imported: list[Reply] = Field([], max_length=MOST_ANSWERS, description="Answers that were written elsewhere.")
    checks: list[Check] = Field([EXPECTED], max_length=MOST_CHECKS, description="For every row.")
    judge: Text = Field("", description="The model that grades by a rubric.")
    sample: int | None = Field(None, ge=1, description="Ask only this many rows, evenly spread.")
    reuse: Text = Field("", description="An evaluation whose answers stand wherever every setting is the same.")
    reused: list[Reply] = Field([], max_length=MOST_ANSWERS, description="Filled in from that.")

    @model_validator(mode="before")
    @classmethod
    def accept_bare_texts(cls, fields: Any) -> Any:
        for name, key in {"prompts": "turns", "contestants": "model"}.items():
            if isinstance(fields, dict) and isinstance(given := fields.get(name), list | tuple):
                whole = [{key: [each] if key == "turns" else each} if isinstance(each, str) else each for each in given]
                fields = fields | {name: whole}
        return fields

    @field_validator("checks", mode="before")
    @classmethod
    def accept_typed_checks(cls, given: Any) -> Any:
        if not isinstance(given, list | tuple):
            return given
        return [check for each in given for check in (checks_in(each, typed=True) if isinstance(each, str) else [each])]

    @model_validator(mode="after")
    def check(self) -> Self:
        ids, spelt = Counter[str](), first_spelling()
        for number, row in enumerate(self.prompts, start=1):
            row.category = spelt(row.category)
            ids[own := tidy(row.id) or str(number)] += 1
            row.id = own if ids[own] == 1 else f"{own[:480]} ({ids[own]})"
            for turn in (*row.turns, "".join([row.opening, *row.turns[1:]])):
                check_prompt(turn, f"Prompt {row.id}")
        if not 0 < len(labels := self.labels) <= MOST_LABELS:
            raise ValueError(f"An evaluation takes 1 to {MOST_LABELS} models, with those whose answers it imports.")
        if twice := [label for label, n in Counter(map(folded, labels)).items() if n > 1 and self.contestants]:
            raise ValueError(f"'{twice[0]}' is entered twice. Change a setting, or give one a label of its own.")
        if unfit := [label for label in labels if not 0 < len(label) <= LONGEST_NAME or label != tidy(label)]:
            raise ValueError(
                f"A label holds 1 to {LONGEST_NAME} characters, singly spaced: '{unfit[0][:40]}' does not."
            )
        places = {(each.row, each.model) for each in self.imported if each.row < len(self.prompts)}
        if len(places) < len(self.imported):
            raise ValueError("Each imported answer needs a row that exists, and a model has one answer to a row.")
        if (total := len(self.imported) + len(self.prompts) * len(self.contestants)) > MOST_ANSWERS:
            raise ValueError(
                f"An evaluation holds up to {MOST_ANSWERS:,} answers (prompts times models), not {total:,}."
            )
        return self

    @cached_property
    def entrants(self) -> dict[str, Entrant]:
        """The contestants, by label."""
        return dict(zip(self._own_labels(), self.contestants, strict=True))

    @property
    def labels(self) -> list[str]:
        return [*dict.fromkeys(each.model for each in self.imported), *self._own_labels()]

    @property
    def rows(self) -> list[int]:
        """The positions of the rows that are asked, which may be a sample."""
        return evenly(len(self.prompts), self.sample)

    @cached_property
    def questions(self) -> list[int]:
        """For each row, the first row that asks the same thing. Repeats are resampled together."""
        first: dict[str, int] = {}
        return [first.setdefault(row.asked, place) for place, row in enumerate(self.prompts)]

    def checks_for(self, row: int) -> list[Check]:
        own = self.prompts[row]
        given = filter(None, (check.given(own.expected, own.turns[-1]) for check in (*own.checks, *self.checks)))
        return list({check.name: check for check in given}.values())

    @property
    def title(self) -> str:
        tried = f"{len(self.rows):,} of " if len(self.rows) < len(self.prompts) else ""
        size = tried + count(len(self.prompts), "prompt")
        return f"{self.source} ({size})" if self.source else size

    @property
    def model_names(self) -> list[str]:
        return [*(each.model for each in self.contestants), *filter(None, [self.judge])]

    @property
    def queues(self) -> bool:
        """A few rows start at once, unless a check has a model to load in the worker."""
        loads = any(check.checker.loads_model for row in self.rows[:TRIED_ROWS] for check in self.checks_for(row))
        return len(self.rows) > TRIED_ROWS or loads

    def _own_labels(self) -> list[str]:
        """The contestants' labels. A model that is entered twice is named with the settings that differ."""
        labels, systems = [], list(dict.fromkeys(each.system for each in self.contestants if each.system.strip()))
        for each in self.contestants:
            twins = [other for other in self.contestants if other.model == each.model]
            differ = [field for field in (*SETTINGS, "system") if len({getattr(twin, field) for twin in twins}) > 1]
            if len({twin.model_dump_json(include={*differ} - {"seed"}) for twin in twins}) == len(twins):
                differ = [field for field in differ if field != "seed"]  # A drawn seed must not rename it.
            parts = [
                f"{word} {value:{'d' if isinstance(value, int) else 'g'}}"
                for field, word in SETTINGS.items()
                if field in differ and (value := getattr(each, field)) is not None
            ]
            if "system" in differ and each.system in systems:
                parts.append(f"system prompt {systems.index(each.system) + 1}")
            labels.append(tidy(each.label) or tidy(each.model)[-120:] + (f" ({', '.join(parts)})" if parts else ""))
        return labels
