"""A figure as it is released: its interval widened for bias, judged against the figure, and rounded to its noise."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from typing import NamedTuple

import numpy as np

from discreet.dp.intervals import Estimates
from discreet.dp.queries import Query
from discreet.model.arrays import Floats

MOST_MARGIN = 0.2
"""Of the figure, on either side. A house rule: a relativity known less well than this cannot set a price."""
MOST_BIAS = 0.05
"""Of the figure. A house rule, and stricter, because bias is estimated and never averages out."""

_UNEVENNESS = 2
"""One group is allowed to lose this many times the whole table's share of rows to the caps."""


class CappingLoss(NamedTuple):
    """What the caps on rows and weights take from a total, as shares of what they leave."""

    likely: float = 0.0
    most: float = 0.0

    @property
    def is_large(self) -> bool:
        """Enough to make a group's total unusable by itself."""
        return self.likely > MOST_BIAS or self.most * _UNEVENNESS > MOST_MARGIN


class Excess(NamedTuple):
    """What the search for a column's bounds puts beyond one of them."""

    mean: float = 0.0
    """For each row that lies there. It is zero where no tail was fitted, and infinite where nothing showed at all."""
    unseen: float = 0.0
    """The share of the column's total that lies where people are too few to show."""
    is_found: bool = False
    """The bound was chosen to leave only a few rows outside."""


class ClampingBias(NamedTuple):
    """In a figure's own units."""

    fall: Floats | float = 0.0
    rise: Floats | float = 0.0
    """The most that it would move without the clamps."""
    likely: Floats | float = 0.0


def finished(query: Query, noisy: Estimates, clamping: ClampingBias, lost: CappingLoss, digits: int) -> Estimates:
    """`digits` of the margin are kept."""
    centre, (fall, rise, likely), size = noisy.estimate, clamping, np.nan_to_num(np.abs(noisy.estimate))
    low, high = np.fmin(noisy.low, centre), np.fmax(noisy.high, centre)
    margin = (high - low) / 2
    if query.kind == "people" and not query.shape:
        lost = CappingLoss()
    biased = likely + lost.likely * size > MOST_BIAS * size
    if query.is_total:
        missing = centre * lost.most * (_UNEVENNESS if query.shape or query.tally.where or query.tails else 1)
        fall, rise = fall + np.maximum(-missing, 0), rise + np.maximum(missing, 0)
    else:
        fall, rise = fall + lost.likely * size, rise + lost.likely * size
        # A band that lies outside the bounds leaves no room for an interval.
        low, high = np.where(low < high, low, -np.inf), np.where(low < high, high, np.inf)
    low, high = low - fall, high + rise
    usable = noisy.usable & ~biased & (np.maximum(high - centre, centre - low) <= MOST_MARGIN * size) & (size > 0)
    if query.kind == "proportion":
        low, high = np.maximum(low, 0), np.minimum(high, 1)
    if query.kind in ("count", "people"):
        centre, usable, margin = (
            np.round(centre, 8),
            usable & (centre >= 0.5),
            np.where(margin < 1, margin, np.maximum(margin, 10)),
        )
    if query.grid:
        return Estimates(centre, low, high, usable)
    margin = np.where(np.isfinite(margin), margin, 10 * size)
    centre = _rounded(centre, margin, digits, np.rint)
    low, high = _rounded(low, margin, 2, np.floor), _rounded(high, margin, 2, np.ceil)
    return Estimates(centre, np.fmin(low, centre), np.fmax(high, centre), usable)


def unusable_shares(counts: Iterable[tuple[str, float, int]]) -> dict[str, float]:
    """For each statistic, from counts of its usable figures and of them all."""
    usable, figures = defaultdict[str, float](float), defaultdict[str, int](int)
    for statistic, good, count in counts:
        usable[statistic] += good
        figures[statistic] += count
    return {statistic: 1 - usable[statistic] / max(count, 1) for statistic, count in figures.items()}


def _rounded(values: Floats, margin: Floats, digits: int, rounding: Callable[[Floats], Floats]) -> Floats:
    """To that many digits of the margin."""
    places = digits - 1 - np.floor(np.log10(np.where(margin > 0, margin, 1)))
    up, down = 10.0 ** np.maximum(places, 0), 10.0 ** np.maximum(-places, 0)
    return np.where(margin > 0, rounding(values * up / down) * down / up, values) + 0.0
