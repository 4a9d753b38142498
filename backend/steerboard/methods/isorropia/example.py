"""The built-in example: generated preference lists of mentors and mentees."""

from typing import Literal

import numpy as np
from numpy.typing import NDArray

from steerboard.files.tables import Table

Tastes = Literal["random", "partly shared", "opposed"]
Lists = NDArray[np.int64]  # A row for each person: the other side, best first.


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
