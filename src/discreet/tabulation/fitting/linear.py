"""Linear relations that hold between columns, up to rounding, in a good share of the rows.

Each column in turn is fitted to the others, and replaced by what the fit leaves. So what is found is a sparse basis,
from which the other relations follow (Gottlieb and Neylon, Matrix sparsification, 2010).
"""

from collections.abc import Sequence
from itertools import product
from typing import NamedTuple

import numpy as np
from threadpoolctl import threadpool_limits

from discreet.model.arrays import Flags, Floats
from discreet.tables.differences import PRECISION

_OFTEN, _MOSTLY = 0.1, 0.5
"""A relation holds in this share more of a column's rows than by chance: the second, if rounding is coarse."""
_FITTED_ROWS, _ROWS_A_COLUMN, _TESTED_ROWS, _FEWEST_ROWS = 500, 50, 10_000, 8
_QUANTILE_STEPS, _CLOSING_STEPS = 15, 15
_FINE, _FEWEST_AMOUNTS = 50, 20
"""Rounding is fine up to a column's median over the first. A column with fewer values than the second counts things."""
_COARSER = 2
"""A term is coarse if it allows for this many times the rounding of the fitted column."""
_LARGEST = 1e18


class Relation(NamedTuple):
    weights: Floats
    """For each column, and last for a column of ones."""
    rounding: float
    """How far from 0 the weighted sum may be."""
    holds: Flags
    """For each row."""


def linear_relations(amounts: Floats, fitted: int | None = None) -> list[Relation]:
    """Of the first `fitted` columns, or of all. The order of the rows must have nothing to do with their amounts."""
    rows = np.c_[usable(amounts), np.ones(len(amounts))]
    basis, found = np.eye(rows.shape[1]), list[Relation]()
    fine, coarse = np.transpose(list(map(rounding_of, rows.T)))
    with threadpool_limits(1, "blas"):
        for column in range(amounts.shape[1])[:fitted]:
            own, new = rows[np.flatnonzero(rows[:, column])[:_TESTED_ROWS]], list[Relation]()
            while len(own) > _FEWEST_ROWS:  # the rows that are left may have another, as with a second rate of tax
                weights, errors = _best_fit(column, own, basis, fine, _OFTEN), fine
                if (coarse > fine).any() and (weights is None or _holds(own, weights, fine).mean() < _MOSTLY):
                    rough = _best_fit(column, own, basis, coarse, _MOSTLY)
                    weights, errors = (weights, fine) if rough is None else (rough, coarse)
                if weights is None:
                    break
                own, holds = own[~_holds(own, weights, errors)], _holds(rows, weights, errors)
                # Another fixed amount alone, such as a second excess, makes a new relation only if it is common.
                terms = slice(None if holds[rows[:, column] != 0].mean() > _OFTEN else -1)
                is_known = any(_are_alike(weights[terms], old.weights[terms]) for old in found + new)
                if not (is_known or _is_sum(rows, weights, holds, found + new)):
                    new.append(Relation(weights, abs(weights) @ errors, holds))
            basis[column], found = new[0].weights if new else basis[column], found + new
    return found


def _are_alike(one: Floats, other: Floats) -> bool:
    """Whether one row of weights is a multiple of the other."""
    first = np.flatnonzero(one)[0]
    return bool(other[first] and np.allclose(one / one[first], other / other[first], rtol=1e-3, atol=0))


def _is_sum(rows: Floats, weights: Floats, holds: Flags, found: Sequence[Relation]) -> bool:
    """Whether it is a sum of multiples of those `found` that hold wherever it does."""
    size = abs(rows[holds]).mean(axis=0) + np.finfo(np.float32).eps
    if not (wider := [each.weights * size for each in found if each.holds[holds].all()]):
        return False
    columns, own = _orthonormal(np.transpose(wider))[0], weights * size
    return bool(np.allclose(columns @ (own @ columns), own, rtol=1e-3, atol=PRECISION * abs(own).max()))


