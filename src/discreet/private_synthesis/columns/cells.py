"""A column's cells: the few groups of bins in which it is counted beside other columns."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal

import numpy as np

from discreet.model.arrays import Flags, Floats, Integers
from discreet.private_synthesis.arrays import StoredFloats, StoredIntegers
from discreet.private_synthesis.columns.bins import Bins, on_grid, roundest
from discreet.private_synthesis.columns.density import beyond_a_limit, smooth_counts, supported, with_fitted_tail
from discreet.private_synthesis.curator import CLEAR, Noisy

Ends = Literal["open", "declared", "found"]

_FEW_VALUES, _MOST_LABELS = 32, 500
_LARGE_SPIKE = 0.03
"""A value that this share of the rows holds gets a cell of its own."""
_PERHAPS = 1.5
"""Standard deviations. Missing values that show this much are followed until the later counts settle it."""


@dataclass(frozen=True, repr=False, eq=False)
class Cells:
    bins: Bins
    of_bin: StoredIntegers
    counts: StoredFloats
    """The likely rows in each bin, which only say how a cell's rows are shared among its bins."""
    doubtful: tuple[int, ...] = ()
    """The cells of missing and of unlisted values, which stay empty unless they clearly hold rows."""
    apart: tuple[int, ...] = ()
    """The cells of numbers that are no part of their order, such as special values."""
    deviation: float = 0.0
    """Of the noise in each of the counts."""

    @property
    def name(self) -> str:
        return self.bins.name

    @cached_property
    def size(self) -> int:
        return int(self.of_bin.max()) + 1

    @property
    def ordered(self) -> Flags:
        return ~np.isin(np.arange(self.size), [*self.doubtful, *self.apart]) & (self.bins.kind != "text")

    def positions(self, margin: Floats) -> Floats:
        """From -1 to 1 along the ordered cells: halfway between their rank by rows and by cells. Others get 0."""
        weights = self.ordered * (margin / margin.sum() + 1 / self.size)
        return np.asarray(self.ordered * (2 * (np.cumsum(weights) - weights / 2) / max(weights.sum(), 1e-9) - 1))

    def sums(self, by_bin: Floats) -> Floats:
        return np.bincount(self.of_bin, by_bin, self.size).astype(np.float64)

    def means(self) -> Floats:
        """Of a column of numbers. The cell of missing values gets the mean of all."""
        middles = np.append(self.middles, np.average(self.middles, weights=self.counts[:-1]))
        return self.sums(self.counts * middles) / self.sums(self.counts)

    @cached_property
    def middles(self) -> Floats:
        """The mean of each bin of numbers."""
        bins, ranks = np.arange(self.bins.size - 1), (np.arange(20) + 0.5) / 20
        return np.asarray(np.mean([self.numbers(bins, np.full(len(bins), rank)) for rank in ranks], axis=0))

    def numbers(self, bins: Integers, ranks: Floats) -> Floats:
        """Within its bin the density rises or falls as it does between the neighbours, so it shows no steps."""
        rises = self._rises[bins]
        return self.bins.numbers(bins, np.log1p(ranks * np.expm1(rises)) / rises)

    def draw(self, cells: Integers, ranks: Floats, random: np.random.Generator) -> Integers:
        """Each cell's rows take its bins in proportion, in the order of their `ranks`."""
        drawn, order = np.empty(len(cells), np.int64), np.argsort(cells + ranks / 2)
        for cell, rows in enumerate(np.split(order, np.bincount(cells, minlength=self.size).cumsum()[:-1])):
            own = np.flatnonzero(self.of_bin == cell)
            drawn[rows] = own[0] if len(own) == 1 else own[spread(self.counts[own], len(rows), random)]
        return drawn

    def share_on_bounds(self) -> float:
        """Of the rows. A bound of zero is left out, since it was found from the signs alone."""
        is_end = np.isin(self.bins.lows, [each for each in self.bins.bounds or () if each])
        return float(self.counts[:-1][is_end].sum() / self.counts.sum())

    def share_in_hidden_tail(self) -> float:
        """Of the total of a column of numbers: what lies above the largest value that shows through the noise."""
        counts, middles = self.counts[:-1], self.middles
        shown = middles[np.cumsum(counts[::-1])[::-1] >= min(CLEAR * self.deviation, counts.max())][-1]
        return float(counts @ (middles - shown).clip(0) / max(counts @ np.abs(middles), 1e-300))

    @cached_property
    def _rises(self) -> Floats:
        """Of the logarithm of the density across each bin: the gentler of its two sides, and none at a peak."""
        bins, rises = self.bins, np.zeros(self.bins.size)
        if len(plain := np.setdiff1d(np.flatnonzero(bins.spans), list(bins.points))) > 2:
            widths = (bins.highs - bins.lows + bins.step)[plain]
            slopes = np.diff(np.log(self.counts[plain] / widths + 1e-300)) / np.diff(bins.lows[plain] + widths / 2)
            sides = np.append(slopes[0], slopes), np.append(slopes, slopes[-1])
            rises[plain] = np.median([*sides, np.zeros(len(plain))], axis=0) * widths
        return np.where(np.abs(rises) < 1e-6, 1e-6, rises.clip(-8, 8))


def spread(counts: Floats, size: int, random: np.random.Generator) -> Integers:
    """A systematic sample of places in `counts`, in rising order."""
    return np.searchsorted(
        np.cumsum(counts)[:-1] / counts.sum(), (np.arange(size) + random.random()) / max(size, 1), "right"
    )


