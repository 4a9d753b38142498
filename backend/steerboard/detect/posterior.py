"""Who wrote each sentence, given the encoder's evidence: a linear-chain conditional random field.

Authors write in runs, and most texts have one author throughout. The encoder can also be wrong about a whole text at
once, so a hidden offset is added to all of a text's evidence. Without it, the intervals would be too narrow.
"""

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel
from scipy.special import logsumexp, softmax

Array = NDArray[np.float64]

OFFSETS = np.linspace(-4, 4, 33)  # In standard deviations.
SHARES = np.linspace(0, 1, 201)
USUAL, LONGEST = 100, 400  # A sentence's length in characters. Beyond LONGEST, it gains no more weight.


class AuthorModel(BaseModel):
    """Evidence and lengths have sentences on their last axis, and may have texts on the one before."""

    slope: float = 0.5
    boundary: float = 0  # The evidence that favours neither author.
    gap: float = 4  # The distance between the two authors' usual evidence.
    length_power: float = 0.7
    offset_spread: float = 0.7
    switch_cost: float = 2
    all_human: float = 0  # These two are the log weights that a text by one author gets, besides the chain's.
    all_llm: float = 0

    def log_likelihood(self, evidence: Array, lengths: Array, by_llm: NDArray[np.bool_]) -> Array:
        gains, offsets = self._potentials(evidence, lengths)
        switches = np.diff(by_llm).sum(-1)
        pure = np.logaddexp(0, np.where(by_llm[..., 0], self.all_llm, self.all_human))
        paths = (gains * by_llm).sum(-1) + np.where(switches, -self.switch_cost * switches, pure)
        return logsumexp(paths + offsets, 0) - logsumexp(self._log_parts(gains) + offsets, (0, 1))

    def posterior(self, evidence: Array, lengths: Array) -> tuple[Array, Array, float]:
        """For one text, the probabilities that an LLM wrote each sentence, each share in SHARES, and nothing."""
        gains, offsets = self._potentials(evidence, lengths)
        parts = self._log_parts(gains)
        chain, human, llm = softmax(parts + offsets)
        log_odds = self._forward(gains)[0] + self._forward(gains[:, ::-1])[0][:, ::-1] - gains
        by_llm = chain @ np.exp(-np.logaddexp(0, -log_odds)) + llm.sum()
        shares = chain @ self._shares(gains, lengths)
        shares[[0, -1]] += human.sum(), llm.sum()
        return by_llm, shares, float(human.sum() + chain @ np.exp(-parts[0]))

    def _potentials(self, evidence: Array, lengths: Array) -> tuple[Array, Array]:
        """For each offset: the log weight gained by giving each sentence to the LLM, and the base log weight.

        Both assume that evidence is normally distributed around its author's level.
        """
        shifted = np.add.outer(self.offset_spread * OFFSETS, evidence - self.boundary)
        weights = self.slope * (np.minimum(lengths, LONGEST) / USUAL) ** self.length_power
        misfit = (weights / self.gap * (shifted + self.gap / 2) ** 2).sum(-1)
        return weights * shifted, -(misfit.T + OFFSETS**2).T / 2

    def _log_parts(self, gains: Array) -> Array:
        """The log weights of the chain's labellings together, of the wholly human one, and of the wholly LLM one."""
        whole = gains.sum(-1)
        return np.stack([self._forward(gains)[1], np.full_like(whole, self.all_human), whole + self.all_llm])

    def _forward(self, gains: Array) -> tuple[Array, Array]:
        """Each sentence's log-odds given those before it, and the log weight of all labellings."""
        log_odds, log_total = gains.copy(), np.zeros(gains.shape[:-1])
        for place in range(1, gains.shape[-1]):
            before = log_odds[..., place - 1]
            to_human = np.logaddexp(0, before - self.switch_cost)
            log_odds[..., place] += np.logaddexp(before, -self.switch_cost) - to_human
            log_total += to_human
        return log_odds, log_total + np.logaddexp(0, log_odds[..., -1])

    def _shares(self, gains: Array, lengths: Array) -> Array:
        """By offset, the chain's distribution over SHARES: a forward pass that also counts the LLM's characters."""
        steps = np.diff(np.rint(np.cumsum(lengths) / lengths.sum() * (len(SHARES) - 1)).astype(int), prepend=0)
        human, llm = np.zeros((2, len(gains), len(SHARES)))
        human[:, 0] = llm[:, 0] = 1
        switch = np.exp(-self.switch_cost)
        for place, step in enumerate(steps):
            if place:
                human, llm = human + switch * llm, llm + switch * human
            llm = np.roll(llm, step, 1) * np.exp(gains[:, place, None])
            total = (human + llm).sum(1, keepdims=True)
            human, llm = human / total, llm / total
        return human + llm


def best_interval(probabilities: Array, width_cost: float) -> tuple[float, float]:
    """The range of SHARES whose probability most exceeds the cost of its width.

    For a given coverage over many texts, these intervals are the narrowest on average. Giving each text the same
    coverage would stretch nearly all of them across the scale, to reach a small probability at its other end.
    """
    through = np.cumsum(probabilities) - width_cost * SHARES
    before = through - probabilities
    end = int((through - np.minimum.accumulate(before)).argmax())
    return float(SHARES[before[: end + 1].argmin()]), float(SHARES[end])
