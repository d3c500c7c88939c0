"""The one way from the real rows to anything else: each answer is noised, paid for, and stored before it is used.

Costs are in zero-concentrated privacy, where they add up even if each question depends on the earlier answers.
"""

import json
import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from fractions import Fraction
from typing import Any, NamedTuple

import numpy as np
from scipy.special import ndtri

from discreet.dp.noise import Noise, Sampler, Selector
from discreet.dp.partitions import PartitionSelection
from discreet.model.arrays import Floats, Integers
from discreet.model.errors import GuaranteeError
from discreet.model.progress import tick
from discreet.model.recodings import FEWEST_PEOPLE_TO_NAME

StepLog = Callable[[int, str | None], str | None]
"""Given a step's position and perhaps an answer, returns the first answer that was stored for it."""

CLEAR = 4
"""Standard deviations above zero, which noise alone passes once in 30,000 counts."""

_PARTS = 10**9


class Noisy(NamedTuple):
    values: Floats
    variance: float
    """Of each value's noise."""

    @property
    def deviation(self) -> float:
        return math.sqrt(self.variance)


class ExactQuery(NamedTuple):
    """Whole numbers worked out from the real rows."""

    exact: Callable[[], Integers]
    sensitivity: int
    """The most that one person moves them: in Euclidean length if they are measured, and each if one is chosen."""
    one: int
    """What stands for one row."""


def unstored(_: int, answer: str | None) -> str | None:
    return answer


@dataclass
class Curator:
    """A `share` is always of the whole budget, `rho`."""

    rho: Fraction
    sampler: Sampler
    selector: Selector
    log: StepLog = unstored
    spent: Fraction = Fraction(0)
    position: int = 0

    @property
    def left(self) -> float:
        return float(1 - self.spent / self.rho)

    def measure(self, name: str, query: ExactQuery, share: float) -> Noisy:
        def draw(cost: Fraction) -> Any:
            noise = Noise.costing("Gaussian", query.sensitivity, cost)
            return self.sampler(query.exact(), noise).tolist(), noise.variance

        values, variance = self._step(name, share, draw)
        return Noisy(np.array(values, np.float64) / query.one, variance / query.one**2)

    def choose(self, name: str, scores: ExactQuery, share: float) -> int:
        return int(self._step(name, share, lambda cost: self.selector(scores.exact(), scores.sensitivity, cost)))

    def common_labels(
        self, name: str, weights: Callable[[int], Mapping[str, int]], reach: int, share: float, delta: Fraction
    ) -> dict[str, int]:
        """The labels that pass a noisy threshold, heaviest first. `weights` gives those of at least some weight."""

        def draw(_: Fraction) -> dict[str, int]:
            selection = self.selection(reach, share, delta)
            passed = selection.select(weights(selection.least), self.sampler)
            return dict(sorted(passed.items(), key=lambda pair: (-pair[1], pair[0])))

        return dict(self._step(name, share, draw))

    def selection(self, reach: int, share: float, delta: Fraction) -> PartitionSelection:
        """A person weighs `reach`, so lifts at most that many labels over the least weight.

        Discrete Gaussian noise is over t no more often than normal noise is (Canonne, Kamath and Steinke, 2020), which
        keeps the chance that any of those labels passes below `delta`.
        """
        noise, least = Noise.costing("Gaussian", reach, self._cost(share)), FEWEST_PEOPLE_TO_NAME * reach
        margin = math.ceil(noise.scale * max(0, -ndtri(float(delta / reach))) * (1 + 1e-9))
        return PartitionSelection(least, least + reach + margin, noise)

    def deviation(self, query: ExactQuery, share: float) -> float:
        """Of the noise that measuring would add. It costs nothing."""
        return query.sensitivity / query.one / math.sqrt(2 * self._cost(share))

    def remember(self, name: str, value: int) -> int:
        """A value that owes nothing to the data, but must be the same when a run is resumed."""
        return int(self._step(name, None, lambda _: value))

    def _cost(self, share: float) -> Fraction:
        return self.rho * Fraction(max(1, math.floor(share * _PARTS) - 1), _PARTS)

    def _step(self, name: str, share: float | None, draw: Callable[[Fraction], Any]) -> Any:
        tick()
        if (stored := self.log(self.position, None)) is None:
            cost = Fraction(0) if share is None else self._cost(share)
            if self.spent + cost > self.rho:
                raise GuaranteeError("The measurements would cost more than was charged, so nothing was released.")
            stored = self.log(self.position, json.dumps([name, str(cost), draw(cost)]))
        asked, paid, answer = json.loads(str(stored))
        if asked != name:
            raise GuaranteeError(
                "This run was begun elsewhere, and would go on with other questions than it asked there.",
                "Complete it with the machine and the version that began it.",
            )
        self.spent, self.position = self.spent + Fraction(paid), self.position + 1
        return answer
