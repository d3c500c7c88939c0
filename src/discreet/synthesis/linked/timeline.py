"""The times of a parent's rows. They rise, never repeat, and stay within what the ancestors allow."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import polars as pl

from discreet.dataset.linked_rows import Columns
from discreet.model.arrays import Floats, Integers
from discreet.model.errors import InputError
from discreet.model.holders import highest_of_each
from discreet.model.outliers import are_exceptions, rounded_limit
from discreet.synthesis.columns.grid import Grid, find_grid
from discreet.synthesis.columns.raw import DAY, RawColumn, from_numbers, to_numbers
from discreet.synthesis.people import People
from discreet.synthesis.structure.patterns import MOST_EXCEPTIONS

_OFF_CALENDAR = 0.02
"""If all but this share of rows fall on times that many people hold, such as month ends, only those are used."""
_MOST_TIES = 0.05
"""If more steps than this take no time, the time is a coarse one, such as a claim's year, and may repeat."""
_SAME_DAY = 0.5
_USUAL_TERM = 0.1
"""The shortest step binds all the others if it is this common, as a year is between renewals."""
_YEAR = 365.25 * DAY


@dataclass(frozen=True, repr=False)
class Timeline:
    """Numbers the possible times in order. The numbers are called places."""

    name: str
    dtype: pl.DataType
    kind: str
    calendar: pl.Series | None
    grid: Grid | None
    """Exactly one of `calendar` and `grid` lists the possible times."""
    last: float = np.inf
    least_gap: int = 1
    ends: tuple[tuple[str, int], ...] = ()
    """Ancestors' columns that no time passes, such as the end of a cover, each with 1 if none reaches it."""

    keeps_day: bool = False
    """Steps are of whole months, as from one renewal to the next."""

    @classmethod
    def of(cls, time: pl.Series, is_first: np.ndarray, ancestors: Columns, people: People) -> Self:
        raw = RawColumn.of(time, people)
        is_common = np.append(raw.holders >= people.fewest, False)[raw.codes]
        is_on_calendar = are_exceptions(~is_common, people.person, _OFF_CALENDAR)
        if raw.kind == "category" and not is_on_calendar:
            raise InputError(
                f'The time "{time.name}" is text, and too few people hold many of its values.',
                "Write it as dates or numbers, or name no time.",
            )
        if is_on_calendar:
            calendar = time.filter(is_common).unique().sort()
            bare = cls(time.name, time.dtype, raw.kind, calendar, None)
        else:
            bare = cls(time.name, time.dtype, raw.kind, None, find_grid(raw))
        places = bare.place(time)
        latest = highest_of_each(places, people.person, people.fewest)
        last = np.floor(rounded_limit(latest)) if bare.calendar is None else len(bare.calendar) - 1
        ends = []
        for name, column in ancestors.items():
            if raw.kind != "category" and _is_like(column, raw.kind, people):
                spare = to_numbers(column).to_numpy() - raw.values
                if people.among(spare < 0) <= MOST_EXCEPTIONS:
                    ends.append((name, int(people.among(spare == 0) <= MOST_EXCEPTIONS)))
        least_gap = _least_gap(np.diff(places)[~is_first[1:]], people.person[~is_first], people.fewest)
        keeps_day = time.dtype == pl.Date and (np.diff(time.dt.day())[~is_first[1:]] == 0).mean() >= _SAME_DAY
        return replace(bare, last=last, least_gap=least_gap, ends=tuple(ends), keeps_day=bool(keeps_day))

    def place(self, column: pl.Series) -> Floats:
        """The last place at or before each value."""
        if self.calendar is not None and self.kind == "category":
            return np.asarray(self.calendar.search_sorted(column, "right").to_numpy() - 1.0).clip(0)
        return self._place(to_numbers(column).to_numpy())

    def _place(self, values: Floats) -> Floats:
        if self.grid is not None:
            return np.floor(self.grid.place(values))
        assert self.calendar is not None
        places = np.searchsorted(to_numbers(self.calendar).to_numpy(), values, side="right") - 1.0
        return np.where(np.isnan(values), np.nan, places)

    def times(self, places: Floats) -> pl.Series:
        if self.grid is not None:
            return from_numbers(self.name, self.grid.value(places), self.dtype)
        assert self.calendar is not None
        return self.calendar.gather(places.clip(0, len(self.calendar) - 1).astype(np.int64))

    def keeping_day(self, before: pl.Series, gap: Floats) -> Floats:
        """A gap that nearly keeps the day of the month is made to keep it."""
        if not self.keeps_day:
            return gap
        start = self.place(before)
        after = self.times(start + gap)
        months = (12 * (after - before).dt.total_microseconds() / _YEAR).round().cast(pl.Int64)
        same_day = before.dt.offset_by(months.cast(pl.String) + "mo")
        places = self.place(same_day) - start
        is_near = ((same_day - after).dt.total_days().abs() <= 3) & (self.times(start + places) == same_day)
        return np.where(is_near.to_numpy() & (places > 0), places, gap)

    def latest(self, ancestors: Columns, count: int) -> Floats:
        """The last place that the rows of each parent may take."""
        latest = np.full(count, float(self.last))
        for name, is_open in self.ends:
            end = to_numbers(ancestors[name]).to_numpy()
            places = self._place(end)
            is_reached = to_numbers(self.times(np.nan_to_num(places))).to_numpy() == end
            latest = np.fmin(latest, places - is_open * is_reached)
        return latest

    def elapsed(self, before: pl.Series, after: pl.Series) -> Floats:
        """What an age would rise by: whole years between dates, or else the difference."""
        if self.kind == "category":
            return self.place(after) - self.place(before)
        difference = (to_numbers(after) - to_numbers(before)).to_numpy()
        return np.rint(difference / _YEAR) if self.kind == "date" else difference


def _least_gap(gaps: Floats, person: Integers, fewest: int) -> int:
    if (gaps == 0).mean() > _MOST_TIES:
        return 0
    shortest = -highest_of_each(-gaps, person, fewest)[-1]
    is_usual = (gaps == shortest).mean() >= _USUAL_TERM and (gaps < shortest).mean() <= _MOST_TIES
    return max(int(shortest), 1) if is_usual else 1


def _is_like(column: pl.Series, kind: str, people: People) -> bool:
    if kind == "number" or column.dtype.is_numeric():
        return kind == "number" and column.dtype.is_numeric()
    return RawColumn.of(column, people).kind == kind