def cells_of(bins: Bins, noisy: Noisy, ends: Ends) -> Cells:
    """As many cells as the noise can bear."""
    seen, deviation = noisy.values[:-1], noisy.deviation
    if bins.kind == "text":
        groups, counts, apart = *_label_cells(seen, noisy.variance), np.zeros(len(seen), bool)
    else:
        if bins.step:
            counts, spikes = smooth_counts(Noisy(seen, noisy.variance), bins.spans)
            counts = _with_ends(bins, Noisy(seen, noisy.variance), counts, spikes, ends)
        else:
            counts, spikes = seen.clip(1e-9), np.zeros(len(seen), bool)
        bins = _pointed(bins, spikes)
        groups, apart = _number_cells(bins, counts, spikes, counts.sum() / deviation)
        if ends == "found" and bins.step:
            # An empty end gets no cell of its own, which later noise would fill.
            held = np.flatnonzero(counts >= min(1e-3, counts.max()))
            groups = np.where(apart, groups, groups.clip(*groups[held[[0, -1]]]))
    groups, counts = np.append(groups, -1), np.append(counts, 1.0)
    unsure = [bins.size - 2, bins.size - 1] if bins.has_other else [bins.size - 1]
    followed = [each for each in unsure if noisy.values[each] > _PERHAPS * deviation]
    counts[unsure] = 0
    groups[unsure] = groups[counts.argmax()]
    groups[followed], counts[followed] = groups.max() + 1 + np.arange(len(followed)), noisy.values[followed]
    of_bin = np.unique(groups, return_inverse=True)[1]
    return Cells(bins, of_bin, counts, tuple(of_bin[followed].tolist()), tuple(of_bin[:-1][apart].tolist()), deviation)


def _with_ends(bins: Bins, noisy: Noisy, counts: Floats, spikes: Flags, ends: Ends) -> Floats:
    """The far ends of a tail are only guessed, and are dropped unless they are to stay `open`.

    Nobody has said that all within bounds that were `found` is possible. So there nothing passes a limit, and ages,
    years and dates reach only as far as rows show. A skewed amount needs its tail.
    """
    if ends == "open":
        return with_fitted_tail(noisy, counts, bins, ~spikes & (bins.spans > 0))
    if ends == "found":
        counts = np.where(beyond_a_limit(noisy, counts, spikes), counts * 1e-9, counts)
        if bins.kind == "date" or (bins.lows == bins.highs).all():
            return np.where(supported(noisy, counts, ~spikes), counts, counts * 1e-9)
        if _is_skewed(bins, counts):
            return _with_ends(bins, noisy, counts, spikes, "open")
    beyond = np.minimum(np.cumsum(counts), np.cumsum(counts[::-1])[::-1])
    return np.where(beyond < min(noisy.deviation / 4, counts.sum() / 100), counts * 1e-6, counts)


def _is_skewed(bins: Bins, counts: Floats) -> bool:
    """Whether its largest values are so far above the usual ones that the total would miss them."""
    below = np.cumsum(counts * (bins.lows > 0))
    usual, large = bins.highs[np.searchsorted(below, below[-1] * np.array([0.5, 0.95]))]
    return bool(large > 4 * usual > 0)


def _label_cells(seen: Floats, variance: float) -> tuple[Integers, Floats]:
    """Of many labels, the rare ones share a cell, and their counts are drawn towards their mean."""
    groups, counts = np.arange(len(seen)), seen.clip(1e-9)
    least = max(3 * variance**0.5, np.sort(seen)[-_MOST_LABELS - 1] if len(seen) > _MOST_LABELS else 0)
    if len(seen) > _FEW_VALUES and (rare := seen <= least).any():
        mean, excess = seen[rare].mean(), max(0, seen[rare].var() - variance)
        groups[rare], counts[rare] = len(seen), (mean + (seen[rare] - mean) * excess / (excess + variance)).clip(1e-9)
    return groups, counts


def _number_cells(bins: Bins, counts: Floats, spikes: Flags, signal: float) -> tuple[Integers, Flags]:
    """The declared bands, or else cells of about equal size; and which bins stand outside the order."""
    special = np.isin(bins.lows, bins.special) & (bins.lows == bins.highs)
    alone = (spikes & (counts > _LARGE_SPIKE * counts.sum())) | special
    # 5 cells where the rows number a hundred deviations of the noise, and 16 where they number two thousand.
    wanted = int(np.clip(round(signal**0.365), 3, 24))
    if bins.bands:
        groups = np.searchsorted(bins.bands, bins.lows)
    elif len(counts) <= (1.4 * wanted if bins.step else _FEW_VALUES):
        groups = np.arange(len(counts))
    else:
        rest = counts * ~alone
        groups = ((np.cumsum(rest) - rest / 2) / counts.sum() * wanted).astype(np.int64).clip(max=wanted - 1)
    starts = np.append(False, (np.diff(groups) > 0) | alone[1:] | alone[:-1])
    low, high = bins.bounds or (-np.inf, np.inf)
    return np.cumsum(starts), special & ((bins.lows < low) | (bins.lows > high))


def _pointed(bins: Bins, spikes: Flags) -> Bins:
    """A spike in a range is taken to stand on its roundest number."""
    points = {
        int(each): float(on_grid(roundest(*np.rint(np.array([low, high]) / bins.step)) * bins.step, bins.step))
        for each, (low, high) in enumerate(zip(bins.lows, bins.highs, strict=True))
        if spikes[each] and low < high
    }
    return replace(bins, points=points)
