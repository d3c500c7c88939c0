"""The slices into which tables cut each person's amounts by a column: as a dimension, or by conditions on it."""

from collections.abc import Collection, Iterator, Sequence
from itertools import chain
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
_MOST_SLICES, _MOST_TERMS = 30, 48
"""Of one column, and of all that are fitted together. The time grows with the cube."""


def keys_of(table: TableRequest) -> list[Key]:
    return [*table.by, *map(Condition.parse, table.where)]


def column_of(key: Key) -> str:
    return key if isinstance(key, str) else key.column


class Slicing(NamedTuple):
    """How the tables of one `column` cut it. Each array has an entry for each class."""

    column: str
    number: Integers
    """Of its slice, or -1 if no table counts it."""
    detail: Integers
    """Equal where the tables that count it have the same other keys."""


class Term(NamedTuple):
    """One slice of one summed column."""

    column: str
    classes: Flags
    detail: int


class SlicedAmounts(NamedTuple):
    amounts: Floats
    """A row for each person in each of their lines, in a random order. A column for each of the `terms`."""
    line: Integers
    terms: Sequence[Term]
    """The largest first."""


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

    def slicing(self, column: str, by: Collection[str], tables: Sequence[TableRequest]) -> Slicing:
        """Of a summed `column`, by all that its `tables` tell apart in the columns `by`."""
        keys = {key for each in tables for key in keys_of(each)}
        number = np.where(self.counted(by, tables), self.numbered(keys.intersection(self.keys_on(by))), -1)
        others = [key for key in self.keys if column_of(key) not in by]
        told = [self.counted(by, [each for each in tables if key in keys_of(each)]) for key in others]
        return Slicing(column, number, np.unique(np.c_[0 * number, *told], axis=0, return_inverse=True)[1])

    def sample(self, person: str, summed: Sequence[str], most_rows: int) -> pl.DataFrame:
        rows = sample_people(self.table.select([person, CLASS, *summed]), most_rows, person=person, seed=0)
        return rows.select(pl.col(person).rank("dense"), CLASS, pl.col(summed).cast(pl.Float64)).sort(pl.all())


def varies(rows: pl.DataFrame, number: Integers) -> bool:
    """Whether the rows of many people in a `sample` are in classes of several `number`s."""
    numbers = pl.DataFrame({"person": rows.to_series(), "number": number[rows[CLASS]]}).group_by("person").n_unique()
    return int((numbers["number"] > 1).sum()) >= FEWEST_PEOPLE_TO_NAME


def sliced_amounts(rows: pl.DataFrame, line: Integers, slicings: Sequence[Slicing]) -> Iterator[SlicedAmounts]:
    """Of a `sample`, in which each class has a `line`: all the columns together or, if too many, each that is cut.

    A column is cut if many people stand in several of its slices. Just two, given alike, are left to `alike_cells`.
    """
    person, of_row = rows.to_series().to_numpy().astype(np.int64), rows[CLASS].to_numpy()
    owners, owner = np.unique(person * len(line) + line[of_row], return_inverse=True)
    cut, uncut = list[list[tuple[Term, Floats]]](), list[tuple[Term, Floats]]()
    for column, number, detail in slicings:
        kept = number[of_row] >= 0
        places = owner[kept], number[of_row[kept]]
        amounts = csr_array((usable(rows[column].to_numpy()[kept]) + 1j, places), (len(owners), len(number)))
        several = amounts[np.diff(amounts.indptr) > 1]
        is_cut = several.shape[0] >= FEWEST_PEOPLE_TO_NAME
        slices = np.unique((several if is_cut else amounts).indices)
        if len(slices) <= (_MOST_SLICES if is_cut else 1):
            terms = (Term(column, number == each, detail[number == each].max()) for each in slices)
            own = [each for each in zip(terms, amounts.real[:, slices].toarray().T, strict=True) if each[1].any()]
            if is_cut:
                cut.append(own)
            else:
                uncut += own
    together = [*chain(*cut)]
    for each in [together] if 0 < len(together) <= _MOST_TERMS else cut:
        if len(each + uncut) > 2 or len({(term.column, term.detail) for term, _ in each}) > 1:
            own_terms, columns = zip(*sorted(each + uncut, key=lambda term: -abs(term[1]).sum()), strict=True)
            order = np.random.default_rng(0).permutation(np.flatnonzero(np.any(columns, axis=0)))
            yield SlicedAmounts(np.stack(columns, axis=1)[order], owners[order] % len(line), own_terms)