def usable(amounts: Floats) -> Floats:
    """With 0 for each that is missing, or too large to add up."""
    return np.where(abs(amounts) < _LARGEST, amounts, 0)


def is_amount(values: Floats) -> bool:
    """False for a column that counts things: it has few values, and those are small whole numbers."""
    some = values[values != 0][:_TESTED_ROWS]
    return len(np.unique(some)) >= _FEWEST_AMOUNTS or rounding_of(some)[0] > 0


def rounding_of(amounts: Floats) -> tuple[float, float]:
    """A little over half of the power of ten that nearly all are multiples of, or else of a cent.

    The first is for small whole numbers that are exact, and the second for those that may be thousands.
    """
    if not len(sizes := abs(amounts[amounts != 0][:_TESTED_ROWS])):
        return 0, 0

    def error(most: float) -> float:
        unit = 10 ** np.floor(np.log10(most))
        while unit > 0.05 and np.mean(abs(sizes / unit - np.rint(sizes / unit)) < 0.01) < 0.9:
            unit /= 10
        return 0.6 * float(unit)

    typical = float(np.median(sizes))
    fine = 0 if typical < _FINE and (sizes % 1 == 0).all() else error(typical / _FINE)
    return fine, error(typical) if typical > 0.1 and len(np.unique(sizes)) >= _FEWEST_AMOUNTS else fine


def _tolerance(rows: Floats, weights: Floats, errors: Floats) -> Floats:
    return np.asarray((PRECISION * abs(rows) + errors) @ abs(weights).T + np.finfo(float).tiny)


def _misfit(rows: Floats, weights: Floats, errors: Floats) -> Floats:
    """What is left in each row, over what rounding could leave."""
    return np.asarray(rows @ weights.T / _tolerance(rows, weights, errors))


def _holds(rows: Floats, weights: Floats, errors: Floats) -> Flags:
    return abs(_misfit(rows, weights, errors)) <= 1


def _best_fit(column: int, rows: Floats, basis: Floats, errors: Floats, often: float) -> Floats | None:
    """The weights of the relation that holds in most rows, if one holds `often` enough."""
    terms = np.where(_holds(rows, basis, errors), 0, rows @ basis.T)
    terms[:, column] = rows[:, column]
    is_fitted = ((terms != 0) & (np.cumsum(terms != 0, axis=0) <= _ROWS_A_COLUMN)).any(axis=1)
    is_fitted[:_FITTED_ROWS] = True
    some, terms = rows[is_fitted], terms[is_fitted]
    fits = _holds(some, _robust_fits(terms, column, abs(basis) @ errors) @ basis, errors).T
    for fit in sorted(fits, key=np.count_nonzero, reverse=True):
        if fit.mean() < often / 2:
            break
        # A row that has a term to itself is bound to fit, and proves nothing.
        while (is_own := (_orthonormal(np.delete(terms[fit], column, axis=1))[0] ** 2).sum(axis=1) > 0.9).any():
            fit[fit] = ~is_own
        if fit.sum() < _FEWEST_ROWS:
            continue
        mix = _fewest_terms(some[fit], terms[fit], column, basis, errors)
        weights = np.where(abs(mix @ basis) > 1e-3 * abs(mix) @ abs(basis), mix @ basis, 0)  # less what cancels
        if not weights[column]:
            continue
        weights = _refitted(some[fit], weights, errors)
        weights = _refitted(rows[_holds(rows, weights, errors)], weights, errors)
        weights = _without_chance_terms(rows, weights, column, errors)
        held, share = rows[_holds(rows, weights, errors)], max(often, 2 / np.sqrt(len(rows)))
        least = (_by_chance(rows, weights, errors) + share) * len(rows) + np.count_nonzero(weights)
        if len(held) > least and _holds_without_idle_terms(held, weights, column, errors).sum() > least:
            return _rounded(held, weights, errors)
    return None


