"""Pairs of cells that have other rows but mostly the same people, with amounts that follow from each other."""

from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array, triu

from discreet.model.arrays import Flags, Floats, Integers, turns
from discreet.model.errors import InputError
from discreet.tabulation.fitting.linear import rounding_of
from discreet.tabulation.fitting.rates import Rates, fit_rates

_MOST_COMPARED = 1_000_000_000
"""Amounts, over all pairs of cells."""
_SAMPLED, _PAIRS_AT_ONCE = 48, 50_000
"""People of each cell. A larger cell of which about half changed has enough changes to be safe in any case."""
_SAME_LEVEL = 0.01


class AlikeCells(NamedTuple):
    one: Integers
    other: Integers
    """The higher number of the two."""
    rates: Rates
    """From the `other` cell's amounts to those of the `one`."""

    def where(self, kept: Flags | Integers) -> "AlikeCells":
        return AlikeCells(self.one[kept], self.other[kept], self.rates.where(kept))


def alike_cells(cells: csr_array, amounts: csr_array, among: Integers) -> AlikeCells:
    """`cells` are by atom, and their `amounts` by person, in a random order. So a cell's first people are a sample."""
    sample = amounts[among]
    sample.eliminate_zeros()
    sample.data = sample.data * (turns(np.repeat(among, np.diff(sample.indptr))) < _SAMPLED)
    sample.eliminate_zeros()
    refuse_work((np.bincount(sample.indices) ** 2).sum())
    is_in, size = (sample != 0).astype(np.float64), np.diff(sample.indptr)
    shared = triu(is_in @ is_in.T, 1).tocoo()
    pairs = np.array(shared.coords)[:, 2 * shared.data >= np.maximum(size[shared.row], size[shared.col])]
    rounding, found = rounding_of(sample.data)[0], []
    for one, other in np.array_split(pairs, 1 + pairs.shape[1] // _PAIRS_AT_ONCE, axis=1):
        is_apart = (cells[among[one]] * cells[among[other]]).sum(axis=1) == 0
        one, other = one[is_apart], other[is_apart]
        rates = fit_rates(_dense(sample[one] * is_in[other]), _dense(sample[other] * is_in[one]), rounding)
        kept = 2 * rates.following >= np.maximum(size[one], size[other])
        found.append((among[one[kept]], among[other[kept]], *rates.where(kept)))
    one, other, *fields = map(np.concatenate, zip(*found, strict=True))
    return AlikeCells(one, other, Rates._make(fields))


def cell_levels(pairs: AlikeCells, count: int) -> Floats:
    """Each cell's amounts, as a multiple of those in the first that is like it.

    Levels that are nearly the same are made the same, so that the differences of neighbouring lines add up.
    """
    levels, order = np.ones(count), np.lexsort((pairs.one, pairs.other))
    for pair in order[np.unique(pairs.other[order], return_index=True)[1]]:
        levels[pairs.other[pair]] = levels[pairs.one[pair]] / pairs.rates.rate[pair]
    distinct, which, cells = np.unique(np.log(abs(levels)), return_inverse=True, return_counts=True)
    level = np.cumsum(np.r_[0, np.diff(distinct) > _SAME_LEVEL])
    means = np.bincount(level, distinct * cells) / np.bincount(level, cells)
    means[level[distinct == 0]] = 0
    return np.asarray(np.copysign(np.exp(means)[level[which]], levels))


def refuse_work(compared: int) -> None:
    if compared > _MOST_COMPARED:
        raise InputError(
            "The same people are in so many cells that the differences between those cannot be protected.",
            "Tabulate by fewer periods, or ask for each period as a release of its own.",
        )


def _dense(rows: csr_array) -> Floats:
    """A column for each row, with its amounts in turn and then NaN."""
    listed, dense = rows.sorted_indices().tocoo(), np.full((_SAMPLED, rows.shape[0]), np.nan)
    dense[turns(listed.row), listed.row] = listed.data
    return dense
