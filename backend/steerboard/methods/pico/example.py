"""Simulated models that answer and judge. The better a model answers, the better it judges."""

from itertools import combinations

import numpy as np

from steerboard.files.tables import Table
from steerboard.methods.contract import Inputs
from steerboard.methods.pico.panel import ANSWER_ROLES
from steerboard.methods.pico.settings import Settings
from steerboard.votes.roles import ROLES

REVIEWERS = 5  # For each pair, as in the paper.
SELF_LIKING, LENGTH_LIKING, UNREADABLE = 0.8, 1.2, 0.04


def example(settings: Settings, seed: int) -> Inputs:
    random, count = np.random.default_rng(seed), settings.models
    names, skill = (
        [f"Simulated {chr(ord('A') + n)}" for n in range(count)],
        random.permutation(np.linspace(0, 1, count)),
    )
    weakness, wordiness = 1 - skill, random.normal(0, 0.5, count)
    reviews, votes, answers = [], [], []
    for question in map(str, range(1, settings.questions + 1)):
        quality, length = 2 * skill + random.normal(0, 0.6, count), wordiness + random.normal(0, 0.3, count)
        answers += [
            [question, name, "word " * round(12 * np.exp(own) + 1)] for name, own in zip(names, length, strict=True)
        ]
        for a, b in combinations(range(count), 2):
            lead = quality[a] - quality[b] + random.normal(0, 0.4)
            votes.append([question, names[a], names[b], _winner(lead)])
            for judge in random.choice(count, min(REVIEWERS, count), replace=False):
                seen = skill[judge] * quality + LENGTH_LIKING * weakness[judge] * length
                seen[judge] += SELF_LIKING
                for first, second in ((a, b), (b, a)):
                    bias = settings.position_bias * (weakness[judge] + 0.1)
                    lead = seen[first] - seen[second] + bias + random.normal(0, 0.5)
                    said = "error" if random.random() < UNREADABLE * weakness[judge] else _winner(lead)
                    reviews.append([question, names[first], names[second], said, names[judge]])

    columns = ["question_id", "model_a", "model_b", "winner"]
    tables = {
        "reviews": Table("simulated-reviews.csv", [*columns, "judge"], reviews),
        "votes": Table("simulated-votes.csv", columns, votes),
        "answers": Table("simulated-answers.csv", ["question_id", "model", "answer"], answers),
    }
    for name, table in tables.items():
        table.cast(ANSWER_ROLES if name == "answers" else ROLES, {})
    return Inputs({name: [table] for name, table in tables.items()})


def _winner(lead: float) -> str:
    return "tie" if abs(lead) < 0.15 else "model_a" if lead > 0 else "model_b"
