"""How the same people's amounts follow from others of theirs: by a rate and a fixed rise, exactly or nearly.

Reserves at several rates of interest all drift a little. In a cell's sum the differences mostly cancel, so a reader who
takes off the usual rate is left with about the amount of whoever came or went.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import polars as pl

from discreet.model.arrays import Flags, Floats, Integers
from discreet.tables.differences import PRECISION
from discreet.tabulation.fitting.linear import rounding_of

SAME_RATE, _TINY = 2e-4, np.finfo(float).tiny
_FEWEST_FOR_A_RATE, _FEWEST_FOR_DRIFT = 4, 8
_FITTED_ROWS = 10_000
_MOST_SPREAD = 0.3
"""Past this, the drift of a dozen people is as large as one person's whole amount."""
_DEVIATIONS, SMALL_CHANGE = 4, 0.25
"""An amount has only drifted within so many standard deviations of the fit, or else within this share of it."""
_FEW_DRIFT = 0.02
"""With a smaller share of drifted amounts, a cell has k of them only if it has hundreds of people."""
MEDIAN_DEVIATION = 0.6745
"""Of a normal distribution, in standard deviations."""
OUTSTANDING = 3
"""A change stands out from its cell's drift past so many standard deviations of the sum of that drift."""


class Rates(NamedTuple):
    """For each of several sets of people: the new amount is about `rate` times the old, plus `rise`."""

    rate: Floats
    rise: Floats
    rounding: Floats
    """How far an amount may be from that, and still follow exactly."""
    slack: Floats
    """The same as a share of the amount, for one that has only drifted."""
    following: Integers
    """How many follow exactly; or all of them, if they lie close about it."""

    def where(self, kept: Flags | Integers) -> "Rates":
        return Rates._make(each[kept] for each in self)

    def expected(self, old: Floats) -> Floats:
        return np.where(old == 0, 0, self.rate * old + self.rise)

    def is_exact(self, new: Floats, old: Floats) -> Flags:
        return is_within(new, self.expected(old), np.where(self.rounding, SAME_RATE, PRECISION), self.rounding)

    def is_near(self, new: Floats, old: Floats) -> Flags:
        return is_within(new, self.expected(old), self.slack, self.rounding)

    def with_each_slack(self) -> tuple["Rates", "Rates"]:
        """Its own, beside which a small withdrawal stands out; and one in which small changes cover no newcomer."""
        return self, self._replace(slack=np.maximum(self.slack, SMALL_CHANGE * (self.following > 0)))

    def drifts(self, new: Floats, old: Floats) -> Iterator["Rates"]:
        """For one set of people: with each slack that takes in more than a few further amounts."""
        within = self.is_exact(new, old).sum()
        for each in self.with_each_slack():
            if (near := each.is_near(new, old).sum()) > within + _FEW_DRIFT * np.count_nonzero(new):
                within = near
                yield each


def fit_rates(new: Floats, old: Floats, rounding: float) -> Rates:
    """One fit for each column of the two, which hold no zero and end in NaN.

    It is the first that most follow exactly: no change, a rise, a rate, or both. Failing that, it is the rate.
    """
    count, zeros = np.isfinite(new).sum(axis=0), np.zeros(new.shape[1])
    with np.errstate(divide="ignore", invalid="ignore"):
        rate, slope = _median(new / old), _median(np.diff(new, axis=0) / np.diff(old, axis=0))
        error = zeros + max(2 * rounding, _TINY)
        fits = [
            Rates(zeros + 1, zeros, zeros, zeros, count),
            Rates(zeros + 1, _median(new - old), zeros + _TINY, zeros, count),
            Rates(rate, zeros, error * np.fmax(abs(rate), 1), zeros, count),
            Rates(slope, _median(new - slope * old), error * np.fmax(abs(slope), 1), zeros, count),
        ]
        exact = np.array([each.is_exact(new, old).sum(axis=0) * (abs(each.rate) > PRECISION) for each in fits])
        exact[1:] *= exact[1:] >= _FEWEST_FOR_A_RATE
        best = (2 * exact >= count).argmax(axis=0)
        is_exact = 2 * exact.max(axis=0) >= count
        fit = Rates._make(np.choose(np.where(is_exact, best, 2), field) for field in zip(*fits, strict=True))
        misfit = abs(np.log((new / fit.expected(old)).clip(1e-9)))
    spread = _median(misfit) / MEDIAN_DEVIATION
    drifts = (spread * (1 + 2 / np.sqrt(count.clip(1))) <= _MOST_SPREAD) & (count >= _FEWEST_FOR_DRIFT)
    slack = np.where(drifts, -np.expm1(-_DEVIATIONS * spread), 0)
    return fit._replace(slack=slack, following=np.where(drifts, count, np.choose(best, exact) * is_exact))


def fit_rate(new: Floats, old: Floats) -> Rates:
    """Of one set of people, in a random order, by the first who have both amounts."""
    has_both = np.flatnonzero((new != 0) & (old != 0) & np.isfinite(new + old))[:_FITTED_ROWS]
    ours, theirs = (np.r_[each[has_both], np.nan, np.nan][:, None] for each in (new, old))
    return fit_rates(ours, theirs, rounding_of(new[has_both])[0])


def stands_out(changes: Floats, drift: Floats, cell: Integers) -> Flags:
    """For each person, whether their change does, from the `drift` of their cell."""
    return np.asarray(abs(changes) > OUTSTANDING * np.sqrt(np.bincount(cell, drift**2))[cell])


def has_many_changes(new: Floats, expected: Floats, cell: Integers, person: Integers, k: int) -> Flags:
    """For each amount, whether k people of its cell have changes that are too large for any drift."""
    is_large = (new * expected != 0) & ~is_within(new, expected, SMALL_CHANGE, 0)
    changed = pl.DataFrame({"cell": cell[is_large], "person": person[is_large]}).unique()
    return np.asarray(np.bincount(changed["cell"], minlength=cell.max(initial=0) + 1)[cell] >= k)


def hides_one(variance: Floats, typical: float, largest: Floats | float, p_percent: float) -> Flags:
    """Whether drift of this variance in a sum is half a typical amount, and p% of the largest."""
    return np.asarray(np.sqrt(variance) >= np.maximum(typical / 2, p_percent / 100 * largest))


def is_within(new: Floats, expected: Floats, share: Floats | float, rounding: Floats | float) -> Flags:
    return np.asarray(abs(new - expected) <= rounding + share * np.maximum(abs(new), abs(expected)))


def _median(values: Floats) -> Floats:
    """The lower one of each column's finite values. NumPy's would warn of each column that has none."""
    is_finite = np.isfinite(values)
    middle = (is_finite.sum(axis=0) - 1).clip(0) // 2
    return np.asarray(np.sort(np.where(is_finite, values, np.nan), axis=0)[middle, np.arange(values.shape[1])])
