"""Linear relations that hold between columns, up to rounding, in a good share of the rows.

Each column in turn is fitted to the others, and replaced by what the fit leaves. So what is found is a sparse basis,
from which the other relations follow (Gottlieb and Neylon, Matrix sparsification, 2010).
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from threadpoolctl import threadpool_limits

from discreet.model.arrays import Flags, Floats
from discreet.tables.differences import PRECISION

_OFTEN = 0.1
"""A relation holds in this share more of a column's amounts than it would by chance."""
_FITTED_ROWS, _ROWS_A_COLUMN, _TESTED_ROWS, _FEWEST_ROWS = 500, 50, 10_000, 8
_QUANTILE_STEPS, _CLOSING_STEPS = 15, 15
_COARSEST = 50
"""A column is rounded to at most its median over this, so small whole numbers are exact."""


class Relation(NamedTuple):
    weights: Floats
    """For each column, and last for a column of ones."""
    rounding: float
    """How far from 0 the weighted sum may be."""
    holds: Flags
    """For each row."""


def linear_relations(amounts: Floats, fitted: int | None = None) -> list[Relation]:
    """Of the first `fitted` columns, or of all. The order of the rows must have nothing to do with their amounts."""
    rows = np.c_[np.where(abs(amounts) < 1 / PRECISION**3, amounts, 0), np.ones(len(amounts))]
    basis, errors, found = np.eye(rows.shape[1]), np.r_[list(map(_rounding, rows.T[:-1])), 0], list[Relation]()
    with threadpool_limits(1, "blas"):
        for column in range(amounts.shape[1])[:fitted]:
            own = rows[np.flatnonzero(rows[:, column])[:_TESTED_ROWS]]
            new = list(_relations_of(column, own, basis, errors)) if len(own) > _FEWEST_ROWS else []
            new = [each for each in new if not any(_is_multiple(each, other.weights) for other in found)]
            found += [Relation(each, float(abs(each) @ errors), abs(_misfit(rows, each, errors)) <= 1) for each in new]
            basis[column] = new[0] if new else basis[column]
    return found


def _is_multiple(one: Floats, other: Floats) -> bool:
    first = np.flatnonzero(one)[0]
    return bool(other[first] and np.allclose(one / one[first], other / other[first], rtol=1e-3, atol=0))


def _rounding(amounts: Floats) -> float:
    """A little over half of the power of ten that nearly all are multiples of, or else of a cent."""
    sizes = abs(amounts[amounts != 0][:_TESTED_ROWS])
    if not len(sizes) or (np.median(sizes) < _COARSEST and (sizes % 1 == 0).all()):
        return 0.0
    unit = 10 ** np.floor(np.log10(np.median(sizes) / _COARSEST))
    while unit > 0.05 and np.mean(abs(sizes / unit - np.rint(sizes / unit)) < 0.01) < 0.9:
        unit /= 10
    return 0.6 * float(unit)


def _tolerance(rows: Floats, weights: Floats, errors: Floats) -> Floats:
    return np.asarray((PRECISION * abs(rows) + errors) @ abs(weights).T + np.finfo(float).tiny)


def _misfit(rows: Floats, weights: Floats, errors: Floats) -> Floats:
    """What is left in each row, over what rounding could leave."""
    return np.asarray(rows @ weights.T / _tolerance(rows, weights, errors))


def _relations_of(column: int, rows: Floats, basis: Floats, errors: Floats) -> Iterator[Floats]:
    """The one that holds most often, and any that hold in other rows, as a second rate of tax does."""
    terms = np.where(abs(_misfit(rows, basis, errors)) > 1, rows @ basis.T, 0)
    terms[:, column] = rows[:, column]
    is_fitted = ((terms != 0) & (np.cumsum(terms != 0, axis=0) <= _ROWS_A_COLUMN)).any(axis=1)
    is_fitted[:_FITTED_ROWS] = True
    some, terms, is_new = rows[is_fitted], terms[is_fitted], np.ones(len(rows), np.bool_)
    fits = abs(_misfit(some, _robust_fits(terms, column, abs(basis) @ errors) @ basis, errors)).T <= 1
    for fit in sorted(fits, key=np.count_nonzero, reverse=True):
        if (fit & is_new[is_fitted]).mean() < _OFTEN / 2:
            continue
        # A row that has a term to itself is bound to fit, and proves nothing.
        while (is_own := (_orthonormal(np.delete(terms[fit], column, axis=1))[0] ** 2).sum(axis=1) > 0.9).any():
            fit[fit] = ~is_own
        if fit.sum() < _FEWEST_ROWS:
            continue
        mix = _fewest_terms(some[fit], terms[fit], column, basis, errors)
        weights = np.where(abs(mix @ basis) > 1e-3 * abs(mix) @ abs(basis), mix @ basis, 0)  # less what cancels
        weights = _refitted(some[fit], weights, errors)
        weights = _refitted(rows[abs(_misfit(rows, weights, errors)) <= 1], weights, errors)
        holds = abs(_misfit(rows, weights, errors)) <= 1
        share = ((holds & is_new).sum() - np.count_nonzero(weights)) / len(rows)
        if share > _by_chance(rows, weights, errors) + max(_OFTEN, 2 / np.sqrt(len(rows))):
            is_new &= ~holds
            yield weights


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
        return 0.5 - _OFTEN if weights[-1] else 1
    shuffled, largest = rows.copy(), np.argmax(abs(weights) * rows.std(axis=0))
    shuffled[:, largest] = np.roll(rows[:, largest], 1)
    return float(np.mean(abs(_misfit(shuffled, weights, errors)) <= 1))
