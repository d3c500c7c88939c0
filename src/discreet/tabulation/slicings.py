"""The slices into which tables cut each person's amounts by one column: as a dimension, or by conditions on it."""

from collections.abc import Iterator, Sequence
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
from discreet.tabulation.relations import usable
from discreet.tabulation.slice_relations import FEWEST_SLICES

Key = str | Condition
"""What a table tells rows apart by."""
_MOST_SLICES = 30


def keys_of(table: TableRequest) -> list[Key]:
    return [*table.by, *map(Condition.parse, table.where)]


def column_of(key: Key) -> str:
    return key if isinstance(key, str) else key.column


class SlicedAmounts(NamedTuple):
    amounts: Floats
    """A row for each person in each of their lines, in a random order. A column for each slice, the largest first."""
    line: Integers
    slices: Integers
    """The number of each column's."""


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

    def numbered(self, keys: Sequence[Key]) -> Integers:
        """For each class, a number that is equal where these `keys` are."""
        return np.unique(self.classes.codes * [each in keys for each in self.keys], axis=0, return_inverse=True)[1]

    def counted(self, column: str, tables: Sequence[TableRequest]) -> Flags:
        """For each class, whether it meets the conditions that any of the `tables` has on this `column`."""
        passed: dict[Key, Flags] = {
            key: (np.array(levels) == "true")[codes]
            for key, levels, codes in zip(self.keys, self.classes.levels, self.classes.codes.T, strict=True)
            if isinstance(key, Condition) and key.column == column
        }
        always = np.ones(len(self.classes), np.bool_)
        met = [np.all([passed.get(key, always) for key in (column, *keys_of(each))], axis=0) for each in tables]
        return np.asarray(np.any(met, axis=0))

    def sample(self, person: str, summed: str, most_rows: int) -> pl.DataFrame:
        rows = sample_people(self.table.select([person, CLASS, summed]), most_rows, person=person, seed=0)
        return rows.select(pl.col(person).rank("dense"), CLASS, pl.col(summed).cast(pl.Float64)).sort(pl.all())


def line_keys(tables: Sequence[TableRequest], columns: Sequence[str]) -> Iterator[list[Key]]:
    """Without these `columns`: all that the `tables` tell apart, then what each does, and what each two both do.

    A relation holds in the finest lines unless a person's slices fall in different ones, as dates of payment do.
    """
    own = [[key for key in keys_of(each) if column_of(key) not in columns] for each in tables]
    shared = ([key for key in one if key in other] for one in own for other in own)
    found = {frozenset(each): each for each in ([key for keys in own for key in keys], *shared)}
    return (found[each] for each in sorted(found, key=len, reverse=True))


def sliced_amounts(rows: pl.DataFrame, line: Integers, number: Integers) -> SlicedAmounts | None:
    """Of a `sample`. Each class has a `line`, and the `number` of its slice or else -1.

    None unless a fifth of the amounts are of people who stand in several slices, and some stand in enough.
    """
    person, of_row, amount = (each.to_numpy() for each in rows.filter(number[rows[CLASS]] >= 0))
    owners, owner = np.unique(person.astype(np.int64) * len(line) + line[of_row], return_inverse=True)
    amounts = csr_array((usable(amount) + 1j, (owner, number[of_row])), (len(owners), len(number)))
    held = np.diff(amounts.indptr)
    several = amounts[held >= FEWEST_SLICES].real
    if 5 * held[held > 1].sum() < held.sum() or several.shape[0] < FEWEST_PEOPLE_TO_NAME:
        return None
    if len(slices := np.unique(several.indices)) > _MOST_SLICES:
        return None
    slices = slices[np.argsort(-abs(several).sum(axis=0)[slices], kind="stable")]
    order = np.random.default_rng(0).permutation(len(owners))
    return SlicedAmounts(amounts.real[order][:, slices].toarray(), owners[order] % len(line), slices)
