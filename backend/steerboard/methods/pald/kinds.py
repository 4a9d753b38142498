"""The kinds of writing that the detector knows. A text that is plainly of one is judged by that kind's own level."""

from collections.abc import Sequence

import numpy as np
from pydantic import BaseModel

from steerboard.methods.pald.authorship import Voices
from steerboard.methods.pald.share import Array
from steerboard.training.probe import Probe

SUREST = 0.97  # Any text may be of a new kind.
LONG = 24  # Sentences. More of them make a kind no plainer.


class Kind(BaseModel):
    name: str
    resemblance: Probe  # From a text's mean state: 1 for this kind and 0 for the others, whoever wrote it.
    voices: Voices


def plainness(resemblances: Array, sentences: int) -> list[float]:
    """How plainly a text is of the kind that it resembles most."""
    *_, second, first = np.sort(resemblances)
    distance = np.linalg.norm(resemblances - (resemblances == first))
    return [min(first, 1), second, np.log(distance + 0.05), np.log(min(sentences, LONG))]


def likeliest(kinds: Sequence[Kind], familiar: Probe, resemblances: Array, sentences: int) -> tuple[float, Voices]:
    """The chance that the text is of a known kind at all, and the likeliest kind's voices."""
    chance = 1 / (1 + np.exp(-familiar.log_odds(plainness(resemblances, sentences))))
    return min(float(chance), SUREST), kinds[int(resemblances.argmax())].voices
