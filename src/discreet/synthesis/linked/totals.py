"""A parent's columns that count or add up the rows below it. They are worked out again from the synthetic rows."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import polars as pl

from discreet.dataset.linked_rows import LinkedRows
from discreet.model.arrays import Flags, Floats, Integers, distinct
from discreet.model.outliers import MOST_OUTLIERS, are_exceptions
from discreet.synthesis.columns.raw import from_numbers, to_numbers
from discreet.synthesis.structure.patterns import Pattern
from discreet.tables.roll_up import TOTAL_DECIMALS

_MOST_DIFFERENT = 0.02
_CENT = 0.0051
"""Each part may have been rounded to the cent."""


class Total(NamedTuple):
    table: str
    column: str
    below: str
    summed: str | None
    """None for a count."""
    dtype: pl.DataType
    is_missing_without_rows: bool

    @property
    def pattern(self) -> Pattern:
        what = f"sum of {self.summed}" if self.summed else f"number of rows in {self.below}"
        return Pattern("derived", (*filter(None, [self.summed]), self.column), f"{self.column} is the {what}.")

    def work_out(self, rows: LinkedRows) -> pl.Series:
        values = _sums(rows, self.table, self.below, self.summed)
        if self.is_missing_without_rows:
            values[rows.counts(self.below, self.table) == 0] = np.nan
        return from_numbers(self.column, values.round(0 if self.dtype.is_integer() else TOTAL_DECIMALS), self.dtype)


def find_totals(rows: LinkedRows, fewest: int) -> Iterator[Total]:
    """The lowest tables first, so that a total of totals is worked out after its parts."""
    for table in reversed(rows.links):
        candidates = [
            (below, summed, _sums(rows, table, below, summed), rows.counts(below, table))
            for below in rows.links.descendants(table)
            for summed in (None, *_numeric(rows, below))
        ]
        for name in _numeric(rows, table):
            column = rows.columns[table][name]
            values = np.nan_to_num(to_numbers(column).to_numpy())
            for below, summed, sums, counts in candidates:
                is_telling = (values != 0) | (sums != 0)
                differs = np.abs(values - sums) > _CENT * counts
                if _is_total(differs[is_telling], counts[is_telling], rows.person(table)[is_telling], fewest):
                    is_missing = column.is_null().to_numpy()[counts == 0]
                    yield Total(table, name, below, summed, column.dtype, bool(is_missing.sum() > len(is_missing) / 2))
                    break


def _is_total(differs: Flags, counts: Integers, person: Integers, fewest: int) -> bool:
    """Where there is one child, a copy of the parent's value would pass for its total. So most others must agree."""
    is_copy = differs[counts > 1].sum() > (~differs[counts > 1]).sum() + MOST_OUTLIERS
    return not is_copy and len(distinct(person)) >= fewest and are_exceptions(differs, person, _MOST_DIFFERENT)


def _numeric(rows: LinkedRows, table: str) -> list[str]:
    return [name for name, column in rows.columns[table].items() if column.dtype.is_numeric()]


def _sums(rows: LinkedRows, table: str, below: str, summed: str | None) -> Floats:
    values = np.nan_to_num(to_numbers(rows.columns[below][summed]).to_numpy()) if summed else None
    return np.bincount(rows.above(below, table), values, rows.size(table)).astype(np.float64)
