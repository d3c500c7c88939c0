"""Tables that agree with each other and have no negative count, from noisy ones that do neither."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations

import numpy as np

from discreet.model.arrays import Floats
from discreet.private_synthesis.arrays import StoredFloats
from discreet.private_synthesis.columns.cells import Cells
from discreet.private_synthesis.curator import CLEAR

Clique = tuple[int, ...]
"""Places among the columns, in rising order."""

_SMOOTH_TERMS = 5
"""Along an ordered column, this many polynomial terms are judged apart from the rest, which are mostly noise."""


@dataclass(frozen=True, repr=False, eq=False)
class NoisyMarginal:
    columns: Clique
    counts: StoredFloats
    variance: float
    is_kept: bool = True
    """Otherwise it showed no association, and only sharpens the counts of its single columns."""


@dataclass(frozen=True, repr=False, eq=False)
class FittedMarginals:
    total: float
    margins: list[Floats]
    deviations: list[float]
    """Of the noise that is left in each count of a margin."""
    tables: dict[Clique, Floats]


def estimate(
    columns: Sequence[Cells], measured: Sequence[NoisyMarginal], known: Mapping[Clique, Floats] | None = None
) -> FittedMarginals:
    """`known` tables are taken as they are."""
    singles = [_pooled((place,), measured) for place in range(len(columns))]
    total = max(1.0, float(_pooled((), measured)[0])) if measured else 1.0
    margins = []
    for column, (counts, variance) in zip(columns, singles, strict=True):
        empty = [cell for cell in column.doubtful if counts[cell] < CLEAR * variance**0.5]
        margins.append(np.zeros(column.size))
        held = np.setdiff1d(np.arange(column.size), empty)
        margins[-1][held] = counts[held] + _shift(counts[None, held], np.array([total]))
    margins = [margin.clip(0) for margin in margins]
    kept = [each.columns for each in measured if each.is_kept]
    tables = dict(known or {})
    for clique in (part for size in (2, 3) for whole in kept for part in combinations(whole, size)):
        if clique not in tables:
            lower = (
                [margins[place] for place in clique]
                if len(clique) == 2
                else [tables[pair] for pair in combinations(clique, 2)]
            )
            bases = [_basis(columns[place], margins[place]) for place in clique]
            counts, variance = _pooled(clique, measured)
            guesses = [_raked(each, lower) for each in (np.ones(counts.shape), *_through_others(clique, tables))]
            implied = min(guesses, key=lambda each: ((counts - each) ** 2).sum())
            tables[clique] = _denoised(counts, variance, implied, lower, bases)
    return FittedMarginals(total, margins, [variance**0.5 for _, variance in singles], tables)


def _pooled(clique: Clique, measured: Sequence[NoisyMarginal]) -> tuple[Floats, float]:
    """Every measurement that holds these columns, weighted by its precision; and the variance of the result."""
    total, precision = np.zeros(()), 0.0
    for each in measured:
        if set(clique) <= set(each.columns):
            counts = each.counts.sum(tuple(axis for axis, place in enumerate(each.columns) if place not in clique))
            weight = np.size(counts) / each.counts.size / each.variance
            total, precision = total + weight * counts, precision + weight
    return total / precision, 1 / precision


def _through_others(clique: Clique, tables: Mapping[Clique, Floats]) -> Iterator[Floats]:
    """What a pair's table would be, if its columns were related only through some third one."""
    pairs = {each: table for each, table in tables.items() if len(each) == len(clique) == 2}
    pairs |= {each[::-1]: table.T for each, table in pairs.items()}
    for (first, third), table in pairs.items():
        if first == clique[0] and (third, clique[1]) in pairs:
            joint = table / table.sum(axis=0).clip(1e-9) @ pairs[third, clique[1]]
            yield joint + 0.05 * np.outer(joint.sum(axis=1), joint.sum(axis=0)) / joint.sum()


