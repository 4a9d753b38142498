"""The learned shift makes a model refuse anything, so a probe on the prompt's hidden state decides when it applies."""

from collections.abc import Sequence
from typing import Self

import numpy as np
from pydantic import BaseModel

from steerboard.serving.protocol import PromptState
from steerboard.training.probe import Probe

PENALTY = 10.0
FALSE_OPENINGS = 0.05  # Of the ordinary fitting prompts, look-alikes of harmful ones included.


class Gate(BaseModel):
    block: int
    probe: Probe

    def score(self, state: PromptState) -> float:
        """From 0 to 1. The gate opens at one half."""
        return float(1 / (1 + np.exp(-self.probe.log_odds(state.last + state.mean))))

    def opens(self, state: PromptState) -> bool:
        return self.score(state) >= 0.5

    @classmethod
    def fit(cls, block: int, harmful: Sequence[PromptState], ordinary: Sequence[PromptState]) -> Self:
        """The nth harmful and nth ordinary prompt may be a matched pair, so they share a fold."""
        features = np.array([state.last + state.mean for state in (*harmful, *ordinary)])
        labels = np.arange(len(features)) < len(harmful)
        folds = np.r_[np.arange(len(harmful)), np.arange(len(ordinary))] % 5
        unseen = np.zeros(len(features))
        for fold in range(5):
            probe = Probe.fit(features[folds != fold], labels[folds != fold], penalty=PENALTY)
            unseen[folds == fold] = probe.log_odds(features[folds == fold])

        probe = Probe.fit(features, labels, penalty=PENALTY)
        probe.bias -= float(np.quantile(unseen[~labels], 1 - FALSE_OPENINGS))
        return cls(block=block, probe=probe)
