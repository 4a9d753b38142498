"""Simulated models, answers and voters. The voters like long answers, so style control has something to show."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from steerboard.votes.battles import battles_of

SOURCE = "Simulated votes"
NOTE = "These models, answers and votes are simulated."
CATEGORIES = ("Writing", "Reasoning", "Coding")
QUESTIONS, VOTES_A_QUESTION, LENGTH_LIKING = 240, 5, 1.1


class Simulated(NamedTuple):
    skills: tuple[float, float, float]
    sentences: int
    seconds: float
    cost: float


MODELS = {
    "Simulated large": Simulated((1.1, 1.5, 1.2), 5, 6.0, 0.0090),
    "Simulated wordy": Simulated((0.5, 0.1, 0.0), 11, 7.5, 0.0042),
    "Simulated coder": Simulated((-0.4, 0.5, 1.5), 4, 2.6, 0.0021),
    "Simulated medium": Simulated((0.5, 0.4, 0.3), 5, 2.9, 0.0016),
    "Simulated terse": Simulated((0.6, 0.8, 0.6), 2, 1.1, 0.0011),
    "Simulated small": Simulated((-0.5, -0.9, -0.8), 4, 0.8, 0.0002),
}


def example(seed: int) -> pd.DataFrame:
    rng, names, records = np.random.default_rng(seed), list(MODELS), []
    for number in range(1, QUESTIONS + 1):
        topic, answers, appeal = (number - 1) % len(CATEGORIES), {}, {}
        for name, model in MODELS.items():
            sentences = max(1, round(model.sentences * (stretch := rng.lognormal(0, 0.35))))
            appeal[name] = model.skills[topic] + LENGTH_LIKING * np.log(sentences) + rng.normal(0, 0.5)
            text = " ".join(["This sentence stands in for part of an answer."] * sentences)
            answers[name] = {"model": name, "answer": text, "seconds": round(model.seconds * stretch, 2)}
            answers[name]["cost"] = round(model.cost * stretch, 6)
        about = {"question_id": number, "category": CATEGORIES[topic], "prompt": f"Simulated question {number}"}
        for _ in range(VOTES_A_QUESTION):
            a, b = (names[place] for place in rng.choice(len(names), 2, replace=False))
            lead = appeal[a] - appeal[b] + rng.logistic()
            record = {f"{field}_a": value for field, value in answers[a].items()}
            record |= {f"{field}_b": value for field, value in answers[b].items()}
            record["winner"] = "tie" if abs(lead) < 0.4 else "model_a" if lead > 0 else "model_b"
            records.append(record | about)
    return battles_of(records)
