"""The cells of one table, margins included, and the atoms that each of them adds up."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise, product
from typing import NamedTuple, Self, TypeVar

import numpy as np
import polars as pl
from numpy.typing import NDArray
from scipy.sparse import csr_array, vstack

from discreet.model.arrays import Flags, Floats, Integers
from discreet.model.errors import InputError
from discreet.tabulation.atoms import TOTAL, TableAtoms, refuse_size

Value = TypeVar("Value", bound=np.generic)


class TableDimension(NamedTuple):
    """One column, or several of which each subdivides the last. Each total follows its parts, so the last is of all."""

    labels: pl.DataFrame
    depth: Integers
    """For each line of `labels`, how many of its columns are not `Total`."""
    of_atom: Integers
    """A row for each depth: the line that each atom counts in."""

    @classmethod
    def of(cls, atoms: TableAtoms, columns: Sequence[str]) -> Self:
        codes = np.stack([atoms.codes[name] for name in columns], axis=1)
        totals = np.array([len(atoms.labels[name]) for name in columns])
        cut = [np.where(np.arange(len(columns)) < depth, codes, totals) for depth in range(len(columns) + 1)]
        lines, line = np.unique(np.concatenate(cut), axis=0, return_inverse=True)
        depths = (lines < totals).sum(axis=1)
        for depth, name in enumerate(columns[1:], 2):
            if (depths == depth).sum() > len(atoms.labels[name]):
                raise InputError(f'"{name}" is not within "{columns[depth - 2]}": a value of it stands under several.')
        labels = {name: pl.Series([*atoms.labels[name], TOTAL])[lines[:, at]] for at, name in enumerate(columns)}
        return cls(pl.DataFrame(labels), depths, line.reshape(len(cut), -1))


@dataclass(frozen=True, repr=False, eq=False)
class CrossTable:
    """Cells are numbered with the last dimension changing fastest."""

    dimensions: Sequence[TableDimension]

    @classmethod
    def of(cls, atoms: TableAtoms, hierarchies: Sequence[Sequence[str]]) -> Self:
        table = cls([TableDimension.of(atoms, columns) for columns in hierarchies])
        refuse_size(table.size)
        return table

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple(len(each.depth) for each in self.dimensions)

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    @property
    def columns(self) -> list[str]:
        return [name for each in self.dimensions for name in each.labels.columns]

    @cached_property
    def _lines(self) -> Integers:
        return np.indices(self.shape).reshape(len(self.shape), self.size)

    def labels(self) -> list[pl.Series]:
        return [column for each, at in zip(self.dimensions, self._lines, strict=True) for column in each.labels[at]]

    @cached_property
    def marginal(self) -> Integers:
        """Equal for cells that are totals over the same columns. Those have no atom in common."""
        number = np.zeros(self.size, np.int64)
        for each, at in zip(self.dimensions, self._lines, strict=True):
            number = number * len(each.of_atom) + each.depth[at]
        return number

    def sums(self, counted: Flags) -> csr_array:
        """A row for each cell, with 1 for each of the `counted` atoms in it."""
        atoms, cells = np.flatnonzero(counted), []
        for lines in product(*(each.of_atom[:, atoms] for each in self.dimensions)):
            cells.append(np.ravel_multi_index(lines, self.shape) if lines else np.zeros(len(atoms), np.int64))
        entries = np.concatenate(cells), np.tile(atoms, len(cells))
        return csr_array((np.ones(len(entries[0])), entries), shape=(self.size, len(counted)))

    def totals_along(self, dimension: int) -> Integers:
        """For each cell, the one that is its total over this dimension."""
        lines = self._lines.copy()
        lines[dimension] = self.shape[dimension] - 1
        return np.asarray(np.ravel_multi_index(tuple(lines), self.shape))

    def with_parts(self, cells: Flags) -> Flags:
        """These cells, and every cell that one of them is a total of."""
        for axis, dimension in enumerate(self.dimensions):
            parents = self.parents_along(axis)
            for _ in dimension.of_atom[1:]:
                cells = cells | cells[parents]
        return cells

    def siblings(self, cells: Integers, kind: Integers) -> csr_array:
        """A row for each two or more of these `cells` that are of one `kind`, and are parts of one total."""
        found = [csr_array((0, len(cells)))]
        for axis in range(len(self.shape)):
            parent = self.parents_along(axis)[cells]
            parts = np.flatnonzero(parent != cells)
            keys = (kind * self.size + parent)[parts]
            _, group, sizes = np.unique(keys, return_inverse=True, return_counts=True)
            found.append(csr_array((np.ones(len(parts)), (group, parts)), shape=(len(sizes), len(cells)))[sizes > 1])
        return csr_array(vstack(found))

    def parents_along(self, axis: int) -> Integers:
        """For each cell, the nearest total over this dimension that it is part of, or itself if there is none."""
        parent = np.arange(self.shape[axis])
        for totals, parts in pairwise(self.dimensions[axis].of_atom):
            parent[parts] = totals
        return np.arange(self.size).reshape(self.shape).take(parent, axis).ravel()


class Layer(NamedTuple):
    """A table's cells, as sums of one measure over some of the rows."""

    table: CrossTable
    counted: Flags
    """The atoms that meet its conditions."""
    eligible: Flags
    """Those that meet its conditions on columns that are not sensitive."""
    sensitive: Sequence[int]
    """Its dimensions that are."""
    counts_rows: bool

    @property
    def has_sensitive_condition(self) -> bool:
        return bool((self.eligible != self.counted).any())

    @property
    def is_telling(self) -> bool:
        """Whether its cells tell sensitive values apart."""
        return bool(self.sensitive) or self.has_sensitive_condition


def by_table(values: NDArray[Value], tables: Sequence[CrossTable]) -> list[NDArray[Value]]:
    """`values` has one for each cell, table after table."""
    return np.split(values, np.cumsum([each.size for each in tables])[:-1])


def in_line(values: NDArray[Value], tables: Sequence[CrossTable]) -> Iterator[Floats]:
    """For each table, with a row for each dimension: the sum of the `values` over each cell's line."""
    for table, own in zip(tables, by_table(values, tables), strict=True):
        totals = map(table.totals_along, range(len(table.shape)))
        yield np.reshape(
            [np.bincount(total, own.astype(np.float64), table.size)[total] for total in totals], (-1, table.size)
        )
