"""Dates and times as people spell them."""

from collections.abc import Callable
from datetime import time
from itertools import combinations

import polars as pl

from discreet.tables.cells import centuries
from discreet.tables.cells.words import all_match
from discreet.tables.options import DateOrder

_CLOCK = r"[0-9]{1,2}:[0-9]{2}(?::[0-9]{2}(?:\.[0-9]+)?)?(?: ?[AaPp][Mm])?"
_PARTS = rf"^(?<day>.*?)(?:(?:[T :]|, )(?<clock>{_CLOCK}) ?(?<zone>Z|UTC|[+-][0-9]{{2}}(?::?[0-9]{{2}})?)?)?$"
_ZONED = rf"{_CLOCK} ?(Z|UTC|[+-][0-9:]+)$"
_ISO_MOMENT = r"^[0-9]{4}-[0-9]{2}-[0-9]{2}[T ][0-9]{2}:[0-9]{2}:[0-9]{2}(\.[0-9]+)?$"
_ISO_DAY = "[0-9]{4}-[0-9]{2}-[0-9]{2}"
_CLOCK_FORMATS = ("%H:%M:%S%.f", "%H:%M", "%I:%M:%S%p", "%I:%M%p")
LOOKS_LIKE_A_DATE = (
    r"^[0-9]{1,4}[-/.][0-9]{1,2}[-/.][0-9]"
    r"|^[0-9]{1,2}[-/. ]*[A-Za-z]{3,9}[-/., ]*[0-9]{2}"
    r"|^[A-Za-z]{3,9}\.? [0-9]{1,2},? [0-9]{4}"
)
_SHORT_YEAR = r"^([0-9]{1,2}/[0-9]{1,2}/|[0-9]{2}[-.][0-9]{2}[-.]|[0-9]{1,2}[- ]?[A-Za-z]{3}[- ]?)[0-9]{2}\b"
_UNAMBIGUOUS = ("%Y-%m-%d", "%d-%B-%Y", "%d%B%Y", "%B-%d-%Y")
_NUMERIC: dict[DateOrder, str] = {"dmy": "%d-%m-%Y", "mdy": "%m-%d-%Y", "ymd": "%Y-%m-%d"}
# Excel holds a time of day as a moment on its day zero.
_EXCEL_DAY_ZERO = "1899-12-31 "


def parse_times(spellings: pl.Series) -> pl.Series | None:
    clocks = spellings.str.strip_prefix(_EXCEL_DAY_ZERO)
    if not clocks.str.contains(r"^[0-9]{2}:[0-9]{2}:[0-9]{2}(\.[0-9]+)?$").all():
        return None
    times = clocks.str.to_time("%H:%M:%S%.f", strict=False)
    return None if times.has_nulls() else times


def are_iso_days(spellings: pl.Series) -> bool:
    return all_match(spellings, _ISO_DAY)


def with_short_years(spellings: pl.Series, values: pl.Series) -> pl.Series:
    """The values of the spellings whose year has two digits."""
    return values.filter(spellings.str.contains(_SHORT_YEAR))


def readings(spellings: pl.Series, last_year: int | None = None) -> dict[DateOrder, pl.Series]:
    """The dates in each order, null where a spelling is none. Moments with an offset become UTC.

    A year of two digits is the latest that is not after `last_year`.
    """
    if are_iso_days(spellings):
        return dict.fromkeys(_NUMERIC, spellings.str.to_date("%Y-%m-%d", strict=False))
    if spellings.str.contains(_ISO_MOMENT).all():
        moments = spellings.str.replace("T", " ", literal=True).str.to_datetime("%Y-%m-%d %H:%M:%S%.f", strict=False)
        return dict.fromkeys(_NUMERIC, moments if (moments.dt.time() != time()).any() else moments.dt.date())
    parts = spellings.str.extract_groups(_PARTS).struct.unnest()
    # Timestamps are nearly all different, but their days, clocks and zones are few.
    times = _by_distinct(parts["clock"].fill_null("00:00"), _clock)
    shift = _by_distinct(parts["zone"].fill_null("Z"), _offset)
    zoned, timed = parts["zone"].is_not_null().any(), (times.fill_null(time(1)) != time()).any()

    def reading(order: DateOrder) -> pl.Series:
        days = _by_distinct(parts["day"], lambda text: _day(text, order, last_year or centuries.usual_last_year()))
        moments = pl.select(pl.lit(days).dt.combine(pl.lit(times)) - shift).to_series()
        return moments.dt.replace_time_zone("UTC") if zoned else moments if timed else days

    if parts["day"].str.contains("^[0-9]{4}").all():
        return dict.fromkeys(_NUMERIC, reading("ymd"))
    return {order: reading(order) for order in _NUMERIC}


def traits(spellings: pl.Series) -> list[pl.Series]:
    """All about a spelling that has a say in whether, and how, its column is dates. The first is if it is none."""
    orders = list(readings(spellings).values())
    gaps = [each.is_null() for each in orders]
    differences = [one != other for one, other in combinations(orders, 2)]
    marked = [spellings.str.contains(pattern) for pattern in (_SHORT_YEAR, _ZONED)]
    timed = [each.dt.time() != time() for each in orders if each.dtype == pl.Datetime]
    short_years = [each.dt.year().set(~marked[0], None) for each in orders]
    return [gaps[0] & gaps[1] & gaps[2], *gaps, *differences, *marked, *timed, *short_years]


def _by_distinct(text: pl.Series, parse: Callable[[pl.Expr], pl.Expr]) -> pl.Series:
    distinct = text.unique().drop_nulls()
    return text.replace_strict(distinct, distinct.to_frame().select(parse(pl.first())).to_series(), default=None)


def _clock(text: pl.Expr) -> pl.Expr:
    return pl.coalesce(text.str.replace(" ", "").str.to_time(spelling, strict=False) for spelling in _CLOCK_FORMATS)


def _offset(zone: pl.Expr) -> pl.Expr:
    digits = zone.str.replace("Z|UTC", "+00").str.replace(":", "").str.pad_end(5, "0").cast(pl.Int64)
    return pl.duration(minutes=digits.sign() * (digits.abs() // 100 * 60 + digits.abs() % 100))


def _day(text: pl.Expr, order: DateOrder, last_year: int) -> pl.Expr:
    dashed = text.str.replace_all("[-/., ]+", "-").str.replace("(?i)sept-", "Sep-")
    formats = dict.fromkeys([*_UNAMBIGUOUS, _NUMERIC[order]])
    # The parser would take "1-2-3" for the year 1, so each format is tried only where its year has four digits.
    long = pl.coalesce(
        pl.when(dashed.str.contains("^[0-9]{4}-" if each.startswith("%Y") else "[^0-9][0-9]{4}$"))
        .then(dashed)
        .str.to_date(each, strict=False)
        for each in formats
    )
    brief = pl.when(text.str.contains(_SHORT_YEAR)).then(dashed)
    short = pl.coalesce(
        brief.str.to_date(each, strict=False) for each in (_NUMERIC[order].lower(), "%d-%b-%y", "%d%b%y")
    )
    return pl.coalesce(long, centuries.up_to(short, last_year))
