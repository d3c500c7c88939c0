"""Generalised linear models, by iteratively reweighted least squares."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from discreet.evaluation.columns import MISSING, AlignedColumn, Array
from discreet.evaluation.comparison import Comparison
from discreet.evaluation.display_groups import BLANK, commonest_values
from discreet.evaluation.link_functions import LinkFunction, mean_and_slope, score_of
from discreet.model.recodings import FEWEST_PEOPLE_TO_NAME

_MOST_LEVELS = 12
_RIDGE = 1e-4
"""Of the average weight: enough to settle columns that determine each other, and too little to move the others."""
_MOST_STEPS = 25
_LONGEST_STEP = 3.0
_ROWS_A_PASS = 2_000
"""So many stay in the processor's cache."""
_SETTLED = 0.01
"""The squared length of the last step, in standard errors."""


class DesignMatrix(NamedTuple):
    terms: tuple[str, ...]
    tables: tuple[tuple[AlignedColumn, Array], ...]
    """Each term's column, and its value for each of that column's codes."""

    @classmethod
    def of(cls, columns: Sequence[AlignedColumn], comparison: Comparison) -> "DesignMatrix":
        terms = [(name, column, table) for column in columns for name, table in _terms(column, comparison)]
        return cls(tuple(name for name, _, _ in terms), tuple((c, table.astype(np.float32)) for _, c, table in terms))

    def take(self, rows: Array) -> Array:
        """Rows by terms, after a column of ones."""
        matrix, codes = np.ones((1 + len(self.tables), len(rows)), np.float32), {}
        for line, (column, table) in zip(matrix[1:], self.tables, strict=True):
            if column not in codes:
                codes = {column: column.codes.take(rows).astype(np.intp)}
            table.take(codes[column], out=line, mode="clip")
        return matrix.T


class GlmFit(NamedTuple):
    coefficients: Array
    inverse: Array
    """Of the information."""
    residuals: Array


def fit_glm(
    matrix: Array,
    target: Array,
    link: LinkFunction,
    offset: Array | float = 0.0,
    weights: Array | float = 1.0,
) -> GlmFit:
    """`weights` are sampling weights, with a mean of 1."""
    coefficients = np.zeros(matrix.shape[1])
    offsets, weights = (np.broadcast_to(each, len(target)) for each in (offset, weights))
    residuals, slope = np.empty((2, len(target)))
    parts = [slice(start, start + _ROWS_A_PASS) for start in range(0, len(target), _ROWS_A_PASS)]
    coefficients[0] = score_of(link, float(np.mean(weights * target) / np.mean(weights * np.exp(offset))))
    for _ in range(_MOST_STEPS):
        information, gradient = np.zeros((len(coefficients),) * 2), np.zeros(len(coefficients))
        for rows in parts:
            terms = matrix[rows].astype(np.float64)
            mean, variance = mean_and_slope(link, terms @ coefficients + offsets[rows])
            residuals[rows], slope[rows] = weights[rows] * (target[rows] - mean), weights[rows] * variance
            gradient += residuals[rows] @ terms
            terms *= np.sqrt(slope[rows])[:, None]
            information += terms.T @ terms
        penalty = np.full(len(coefficients), _RIDGE * slope.mean() * np.sqrt(len(target)) + 1e-12)
        penalty[0] = 1e-12
        inverse = np.linalg.pinv(information + np.diag(penalty), hermitian=True)
        gradient -= penalty * coefficients
        step = inverse @ gradient
        longest = np.abs(step).max()
        coefficients += step if link == "identity" or longest < _LONGEST_STEP else step * _LONGEST_STEP / longest
        if step @ gradient <= _SETTLED * (residuals**2).sum() / slope.sum():
            break
    return GlmFit(coefficients, inverse, residuals)


def standard_errors(fit: GlmFit, matrix: Array, people: Array) -> Array:
    """Sandwich errors, which allow for overdispersion and for a person's rows being alike."""
    starts, spread = np.flatnonzero(np.diff(people, prepend=-1)), np.zeros_like(fit.inverse)
    ends = np.append(starts, len(people))
    for first in range(0, len(starts), _ROWS_A_PASS):
        own = starts[first : first + _ROWS_A_PASS]
        rows = slice(own[0], ends[first + len(own)])
        pulls = matrix[rows] * fit.residuals[rows, None]
        if len(own) < len(pulls):
            pulls = np.add.reduceat(pulls, own - own[0])
        spread += pulls.T @ pulls
    return np.asarray(np.sqrt(np.abs(np.diag(fit.inverse @ spread @ fit.inverse))))


def _terms(column: AlignedColumn, comparison: Comparison) -> Iterator[tuple[str, Array]]:
    """A category is set against the commonest one, and a number is in standard deviations."""
    train = comparison.train
    if column.kind == "category":
        of_code, labels = commonest_values(column, comparison, _MOST_LEVELS)
        counts = np.bincount(column.look_up(of_code, train), minlength=len(labels))
        for group in np.flatnonzero(counts >= FEWEST_PEOPLE_TO_NAME):
            if group != counts.argmax():
                yield f"{column.name}: {labels[group]}", of_code == group
        return
    is_missing, real = column.distinct == MISSING, column.levels.values
    lacks = column.look_up(is_missing, train)
    if lacks.all():
        return
    values = np.clip(column.distinct, real[0], real[-1])
    values = np.log1p(values) if column.is_skewed else values
    known = column.look_up(values, train)[~lacks]
    if known.min() < known.max():
        name = f"log1p {column.name}" if column.is_skewed else column.name
        yield name, np.where(is_missing, 0, (values - known.mean()) / known.std())
    if lacks.sum() >= FEWEST_PEOPLE_TO_NAME:
        yield f"{column.name}: {BLANK}", is_missing
