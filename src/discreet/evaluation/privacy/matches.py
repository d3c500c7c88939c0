"""Whole rows, parts of rows and exact counts that came straight from the training table."""

import math
from collections.abc import Iterator
from itertools import chain

import numpy as np
from scipy.special import chdtr, chdtri

from discreet.evaluation.columns import Array
from discreet.evaluation.comparison import Comparison, is_among, value_keys
from discreet.evaluation.intervals import Bounds
from discreet.evaluation.judging import MeasuredGap
from discreet.evaluation.privacy.outcomes import FEW, AttackContext, Outcomes
from discreet.model.interval import Interval
from discreet.model.numbering import number_keys

_FEWEST_COLUMNS_FOR_A_PART = 3
_FEWEST_EXPECTED = 5
_FEWEST_CELLS = 4
_COUNTED_BINS = 100
_EVEN_BY_DESIGN = 0.001


def exact_matches(context: AttackContext) -> list[MeasuredGap]:
    comparison = context.comparison
    outcomes = Outcomes.among(context, context.is_rare(comparison.keys), is_released(comparison, comparison.keys))
    return outcomes.as_copies("every column", list(comparison.columns))


def partial_matches(context: AttackContext) -> list[MeasuredGap]:
    """Rows that are released with one column changed, where the other columns are still rare."""
    comparison = context.comparison
    if len(comparison.columns) < _FEWEST_COLUMNS_FOR_A_PART:
        return []
    real, columns = comparison.real, list(comparison.columns.values())
    eligible, found = np.zeros((2, real.stop), bool)
    half = len(columns) // 2
    first_half = comparison.row_keys(list(comparison.columns)[:half])
    # Rows that differ in one column agree on the whole of the other half, which in a wide table leaves few to look at.
    for places, agreed in ((range(half), comparison.keys - first_half), (range(half, len(columns)), first_half)):
        is_matched = (comparison.holders(agreed[real], real) > 1) | is_released(comparison, agreed)
        eligible |= ~is_matched
        own = np.flatnonzero(is_matched)
        made = real.stop + np.flatnonzero(is_among(agreed[comparison.synthetic], agreed[own]))
        rows = np.concatenate([own, made])
        keys = comparison.keys[rows]
        for place in places if len(own) else ():
            rest = keys - columns[place].look_up(value_keys(columns[place].distinct, place), rows)
            holders, is_made = _holders_and_released(comparison, rest, own)
            eligible[own] |= holders <= FEW
            found[own] |= (holders <= FEW) & is_made
    return Outcomes.among(context, eligible, found).as_copies("all columns but one", list(comparison.columns))


def is_released(comparison: Comparison, keys: Array) -> Array:
    """For each real row, whether a synthetic row has its key."""
    return is_among(keys[comparison.real], keys[comparison.synthetic])


def _holders_and_released(comparison: Comparison, keys: Array, real: Array) -> tuple[Array, Array]:
    """The holders of each `real` row's key, and whether it is released. Synthetic rows' `keys` come after theirs."""
    groups, firsts = number_keys(keys)
    own, is_made = groups[: len(real)], np.zeros(len(firsts), bool)
    is_made[groups[len(real) :]] = True
    return comparison.holders(own, real), is_made.take(own)


def exact_counts(context: AttackContext) -> list[MeasuredGap]:
    """Counts that follow the training table's more closely than independent draws can.

    This is the only trace that a copy leaves when the columns are so coarse that nobody's row is rare.
    """
    comparison = context.comparison
    gaps = list(_lacking_scatter(context, tuple(comparison.columns), number_keys(comparison.keys)[0]))
    if len(comparison.columns) == 1:
        return gaps
    found = comparison.each(lambda column: list(_lacking_scatter(context, (column.name,), column.bins(_COUNTED_BINS))))
    return [*chain(*found.values()), *gaps]


def _lacking_scatter(context: AttackContext, names: tuple[str, ...], cells: Array) -> Iterator[MeasuredGap]:
    comparison, count = context.comparison, int(cells.max()) + 1
    tables = comparison.train, comparison.synthetic, *comparison.real_samples
    train, synthetic, one, other = (np.bincount(cells[rows], minlength=count) for rows in tables)
    natural, natural_freedom = _scatter(other, one)
    if natural_freedom + 1 < _FEWEST_CELLS or chdtr(natural_freedom, natural) < _EVEN_BY_DESIGN:
        return
    subject = names[0] if len(names) == 1 else "whole rows"
    originals = {subject: train}
    if comparison.weights is not None:
        originals[f"{subject} (weighted)"] = comparison.shares(cells, comparison.train, count)
    limits = context.options.limits.evenness_tolerance, math.inf
    for subject, original in originals.items():
        scatter, freedom = _scatter(synthetic, original)
        if freedom + 1 >= _FEWEST_CELLS:
            bounds = _evenness(scatter, freedom)
            yield MeasuredGap(
                subject, scatter / freedom, 1, bounds, limits, columns=names, two_sided=False, subgroup=True
            )


def _scatter(counts: Array, train: Array) -> tuple[float, int]:
    """Pearson's statistic and its degrees of freedom. Counts are whole, so none is taken as nearer than a half."""
    expected = train * counts.sum() / train.sum()
    kept = expected >= _FEWEST_EXPECTED
    return float((np.maximum(np.abs(counts - expected)[kept], 0.5) ** 2 / expected[kept]).sum()), int(kept.sum()) - 1


def _evenness(scatter: float, freedom: int) -> Bounds:
    """The share of the scatter of independent draws that is lacking."""

    def bounds(alpha: float) -> Interval:
        low, high = (1 - scatter / float(chdtri(freedom, tail)) for tail in (1 - alpha, alpha))
        return Interval(1 - scatter / freedom, low, high)

    return bounds
