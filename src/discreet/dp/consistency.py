"""Least squares over overlapping noisy tables. It uses every measurement, and makes all totals agree."""

import math
from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from discreet.dp.search import Marginal, subsets, variance_share
from discreet.model.arrays import Floats


class Observation(NamedTuple):
    marginal: Marginal
    cells: Floats
    variance: float


class Reconciled:
    """One feature's tables, each axis cut to the first of its `sizes` groups."""

    def __init__(self, observations: Sequence[Observation], sizes: Sequence[int]) -> None:
        self._sizes = sizes
        self._covering: dict[int | None, list[Observation]] = defaultdict(list)
        for marginal, cells, variance in observations:
            kept = Observation(marginal, cells[tuple(slice(sizes[axis]) for axis in marginal)], variance)
            for axis in (None, *marginal):
                self._covering[axis].append(kept)
        self._interactions: dict[Marginal, tuple[Floats, float]] = {}

    def covers(self, axis: int) -> bool:
        return bool(self._covering[axis])

    def table(self, marginal: Marginal) -> tuple[Floats, float]:
        """The cells, and the variance of each."""
        cells, variance = np.zeros([self._sizes[axis] for axis in marginal]), 0.0
        for subset in subsets(marginal):
            if subset not in self._interactions:
                self._interactions[subset] = self._interaction(subset)
            effect, its_variance = self._interactions[subset]
            spread = math.prod(self._sizes[axis] for axis in marginal if axis not in subset)
            cells += effect.reshape([self._sizes[axis] if axis in subset else 1 for axis in marginal]) / spread
            variance += its_variance * variance_share(subset, marginal, self._sizes)
        return cells, variance

    def _interaction(self, subset: Marginal) -> tuple[Floats, float]:
        """The precision-weighted mean of every table's view of these axes, less what smaller subsets explain."""
        effect, information = np.zeros([self._sizes[axis] for axis in subset]), 0.0
        for marginal, cells, variance in self._covering[subset[0] if subset else None]:
            if set(subset) <= set(marginal):
                others = tuple(index for index, axis in enumerate(marginal) if axis not in subset)
                precision = effect.size / (variance * cells.size)
                effect += precision * cells.sum(axis=others)
                information += precision
        for index in range(len(subset)):
            effect -= effect.sum(axis=index, keepdims=True) / effect.shape[index]
        return effect / information, 1 / information
