"""Types that rest on many people.

A reader guesses a type from every cell, so one person's 33.5 or "unknown" would show in the type of a synthetic column.
Here the guess is made again without the cells that few people hold. A type that the source declares rests on nobody.
"""

from collections.abc import Iterator

import polars as pl

from discreet.model.arrays import Integers
from discreet.model.progress import notify
from discreet.model.wording import counted
from discreet.tables.cells import centuries, dates, numbers, words
from discreet.tables.formats import PARQUET, format_of
from discreet.tables.formats.labels import decode, whole_if_possible
from discreet.tables.options import ReadOptions, alike, last_year, text_columns
from discreet.tables.table import Table

_SPELT_OUT = ("CSV", "Excel")
"""The other formats declare their text and dates, and leave only whole numbers and labelled codes to be guessed."""


def has_guessed_types(source: Table) -> bool:
    """Whether its file spells every cell out, so that a column is text if any one cell is."""
    return source.source is not None and format_of(source.source).name in _SPELT_OUT


def with_common_types(columns: pl.DataFrame, source: Table, person: Integers, fewest: int) -> pl.DataFrame:
    """`columns` were read from `source`, and `person` says whose each row is. A stray is rounded, or else missing."""
    if source.source is None or (kind := format_of(source.source)) == PARQUET:
        return columns
    named = [*text_columns(source.reading), *(source.reading.get("date_format") or ())]
    declared, whose = {column for name in named for column in alike(name, columns.columns)}, pl.Series(person)

    def are_few(rows: pl.Series) -> bool:
        rows = rows.fill_null(value=False)
        return whose.filter(rows).n_unique() < fewest

    def retyped(column: pl.Series) -> pl.Series:
        if are_few(column.is_not_null()):
            return column.cast(pl.String)  # as a column with no value at all is read
        if kind.name in _SPELT_OUT and column.dtype == pl.String:
            fitting = (each for each in _readings(column, source.reading) if are_few(_lost(column, each)))
            column = next((each for each in fitting if not are_few(each.is_not_null())), column)
        if kind.name in _SPELT_OUT and column.dtype == pl.Datetime and are_few(column != column.dt.truncate("1d")):
            return column.dt.date()
        if column.dtype.is_float() and are_few(_is_unfit(column) | (column != column.round())):
            column = whole_if_possible(column.set(_is_unfit(column).fill_null(value=False), None).round())
        if column.dtype.is_numeric() and (notes := source.notes.get(column.name)) and notes.value_labels:
            has_none = ~column.cast(pl.Float64).is_in([float(code) for code in notes.value_labels])
            if are_few(has_none):
                return decode(column.set(has_none.fill_null(value=False), None), notes.value_labels, "")[0]
        return column

    typed = columns.with_columns(retyped(each).alias(each.name) for each in columns if each.name not in declared)
    for name in typed.columns:
        if strays := typed[name].null_count() - columns[name].null_count():
            notify(f'"{name}" has {counted(strays, "cell")} unlike all its others, which synthesis takes as missing.')
    return typed


def _is_unfit(column: pl.Series) -> pl.Series:
    """For an integer, once it is rounded."""
    return column.abs() > 2**53


def _lost(text: pl.Series, values: pl.Series) -> pl.Series:
    return values.is_null() & ~text.str.to_lowercase().is_in(words.MISSING_AMONG_VALUES)


def _readings(text: pl.Series, reading: ReadOptions) -> Iterator[pl.Series]:
    """The column as each type that it mostly looks like, with null where a cell is something else."""
    held, cells = text.drop_nulls().alias("cell").value_counts(name="rows").sort("rows", "cell", descending=True)
    for values in _parsed(held.alias(text.name), cells, reading):
        yield text.replace_strict(held, values, default=None)


def _parsed(spellings: pl.Series, rows: pl.Series, reading: ReadOptions) -> Iterator[pl.Series]:
    """`spellings` are distinct, the commonest first."""

    def mostly(pattern: str) -> bool:
        return 2 * rows.filter(spellings.str.contains(pattern)).sum() > rows.sum()

    if mostly("(?i)^(true|false)$"):
        yield spellings.str.to_lowercase().replace_strict({"true": True, "false": False}, default=None)
    if mostly(r"^\d\d:\d\d:\d\d"):
        yield spellings.str.to_time("%H:%M:%S%.f", strict=False)
    if mostly(dates.LOOKS_LIKE_A_DATE):
        order, last = reading.get("date_order"), last_year(reading, spellings.name)
        readings = dates.readings(spellings, last)
        for days in _unrivalled([readings[order]] if order else list(readings.values())):
            if not last:
                centuries.check_century(spellings.name, dates.with_short_years(spellings, days))
            yield days
    if mostly(numbers.LOOKS_LIKE_A_NUMBER):
        plain = numbers.signed(spellings, numbers.unit_of(spellings.head(1)))
        plain = plain.set(plain.str.contains(r"^[+-]?0\d|^\+|^-?\d{16,}$|^\d+[eE]\d+$"), None)  # these are codes
        marks = [mark] if (mark := reading.get("decimal_mark")) else [".", ","]
        for values in _unrivalled([numbers.parse_numbers(plain, each) for each in marks]):  # type: ignore[arg-type]
            # Among a few values, 1.1 and 1.10 are two codes.
            yield values if len(values) > numbers.FEW_VALUES else values.set(~values.is_first_distinct(), None)


def _unrivalled(readings: list[pl.Series]) -> list[pl.Series]:
    """The reading that fits most cells, unless another fits as many and disagrees with it."""
    best, *others = sorted(readings, key=pl.Series.null_count)
    return [] if any(each.null_count() == best.null_count() and (each != best).any() for each in others) else [best]
