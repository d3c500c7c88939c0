"""Every column as numbers, and back: a date is its microseconds, and a label is its place among the labels."""

from dataclasses import dataclass
from functools import cached_property
from typing import Literal, Self

import numpy as np
import polars as pl

from discreet.model.arrays import Floats, Integers
from discreet.model.progress import notify
from discreet.synthesis.bins import equal_groups, size_ranks
from discreet.synthesis.people import People
from discreet.tables.classes import ranked

Kind = Literal["number", "date", "time", "category"]

DAY = 86_400_000_000
GROUPS = 8
_ROWS_GROUPED = 50_000
_ISO_DATE = r"^\d{4}-\d\d-\d\d$"


@dataclass(frozen=True, repr=False)
class RawColumn:
    name: str
    dtype: pl.DataType
    kind: Kind
    values: Floats
    distinct: Floats
    codes: Integers
    """Each row's place in `distinct`; one past its end where the row has no value."""
    holders: Integers
    """The people who hold each distinct value."""
    labels: pl.Series
    """For a category, the label of each distinct value."""

    @classmethod
    def of(cls, column: pl.Series, people: People) -> Self:
        kind, labels = _kind(column), column.clear()
        codes: Integers
        if kind == "category":
            codes, labels = ranked(column.cast(pl.String) if column.dtype in (pl.Categorical, pl.Enum) else column)
            codes, labels = codes.astype(np.int64), labels.head(len(labels) - labels.null_count())
            distinct = np.arange(len(labels), dtype=np.float64)
            numbers = np.append(distinct, np.nan)[codes]
        else:
            numbers = to_numbers(column).to_numpy()
            if infinite := int(np.isinf(numbers).sum()):
                notify(f'"{column.name}" is infinite in {infinite:,} rows, which count as missing.')
                numbers = np.where(np.isinf(numbers), np.nan, numbers)
            distinct, codes = np.unique(numbers, return_inverse=True)
            distinct = distinct[~np.isnan(distinct)]
        return cls(
            column.name, column.dtype, kind, numbers, distinct, codes, people.holding(codes, len(distinct)), labels
        )

    @cached_property
    def groups(self) -> Integers:
        """The first rows in a few groups, for a quick look at associations. Missing is the last of `GROUPS`."""
        size = len(self.distinct)
        if self.kind == "category" or size < GROUPS:
            group = size_ranks(self.holders).clip(max=GROUPS - 2)
        else:
            group = equal_groups(self.holders, GROUPS - 1)
        return np.append(group, GROUPS - 1)[self.codes[:_ROWS_GROUPED]]


def to_numbers(column: pl.Series) -> pl.Series:
    if column.dtype == pl.String:
        column = column.str.to_date("%Y-%m-%d")
    if column.dtype == pl.Date:
        return column.to_physical().cast(pl.Float64) * DAY
    if column.dtype == pl.Time:
        column = column.to_physical() // 1000
    elif column.dtype == pl.Datetime:
        column = column.dt.cast_time_unit("us").to_physical()
    elif column.dtype == pl.Float32:
        column = column.cast(pl.String)  # the digits as they were written, not as binary holds them
    return column.cast(pl.Float64)


def from_numbers(name: str, values: Floats, dtype: pl.DataType) -> pl.Series:
    if dtype in (pl.Date, pl.String):
        return pl.Series(name, np.floor(values / DAY), nan_to_null=True).cast(pl.Int32).cast(pl.Date).cast(dtype)
    column = pl.Series(name, values + 0.0, nan_to_null=True)  # adding zero turns -0.0 into 0.0
    if dtype == pl.Time:
        return (column.cast(pl.Int64) * 1000).cast(pl.Time)
    if isinstance(dtype, pl.Datetime):
        return column.cast(pl.Int64).cast(pl.Datetime("us", dtype.time_zone)).cast(dtype)
    return column.cast(dtype, strict=False)


def _kind(column: pl.Series) -> Kind:
    if column.dtype.is_integer() and (np.abs(column.cast(pl.Float64).to_numpy()) > 2**53).sum() > column.count() / 2:
        return "category"  # codes too long for a float to hold
    if column.dtype.is_numeric():
        return "number"
    if column.dtype == pl.String and column.count() and column.head(100).str.contains(_ISO_DATE).all():
        dates = column.str.to_date("%Y-%m-%d", strict=False)
        return "date" if dates.count() == column.count() else "category"
    if column.dtype in (pl.Date, pl.Datetime):
        return "date"
    return "time" if column.dtype == pl.Time else "category"
