"""What is done to every table on its way in, whatever its source: plain types, and the options that name columns."""

import re
from collections.abc import Iterable
from dataclasses import replace

import narwhals.stable.v2 as nw
import polars as pl

from discreet.model.errors import InputError, Option, Remedy, did_you_mean
from discreet.model.progress import notify
from discreet.tables.cells import centuries
from discreet.tables.cells.layout import check_literal
from discreet.tables.cells.words import MISSING_AMONG_VALUES
from discreet.tables.notes import Notes
from discreet.tables.options import ReadOptions, alike, last_year, missing_codes, text_columns
from discreet.tables.spelling import spelt
from discreet.tables.table import Table

MOST_COLUMNS = 20_000

_LARGEST_INTEGER = 2**63 - 1
_EXCEL_DAYS_BEFORE_1970 = 25_569
_FIELD = r"(?s)\.%f|%[-_0]?.|."
_CLOCK_FIELD = "%[-_0]?[HIklTRrXcs+]"


def normalise(table: Table, options: ReadOptions) -> Table:
    _check_names(table)
    if not table.untyped:
        table = _with_plain_types(table)
    if codes := missing_codes(options):
        table = _without_codes(table, codes)
    if names := _present(table, text_columns(options), "as_text"):
        table = table.with_frame(table.frame.with_columns(spelt(table, name) for name in names))
    for given, spelling in (options.get("date_format") or {}).items():
        for name in _present(table, [given], "date_format"):
            table = _with_dates(table, name, spelling, last_year(options, name))
    _present(table, options.get("last_year") or {}, "last_year")
    return table


def _check_names(table: Table) -> None:
    if len(table.columns) > MOST_COLUMNS:
        raise InputError(f"{table.name} has {len(table.columns):,} columns, and the limit is {MOST_COLUMNS:,}.")
    check_literal(table.columns)


def _with_plain_types(table: Table) -> Table:
    """NaN is missing, exact decimals are numbers, and a column that holds no single values gets a read error."""
    changes, notes = [], dict(table.notes)
    for name, dtype in table.frame.collect_schema().items():
        if dtype.is_float():
            changes.append(nw.col(name).fill_nan(None))
        elif isinstance(dtype, nw.Decimal):
            changes.append(nw.col(name).cast(nw.Float64 if dtype.scale else _whole_type(table, name, dtype.precision)))
        elif dtype.is_nested() or dtype in (nw.Binary, nw.Object, nw.Duration, nw.Unknown):
            kind = "lists or records" if dtype.is_nested() else "durations" if dtype == nw.Duration else "binary values"
            what = f'"{name}" holds {kind}, not numbers, dates or text.'
            notes[name] = Notes(read_error=InputError(what, "Convert the column, or leave it out."))
    return replace(table, frame=table.frame.with_columns(changes) if changes else table.frame, notes=notes)


def _whole_type(table: Table, name: str, precision: int) -> type[nw.Int64 | nw.String]:
    """Databases export IDs as decimals of 38 digits, which a float would round."""
    if precision < len(str(_LARGEST_INTEGER)):
        return nw.Int64
    largest = table.reduce(table.frame.select(nw.col(name).abs().max())).item()
    return nw.Int64 if (largest or 0) <= _LARGEST_INTEGER else nw.String


def _without_codes(table: Table, codes: list[str]) -> Table:
    numbers = pl.Series(codes).cast(pl.Float64, strict=False).drop_nulls().to_list()
    kept = []
    for name in table.columns:
        if table.is_numeric(name) and numbers:
            kept.append(nw.when(~nw.col(name).cast(nw.Float64).is_in(numbers)).then(nw.col(name)).alias(name))
        elif table.types[name] == "text" and name not in table.read_errors:
            kept.append(nw.when(~nw.col(name).cast(nw.String).is_in(codes)).then(nw.col(name)).alias(name))
    return table.with_frame(table.frame.with_columns(kept)) if kept else table


def _present(table: Table, names: Iterable[str], option: str) -> list[str]:
    """One set of options may serve several files, so a name that this one lacks is no error."""
    found = []
    for name in names:
        if not (columns := alike(name, table.columns)):
            hint = did_you_mean(name, table.columns)
            notify(Remedy('{} has no column "{}", which {} names.{}', table.name, name, Option(option), hint))
        found += [column for column in columns if column not in table.read_errors]
    return list(dict.fromkeys(found))


def _with_dates(table: Table, name: str, spelling: str, last: int | None) -> Table:
    if table.types[name] in ("date", "datetime"):
        return table
    rows = table.frame.with_columns(spelt(table, name)).to_native()
    if not isinstance(rows, pl.LazyFrame):
        raise InputError(f'date_format does not apply to a Spark table. Convert "{name}" to dates in Spark.')
    text = pl.col(name).str.strip_chars()
    text = pl.when(~text.str.to_lowercase().is_in([*MISSING_AMONG_VALUES, ""])).then(text)
    dates = _parsed(text, spelling)
    faults = rows.with_row_index("__row").filter(text.is_not_null() & dates.is_null()).select(pl.min("__row"))
    try:
        row = faults.collect(engine="streaming").item()
    except pl.exceptions.PolarsError:
        raise InputError(f'The date format of "{name}" is not one of strftime\'s, such as %d/%m/%Y.') from None
    if row is not None:
        raise InputError(f'"{name}" is not a date of the form {spelling} in row {row + 1:,}.')
    if {"%y", "%D"} & set(re.findall(_FIELD, spelling)):
        if last:
            dates = centuries.up_to(dates, last)
        else:
            centuries.check_century(name, rows.select(dates.dt.date().unique()).collect(engine="streaming").to_series())
    return table.with_frame(nw.from_native(rows.with_columns(dates.alias(name))))


def _parsed(text: pl.Expr, spelling: str) -> pl.Expr:
    if spelling == "excel":
        days = text.cast(pl.Float64, strict=False).floor() - _EXCEL_DAYS_BEFORE_1970
        return days.cast(pl.Int32, strict=False).cast(pl.Date)
    # Python's %f is one to six digits of a fraction. polars' own counts nanoseconds, but its %.f and %6f are fractions.
    fields = [{".%f": "%.f", "%f": "%6f"}.get(field, field) for field in re.findall(_FIELD, spelling)]
    kind = pl.Datetime("us") if any(re.fullmatch(_CLOCK_FIELD, field) for field in fields) else pl.Date()
    padded = [text + "0" * zeros for zeros in range(6)] if fields[-1:] == ["%6f"] else [text]
    return pl.coalesce(each.str.strptime(kind, "".join(fields), strict=False) for each in padded)
