"""A heavy tail as a generalised Pareto distribution, fitted to peaks over a threshold (Davison and Smith, 1990).

Its shape rests on many people, of whom the two highest are censored: the fit knows only that they lie beyond the third.
Its scale keeps the mean of the outermost span, in which the highest person counts as no more than the second.
"""

import math
from typing import NamedTuple

import numpy as np

from discreet.model.arrays import Floats, Integers
from discreet.model.holders import highest_of_each
from discreet.model.outliers import MOST_OUTLIERS

_FEWEST_PEAKS, _MOST_PEAKS = 80, 160
"""The shape rests on the highest quarter of people, within these. More would reach into the body."""
_SHAPES = np.linspace(-0.29, 1.01, 66)
"""The grid leaves out 0, where the formulas have only a limit."""
_RATIOS = np.concatenate([-np.geomspace(1, 1e-3, 100), np.geomspace(1e-3, 3, 120)])
"""Of shape to scale, with the scale in medians of the peaks. The peaks enter the likelihood through it alone."""
_USUAL_SHAPE, _SHAPE_SPREAD = 0.25, 0.5
"""A weak prior, worth about 6 people, that spans the shapes reported for insured losses."""
_DRIFT = 0.15
"""How far the outermost span's shape may be expected to differ from that of the whole tail."""
_LIGHT = 0.7
"""Peaks whose coefficient of variation is under this have a shape under -0.5: they are running into a bound."""
_FEWEST_STEPS = 5
"""A tail whose scale is fewer steps of the grid is that of a count."""
_LARGER_TABLE = 2
"""No draw passes what one person would reach in a table this many times as large."""
_TIED_AT_A_CAP = 5
"""So many people with one value show a limit of cover, even if a few outliers lie above it."""
_QUANTILES = (np.arange(2_000) + 0.5) / 2_000


class ParetoTail(NamedTuple):
    shape: float
    scale: float
    reach: float
    """How far past the threshold a draw may lie."""


def fit_tail(places: Floats, person: Integers, threshold: float, fewest: int) -> ParetoTail | None:
    """The distribution of what lies above `threshold`, unless it is light or ends at a cap."""
    highest = highest_of_each(
        places, person, max(int(np.clip(len(places) / 4, _FEWEST_PEAKS, _MOST_PEAKS)), 2 * fewest)
    )
    highest = highest[np.isfinite(highest)]
    is_capped = any(highest[above] == highest[above + _TIED_AT_A_CAP - 1] for above in range(MOST_OUTLIERS + 1))
    if is_capped or highest[2] <= threshold:
        return None
    start = min(highest[-1], threshold)
    excess, weight = _peaks(places, person, start)
    censored = excess.clip(max=highest[2] - start + 0.5)
    if np.average((censored / np.average(censored, weights=weight) - 1) ** 2, weights=weight) < _LIGHT**2:
        return None
    shape, scale = _most_likely(excess, weight, censored.max(), _USUAL_SHAPE, _SHAPE_SPREAD)
    fence = start + excess_at(math.log(_LARGER_TABLE * weight.sum()), shape, scale)
    excess, weight = _peaks(places.clip(max=max(min(highest[1], fence), highest[2])), person, threshold)
    shape, _ = _most_likely(excess, weight, highest[2] - threshold + 0.5, shape, _DRIFT)
    rarest = 1 / (_LARGER_TABLE * weight.sum())
    scale = np.average(excess, weights=weight) / excess_at(-np.log1p(_QUANTILES * (rarest - 1)), shape, 1.0).mean()
    reach = float(excess_at(-math.log(rarest), shape, scale))
    return ParetoTail(shape, float(scale), reach) if scale >= _FEWEST_STEPS else None


def hazard_at(excess: Floats, shape: Floats, scale: Floats) -> Floats:
    """Minus the log of the chance to lie further out than `excess`."""
    return np.asarray(np.log(np.maximum(1 + shape * excess / scale, 1e-300)) / shape)


def excess_at(hazard: Floats | float, shape: Floats | float, scale: Floats | float) -> Floats:
    """The inverse of `hazard_at`."""
    return np.asarray(np.expm1(shape * hazard) * scale / shape)


def _peaks(places: Floats, person: Integers, threshold: float) -> tuple[Floats, Floats]:
    """How far each lies past the threshold, and its weight. One person's peaks together weigh 1."""
    rows = np.flatnonzero(places >= threshold)
    _, whose, counts = np.unique(person[rows], return_inverse=True, return_counts=True)
    return places[rows] - threshold + 0.5, 1 / counts[whose]


def _most_likely(
    excess: Floats, weight: Floats, censored_at: float, usual: float, spread: float
) -> tuple[float, float]:
    """The shape and the scale, under a normal prior on the shape."""
    seen, excess = weight * (excess <= censored_at), excess.clip(max=censored_at)
    ratios = _RATIOS[_RATIOS * excess.max() > -np.median(excess)] / np.median(excess)
    logs, shapes = np.log1p(np.outer(ratios, excess)), _SHAPES[:, None]
    scales = shapes / ratios
    likelihood = -(logs @ weight) / shapes - logs @ seen - seen.sum() * np.log(np.abs(scales))
    likelihood = np.where(scales > 0, likelihood - ((shapes - usual) / spread) ** 2 / 2, -np.inf)
    row, column = np.unravel_index(likelihood.argmax(), likelihood.shape)
    return float(_SHAPES[row]), float(scales[row, column])