def _denoised(
    counts: Floats, variance: float, implied: Floats, lower: list[Floats], bases: list[tuple[Floats, int]]
) -> Floats:
    """What other tables imply, plus as much of the rest as stands out from the noise. `lower` are its sums."""
    pattern = implied + _signal(counts - implied, variance + implied.mean(), bases)
    # Chance in the real rows is worth keeping too, as far as the noise lets it show.
    chance = pattern.clip(0)
    likely = pattern + chance / (chance + variance) * (counts - pattern)
    likely = np.where((implied == 0) | _surely_empty(counts, variance, implied), -1e12, likely)
    if counts.ndim == 2:
        for _ in range(10):
            likely += _shift(likely, lower[0])[:, None]
            likely += _shift(likely.T, lower[1])
    return _raked(likely.clip(0) + 1e-6 * implied, lower)


def _basis(column: Cells, margin: Floats) -> tuple[Floats, int]:
    """An orthonormal basis of the cells, and how many of its first vectors hold any smooth trend."""
    if column.ordered.sum() < 2 * _SMOOTH_TERMS:
        return np.eye(column.size), column.size
    trends = np.polynomial.legendre.legvander(column.positions(margin), _SMOOTH_TERMS - 1)
    return np.linalg.qr(trends * (margin + 1)[:, None], mode="complete")[0], _SMOOTH_TERMS


def _signal(residuals: Floats, variance: float, bases: list[tuple[Floats, int]]) -> Floats:
    """Shrink the singular values as Gavish and Donoho (2017) do for white noise, in the smooth part and the rest."""

    def shrunk(block: Floats) -> Floats:
        moved = np.moveaxis(block, int(np.argmax(block.shape)), 0)
        left, values, right = np.linalg.svd(moved.reshape(len(moved), -1), full_matrices=False)
        short, long = sorted((left.shape[0], right.shape[1]))
        excess = (values**2 / variance - short - long).clip(0)
        values = variance * np.sqrt((excess**2 - 4 * short * long).clip(0)) / values.clip(1e-9)
        return np.asarray(np.moveaxis((left * values @ right).reshape(moved.shape), 0, int(np.argmax(block.shape))))

    for basis, _ in bases:
        residuals = np.tensordot(residuals, basis, (0, 0))
    smooth = tuple(slice(count) for _, count in bases)
    rough = residuals.copy()
    rough[smooth] = 0
    signal = shrunk(rough)
    signal[smooth] = shrunk(residuals[smooth])
    for basis, _ in bases:
        signal = np.tensordot(signal, basis, (0, 1))
    return np.asarray(signal)


def _surely_empty(counts: Floats, variance: float, implied: Floats) -> Floats:
    """The cells that no row can be in, where one column nests in another and so most of the table is empty."""
    shares = np.array([0, 0.3, 0.6, 0.8, 0.9, 0.95, 0.98]).reshape(-1, *[1] * counts.ndim)
    means = implied / (1 - shares)
    spreads = variance + means**2 / 2
    empty = shares * np.exp(-(counts**2) / variance / 2) / np.sqrt(variance)
    either = empty + (1 - shares) * np.exp(-((counts - means) ** 2) / spreads / 2) / np.sqrt(spreads) + 1e-12
    fits = np.log(either).reshape(len(shares), -1).sum(axis=1) - 5 * (shares.ravel() > 0)
    return np.asarray((empty / either)[fits.argmax()] > 0.95)


def _shift(rows: Floats, totals: Floats) -> Floats:
    """What to add to each row, so that its positive part has its total. That is its nearest point with no negative."""
    falling = -np.sort(-rows, axis=1)
    shifts = (totals[:, None] - np.cumsum(falling, axis=1)) / np.arange(1, rows.shape[1] + 1)
    return np.asarray(np.where(falling[:, 0] > -1e11, shifts.min(axis=1), 0))


def _raked(table: Floats, lower: list[Floats]) -> Floats:
    """`lower` are its sums over the last axis, the one before, and so on."""
    for _ in range(15):
        for axis, wanted in zip(reversed(range(table.ndim)), lower, strict=True):
            table = table * np.expand_dims(wanted / table.sum(axis).clip(1e-200), axis)
    return table
