"""Made-up reports, in which each paragraph holds facts of the same kinds, so that the others distract."""

import random

from steerboard.methods.contract import Inputs, table_of
from steerboard.methods.longpo.documents import ROLES
from steerboard.methods.longpo.settings import Settings

STEMS = ("Alder", "Brack", "Corn", "Dun", "Elm", "Fen", "Gorse", "Hazel", "Ivy", "Kel", "Lark", "Marl", "Nettle", "Orr")
ENDINGS = ("bury", "wick", "mouth", "stead", "holm")
TRADES = ("wool", "cider", "slate", "honey", "rope", "salt", "glass", "paper", "cheese", "timber", "copper", "linen")
BUILDINGS = ("lighthouse", "windmill", "library", "clock tower", "theatre", "granary", "observatory", "aqueduct")
PARAGRAPH = (
    "{town} lies {miles} miles from the county seat, and has long lived by its {trade}. Visitors come mostly for the "
    "{building}, which was finished in {year}. The last survey counted {houses} houses there."
)
QUESTIONS = {
    "year": "In which year was the {building} of {town} finished?",
    "houses": "How many houses did the last survey count in {town}?",
    "trade": "What has {town} long lived by?",
}
TOWNS, REPORTS = 6, 48


def example(settings: Settings, seed: int) -> Inputs:
    rng, rows = random.Random(seed), []
    for _ in range(REPORTS):
        facts = {
            "town": [stem + rng.choice(ENDINGS) for stem in rng.sample(STEMS, TOWNS)],
            "trade": rng.sample(TRADES, TOWNS),
            "building": rng.choices(BUILDINGS, k=TOWNS),
            "miles": list(map(str, rng.sample(range(2, 60), TOWNS))),
            "year": list(map(str, rng.sample(range(1700, 1950), TOWNS))),
            "houses": list(map(str, rng.sample(range(100, 999), TOWNS))),
        }
        towns = [dict(zip(facts, values, strict=True)) for values in zip(*facts.values(), strict=True)]
        text = "\n\n".join(PARAGRAPH.format(**town) for town in towns)
        for town, (asked, question) in zip(rng.sample(towns, len(QUESTIONS)), QUESTIONS.items(), strict=True):
            rows.append([text, question.format(**town), town[asked]])
    return Inputs({"documents": [table_of("made-up towns.csv", ["text", "question", "answer"], rows, ROLES)]})
