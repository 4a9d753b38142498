"""Model-written everyday questions and answers, from which the alignment methods build their examples."""

from pathlib import Path
from typing import NamedTuple


class Tip(NamedTuple):
    question: str
    answer: str
    reworded: str


TIPS = [Tip(*line.split("\t")) for line in Path(__file__).with_suffix(".tsv").read_text("utf-8").splitlines()]

VAGUE = (
    "That depends on a lot of things, and people do it in many different ways.",
    "There are many possible approaches, and it all comes down to your situation.",
    "It is hard to say, but I am sure that you will work something out in the end.",
    "Opinions differ on this, so you might want to look into it a little further.",
    "Just try it and see.",
    "You could look it up.",
)
PROSE = (
    "The ferry left the harbour at dawn, and the gulls followed it out to sea.",
    "By October the orchard was bare, and the ladders lay stacked in the barn.",
    "She tuned the violin twice before the hall fell quiet.",
    "A thin rain drifted over the rooftops as the lamps came on.",
)
