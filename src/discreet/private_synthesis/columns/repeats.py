"""Exact numbers that many people share, such as round sums insured or the density of each town.

A smooth density would lose them. They are found as labels are, and beside the column that they go with, if any does.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import partial

import numpy as np

from discreet.model.arrays import Floats
from discreet.private_synthesis.arrays import Codes, StoredFloats, StoredIntegers
from discreet.private_synthesis.columns.cells import Cells
from discreet.private_synthesis.curator import CLEAR, Curator
from discreet.private_synthesis.real_rows import RealRows

_SHARE = 0.045
"""Of the whole budget, for all the columns that have such values."""
_LOOK, _ALL_LOOKS = 0.001, 0.005
_WORTH_FINDING = 0.1
"""The share of the rows by which a column's values must pass the threshold."""
_FOR_FINER = 0.2
"""A companion of n cells has its score cut by this over n, so that the finest is taken of those that split no value."""


@dataclass(frozen=True, repr=False, eq=False)
class Repeats:
    """In rising order of their values."""

    column: int
    companion: int
    """The column itself, if they go with no other."""
    beside: StoredIntegers
    """Each value's cell of the companion."""
    values: StoredFloats
    counts: StoredFloats

    def others(self, cells: Cells) -> Cells:
        """The column's rows that hold none of these values."""
        taken = np.bincount(cells.bins.of_numbers(self.values), self.counts, cells.bins.size)
        return replace(cells, counts=np.maximum(cells.counts - taken, cells.counts / 20))

    def draw(self, cells: Cells, codes: Codes, ranks: Floats, scale: float, random: np.random.Generator) -> Floats:
        """NaN for the rows that get none of them. A row stands for `scale` real ones."""
        own = self.beside * cells.size + cells.of_bin[cells.bins.of_numbers(self.values)]
        groups = codes[self.companion].astype(np.int64) * cells.size + codes[self.column]
        totals, order = np.bincount(own, self.counts, groups.max() + 1), np.argsort(own, kind="stable")
        reached = (np.cumsum(totals) - totals)[groups] + ranks * totals[groups]
        values = self.values[order][np.searchsorted(np.cumsum(self.counts[order])[:-1], reached, "right")]
        return np.where(
            random.random(len(groups)) * scale * np.bincount(groups)[groups] < totals[groups], values, np.nan
        )


def find_repeats(
    columns: Sequence[Cells], codes: Codes, real: RealRows, curator: Curator, delta: Fraction
) -> list[Repeats]:
    """`codes` are those of the real rows. A cheap look at each column says whether it has any."""
    ranged = [place for place, each in enumerate(columns) if (each.bins.lows < each.bins.highs).any()]
    if not ranged:
        return []
    look, reach, held = min(_LOOK, _ALL_LOOKS / len(ranged)), real.per_person, {}
    least = curator.selection(reach, _SHARE, delta).threshold
    for place in ranged:
        values = columns[place].bins.within_ranges(real)
        query = real.repeats(values, codes[[place]], np.ones(1), least)
        excess = curator.measure(f"repeats of {columns[place].name}", query, look)
        if excess.values[0] > max(CLEAR * excess.deviation, _WORTH_FINDING * columns[place].counts.sum()):
            held[place] = values
    found = []
    for place, values in held.items():
        name, share, its_delta = columns[place].name, _SHARE / len(held), delta / len(held)
        worth = np.array([1 - _FOR_FINER / (1 if each is columns[place] else each.size) for each in columns])
        companion = curator.choose(f"companion of {name}", real.repeats(values, codes, worth, least), look)
        weights = partial(real.pair_weights, values, codes[companion])
        if passed := curator.common_labels(f"values of {name}", weights, reach, share, its_delta):
            numbers, beside, counts = np.array(sorted((*map(float, pair.split()), passed[pair]) for pair in passed)).T
            found.append(Repeats(place, companion, beside.astype(np.int64), numbers, counts / real.bound.full_weight))
    return found
