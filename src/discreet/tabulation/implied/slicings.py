"""The slices into which tables cut each person's amounts by a column: as a dimension, or by conditions on it."""

from collections.abc import Collection, Sequence
from typing import NamedTuple, Self

import numpy as np
import polars as pl
from scipy.sparse import csr_array

from discreet.dataset.dataset import Dataset
from discreet.model.arrays import Flags, Floats, Integers
from discreet.model.conditions import Condition
from discreet.model.recodings import FEWEST_PEOPLE_TO_NAME
from discreet.spec.statistics import TableRequest
from discreet.tables.classes import CLASS, Classes, count_classes, with_class
from discreet.tables.contributions import with_tests
from discreet.tables.sample import sample_people
from discreet.tables.table import Table
from discreet.tabulation.atoms import refuse_size
from discreet.tabulation.fitting.linear import usable

Key = str | Condition
"""What a table tells rows apart by."""
_MOST_SLICES = 30


def keys_of(table: TableRequest) -> list[Key]:
    return [*table.by, *map(Condition.parse, table.where)]


def column_of(key: Key) -> str:
    return key if isinstance(key, str) else key.column


class SlicedAmounts(NamedTuple):
    amounts: Floats
    """A row for each person in each of their lines, in a random order.

    A column for each slice, the largest first; and then for each other column that is added up.
    """
    line: Integers
    slices: Integers
    """The number of each."""
    detail: Integers
    """Equal for slices that the tables give by the same keys."""


class KeyedRows(NamedTuple):
    """Rows with their `CLASS`, by all that some tables tell apart."""

    table: Table
    classes: Classes
    keys: Sequence[Key]

    @classmethod
    def of(cls, dataset: Dataset, keys: Sequence[Key]) -> Self:
        by, conditions = [key for key in keys if isinstance(key, str)], [k for k in keys if isinstance(k, Condition)]
        tests = {f"__cut{place}": each for place, each in enumerate(conditions)}
        table = with_tests(dataset.table, tests)
        classes = count_classes(table, dataset.recodings(by) | dict.fromkeys(tests))
        refuse_size(len(classes))
        return cls(with_class(table, classes).select([*dataset.table.columns, CLASS]), classes, [*by, *conditions])

    def keys_on(self, columns: Collection[str]) -> list[Key]:
        return [key for key in self.keys if column_of(key) in columns]

    def numbered(self, keys: Collection[Key]) -> Integers:
        """For each class, a number that is equal where these `keys` are."""
        return np.unique(self.classes.codes * [each in keys for each in self.keys], axis=0, return_inverse=True)[1]

    def counted(self, columns: Collection[str], tables: Sequence[TableRequest]) -> Flags:
        """For each class, whether it meets the conditions that any of the `tables` has on these `columns`."""
        passed: dict[Key, Flags] = {
            key: (np.array(levels) == "true")[codes]
            for key, levels, codes in zip(self.keys, self.classes.levels, self.classes.codes.T, strict=True)
            if isinstance(key, Condition) and key.column in columns
        }
        always = np.ones(len(self.classes), np.bool_)
        met = [np.all([always, *(passed.get(key, always) for key in keys_of(each))], axis=0) for each in tables]
        return np.asarray(np.any([~always, *met], axis=0))

    def detail(self, columns: Collection[str], tables: Sequence[TableRequest]) -> Integers:
        """For each class, a number that is equal where the `tables` that count it have the same other keys."""
        others = [key for key in self.keys if column_of(key) not in columns]
        told = [self.counted(columns, [each for each in tables if key in keys_of(each)]) for key in others]
        return np.unique(np.c_[np.zeros(len(self.classes)), *told], axis=0, return_inverse=True)[1]

    def sample(self, person: str, summed: Sequence[str], most_rows: int) -> pl.DataFrame:
        rows = sample_people(self.table.select([person, CLASS, *summed]), most_rows, person=person, seed=0)
        return rows.select(pl.col(person).rank("dense"), CLASS, pl.col(summed).cast(pl.Float64)).sort(pl.all())


def varies(rows: pl.DataFrame, number: Integers) -> bool:
    """Whether the rows of many people in a `sample` are in classes of several `number`s."""
    numbers = pl.DataFrame({"person": rows.to_series(), "number": number[rows[CLASS]]}).group_by("person").n_unique()
    return int((numbers["number"] > 1).sum()) >= FEWEST_PEOPLE_TO_NAME


def sliced_amounts(rows: pl.DataFrame, line: Integers, number: Integers, detail: Integers) -> SlicedAmounts | None:
    """Of a `sample`. Each class has a `line`, its `detail`, and the `number` of its slice or else -1.

    None unless many people stand in several slices. Just two, given alike, are left to be compared as alike cells.
    """
    person, of_row, amount, *others = (each.to_numpy() for each in rows)
    owners, owner = np.unique(person.astype(np.int64) * len(line) + line[of_row], return_inverse=True)
    kept = number[of_row] >= 0
    places = owner[kept], number[of_row[kept]]
    amounts = csr_array((usable(amount[kept]) + 1j, places), (len(owners), len(number)))
    several = amounts[np.diff(amounts.indptr) > 1].real
    slices, of_slice = np.unique(several.indices), np.zeros(len(number), np.int64)
    np.maximum.at(of_slice, number[number >= 0], detail[number >= 0])
    is_pair = len(slices) == 2 and not others and len(set(of_slice[slices])) == 1
    if several.shape[0] < FEWEST_PEOPLE_TO_NAME or is_pair or len(slices) > _MOST_SLICES:
        return None
    slices = slices[np.argsort(-abs(several).sum(axis=0)[slices], kind="stable")]
    order = np.random.default_rng(0).permutation(np.flatnonzero(np.diff(amounts.indptr)))
    totals = (np.bincount(owner, usable(each))[order] for each in others)
    wide = np.c_[amounts.real[order][:, slices].toarray(), *totals]
    return SlicedAmounts(wide, owners[order] % len(line), slices, of_slice[slices])
