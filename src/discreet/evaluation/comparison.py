"""The training, holdout and synthetic rows, stacked in that order."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Self

import numpy as np
import polars as pl

from discreet.evaluation.columns import EVERY_ROW, AlignedColumn, Array, Rows
from discreet.model.holders import count_holders
from discreet.model.kernels import Outcome, in_threads
from discreet.model.numbering import number_keys

MOST_ROWS = 100_000
"""Models are fitted to at most this many rows of each table."""
SAMPLE_CELLS = 20_000_000
"""What needs only a sample of people takes about this many cells of each real table."""

_ODD = 0xD6E8_FEB8_6659_FD93


@dataclass(frozen=True, eq=False)
class Comparison:
    """Each table's people are in random order with their rows together, so its first rows are a sample of people."""

    columns: dict[str, AlignedColumn]
    identifiers: dict[str, AlignedColumn]
    """Left out of every score, and searched only for copies."""
    people: Array = field(repr=False)
    """Each row's person, rising from 0 through all three tables."""
    train: slice
    holdout: slice
    """Empty for a release that was made from everybody."""
    synthetic: slice
    weights: Array | None = field(default=None, repr=False)
    """Each row's sampling weight, if the real table has any."""
    source_people: Array | None = field(default=None, repr=False)
    """Each row's person in the comparison that this was taken from."""

    @property
    def real(self) -> slice:
        return slice(0, self.holdout.stop)

    @property
    def real_samples(self) -> tuple[slice, slice]:
        """Two samples of real people with nobody in both, whose differences show what chance does."""
        if size(self.holdout):
            return self.train, self.holdout
        middle = int(np.searchsorted(self.people, self.real_people // 2))
        return slice(0, middle), slice(middle, self.train.stop)

    @property
    def person_ids(self) -> Array:
        """For each row, a number that its person has in every fold."""
        return self.people if self.source_people is None else self.source_people

    @cached_property
    def real_people(self) -> int:
        return self.count_people(self.real)

    def count_people(self, rows: slice) -> int:
        return int(self.people[rows.stop - 1] - self.people[rows.start]) + 1

    def weights_of(self, rows: Array | slice) -> Array:
        """The sampling weights of these rows, with a mean of 1."""
        weights = np.ones(len(self.people[rows])) if self.weights is None else self.weights[rows]
        return weights / weights.mean() if weights.any() else weights

    def shares(self, groups: Array, rows: slice, count: int) -> Array:
        """The weighted share of these rows that is in each of `count` groups. `groups` covers every row."""
        totals = np.bincount(groups[rows], None if self.weights is None else self.weights[rows], count)
        return np.asarray(totals / (totals.sum() or 1))

    def effective_size(self, rows: slice) -> float:
        """The independent, unweighted rows that these are worth if each person's are all alike (Kish's formula)."""
        sizes = np.bincount(self.people[rows] - self.people[rows.start], self.weights_of(rows))
        return float(sizes.sum() ** 2 / (sizes**2).sum()) if sizes.any() else 1.0

    def holders(self, keys: Array, rows: Rows) -> Array:
        """For each of the rows, how many people among them share its key. `keys` are those of these rows."""
        # Levels and bins are small numbers already, and hashes are not.
        groups = number_keys(keys)[0] if keys.dtype == np.uint64 else keys
        return self.count_holders(groups, rows, int(groups.max(initial=0)) + 1).take(groups)

    def count_holders(self, groups: Array, rows: Rows, count: int) -> Array:
        """The people in each of `count` groups. `groups` are those of these real rows."""
        return count_holders(groups, None if self.real_people == self.real.stop else self.people[rows], count)

    def each(self, work: Callable[[AlignedColumn], Outcome]) -> dict[str, Outcome]:
        """What `work` makes of each column, on every core."""
        return dict(zip(self.columns, in_threads(work, self.columns.values()), strict=True))

    @cached_property
    def keys(self) -> Array:
        """Equal for rows that agree on every column."""
        return self.row_keys(self.columns)

    def row_keys(self, names: Iterable[str]) -> Array:
        """Equal for rows that agree on these columns."""
        columns = [self.columns[name] for name in names]
        return combined_keys(columns, [column.distinct for column in columns])

    def sampled(self, rows: slice) -> slice:
        """The first of these rows, up to `SAMPLE_CELLS`."""
        return first(rows, SAMPLE_CELLS // len(self.columns))

    def take(self, train: Array | slice, holdout: Array | slice, synthetic: Array | slice) -> Self:
        """Another comparison, of these rows. Its synthetic rows may be any of them, real ones too."""
        parts = [indices(part) if isinstance(part, slice) else part for part in (train, holdout, synthetic)]
        rows, real_rows = np.concatenate(parts), len(parts[0]) + len(parts[1])
        starts = np.concatenate([np.diff(self.people[part], prepend=-1) != 0 for part in parts])

        def taken(columns: dict[str, AlignedColumn]) -> dict[str, AlignedColumn]:
            return {name: column.take(rows, real_rows) for name, column in columns.items()}

        return type(self)(
            taken(self.columns),
            taken(self.identifiers),
            np.cumsum(starts) - 1,
            *stacked(*map(len, parts)),
            weights=None if self.weights is None else self.weights[rows],
            source_people=self.person_ids[rows],
        )


def stacked(train: int, holdout: int, synthetic: int) -> tuple[slice, slice, slice]:
    return slice(0, train), slice(train, train + holdout), slice(train + holdout, train + holdout + synthetic)


def size(rows: slice) -> int:
    return int(rows.stop - rows.start)


def first(rows: slice, most: int) -> slice:
    return slice(rows.start, min(rows.stop, rows.start + most))


def indices(*tables: slice) -> Array:
    return np.concatenate([np.arange(rows.start, rows.stop) for rows in tables])


def value_keys(values: Array, place: int) -> Array:
    """A 64-bit hash of each value. Those of a row's columns add up to the row's key, so one can be taken out again."""
    keys = values.astype(np.float64).view(np.uint64)
    keys += np.uint64((place + 1) * _ODD % 2**64)
    for _ in range(2):
        keys ^= keys >> np.uint64(32)
        keys *= np.uint64(_ODD)
    return keys ^ (keys >> np.uint64(32))


def combined_keys(columns: Iterable[AlignedColumn], tables: Iterable[Array], rows: Rows = EVERY_ROW) -> Array:
    """Equal for rows that agree on all the columns, once each column's codes are looked up in its table."""
    keys: Any = np.uint64(0)
    for place, (column, table) in enumerate(zip(columns, tables, strict=True)):
        keys += column.look_up(value_keys(table, place), rows)
    return np.asarray(keys)


def is_among(keys: Array, others: Array) -> Array:
    """Of `others`, which may be a large release, no set is built."""
    asked, given = pl.Series(keys), pl.Series(others)
    if len(given) > 2 * len(asked):
        given = given.filter(given.is_in(asked.implode()))
    return asked.is_in(given.implode()).to_numpy()
