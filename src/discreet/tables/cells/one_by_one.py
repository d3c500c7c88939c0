"""Spellings read one by one: what a cell means depends on the cell and the options, never on the other cells.

The other cells can only have the column refused, where they show that the fixed reading may be the wrong one.
"""

from typing import NamedTuple

import polars as pl

from discreet.model.errors import InputError, Option, Remedy
from discreet.tables.cells import centuries, dates, numbers, words
from discreet.tables.options import DateOrder, DecimalMark

_PLAIN_INTEGER = "^(0|-?[1-9][0-9]{0,14})$"
_CODE = numbers.MAY_BE_A_CODE + "|[0-9]{16}$"
_EXCEL_DECIMALS = 9
# With a zone and its day first, it makes `dates.readings` take its general path whatever stands beside it.
_ANY_MOMENT = "13/01/2000 01:00Z"


class Conventions(NamedTuple):
    """What was declared, and what the header and the format imply."""

    mark: DecimalMark | None = None
    order: DateOrder | None = None
    delimiter: str = ""
    in_workbook: bool = False
    """A workbook's numbers come spelt with a point, and may be rounded."""
    last_year: int | None = None

    @property
    def usual_mark(self) -> DecimalMark:
        return self.mark or ("," if self.delimiter == ";" else ".")


def as_numbers(spellings: pl.Series, conventions: Conventions) -> pl.Series:
    """Null where a spelling is no number. True and false are 1 and 0."""
    if spellings.str.contains(_PLAIN_INTEGER).all():
        return spellings.cast(pl.Float64)
    tidy = words.tidied(spellings)
    if tidy.str.extract(f"([{numbers.UNITS}])").drop_nulls().n_unique() > 1:
        raise InputError(f'"{tidy.name}" mixes currency or per cent signs.', "Convert it to one unit.", where=tidy.name)
    truths = tidy.str.to_lowercase().replace_strict({"true": 1.0, "false": 0.0}, default=None, return_dtype=pl.Float64)
    return _numbers(tidy, conventions).fill_null(truths)


def as_labels(spellings: pl.Series, conventions: Conventions) -> pl.Series:
    """One spelling for each number, day and truth, and null for each word for missing. Other text stays."""
    if spellings.str.contains(_PLAIN_INTEGER).all():
        return spellings
    tidy = words.tidied(spellings)
    tidy = tidy.set(tidy.is_in(["", *words.MISSING_ANYWHERE]).fill_null(False), None)
    rest = tidy.filter(~tidy.str.contains(_PLAIN_INTEGER)).unique()
    if rest.is_empty():
        return tidy
    values = _numbers(
        rest.set(rest.str.contains(_CODE) & ~rest.str.contains(r"^-?[1-9]*[0-9]\.[0-9]+$"), None), conventions
    )
    spelt = (values + 0.0).set(~values.is_finite().fill_null(True), None).cast(pl.String).str.strip_suffix(".0")
    lower = rest.str.to_lowercase()
    truths = lower.set(~lower.is_in(["true", "false"]), None)
    return tidy.replace(
        rest, spelt.fill_null(_days(rest, conventions.order, conventions.last_year)).fill_null(truths).fill_null(rest)
    )


def _numbers(tidy: pl.Series, conventions: Conventions) -> pl.Series:
    """A spelling that suits both decimal marks is read by the declared one, or else by the delimiter's usual one."""
    bare = numbers.signed(tidy, numbers.UNITS)
    point = numbers.parse_numbers(bare, ".").cast(pl.Float64)
    comma = numbers.parse_numbers(bare, ",").cast(pl.Float64) if bare.str.contains("[.,]").any() else point
    mark = conventions.usual_mark
    values, rival = (point, comma) if mark == "." else (comma, point)
    if conventions.mark and not conventions.in_workbook:
        return values
    ambiguous = bare.filter(values != rival)
    if conventions.in_workbook and mark == "," and not ambiguous.is_empty():
        raise InputError(
            f'"{tidy.name}" has a point or a comma that may mark decimals or thousands.',
            "Store its cells as numbers and declare no decimal mark, or save the sheet as CSV.",
            where=tidy.name,
        )
    stored = conventions.in_workbook and not ambiguous.str.contains(",").any()
    backed = conventions.delimiter == "," or stored or (values.is_not_null() & rival.is_null()).any()
    contradicted = (values.is_null() & rival.is_not_null()).any()
    if not (conventions.mark or ambiguous.is_empty()) and (contradicted or not backed):
        raise InputError(
            f'"{tidy.name}" has a mark that may be for decimals or thousands, and no one row may decide which.',
            Remedy('Declare the decimal mark, as in {}, or ".".', Option("decimal_mark", ",")),
            where=tidy.name,
        )
    values = values.fill_null(rival)
    return values.round(_EXCEL_DECIMALS) if conventions.in_workbook else values


def _days(tidy: pl.Series, order: DateOrder | None, last_year: int | None) -> pl.Series:
    """As ISO text. A spelling that suits several orders is read by the declared one, or else with its day first."""
    likely = tidy.filter(tidy.str.contains(dates.LOOKS_LIKE_A_DATE))
    if likely.is_empty():
        return pl.Series([None] * len(tidy), dtype=pl.String)
    readings = dates.readings(pl.concat([likely, pl.Series([_ANY_MOMENT])]), last_year)
    days = {each: moments.head(-1).dt.date() for each, moments in readings.items()}
    values = first = days[order or "dmy"]
    for rival in () if order else (days["mdy"], days["ymd"]):
        refuted, proved = (first.is_not_null() & rival.is_null()).any(), (values.is_null() & rival.is_not_null()).any()
        if (values != rival).any() and (proved or not refuted or (first.is_null() & values.is_not_null()).any()):
            raise InputError(
                f'"{tidy.name}" has dates that could be read in several orders, and no one row may decide which.',
                Remedy("Declare the order, as in {}, or dmy or ymd.", Option("date_order", "mdy")),
                where=tidy.name,
            )
        values = values.fill_null(rival)
    if not last_year:
        centuries.check_century(tidy.name, dates.with_short_years(likely, values))
    return tidy.replace_strict(likely, values.cast(pl.String), default=None, return_dtype=pl.String)
