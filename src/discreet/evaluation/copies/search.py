"""Each row's likeliest original among the real rows, by the sorted-neighbourhood method of Hernández and Stolfo.

The real rows are sorted several times, each time by the columns in another order, and a row is weighed against its
neighbours in each. An exact copy is always a neighbour of its original, and an altered one usually is in some order.
"""

from functools import partial
from typing import NamedTuple

import numpy as np
from scipy.special import entr

from discreet.evaluation.columns import Array
from discreet.evaluation.comparison import SAMPLE_CELLS, Comparison
from discreet.evaluation.copies.match_weights import BELOW, UP_TO, MatchModel, encode, keep_best_matches
from discreet.model.kernels import in_threads, kernel

_FEWEST_ORDERS, _MOST_ORDERS = 6, 24
_CELLS_SORTED = 10_000_000
_CELLS_A_JOB = 500_000
_MOST_BLOCKS = 5
"""Codes take 8 bytes a cell, so a large real table is weighed a block at a time."""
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


def find_matches(comparison: Comparison, model: MatchModel, rng: np.random.Generator) -> Matches:
    rows, real, count = len(comparison.people), comparison.real.stop, len(comparison.columns)
    step = max(1, _CELLS_A_JOB // count)
    parts = [slice(start, start + step) for start in range(0, rows, step)]
    others, weights, turns = (
        _candidates(comparison, model, parts, rng),
        np.full(rows, -np.inf),
        np.zeros(rows, np.int64),
    )

    def weigh(start: int, block: Array, part: slice) -> None:
        codes, best = (encode(model, comparison, part), block), (weights[part], turns[part])
        keep_best_matches(model, codes, real - part.start, others[:, part] - start, best)

    length = max(SAMPLE_CELLS // count, 1 + real // _MOST_BLOCKS)
    for start in range(0, real, length):
        in_threads(partial(weigh, start, encode(model, comparison, slice(start, min(start + length, real)))), parts)
    return Matches(weights, others[turns, np.arange(rows)].astype(np.int64))


def _candidates(comparison: Comparison, model: MatchModel, parts: list[slice], rng: np.random.Generator) -> Array:
    """A column for each row, of its real neighbours in every order."""
    real, people = comparison.real, comparison.people
    orders = int(np.clip(_CELLS_SORTED // (len(people) * len(comparison.columns)), _FEWEST_ORDERS, _MOST_ORDERS))
    shares = np.diff(model.codes)[:, 0] * np.repeat(model.one_person, np.diff(model.starts))
    variety = np.add.reduceat(entr(shares), model.starts[:-1])
    keys = [_draw_key(model, variety, ~model.is_category & (place % 2 == 0), rng) for place in range(orders)]
    values = np.empty((orders, len(people)))

    def place(part: slice) -> None:
        codes = encode(model, comparison, part)
        values[:, part] = [_key_values(model, key, codes) for key in keys]

    in_threads(place, parts)
    # Weighing takes most of the time, and in a large table the further neighbour adds little.
    sides = 1 if orders == _FEWEST_ORDERS else 2
    return np.concatenate(in_threads(lambda v: _neighbours(_sort(v[real], people[real]), v, people)[:sides], values))


def _draw_key(model: MatchModel, variety: Array, is_banded: Array, rng: np.random.Generator) -> SortKey:
    """Varied columns tend to come first: the fewer it takes to place a row, the likelier a copy has kept them all."""
    variety = np.where(is_banded, np.minimum(variety, np.log(_BANDS)), variety)
    turns = rng.exponential(size=len(variety)) / (variety + 1e-9)
    return SortKey(np.lexsort((turns, model.parents >= 0)), is_banded, rng.random())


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