def _without_chance_terms(rows: Floats, weights: Floats, column: int, errors: Floats) -> Floats:
    """Less the terms that are far finer than the `column`, if they give no more rows a hit than a near miss.

    Where exposure is last year's, a thousandth of the rise in premium adds only a few newcomers, by chance.
    """
    is_fine = (weights != 0) & (errors > 0) & (_FINE * abs(weights) * errors < abs(weights[column]) * errors[column])
    if not is_fine.any() or _holds(rows, fewer := weights * ~is_fine, errors).sum() < _FEWEST_ROWS:
        return weights
    fewer = _refitted(rows[_holds(rows, fewer, errors)], fewer, errors)
    holds, misfit = _holds(rows, fewer, errors), abs(_misfit(rows, weights, errors))
    hits, misses = np.histogram(misfit[~holds], [0, 1, 3])[0]
    return fewer if hits <= misses and hits < (misfit[holds] <= 1).sum() else weights


def _holds_without_idle_terms(rows: Floats, weights: Floats, column: int, errors: Floats) -> Flags:
    """Whether it still holds in each of the `rows`, without the terms that are fixed there or cancel each other.

    Any multiple of `exposure - 1` can be added where exposure is 1, and a large one allows for so much rounding that
    the `column` need only come near. A true relation has no need of that.
    """
    rounding = abs(weights) * errors
    coarse, own = np.flatnonzero(rounding > _COARSER * rounding[column]), np.tile(weights, (len(rows), 1))
    is_usual = rows[:, coarse] == np.median(rows[:, coarse], axis=0)
    fixed = weights[coarse] * (is_usual & (is_usual.mean(axis=0) > _MOSTLY))
    own[:, coarse] -= fixed
    own[:, -1] += (fixed * rows[:, coarse]).sum(axis=1)
    for each in linear_relations(rows[:, coarse]) if len(coarse) > 1 else ():
        idle = np.bincount(np.r_[coarse, len(weights) - 1], each.weights)
        terms = np.flatnonzero(idle[:-1])
        fewer = own[:, None] - (own[:, terms] / idle[terms])[..., None] * idle
        fewer = fewer[np.arange(len(rows)), (abs(fewer) @ errors).argmin(axis=1)]
        own = np.where((each.holds & (abs(fewer) @ errors < abs(own) @ errors))[:, None], fewer, own)
    return np.asarray(abs((rows * own).sum(axis=1)) <= ((PRECISION * abs(rows) + errors) * abs(own)).sum(axis=1))


def _rounded(rows: Floats, weights: Floats, errors: Floats) -> Floats:
    """With the fewest digits at which nearly all `rows` still hold, so that another extract gives the same weights."""
    for digits, unit in product(range(1, 7), weights[:-1][weights[:-1] != 0]):
        short = unit * np.array([float(f"{each / unit:.{digits}g}") for each in weights])
        if _holds(rows, short, errors).mean() > 0.995:
            return np.asarray(short)
    return weights


def _orthonormal(terms: Floats) -> tuple[Floats, Floats]:
    """Columns that span the same, and what turns weights for those into weights for the `terms`."""
    scale = np.linalg.norm(terms, axis=0)
    scale[scale == 0] = 1
    columns, sizes, turn = np.linalg.svd(terms / scale, full_matrices=False)
    kept = sizes > 1e-9
    return columns[:, kept], turn[kept] / sizes[kept, None] / scale


