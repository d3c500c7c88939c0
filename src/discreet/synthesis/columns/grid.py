"""The values that a column could hold, such as cents, multiples of 5 or working days, numbered in order."""

import math
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from discreet.model.arrays import Flags, Floats, Integers, distinct
from discreet.model.holders import count_holders, highest_of_each
from discreet.synthesis.columns.raw import DAY, RawColumn

_VALUES_READ = 2_000
_DIGITS = 14
_NOISE = 0.01
"""So small a share of a column's distinct values makes no grid finer, however many people hold them."""
_PRIMES = (2, 3, 5, 7)
_CLOCK_UNITS = (DAY, 60_000_000, 1_000_000, 1_000, 1)
_FEWEST_DAYS = 50
"""Fewer dates may miss a weekday by chance."""


@dataclass(frozen=True)
class Steps:
    """Multiples of `step` / 10 ** `decimals`."""

    decimals: int
    step: int

    def place(self, values: Floats) -> Floats:
        """Not whole for a value that is off the grid."""
        places = values * 10.0**self.decimals / self.step
        return np.where(_is_whole(places), np.rint(places), places)

    def value(self, places: Floats) -> Floats:
        return places * self.step / 10.0**self.decimals


@dataclass(frozen=True)
class Days:
    """Some days of the calendar: those in `days`, counted from 1970."""

    days: tuple[int, ...]
    period: int
    """The pattern repeats after this many days."""

    def place(self, values: Floats) -> Floats:
        """An infinite value, which stands for no bound, stays infinite."""
        periods, day = np.divmod(np.where(np.isinf(values), 0, values) / DAY, self.period)
        days = [self.days[-1] - self.period, *self.days, self.days[0] + self.period]
        places = periods * len(self.days) + np.interp(day, days, np.arange(-1, len(self.days) + 1))
        return np.where(np.isinf(values), values, places)

    def value(self, places: Floats) -> Floats:
        periods, index = np.divmod(places, len(self.days))
        return np.asarray((periods * self.period + np.interp(index, np.arange(len(self.days)), self.days)) * DAY)


Grid = Steps | Days


class _Held(NamedTuple):
    """A spread of a column's distinct values, and who holds them."""

    values: Floats
    place: Integers
    """Among `values`, of each row that has one of them."""
    person: Integers
    fewest: int

    @classmethod
    def of(cls, column: RawColumn, among: Flags) -> Self:
        codes = np.flatnonzero(among)
        codes = codes[:: 1 + len(codes) // _VALUES_READ]
        place = np.full(len(column.distinct) + 1, -1, np.int16)
        place[codes] = np.arange(len(codes))
        rows = np.flatnonzero((place >= 0).take(column.codes))
        return cls(column.distinct[codes], place[column.codes[rows]], column.people.person[rows], column.people.fewest)

    def people(self, values: Flags) -> int:
        return len(distinct(self.person[values.take(self.place)]))

    def are_few(self, values: Flags) -> bool:
        if values.mean() <= _NOISE:
            return True
        # The first rows settle most cases.
        first = distinct(self.person[:_VALUES_READ][values.take(self.place[:_VALUES_READ])])
        return len(first) < self.fewest and self.people(values) < self.fewest

    def are_strays(self, values: Flags) -> bool:
        """Few, and fewer than chance would leave off a grid that is twice as coarse as the true one."""
        return self.are_few(values) and (values.mean() <= _NOISE or 4 * self.people(values) <= self.people(~values))


def find_grid(column: RawColumn, among: Flags | None = None) -> Grid:
    """The coarsest grid that holds nearly everybody's values, or those `among` the distinct ones.

    A grid shows in every synthetic row. If a few people's Sundays could make it finer, it would betray them.
    """
    held = _Held.of(column, (column.distinct != 0) & (True if among is None else among))
    if not len(held.values) or held.are_few(held.values != 0):
        return Steps(0, DAY if column.kind == "date" else 1)
    if column.kind == "number":
        decimals, unit = _decimals(held), 1
    else:
        units = _CLOCK_UNITS[column.kind == "time" :]
        decimals, unit = 0, next(each for each in units if each == 1 or held.are_few(held.values % each != 0))
    whole = np.rint(held.values * 10.0**decimals / unit).clip(-(2**62), 2**62).astype(np.int64)
    return _calendar(held, whole) if unit == DAY else Steps(decimals, unit * _common_factor(held, whole))


def _decimals(held: _Held) -> int:
    sizes = np.abs(held.values)
    size = min(np.quantile(sizes, 1 - _NOISE), highest_of_each(sizes[held.place], held.person, held.fewest)[-1])
    most = min(_DIGITS - 1 - math.floor(math.log10(size)), 300)
    most = most if size > 2**62 else max(most, 0)
    return next((each for each in range(most) if held.are_few(~_is_whole(held.values * 10.0**each))), most)


def _common_factor(held: _Held, whole: Integers) -> int:
    factor = 1
    for prime in _PRIMES:
        while factor * prime < 2**53 and held.are_strays(whole % (factor * prime) != 0):
            factor *= prime
    # Any other prime is looked for in what neighbouring values share.
    shared, pairs = np.unique(np.gcd(whole[1:], whole[:-1]).clip(min=1), return_counts=True)
    usual = math.lcm(factor, int(shared[pairs.argmax()])) if len(shared) else factor
    return usual if usual < 2**53 and held.are_strays(whole % usual != 0) else factor


def _calendar(held: _Held, days: Integers) -> Grid:
    for before_the_first in (0, 1):
        dates = (days + before_the_first).astype("datetime64[D]")
        if (is_first := dates == dates.astype("datetime64[M]")).sum() > 2 and held.are_strays(~is_first):
            # The Gregorian calendar repeats every 400 years, or 146,097 days.
            firsts = (np.arange(4800) + before_the_first).astype("datetime64[M]").astype("datetime64[D]")
            return Days(tuple((firsts.astype(np.int64) - before_the_first).tolist()), 146_097)
    people = count_holders(days[held.place] % 7, held.person, 7)
    is_odd = (people < held.fewest) & (2 * people < people.max())
    if len(days) < _FEWEST_DAYS or not (is_odd & (4 * people < people.mean())).any():
        return Steps(0, DAY)
    return Days(tuple(np.flatnonzero(~is_odd).tolist()), 7)


def _is_whole(values: Floats) -> Flags:
    with np.errstate(invalid="ignore"):  # a bound may be infinite
        return np.abs(values - np.rint(values)) <= np.abs(values) * 1e-15
