"""Each row's likeliest original among the real rows, by the sorted-neighbourhood method of Hernández and Stolfo.

The real rows are sorted several times, each time by the columns in another order, and a row is weighed against its
neighbours in each. An exact copy is always a neighbour of its original, and an altered one usually is in some order.
"""

from typing import NamedTuple

import numpy as np

from discreet.evaluation.columns import Array
from discreet.evaluation.comparison import Comparison
from discreet.evaluation.copies.match_weights import BELOW, UP_TO, MatchModel, encode, keep_best_matches
from discreet.model.kernels import in_threads, kernel

_FEWEST_ORDERS, _MOST_ORDERS = 6, 24
_CELLS_SORTED = 10_000_000
_CELLS_A_JOB = 500_000
_BANDS = 10
_FINEST = 1e-13
"""Columns are added to a key until this share of people would have it by chance. A float holds little more."""


class Matches(NamedTuple):
    """For every row, real or synthetic, the real row of another person that it matches best."""

    weights: Array
    rows: Array


class SortKey(NamedTuple):
    columns: Array
    is_banded: Array
    """Whether a column first counts only by its band, so that a nudge seldom moves a row."""
    offset: float
    """Of the bands' edges."""


class SortedRows(NamedTuple):
    """The real rows in the order of a key, between two places that hold no row."""

    values: Array
    rows: Array
    people: Array
    previous: Array
    following: Array
    """For each place, the nearest place on that side that is another person's."""


def find_matches(comparison: Comparison, model: MatchModel, real_codes: Array, rng: np.random.Generator) -> Matches:
    rows, count = len(comparison.people), len(comparison.columns)
    orders = int(np.clip(_CELLS_SORTED // (rows * count), _FEWEST_ORDERS, _MOST_ORDERS))
    keys = [
        SortKey(
            np.argsort(rng.random(count) + (model.parents >= 0)), ~model.is_category & (place % 2 == 0), rng.random()
        )
        for place in range(orders)
    ]
    real_people = comparison.people[comparison.real]
    indexes = in_threads(lambda key: _sort(_key_values(model, key, real_codes), real_people), keys)
    best, step = Matches(np.full(rows, -np.inf), np.zeros(rows, np.int64)), max(1, _CELLS_A_JOB // count)

    def search(part: slice) -> None:
        codes, kept = encode(model, comparison, part), (best.weights[part], best.rows[part])
        others: list[Array] = []
        for key, index in zip(keys, indexes, strict=True):
            neighbours = _neighbours(index, _key_values(model, key, codes), comparison.people[part])
            # Weighing takes most of the time, and in a large table the further neighbour adds little.
            others += neighbours[: 1 if orders == _FEWEST_ORDERS else 2]
        keep_best_matches(model, (codes, real_codes), len(real_codes) - part.start, np.array(others), kept)

    in_threads(search, [slice(start, start + step) for start in range(0, rows, step)])
    return best


def _sort(values: Array, people: Array) -> SortedRows:
    order = np.argsort(values)
    rows, people = (np.pad(each, 1, constant_values=-1).astype(np.int32) for each in (order, people[order]))
    is_first = np.diff(people, prepend=-2) != 0
    starts, run = np.append(np.flatnonzero(is_first), len(rows)).astype(np.int32), np.cumsum(is_first) - 1
    return SortedRows(
        np.concatenate([[-np.inf], values[order], [np.inf]]), rows, people, starts[run] - 1, starts[run + 1]
    )


def _neighbours(index: SortedRows, values: Array, people: Array) -> tuple[Array, Array]:
    """For each value, the real row of another person on each side: the nearer, then the further. -1 is none."""
    # Sorting first pays for itself: each search then finds the last one's path in the cache.
    order, after = np.argsort(values), np.empty(len(values), np.int64)
    after[order] = np.searchsorted(index.values, values[order])
    before = np.where(index.people[after - 1] == people, index.previous[after - 1], after - 1)
    after = np.where(index.people[after] == people, index.following[after], after)
    nearer = np.where(index.values[after] - values <= values - index.values[before], after, before)
    return index.rows[nearer], index.rows[before + after - nearer]


@kernel
def _key_values(model: MatchModel, key: SortKey, codes: Array) -> Array:
    """Each row as one number, as in arithmetic coding: each value narrows an interval by the share who hold it."""
    values, count = np.empty(len(codes)), len(key.columns)
    for row in range(len(codes)):
        value, width = 0.0, 1.0
        for step in range(2 * count):
            column = key.columns[step if step < count else step - count]
            below, missing, one_person = codes[row, BELOW, column], model.missing[column], model.one_person[column]
            start, share = (
                (below - missing * (below >= missing)) * one_person,
                (codes[row, UP_TO, column] - below) * one_person,
            )
            is_banded = key.is_banded[column] and below < missing and share < 1 / _BANDS
            if is_banded and step < count:
                start, share = np.floor((start + share / 2) * _BANDS + key.offset) / (_BANDS + 1), 1 / (_BANDS + 1)
            if is_banded or step < count:
                value, width = value + width * start, width * share
            if width < _FINEST:
                break
        values[row] = value
    return values