def _robust_fits(terms: Floats, column: int, errors: Floats) -> Floats:
    """Rows of weights with 1 for the `column`: quantile regressions, each then drawn to the rows that lie nearest it.

    Where a relation leaves 0 in a tenth of the rows, one of the quantiles of what it leaves is 0. Some fits start from
    only the least or the greatest amounts, since a relation may hold for small claims and not for large ones.
    """
    typical = [np.median(abs(each[each != 0])) if each.any() else 1 for each in terms.T]
    scale = np.linalg.norm(terms / typical, axis=1)
    others, back = _orthonormal(terms * (np.arange(terms.shape[1]) != column) / scale[:, None])
    own, size, third = terms[:, column] / scale, others.shape[1], 3 * abs(terms[:, column]).argsort().argsort()
    quantiles = np.r_[np.arange(_OFTEN / 2, 1, _OFTEN), [0.1, 0.5, 0.9] * 2][:, None]
    heed = np.ones((len(quantiles), len(own)))
    heed[-6:-3, third > len(own)] = heed[-3:, third < 2 * len(own)] = 1e-3
    squares = (others[:, :, None] * others[:, None, :]).reshape(len(own), -1)
    noise = (terms != 0) * (errors / scale[:, None]) ** 2
    mix, near = np.tile(own @ others, (len(quantiles), 1)), min(size + int(_OFTEN / 2 * len(own)), len(own) - 1)
    for step in range(_QUANTILE_STEPS + _CLOSING_STEPS):
        left = own - mix @ others.T
        close = np.partition(abs(left), near, axis=1)[:, [near]] / 2 + errors[column] / scale + PRECISION * abs(own)
        if step < _QUANTILE_STEPS:
            pull = heed * abs(quantiles - (left < 0)) / (abs(left) + close / 4)
        else:
            pull = 1 / (left**2 + close**2)
        # Without this, two terms that differ only by rounding would get vast weights.
        ridge = (back * (pull @ noise)[:, None]) @ back.T + 1e-15 * pull.max(axis=1)[:, None, None] * np.eye(size)
        slope = (pull * left @ others)[..., None] - ridge @ mix[..., None]
        mix += np.linalg.solve((pull @ squares).reshape(ridge.shape) + ridge, slope)[..., 0]
    return np.asarray(np.eye(terms.shape[1])[column] - mix @ back)


def _fewest_terms(rows: Floats, terms: Floats, column: int, basis: Floats, errors: Floats) -> Floats:
    """Weights for the `terms`, with 1 for the `column`. Each that the `rows` can do without is left out."""
    own = np.eye(len(basis))[column]

    def fitted(kept: Flags) -> Floats:
        columns, back = _orthonormal(square * kept)
        return np.asarray(own - square[:, column] @ columns @ back * kept)

    scaled = terms / _tolerance(rows, own, errors)[:, None]
    noise = np.linalg.norm((terms != 0) / _tolerance(rows, own, errors)[:, None], axis=0) * (abs(basis) @ errors)
    square = np.asarray(np.linalg.qr(np.r_[scaled, np.diag(noise) / 4], mode="r"))
    mix = fitted(kept := own == 0)
    for term in np.argsort(abs(mix) * np.linalg.norm(square, axis=0)):
        fewer = kept & (np.arange(len(kept)) != term)
        if np.mean(_misfit(rows, (without := fitted(fewer)) @ basis, errors) ** 2) < 0.5:
            mix, kept = without, fewer
    return np.asarray(mix)


def _refitted(rows: Floats, weights: Floats, errors: Floats) -> Floats:
    """By least squares, with the first weight kept."""
    is_free = (weights != 0) & (np.cumsum(weights != 0) > 1)
    columns, back = _orthonormal(rows * is_free / _tolerance(rows, weights, errors)[:, None])
    return np.asarray(weights - _misfit(rows, weights, errors) @ columns @ back * is_free)


def _by_chance(rows: Floats, weights: Floats, errors: Floats) -> float:
    """The share of rows in which it holds if its largest term is another row's. One column must mostly be the same."""
    if np.count_nonzero(weights[:-1]) < 2:
        return _MOSTLY - _OFTEN if weights[-1] else 1
    shuffled, largest = rows.copy(), np.argmax(abs(weights) * rows.std(axis=0))
    shuffled[:, largest] = np.roll(rows[:, largest], 1)
    return float(_holds(shuffled, weights, errors).mean())
