"""The method's settings, and its example: generated lists of mentors and mentees. `preferences` reads uploads."""

from typing import Literal, Self

import numpy as np
from numpy.typing import NDArray
from pydantic import Field, model_validator

from steerboard.files.tables import Table
from steerboard.methods import contract
from steerboard.methods.contract import EXAMPLE, RARE
from steerboard.methods.isorropia.layouts import Layout
from steerboard.methods.isorropia.preferences import Unranked

Tastes = Literal["random", "partly shared", "opposed"]
Lists = NDArray[np.int64]  # A row for each person: the other side, best first.


class Settings(contract.Settings):
    unranked: Unranked = Field(
        "come last", title="People left off a list", description="Whether someone can be paired with one they left out."
    )
    time_limit: float = Field(
        30,
        gt=0,
        le=86_400,
        title="Time limit (seconds)",
        description="For each market's search. A search that reaches it is marked unproven.",
        **RARE,
    )
    layout: Layout = Field(
        "automatic", description="Needed only where a grid's numbers could be read two ways.", **RARE
    )
    people: int = Field(100, ge=2, le=2_000, title="People on each side", description="In the example.", **EXAMPLE)
    tastes: Tastes = Field(
        "random", description="In the example. Opposed ones give the most stable pairings to search.", **EXAMPLE
    )

    @model_validator(mode="after")
    def check(self) -> Self:
        if self.tastes == "opposed" and (self.people & (self.people - 1) or self.people > 128):
            raise ValueError("Opposed tastes need 2, 4, 8, 16, 32, 64 or 128 people on each side.")
        return self


def preference_lists(people: int, tastes: Tastes, seed: int) -> tuple[Lists, Lists]:
    if tastes == "opposed":  # Irving and Leather's family, which has very many stable matchings.
        first = np.arange(people)[:, None] ^ np.arange(people)
        return first, first[:, ::-1]
    rng = np.random.default_rng(seed)
    appeal = rng.random((2, 1, people)) * (0.3 if tastes == "partly shared" else 0)
    a, b = (rng.random((2, people, people)) + appeal).argsort(axis=2)
    return a, b


def example_tables(people: int, tastes: Tastes, seed: int) -> list[Table]:
    mentors, mentees = ([f"{side} {number}" for number in range(1, people + 1)] for side in ("Mentor", "Mentee"))
    header = ["name", *(f"choice {number}" for number in range(1, people + 1))]
    sides = zip(("Mentors", "Mentees"), (mentors, mentees), (mentees, mentors), strict=True)
    return [
        Table(
            f"{side}.csv",
            header,
            [[name, *choices] for name, choices in zip(names, np.array(other, object)[lists].tolist(), strict=True)],
            roles={"who": 0},
        )
        for (side, names, other), lists in zip(sides, preference_lists(people, tastes, seed), strict=True)
    ]
