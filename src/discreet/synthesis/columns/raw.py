"""Every column as numbers, and back: a date is its wall clock's microseconds, and a label is its rank."""

from dataclasses import dataclass
from functools import cached_property
from typing import Literal, Self

import numpy as np
import polars as pl

from discreet.model.arrays import Flags, Floats, Integers, distinct
from discreet.model.errors import InputError, Option, Remedy
from discreet.model.holders import count_holders
from discreet.model.kernels import kernel
from discreet.model.progress import notify
from discreet.synthesis.bins import equal_groups, size_ranks
from discreet.synthesis.people import People
from discreet.tables.classes import ranked

Kind = Literal["number", "date", "time", "category"]

DAY = 86_400_000_000
GROUPS = 8
_ROWS_GROUPED = 50_000
_THIN = 0.02
_VAST = 1e100
"""Sums of squares of such numbers still fit in a float."""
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
    people: People

    @classmethod
    def of(cls, column: pl.Series, people: People) -> Self:
        kind, labels = _kind(column, people), column.clear()
        codes: Integers
        if kind == "category":
            codes, labels = ranked(column.cast(pl.String) if column.dtype in (pl.Categorical, pl.Enum) else column)
            codes, labels = codes.astype(np.int64), labels.head(len(labels) - labels.null_count())
            values = np.arange(len(labels), dtype=np.float64)
            numbers = np.append(values, np.nan)[codes]
        else:
            numbers = _in_range(to_numbers(column).to_numpy(), column.name)
            values, codes = distinct(numbers[~np.isnan(numbers)]), np.empty(len(numbers), np.int64)
            _find_codes(values, numbers, codes)
        holders = people.holding(codes, len(values))
        return cls(column.name, column.dtype, kind, numbers, values, codes, holders, labels, people)

    @cached_property
    def has_whole_days(self) -> bool:
        return self.kind == "date" and self.few_hold(self.distinct % DAY != 0)

    @cached_property
    def variety(self) -> int:
        """How many distinct values there are, leaving out the rare ones if only a few people hold any."""
        is_rare = self.holders < self.people.fewest
        return int(np.count_nonzero(~is_rare)) if self.few_hold(is_rare) else len(self.distinct)

    def few_hold(self, values: Flags) -> bool:
        """Whether too few people hold these distinct values, between them, for the output to show them."""
        holders, fewest = self.holders[values], self.people.fewest
        if holders.sum() < fewest or holders.max() >= fewest or self.people.count == len(self.codes):
            return bool(holders.sum() < fewest)
        return self.people.are_few(np.append(values, False)[self.codes])

    @cached_property
    def groups(self) -> Integers:
        """For a quick look at associations."""
        return self.grouped(GROUPS, _ROWS_GROUPED)

    def grouped(self, groups: int, rows: int) -> Integers:
        """The first rows in a few groups, of which missing is the last.

        A thin group joins the largest. Otherwise one person who is odd in two columns would tie them together.
        """
        if self.kind == "category" or self.variety < groups:
            group = size_ranks(self.holders).clip(max=groups - 2)
        else:
            group = equal_groups(self.holders, groups - 1)
        group = np.append(group, groups - 1)[self.codes[:rows]]
        holders = count_holders(group, self.people.person[:rows], groups)
        is_thin = holders < min(self.people.fewest, _THIN * holders.sum())
        return np.where(is_thin[group], holders.argmax(), group)


@kernel
def _find_codes(rising: Floats, numbers: Floats, codes: Integers) -> None:
    """As `np.searchsorted`, but halving for all the rows at once, which is several times faster."""
    for row in range(len(codes)):
        codes[row] = 0
    size = len(rising)
    while size > 0:
        half, size = max(size // 2, 1), size - max(size // 2, 1)
        for row in range(len(codes)):
            codes[row] += half * (not rising[np.uint64(codes[row] + half - 1)] >= numbers[row])


def start_of_day(moments: Floats) -> Floats:
    return np.asarray(np.floor(moments / DAY) * DAY)


def months_later(moments: Floats, months: int) -> Floats:
    """The same day of a later month, or its last day if it is shorter."""
    clock = pl.Series(moments, nan_to_null=True).cast(pl.Int64, strict=False).cast(pl.Datetime("us"))
    return to_numbers(clock.dt.offset_by(f"{months}mo")).to_numpy()


def on_one_clock(rows: pl.DataFrame, people: People) -> pl.DataFrame:
    """Moments in one time zone, so that their wall clocks can be compared. Midnights are dates, and keep their own."""
    zoned = [each for each in rows if getattr(each.dtype, "time_zone", None)]
    zoned = [each for each in zoned if not people.are_few(to_numbers(each).to_numpy() % DAY > 0)]
    return rows.with_columns(each.dt.convert_time_zone(zoned[0].dtype.time_zone) for each in zoned[1:])  # type: ignore[attr-defined]


def _in_range(numbers: Floats, name: str) -> Floats:
    """A few infinite or vast values are codes for missing. A column of vast or minute ones is refused."""
    sizes = np.abs(numbers)
    is_vast, is_minute = sizes > _VAST, (sizes < 1 / _VAST) & (sizes > 0)
    if max((is_vast & np.isfinite(sizes)).sum(), is_minute.sum()) > (sizes > 0).sum() / 2:
        raise InputError(
            f'Most values of "{name}" are above {_VAST:g} or below {1 / _VAST:g} in size, where arithmetic fails.',
            Remedy("Rescale the column, or leave it out with {}.", Option("drop", [name])),
            where=name,
        )
    if not (vast := int(is_vast.sum())):
        return numbers
    notify(f'"{name}" is infinite in {vast:,} rows, or as good as infinite. They count as missing.')
    return np.where(is_vast, np.nan, numbers)


def to_numbers(column: pl.Series) -> pl.Series:
    if column.dtype == pl.String:
        column = column.str.to_date("%Y-%m-%d", strict=False)
    if column.dtype == pl.Date:
        return column.to_physical().cast(pl.Float64) * DAY
    if column.dtype == pl.Time:
        column = column.to_physical() // 1000
    elif column.dtype == pl.Datetime:
        column = column.dt.replace_time_zone(None).dt.cast_time_unit("us").to_physical()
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
        clock = column.cast(pl.Int64).cast(pl.Datetime("us"))
        # A time that the change to summer time skips becomes the first one after it, which keeps every order.
        moment, later = (
            each.dt.replace_time_zone(dtype.time_zone, ambiguous="earliest", non_existent="null")
            for each in (clock, clock.dt.truncate("1h").dt.offset_by("1h") if dtype.time_zone else clock)
        )
        return moment.fill_null(later).cast(dtype)
    return column.cast(dtype, strict=False)


def _kind(column: pl.Series, people: People) -> Kind:
    if column.dtype.is_integer() and (np.abs(column.cast(pl.Float64).to_numpy()) > 2**53).sum() > column.count() / 2:
        return "category"  # codes too long for a float to hold
    if column.dtype.is_numeric():
        return "number"
    if column.dtype == pl.String and column.drop_nulls().head(100).str.contains(_ISO_DATE).any():
        is_date = to_numbers(column).is_not_null().to_numpy()
        is_mostly = 2 * is_date.sum() > column.count()
        return "date" if is_mostly and people.are_few(column.is_not_null().to_numpy() & ~is_date) else "category"
    if column.dtype in (pl.Date, pl.Datetime):
        return "date"
    return "time" if column.dtype == pl.Time else "category"
