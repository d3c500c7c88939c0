"""1, 2 and 3-way tables: the share of rows that would have to move to turn the synthetic table into the real one."""

import math
from collections.abc import Iterable, Sequence
from itertools import combinations
from typing import NamedTuple

import numpy as np

from discreet.evaluation.columns import Array
from discreet.evaluation.comparison import Comparison
from discreet.evaluation.intervals import normal_bounds
from discreet.evaluation.judging import MeasuredGap
from discreet.evaluation.options import EvaluationOptions
from discreet.model.wording import listed

MOST_PAIRS = 500
MOST_TRIPLES = 200

# Few enough that a holdout fills the cells, for only then does its error shrink with the root of the size.
_BINS = {1: 20, 2: 6, 3: 3}
_ROWS_SCREENED = 20_000


class ContingencyTable(NamedTuple):
    """The share of each table's rows in each cell."""

    names: tuple[str, ...]
    train: Array
    synthetic: Array
    real_error: float
    """The share of rows that one real sample misplaces against another."""


class Sizes(NamedTuple):
    """In independent rows."""

    train: float
    synthetic: float
    real_samples: tuple[float, ...]

    @classmethod
    def of(cls, comparison: Comparison) -> "Sizes":
        tables = comparison.train, comparison.synthetic, *comparison.real_samples
        train, synthetic, *real_samples = map(comparison.effective_size, tables)
        return cls(train, synthetic, tuple(real_samples))


def cross(comparison: Comparison, options: EvaluationOptions, ways: int) -> list[ContingencyTable]:
    bins = comparison.each(lambda column: column.look_up(_without_gaps(column.bin_of_code(_BINS[ways]))))
    widths = {name: int(codes.max()) + 1 for name, codes in bins.items()}
    one_sample, other_sample = comparison.real_samples
    tables, crossings = (comparison.train, comparison.synthetic, other_sample), []
    for names in _chosen(bins, comparison, options, ways):
        cell, shape = bins[names[0]], [widths[name] for name in names]
        for name in names[1:]:
            cell = cell * widths[name] + bins[name]
        train, synthetic, other = (comparison.shares(cell, rows, math.prod(shape)) for rows in tables)
        one = train if one_sample == comparison.train else comparison.shares(cell, one_sample, math.prod(shape))
        crossings.append(
            ContingencyTable(names, train.reshape(shape), synthetic.reshape(shape), _misplaced(one, other))
        )
    return crossings


def table_errors(crossings: Iterable[ContingencyTable], sizes: Sizes, options: EvaluationOptions) -> list[MeasuredGap]:
    """The reference is a real sample's error, brought to the synthetic table's size."""
    noise = math.sqrt(1 / sizes.synthetic + 1 / sizes.train)
    resize = noise / math.sqrt(sum(1 / size for size in sizes.real_samples))
    limits = options.limits.table_error_tolerance, options.limits.table_error_ceiling
    measurements = []
    for names, train, synthetic, real_error in crossings:
        error, reference = _misplaced(synthetic, train), resize * real_error
        # The error is the gap in the share of some set of cells, whose standard error is at most half of `noise`.
        gap = normal_bounds(error - reference, noise / 2)
        measurements.append(MeasuredGap(listed(names), error, reference, gap, limits, columns=names, two_sided=False))
    return measurements


def _misplaced(shares: Array, real: Array) -> float:
    return float(np.abs(shares - real).sum() / 2)


def _without_gaps(bins: Array) -> Array:
    return np.asarray((np.cumsum(np.bincount(bins) > 0) - 1).astype(np.int16).take(bins))


def _chosen(
    bins: dict[str, Array], comparison: Comparison, options: EvaluationOptions, ways: int
) -> Sequence[tuple[str, ...]]:
    """Every set of columns, unless there are too many."""
    names = list(bins)
    if ways == 1 or math.comb(len(names), ways) <= (MOST_PAIRS if ways == 2 else MOST_TRIPLES):
        return list(combinations(names, ways))
    rng = options.rng(f"{ways}-way tables")
    count = MOST_PAIRS // 2 if ways == 2 else MOST_TRIPLES
    drawn = [np.sort(rng.choice(len(names), ways, replace=False)) for _ in range(count)]
    suspects = _suspect_pairs(bins, comparison)[:count] if ways == 2 else []
    return list(dict.fromkeys(tuple(names[place] for place in places) for places in [*suspects, *drawn]))


def _suspect_pairs(bins: dict[str, Array], comparison: Comparison) -> list[Array]:
    """Every pair, by how much its correlation has changed."""

    def correlations(rows: slice) -> Array:
        codes = np.stack([column[rows][:_ROWS_SCREENED] for column in bins.values()]).astype(np.float32)
        codes -= codes.mean(axis=1, keepdims=True)
        codes /= np.linalg.norm(codes, axis=1, keepdims=True) + 1e-9
        return np.asarray(codes @ codes.T)

    pairs = np.triu_indices(len(bins), 1)
    change = np.abs(correlations(comparison.synthetic) - correlations(comparison.train))[pairs]
    return list(np.transpose(pairs)[np.argsort(-change, kind="stable")])
