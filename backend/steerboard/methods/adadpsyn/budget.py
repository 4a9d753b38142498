"""The noise that each set of examples needs, and what the run adds to its table's ledger."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from steerboard.core.errors import InputError
from steerboard.methods.adadpsyn import accountant
from steerboard.methods.adadpsyn.accountant import Array
from steerboard.methods.adadpsyn.aggregators import Adaptive, FixedRadius
from steerboard.methods.adadpsyn.data import OWN, TANG, Records, Settings
from steerboard.store import ledger


class Release(NamedTuple):
    method: str
    epsilon: float
    aggregator: Adaptive | FixedRadius
    cost: Array

    @property
    def name(self) -> str:
        return f"{self.method}, ε {self.epsilon:g}"


class Budget:
    """The noise and the cost of every set. Labels have separate pools, so the smallest pool decides the cost."""

    def __init__(self, records: Records, settings: Settings) -> None:
        self._records, self._settings, self._account = records, settings, settings.account.strip().casefold()
        self._rate = settings.groups * settings.group_size / min(map(len, records.pools.values()))
        self.releases = [release for level in settings.levels for release in self._releases_at(level)]
        self.cost = np.sum([release.cost for release in self.releases], axis=0)

    def epsilon(self, *costs: Any) -> float:
        """The ε that these RDP costs come to together."""
        return accountant.epsilon(np.sum(costs, axis=0), self._settings.delta)

    def check_limit(self) -> None:
        self._refuse_past_limit([*self._spent(), self.cost])

    def charge(self, key: str) -> tuple[float, int]:
        """Charge the whole run before any row is read. Return the table's ε so far, and its number of runs.

        The entry is made before the check, so that two runs at once cannot both slip under the limit.
        """
        new = ledger.enter(key, self._records.digest, self._account, self.cost.tolist(), self._records.fingerprints)
        charges = self._spent()
        try:
            if new:
                self._refuse_past_limit(charges)
        except InputError:
            ledger.withdraw(key)
            raise
        return self.epsilon(*charges), len(charges)

    def _spent(self) -> list[list[float]]:
        return ledger.charges(self._records.digest, self._account, self._records.fingerprints)

    def _releases_at(self, level: float) -> list[Release]:
        settings, steps = self._settings, self._settings.tokens * self._settings.shots
        fixed = accountant.adaptive_rho(settings.radius_noise, settings.count_noise, math.inf, settings.shrinkings)
        if (rho := accountant.largest_rho(level, settings.delta, self._rate, steps)) <= fixed:
            one, least = (self.epsilon(accountant.cost(fixed, self._rate, n)) for n in (1, steps))
            what = "even one token" if one >= level else f"{steps} tokens a label"
            remedy = "Raise it" if level == settings.epsilon else "Switch the comparison off"
            raise InputError(
                f"ε {level:g} is too small for {what}: these settings need more than {least:.2f}. {remedy}, add rows "
                "to the smallest label, or ask for fewer tokens."
            )
        sum_noise = math.sqrt((settings.shrinkings + 1) / (2 * (rho - fixed)))
        own = Adaptive(settings.radius_noise, settings.count_noise, sum_noise, settings.shrinkings, settings.margin)
        cost = accountant.cost(rho, self._rate, steps)
        both = [Release(OWN, level, own, cost), Release(TANG, level, FixedRadius((2 * rho) ** -0.5), cost)]
        return both if settings.comparison else both[:1]

    def _refuse_past_limit(self, charges: Sequence[Any]) -> None:
        limit, total = self._settings.limit, self.epsilon(*charges)
        if limit is not None and total > limit:
            raise InputError(f"This run would take the table's ledger to ε {total:.2f}, past your limit of {limit:g}.")
