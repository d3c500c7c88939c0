"""Boosted trees on binned columns. The rows to score go down each tree as it grows, so no model is kept."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from discreet.evaluation.columns import AlignedColumn, Array
from discreet.evaluation.link_functions import LinkFunction, mean_and_slope, score_of
from discreet.evaluation.vectors import add_to_bin, aligned_empty
from discreet.model.kernels import in_threads, kernel

_BINS = 120
_LARGEST_STEP = 2.0
_ROWS_A_PASS, _COLUMNS_A_PASS = 2_000, 16
"""The bins of so many columns stay in the processor's first cache, and so many rows in its second."""
_GRADIENT, _CURVATURE, _ROWS = 0, 1, 2
# Sorting k categories by the sign of pure noise gains 2k/pi on average.
_GAIN_BY_CHANCE = 2 / np.pi


class BoostingParams(NamedTuple):
    rounds: int
    depth: int
    rate: float
    smallest_leaf: int


class Binned(NamedTuple):
    bins: Array
    """Rows by columns."""
    starts: Array
    """Where each column's bins start in a histogram of all the columns, and where the last one's end."""
    is_category: Array

    @classmethod
    def of(cls, columns: Sequence[AlignedColumn]) -> "Binned":
        bins = in_threads(lambda column: column.bins(_BINS), columns)
        starts = np.cumsum([0, *(int(column.max()) + 1 for column in bins)])
        return cls(np.array(bins).T.copy(), starts, np.array([column.kind == "category" for column in columns]))

    def take(self, *rows: Array) -> "Binned":
        return self._replace(bins=self.bins.take(np.concatenate(rows), axis=0))


class _Growth(NamedTuple):
    """How one tree is grown."""

    params: BoostingParams
    dispersion: float
    pull: float
    """Towards a step of zero, as a curvature that every leaf is given."""
    largest_step: float


class _Buffers(NamedTuple):
    histograms: Array
    """One for each node that is waiting. A bin holds its gradient, its curvature and its rows, and a fourth float."""
    rows: Array
    """Each node's are together, rising."""
    spare: Array


_Sums = tuple[float, float, float]
"""Gradient, curvature and rows."""


def boosted_scores(
    binned: Binned, target: Array, link: LinkFunction, params: BoostingParams, weights: Array | None = None
) -> Array:
    """Learn from the first `len(target)` rows, and score the others."""
    known, rows = len(target), len(binned.bins)
    if weights is not None and (np.ptp(weights) == 0 or not weights.any()):
        weights = None
    scores = np.full(rows, score_of(link, float(np.average(target, weights=weights))))
    histograms = aligned_empty((params.depth + 1, binned.starts[-1], 4), np.float64)
    buffers = _Buffers(histograms, *np.empty((2, rows), np.uint32))
    for _ in range(params.rounds):
        mean, slope = mean_and_slope(link, scores[:known])
        residuals = target - mean
        if weights is not None:
            residuals, slope = residuals * weights, slope * weights
        curvature = max(slope.sum(), 1e-300)
        growth = _Growth(
            params,
            dispersion=np.einsum("i,i", residuals, residuals) / curvature,
            pull=params.smallest_leaf * curvature / known,
            largest_step=np.inf if link == "identity" else _LARGEST_STEP,
        )
        _add_tree(binned, residuals, slope, growth, buffers, scores)
    return scores[known:]


@kernel
def _add_tree(
    binned: Binned, residuals: Array, slope: Array, growth: _Growth, buffers: _Buffers, scores: Array
) -> None:
    """Grow a tree depth first, and add each leaf's step to the scores of its rows."""
    histograms, rows, spare = buffers
    for row in range(len(rows)):
        rows[row] = row
    _fill(histograms[0], binned, residuals, slope, rows[: len(residuals)])
    goes_right, every_bin = np.zeros(256, np.uint8), np.ones(256, np.uint8)
    # Each node's level, and where its rows start, where those to learn from end, and where those to score end.
    stack = [(0, 0, len(residuals), len(rows))]
    while stack:
        level, start, known, end = stack.pop()
        histogram = histograms[len(stack)]
        whole = _sum_bins(histogram, 0, binned.starts[1], every_bin)
        column = _choose_split(binned, histogram, whole, growth, goes_right)
        if column < 0 or level + 1 == growth.params.depth:
            column = max(column, 0)  # with no split, no bin goes right
            right = _sum_bins(histogram, binned.starts[column], binned.starts[column + 1], goes_right)
            left = whole[0] - right[0], whole[1] - right[1], whole[2] - right[2]
            steps = _step(left, growth), _step(right, growth)
            for row in rows[start:end]:
                scores[row] += steps[0] + (steps[1] - steps[0]) * goes_right[binned.bins[row, column]]
            continue
        middle, known_left = _part(rows[start:end], known - start, binned.bins[:, column], goes_right, spare)
        larger = (level + 1, start, start + known_left, start + middle)
        smaller = (level + 1, start + middle, middle + known - known_left, end)
        if 2 * known_left < known - start:
            larger, smaller = smaller, larger
        # Only the smaller child is summed from its rows. The larger takes over this histogram, less that one.
        _fill(histograms[len(stack) + 1], binned, residuals, slope, rows[smaller[1] : smaller[2]])
        own, taken = histogram.reshape(-1), histograms[len(stack) + 1].reshape(-1)
        for place in range(len(own)):
            own[place] -= taken[place]
        stack.append(larger)
        stack.append(smaller)


