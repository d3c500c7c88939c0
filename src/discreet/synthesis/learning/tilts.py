"""Within a leaf, rows with a higher score lean to the upper part of an ordered column.

Each halving alone may have too few rows to show this, which would weaken every correlation. So all share one slope:
the log-odds rise with the score times the distance between the two parts, as they do for a normal outcome.
"""

import math
from typing import NamedTuple

import numpy as np

from discreet.model.arrays import Floats, Integers
from discreet.model.kernels import kernel
from discreet.synthesis.learning.splits import Examples
from discreet.synthesis.learning.trees import Forest, leaf_of

_MOST_LOG_ODDS = 3.0


class Lean(NamedTuple):
    feature: int
    """The score's place among the features."""
    level: Floats
    """The score in each of its bins."""
    height: Floats
    """Where each cell lies on the score's scale; NaN for a cell that the score says nothing about."""


class Tilt(NamedTuple):
    feature: int
    level: Floats
    slope: Floats
    """For each halving. Until `settled`, it is the distance between the parts."""
    centre: Floats
    """The mean score in each leaf."""
    weight: Floats
    spread: Floats
    """Each leaf's sum of squares of the score, times the distance between the parts."""
    sums: Floats
    """The gradient and the curvature of the likelihood, for the shared slope."""

    @classmethod
    def of(cls, lean: Lean | None, parts: Integers, sizes: Integers, nodes: int) -> "Tilt":
        """`parts` holds the low, middle and high cell of each halving."""
        feature, level, height = lean or Lean(0, np.zeros(1), np.full(len(sizes), np.nan))
        unknown, rows, total = (
            np.diff(np.append(0, np.cumsum(each))[parts])
            for each in (np.isnan(height), sizes, np.nan_to_num(height) * sizes)
        )
        distance = np.diff(total / rows.clip(min=1))[:, 0] * (unknown == 0).all(axis=1) * (rows > 0).all(axis=1)
        return cls(feature, level, distance, np.zeros(nodes), np.zeros(nodes), np.zeros(nodes), np.zeros(2))

    def settled(self, forest: Forest) -> tuple[Forest, "Tilt"]:
        """Tilting draws a leaf's mean chance towards a half, so its log-odds are first stretched to make up for it."""
        shared, nodes, nothing = max(self.sums[0], 0) / (self.sums[1] + 1e-9), len(forest.mean), np.zeros(0)
        variance = (shared**2 * self.spread[:nodes] / (self.weight[:nodes] + 1e-9)).clip(max=_MOST_LOG_ODDS**2)
        upper, lower = (chance.clip(0) ** np.sqrt(1 + 0.35 * variance) for chance in (forest.mean, 1 - forest.mean))
        tilt = Tilt(
            self.feature, self.level, self.slope * shared, self.centre[:nodes].copy(), nothing, nothing, nothing
        )
        return forest._replace(mean=upper / (upper + lower)), tilt


@kernel
def measure_tilt(tilt: Tilt, examples: Examples, forest: Forest, halving: int, rows: Integers) -> None:
    """Add one halving's rows to the sums."""
    distance, gradient, curvature = tilt.slope[halving], 0.0, 0.0
    for row in rows:
        leaf = leaf_of(forest.nodes, forest.sets, halving, examples.bins, row)
        tilt.weight[leaf] += examples.weight[row]
        score = tilt.level[examples.bins[row, tilt.feature]]
        tilt.centre[leaf] += (score - tilt.centre[leaf]) * examples.weight[row] / tilt.weight[leaf]
    for row in rows:
        leaf = leaf_of(forest.nodes, forest.sets, halving, examples.bins, row)
        chance, lead = forest.mean[leaf], tilt.level[examples.bins[row, tilt.feature]] - tilt.centre[leaf]
        tilt.spread[leaf] += examples.weight[row] * (distance * lead) ** 2
        gradient += examples.weight[row] * (examples.outcome[row] - chance) * lead
        curvature += examples.weight[row] * chance * (1 - chance) * lead * lead
    tilt.sums[0] += distance * gradient
    tilt.sums[1] += distance * distance * curvature


@kernel
def tilted(chance: float, log_odds: float) -> float:
    raised = chance * math.exp(min(max(log_odds, -_MOST_LOG_ODDS), _MOST_LOG_ODDS))
    return raised / (raised + 1 - chance)
