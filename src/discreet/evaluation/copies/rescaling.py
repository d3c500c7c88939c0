"""Undo a shift or a scale that hides copied numbers, such as every amount times 1.05, before anything is matched.

The fit never looks at who is a member, so the attacks stay fair whatever it finds.
"""

from dataclasses import replace
from itertools import product

import numpy as np
from scipy.special import gammainc

from discreet.evaluation.columns import AlignedColumn, Array
from discreet.evaluation.comparison import Comparison
from discreet.evaluation.copies.grids import nearest_among, resolution, spacing

_FEWEST_VALUES = 12
_PROBES = 60
_SYNTHETIC_ANCHORS, _REAL_ANCHORS = 8, 20
_ANCHORS_OF_A_LINE = 4
_SINGLE_PRECISION = 2.0**-22
_MOST_SHIFTS = 0.8
_BY_CHANCE = 1e-9
"""Of the best of some hundreds of lines."""


def undo_rescaling(comparison: Comparison) -> tuple[Comparison, list[str]]:
    """Put back each real value that the release holds shifted or scaled, and name the columns where any was."""
    undone = comparison.each(_undone)
    changed = [name for name, column in comparison.columns.items() if undone[name] is not column]
    return replace(comparison, columns=undone) if changed else comparison, changed


def _undone(column: AlignedColumn) -> AlignedColumn:
    real, made, given = column.levels.values, column.released, column.distinct
    if column.kind == "category" or min(len(real), len(made)) < _FEWEST_VALUES:
        return column
    # The highest values lie furthest apart, so that a match there is least likely to be chance.
    probes = made[-_PROBES:]
    steps = resolution(column, probes)
    slack = steps.min() + _SINGLE_PRECISION * np.abs(probes) * (column.kind == "number")
    scale, shift = _lines(real, made)
    mapped, tolerance = (probes - shift[:, None]) / scale[:, None], slack / scale[:, None]
    nearest = nearest_among(real, mapped)
    is_hit = np.abs(mapped - real[nearest]) <= tolerance
    # One round number falls on another far more often than the finest step suggests.
    used, place = np.unique(nearest, return_inverse=True)
    window = np.maximum(2 * tolerance, np.minimum(resolution(column, real[used])[place], steps))
    hits, expected = is_hit.sum(axis=1), np.minimum(window / spacing(column)[nearest], 1).sum(axis=1)
    # Two hits are the anchors themselves. The first line changes nothing, and on a lattice, such as a price list in
    # another currency, many lines hit as often.
    usual = max(hits[0], np.quantile(hits[scale == 1], _MOST_SHIFTS))
    chances = np.where(hits > 2 * usual + 2, gammainc(np.maximum(hits - 2, 1), expected), 1)
    best = chances.argmin()
    if chances[best] > _BY_CHANCE or np.ptp(real[nearest[best, is_hit[best]]]) == 0:
        return column
    slope, intercept = np.polyfit(real[nearest[best, is_hit[best]]], probes[is_hit[best]], 1)
    originals = real[nearest_among(real, (given - intercept) / slope)]
    is_copy = (np.abs(originals * slope + intercept - given) <= slack.max()) & ~np.isin(given, real)
    return column.released_as(np.where(is_copy, originals, given))


def _lines(real: Array, made: Array) -> tuple[Array, Array]:
    """Scales and shifts that take a high real value to a high synthetic one, and perhaps a low one to a low one."""
    high = np.array(list(product(real[-_REAL_ANCHORS:], made[-_SYNTHETIC_ANCHORS:]))).T
    few = _ANCHORS_OF_A_LINE
    ends = np.array(list(product(real[-few - 2 :], made[-few:], real[: few + 2], made[:few]))).T
    with np.errstate(all="ignore"):
        slopes = (ends[1] - ends[3]) / (ends[0] - ends[2])
        scales = np.concatenate([[1], np.ones(high.shape[1]), high[1] / high[0], slopes])
        shifts = np.concatenate([[0], high[1] - high[0], np.zeros(high.shape[1]), ends[1] - slopes * ends[0]])
    is_usable = np.isfinite(scales + shifts) & (scales > 0)
    return scales[is_usable], shifts[is_usable]