@kernel
def _step(sums: _Sums, growth: _Growth) -> float:
    return growth.params.rate * min(max(sums[0] / (sums[1] + growth.pull), -growth.largest_step), growth.largest_step)


@kernel
def _fill(histogram: Array, binned: Binned, residuals: Array, slope: Array, rows: Array) -> None:
    (bins, starts, _), flat = binned, histogram.reshape(-1)
    for place in range(len(flat)):
        flat[place] = 0
    for first in range(0, len(rows), _ROWS_A_PASS):
        for left in range(0, bins.shape[1], _COLUMNS_A_PASS):
            columns = range(np.uint64(left), np.uint64(min(left + _COLUMNS_A_PASS, bins.shape[1])))
            for row in rows[first : first + _ROWS_A_PASS]:
                residual, curvature = residuals[row], slope[row]
                for column in columns:
                    add_to_bin(histogram, starts[column] + bins[row, column], residual, curvature)


@kernel
def _sum_bins(histogram: Array, first: int, last: int, is_counted: Array) -> _Sums:
    gradient = curvature = rows = 0.0
    for at in range(first, last):
        if is_counted[at - first]:
            gradient += histogram[at, _GRADIENT]
            curvature += histogram[at, _CURVATURE]
            rows += histogram[at, _ROWS]
    return gradient, curvature, rows


@kernel
def _part(rows: Array, known: int, bins: Array, goes_right: Array, spare: Array) -> tuple[int, int]:
    """Put the rows that go left first, keeping their order. How many they are, and how many of the first `known`."""
    left = right = known_left = np.uint64(0)
    for place in range(len(rows)):  # with no branch, since the side cannot be foreseen
        row = rows[place]
        side = np.uint64(goes_right[bins[row]])
        rows[left], spare[right] = row, row
        left, right = left + np.uint64(1) - side, right + side
        known_left = left if place < known else known_left
    others = rows[left:]
    for place in range(len(others)):
        others[place] = spare[place]
    return int(np.int64(left)), int(np.int64(known_left))


@kernel
def _choose_split(binned: Binned, histogram: Array, whole: _Sums, growth: _Growth, goes_right: Array) -> int:
    """The column, or -1 if no split gains. Fills `goes_right`; categories go right if they are above the average."""
    (_, starts, is_category), (gradient, curvature, rows), fewest = binned, whole, growth.params.smallest_leaf
    best, chosen, cut = 0.0, -1, 256
    for column in range(len(is_category) if rows >= 2 * fewest else 0):
        bins = histogram[starts[column] : starts[column + 1]]
        g = h = n = used = 0.0
        if is_category[column]:
            for code in range(len(bins)):
                is_used = bins[code, _ROWS] > 0
                is_left = is_used & (bins[code, _GRADIENT] * curvature <= gradient * bins[code, _CURVATURE])
                g, h = g + is_left * bins[code, _GRADIENT], h + is_left * bins[code, _CURVATURE]
                n, used = n + is_left * bins[code, _ROWS], used + is_used
            gain = (g * curvature - gradient * h) ** 2 / (h * (curvature - h) * curvature + 1e-300)
            gain -= _GAIN_BY_CHANCE * (used - 2) * growth.dispersion
            if fewest <= n <= rows - fewest and gain > best:
                best, chosen = gain, column
            continue
        for code in range(len(bins)):
            g, h, n = g + bins[code, _GRADIENT], h + bins[code, _CURVATURE], n + bins[code, _ROWS]
            above, below = (g * curvature - gradient * h) ** 2, h * (curvature - h) * curvature + 1e-300
            if above > best * below and fewest <= n <= rows - fewest and bins[code, _ROWS] > 0:
                best, chosen, cut = above / below, column, code
    for code in range(len(goes_right)):
        goes_right[code] = code > cut
    if chosen >= 0 and is_category[chosen]:
        for code in range(starts[chosen + 1] - starts[chosen]):
            own = histogram[starts[chosen] + code]
            goes_right[code] = own[_ROWS] > 0 and own[_GRADIENT] * curvature > gradient * own[_CURVATURE]
    return chosen
