"""Within a leaf, the log-odds of a binary split rise with a score: one parameter, where a tree would spend many.

A split that has a score of its own has a slope of its own. An ordered column has one score, and each of its splits may
have too few rows to show it, which would weaken every correlation. So they share one slope: the log-odds rise with the
score times the distance between the two parts, as they do for a normal outcome.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from discreet.model.arrays import Floats, Integers
from discreet.model.kernels import step
from discreet.synthesis.learning.scores import SCORE_BINS
from discreet.synthesis.learning.trees import Forest, LeafBins

_MOST_LOG_ODDS = 3.0
_NEWTON_STEPS = 4


class SlopeFeature(NamedTuple):
    feature: int
    """The score's place among the features."""
    level: Floats
    """The score in each of its bins."""
    height: Floats
    """Where each cell lies on the score's scale; NaN for a cell that the score says nothing about."""
    is_log_odds: bool = False
    """The score is shrunk already, so a slope above 1 would only fit luck."""


class LeafSlopes(NamedTuple):
    feature: Integers
    """For each binary split, its score's place among the features."""
    score: Integers
    """And its row of `level`."""
    level: Floats
    slope: Floats
    """For each binary split. Until it is `fitted`, it is the distance between the parts."""
    centre: Floats
    """The mean score in each leaf."""
    most: Floats
    """For each score, the most that its slope may be."""

    @classmethod
    def of(cls, scores: Sequence[SlopeFeature], parts: Integers, sizes: Integers) -> "LeafSlopes":
        """`parts` holds the low, middle and high cell of each binary split. Each follows the last score to part it."""
        feature, which, slope = np.zeros(len(parts), np.int64), np.zeros(len(parts), np.int64), np.zeros(len(parts))
        level, most = np.zeros((max(len(scores), 1), SCORE_BINS)), np.zeros(max(len(scores), 1))
        for index, score in enumerate(scores):
            unknown, rows, total = (
                np.diff(np.append(0, np.cumsum(each))[parts])
                for each in (np.isnan(score.height), sizes, np.nan_to_num(score.height) * sizes)
            )
            distance = np.diff(total / rows.clip(min=1))[:, 0] * (unknown == 0).all(axis=1) * (rows > 0).all(axis=1)
            own = np.abs(distance) > (0.999 if score.is_log_odds else 0)
            feature[own], which[own], slope[own] = score.feature, index, distance[own]
            level[index, : len(score.level)], most[index] = score.level, 1.0 if score.is_log_odds else np.inf
        return cls(feature, which, level, slope, np.zeros(0), most)

    def fitted(self, forest: Forest, kept: LeafBins) -> "LeafSlopes":
        """One step of Newton's method. Each leaf's chance then moves until its rows' have their true mean."""
        (split, leaf, index), (weight, total) = (
            kept.places[: kept.used[0]].T.astype(np.intp),
            kept.sums[: kept.used[0]].T,
        )

        def by_leaf(values: Floats) -> Floats:
            return np.bincount(leaf, values, len(forest.mean))  # type: ignore[return-value]

        score = self.score[split]
        level, chance = self.level[score, index], forest.mean[leaf]
        centre = by_leaf(weight * level) / (by_leaf(weight) + 1e-300)
        lead = (level - centre[leaf]) * self.slope[split]
        gradient = np.bincount(score, (total - weight * chance) * lead, len(self.most))
        curvature = np.bincount(score, weight * chance * (1 - chance) * lead * lead, len(self.most))
        slope = (gradient / (curvature + 1e-9)).clip(0, self.most)
        odds, totals = odds_ratio(slope[score] * lead), by_leaf(total)
        for _ in range(_NEWTON_STEPS if len(leaf) else 0):
            chance = shifted_chance(forest.mean[leaf], odds)
            expected, variance = by_leaf(weight * chance), by_leaf(weight * chance * (1 - chance))
            forest.mean[:] = shifted_chance(forest.mean, odds_ratio((totals - expected) / (variance + 1e-9)))
        return self._replace(slope=self.slope * slope[self.score], centre=centre)


@step
def odds_ratio(log_odds: Any) -> Any:
    """Of a number or an array. Padé's approximation is within 4% of the exponential here, and far quicker."""
    bounded = np.minimum(np.maximum(log_odds, -_MOST_LOG_ODDS), _MOST_LOG_ODDS)
    even, odd = 120 + 12 * bounded * bounded, bounded * (60 + bounded * bounded)
    return (even + odd) / (even - odd)


@step
def shifted_chance(chance: Any, ratio: Any) -> Any:
    """The chance whose odds are `ratio` times as high."""
    return chance * ratio / (chance * ratio + (1 - chance))
