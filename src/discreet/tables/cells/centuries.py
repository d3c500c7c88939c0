"""The century of years that are spelt with two digits, told from all the years of a column."""

from datetime import date

import polars as pl

from discreet.model.errors import InputError, Option, Remedy

_OLDEST, _OLDEST_MIDDLE = 110, 97
"""Ages, in years. Few are born before the first, and the middle of a column of births is younger than the second."""
_SOON, _LONGEST_TERM = 10, 50
"""A column of expiries has some within the first number of years, and none after the second."""


def usual_last_year() -> int:
    """For a date that is read without its column."""
    return date.today().year + _SOON


def up_to(days: pl.Expr, last: int) -> pl.Expr:
    """Each moved by whole centuries into the hundred years that end with `last`."""
    return days.dt.offset_by(pl.format("{}y", (last - days.dt.year()) // 100 * 100))


def last_year_of(days: pl.Series) -> int | None:
    """The last year of these dates, whatever centuries they have now. None if that could be either of two.

    Round a century, a column's years leave a wide gap, which shows where they start and end.
    """
    now = date.today().year
    years = sorted({now - (now - year) % 100 for year in days.dt.year().drop_nulls().unique()})
    spans = list(zip([years[0], *(year - 100 for year in years[1:])], [years[-1], *years[:-1]], strict=True))
    widest_gap = max(first + 100 - last for first, last in spans)
    possible = set()
    for first, last in spans:
        if 2 * (first + 100 - last) <= widest_gap:
            continue
        may_run_on = years[0] + 100 <= now + _SOON and last + 100 <= now + _LONGEST_TERM
        if may_run_on:
            possible.add(last + 100)
        if (first + last) / 2 >= now - _OLDEST_MIDDLE and (may_run_on or first >= now - _OLDEST):
            possible.add(last)
    return possible.pop() if len(possible) == 1 else None


def check_century(name: str, days: pl.Series) -> None:
    """Refuse dates that were each given a century by a fixed rule, unless together they bear it out."""
    if days.is_not_null().any() and last_year_of(days) != days.dt.year().max():
        raise unknown_century(name)


def remark(name: str, last: int) -> Remedy:
    """The last year itself is somebody's cell, so it is not shown."""
    reach = "reaching into the future" if last > date.today().year else "past"
    found = f'"{name}" has years of two digits, which are read as {reach}.'
    return Remedy("{} If that is wrong, give {}.", found, Option("last_year"))


def unknown_century(name: str) -> InputError:
    return InputError(
        f'"{name}" has years of two digits that could lie in the last century or in this one.',
        Remedy("Give the last year that it could hold, as in {}.", Option("last_year", {name: date.today().year})),
        where=name,
    )
