"""From noisy contrasts to figures with 95% intervals for the noise."""

import math
from collections.abc import Callable, Collection, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from discreet.dp.features import Combination, Contrast, Imputed, Tail, rows_in
from discreet.dp.queries import Query
from discreet.model.arrays import Floats

Estimator = Callable[[Contrast], tuple[Floats, float]]
"""A feature's cells in one table, and their variance."""


class Estimates(NamedTuple):
    estimate: Floats
    low: Floats
    high: Floats
    usable: NDArray[np.bool_]


def noise_interval(query: Query, estimator: Estimator, reach: float, imputed: Imputed) -> Estimates:
    """The figure in its own units. `reach` is the half-width of its interval, in standard deviations."""
    top, bottom = query.quotient(imputed)
    if bottom:
        spreads = [reach**2 * covariance(estimator, *pair) for pair in ((top, top), (top, bottom), (bottom, bottom))]
        figures = _quotient(
            query.declared(combined(estimator, top)), query.declared(combined(estimator, bottom)), spreads
        )
    else:
        centre, margin = query.declared(combined(estimator, top)), reach * math.sqrt(covariance(estimator, top, top))
        figures = Estimates(centre, centre - margin, centre + margin, np.full(centre.shape, True))
    if query.is_total or query.kind == "ratio":
        return figures
    origin, width = query.spans()
    with np.errstate(invalid="ignore"):
        centre, low, high = (origin + width * share for share in figures[:3])
    return Estimates(centre, low, high, figures.usable)


def combined(estimator: Estimator, combination: Combination) -> Floats:
    return np.asarray(sum(weight * estimator(feature)[0] for feature, weight in combination.items()))


def covariance(estimator: Estimator, one: Combination, other: Combination) -> float:
    return sum(weight * other.get(feature, 0) * estimator(feature)[1] for feature, weight in one.items())


def estimate(query: Query, full: Estimator, sparse: Estimator, empty: Collection[Tail], reach: float) -> Estimates:
    """The estimate from `sparse`, which leaves out what seems empty, in an interval from `full`, which does not.

    A tail has no fewer than zero rows. So where it seems `empty`, only the end that its rows would move allows for it.
    """
    unseen = [tail for tail in query.tails if tail in empty]
    lower = noise_interval(query, full, reach, {tail: None for tail in unseen if query.rises_with(tail)})
    falling = {tail: None for tail in unseen if not query.rises_with(tail)}
    upper = noise_interval(query, full, reach, falling) if unseen else lower
    centre = noise_interval(query, sparse, reach, {}).estimate
    figures = Estimates(centre, lower.low, upper.high, lower.usable & upper.usable)
    return figures if query.is_total or query.kind == "ratio" else _within_bounds(query, figures)


def shift_per_row(query: Query, estimator: Estimator, tail: Tail) -> Floats:
    """How far the figure would move for each row of a tail that lay one width of the bounds further out."""
    rows = query.declared(combined(estimator, rows_in(tail)))
    on, beyond = (noise_interval(query, estimator, 0, {tail: widths}).estimate for widths in (0, 1))
    return np.asarray(np.divide(np.nan_to_num(beyond - on), rows, out=np.zeros(query.shape), where=rows != 0))


def _quotient(top: Floats, bottom: Floats, spreads: Sequence[float]) -> Estimates:
    """Fieller's interval: every r for which top - r bottom could be noise. It is unbounded if the bottom could be."""
    top_top, top_bottom, bottom_bottom = spreads
    with np.errstate(divide="ignore", invalid="ignore"):
        ratio, leading = top / bottom, bottom**2 - bottom_bottom
        # Solved for the distance from the ratio, since the textbook form loses its digits when the noise is small.
        skew = ratio * bottom_bottom - top_bottom
        root = np.sqrt(skew**2 + leading * np.maximum(0, top_top - 2 * ratio * top_bottom + ratio**2 * bottom_bottom))
        bounded = (bottom > 0) & (leading > 0)
        low = np.where(bounded, ratio + (skew - root) / leading, -np.inf)
        high = np.where(bounded, ratio + (skew + root) / leading, np.inf)
    return Estimates(np.where(bottom > 0, ratio, np.nan), low, high, bottom > 2 * np.sqrt(bottom_bottom))


def _within_bounds(query: Query, figures: Estimates) -> Estimates:
    """An estimate beyond a bound moves onto it, and takes its interval along. With no sign of rows, it is midway."""
    amount, (origin, width) = query.tally.amounts[0], query.spans()
    least = np.maximum(amount.low, origin - width * (amount.origin == "middle"))
    most = np.minimum(amount.high, origin + width)
    raw = np.where(np.isnan(figures.estimate), (least + most) / 2, figures.estimate)
    centre, margin = np.clip(raw, least, most), (figures.high - figures.low) / 2
    low = np.where(np.maximum(raw, figures.high) >= most, np.fmin(figures.low, centre - margin), figures.low)
    high = np.where(np.minimum(raw, figures.low) <= least, np.fmax(figures.high, centre + margin), figures.high)
    usable = figures.usable & (2 * margin <= (most - least) / 2) & (most > least)
    return Estimates(centre, np.clip(low, least, most), np.clip(high, least, most), usable)
