"""Least squares for a relation that is exact in nearly every row: the worst rows are set aside as it goes."""

import numpy as np

from discreet.model.arrays import Flags, Floats, Integers

_MOST_TERMS = 8
_FEWEST_ROWS = 20
_REFITS = 3
_FAR, _FAR_RANK = 10, 10
"""A value is far out if it lies ten times as far from its column's median as the tenth furthest does."""


def choose_terms(terms: Floats, target: Floats, weight: Floats) -> list[int]:
    """Add the most useful term until none helps. Nothing, unless next to nothing is left unexplained."""
    is_known = np.isfinite(target)
    usable = np.flatnonzero(np.isfinite(terms[is_known]).sum(axis=0) >= 0.95 * is_known.sum())
    rows = _ordinary_rows(terms[:, usable], target)
    if len(rows) < _FEWEST_ROWS or not len(usable):
        return []
    terms, target, weight = terms[rows][:, usable], target[rows], weight[rows]
    terms, target = _standardised(terms)[0] * weight[:, None], (target - target.mean()) * weight
    design, left = weight[:, None], target
    spread = before = _typical(target)
    chosen: list[int] = []
    while len(chosen) < min(_MOST_TERMS, len(usable)) and before > 1e-9 * spread:
        kept = np.abs(left) <= _typical(left)
        basis = np.linalg.qr(design[kept])[0]
        fresh = terms[kept] - basis @ (basis.T @ terms[kept])
        best = int(np.argmax((target[kept] @ fresh) ** 2 / ((fresh**2).sum(axis=0) + 1e-9 * (weight**2).sum())))
        design = np.column_stack([design, terms[:, best]])
        trial, left = _trimmed_fit(design, target, kept)
        if best in chosen or _typical(left) > 0.95 * before:
            break
        slopes, before = trial[1:], _typical(left)
        chosen.append(best)
    if not chosen or before > spread / 20:
        return []
    # An early choice may have lost its part to later ones.
    matters = np.abs(slopes) * weight.mean() > before / 4 + 1e-9 * spread
    return list(usable[chosen][matters].tolist())


def fit_slopes(terms: Floats, target: Floats, weight: Floats) -> Floats:
    rows = _ordinary_rows(terms, target)
    (terms, sizes), target, weight = _standardised(terms[rows]), target[rows], weight[rows]
    design = np.column_stack([np.ones(len(target)), terms]) * weight[:, None]
    return _trimmed_fit(design, (target - target.mean()) * weight, np.ones(len(target), np.bool_))[0][1:] / sizes


def _ordinary_rows(terms: Floats, target: Floats) -> Integers:
    """Those with no value missing or far out. A far row draws a fit to itself, and so would never be set aside."""
    table = np.column_stack([terms, target])
    rows = np.flatnonzero(np.isfinite(table).all(axis=1))
    if len(rows) < _FEWEST_ROWS:
        return rows
    distances = np.abs(table[rows] - np.median(table[rows], axis=0))
    fences = _FAR * np.partition(distances, -_FAR_RANK, axis=0)[-_FAR_RANK]
    return np.asarray(rows[((distances <= fences) | (fences == 0)).all(axis=1)])


def _trimmed_fit(design: Floats, target: Floats, kept: Flags) -> tuple[Floats, Floats]:
    for _ in range(_REFITS):
        slopes = np.linalg.lstsq(design[kept], target[kept])[0]
        left = target - design @ slopes
        kept = np.abs(left) <= 1.5 * _typical(left)
    return slopes.astype(np.float64), left


def _standardised(terms: Floats) -> tuple[Floats, Floats]:
    sizes = terms.std(axis=0) + 1e-300
    return (terms - terms.mean(axis=0)) / sizes, sizes


def _typical(residuals: Floats) -> float:
    rank = len(residuals) * 19 // 20
    return float(np.partition(np.abs(residuals), rank)[rank])
