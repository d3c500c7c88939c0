"""A table in which no row has any say in how another is read, as differential privacy needs.

The usual readers infer a file's delimiter, header and types from all its cells, so one more row could change
every value. Here the layout comes from the options and the header alone, and each cell is read by itself. The
encoding needs no care: a line is read as UTF-8 if it is valid UTF-8, and a file with lines of both kinds is refused.
"""

import re
from collections.abc import Callable, Collection, Mapping
from functools import partial
from itertools import islice
from pathlib import Path

import narwhals.stable.v2 as nw
import polars as pl

from discreet.model.errors import InputError, Option, Remedy
from discreet.model.wording import exact
from discreet.tables.cells import words
from discreet.tables.cells.fields import DELIMITERS, without_quoted
from discreet.tables.cells.one_by_one import Conventions, as_labels, as_numbers
from discreet.tables.conditions import DAY, is_typed_by_content
from discreet.tables.formats import format_of
from discreet.tables.formats.text.decoding import TextFile
from discreet.tables.normalise import normalise
from discreet.tables.notes import Notes
from discreet.tables.options import ReadOptions, alike, delimiter, last_year, missing_codes, text_columns
from discreet.tables.read import open_table
from discreet.tables.roll_up import roll_up
from discreet.tables.spelling import spelt
from discreet.tables.table import Table

_CELL, _VALUE = "__cell", "__value"
_IDENTIFIER = r"^(0|-?[1-9][0-9]{0,14}|0[0-9]+|[A-Za-z]+[-_]?[0-9][A-Za-z0-9-]*|[0-9A-Za-z-]{32,})$"
"""As a label such a cell stays as it is. There may be one for each row, so these are never brought into memory."""


def read_row_by_row(table: Table, numeric: Collection[str], labels: Mapping[str, Collection[str]]) -> Table:
    """`table` read again, if need be, with `numeric` as numbers, in which other cells are missing.

    `labels` has the other columns that will be used, each with the values that were declared for it.
    """
    if how := table.rolled_up:
        added = {name.casefold() for name in (how.count_as or "", *how.totals)}
        own = {name: values for name, values in labels.items() if name.casefold() not in added}
        keys = {name: () for name in how.key if not alike(name, [*own, *numeric])}
        parent = read_row_by_row(how.parent, [name for name in numeric if name.casefold() not in added], keys | own)
        child = read_row_by_row(how.child, set(how.totals.values()), dict.fromkeys(how.on, ()))
        rolled = roll_up(parent, child, on=how.on, key=how.key, count=how.count_as, totals=how.totals)
        return rolled.table.requiring([*numeric, *labels])
    reading = table.reading
    conventions = Conventions(reading.get("decimal_mark"), reading.get("date_order"))
    if is_typed_by_content(table):
        table, conventions = _as_spelt(table, numeric, labels)
    table = table.requiring([*numeric, *labels])
    # One row in a folder such as `year=unknown` makes the whole column text, so it is always read from its text.
    if table.partitions:
        table = table.with_frame(table.frame.with_columns(nw.col(table.partitions).cast(nw.String)))
    codes, verbatim = missing_codes(reading), text_columns(reading)
    not_a_code = nw.col(_CELL).str.contains(_IDENTIFIER) & ~nw.col(_CELL).is_in(codes)
    for name in numeric:
        if table.types[name] == "text":
            table = _with_cells(table, name, partial(_numbers, conventions, codes))
    for name in labels.keys() - set(numeric):
        if table.kind == "pandas" and table.notes.get(name, Notes()).remark and not alike(name, verbatim):
            what = f'"{name}" holds values of several types, and no one row may decide how the others are read.'
            raise InputError(what, "Convert the column to one type.", where=name)
        is_spelt = is_typed_by_content(table, name) or any(re.match(f"{DAY}$", value) for value in labels[name])
        if name in table.notes and (known := table.notes[name].value_labels):
            table = _with_cells(table, name, partial(_labelled, known, labels[name]))
        elif is_spelt and table.types[name] == "text" and not alike(name, verbatim):
            own_conventions = conventions._replace(last_year=last_year(reading, name))
            table = _with_cells(table, name, partial(_labels, own_conventions, codes, labels[name]), keeps=not_a_code)
    return table


def _as_spelt(table: Table, numeric: Collection[str], labels: Collection[str]) -> tuple[Table, Conventions]:
    """The source's columns as text, but for numbers that are so plain that they read alike alone and together."""
    assert table.source is not None
    reading, separator = table.reading.copy(), ""
    row = reading.get("header_row") or 1
    if not reading.get("no_header"):
        reading["header_row"] = row
    if format_of(table.source).name == "CSV":
        reading["delimiter"] = separator = delimiter(reading) or _header_delimiter(table.source, reading, row)
    is_fixed = table.untyped is not None and table.untyped.layout == (row, separator)
    cells = table.untyped if is_fixed else open_table(table.source, **reading).untyped
    assert cells is not None
    conventions = Conventions(reading.get("decimal_mark"), reading.get("date_order"), separator, not separator)
    formatted = [*text_columns(reading), *(reading.get("date_format") or {})]
    rows = cells.as_spelt([*numeric, *labels, *formatted], numeric if separator else (), conventions.usual_mark)
    if not all(alike(name, rows.collect_schema()) for name in (*numeric, *labels)):
        raise InputError(
            f"The column names of {table.name} are not in row {row}, and no person's row may decide where they are.",
            Remedy("Declare their row, as in {}, and check {}.", Option("header_row", row + 1), Option("delimiter")),
        )
    if cells.footer_rows:
        raise InputError(
            f"{table.name} ends in totals or notes. Whether they are left out depends on the other rows.",
            "Delete them, so that private statistics can be drawn from the file.",
        )
    if separator and (column := cells.column_holding_rows()):
        raise InputError(
            f'A cell of "{column}" in {table.name} seems to hold whole rows.',
            "Look for a stray quote, or give the table as Parquet.",
            where=column,
        )
    spelt_table = Table(nw.from_native(rows), source=table.source, reading=table.reading, untyped=cells)
    return normalise(spelt_table, table.reading), conventions


def _header_delimiter(path: Path, reading: ReadOptions, row: int) -> str:
    """By a fixed rule, from the header alone."""
    lines = () if reading.get("no_header") else islice(TextFile(path, reading.get("encoding")).lines(), row - 1, row)
    usual = "\t" if path.suffix.lower() in (".tsv", ".tab") else ","
    return max(usual + DELIMITERS, key=without_quoted("".join(lines)).count)


def _with_cells(
    table: Table, name: str, read: Callable[[pl.Series, pl.Series], pl.Series], keeps: nw.Expr | None = None
) -> Table:
    """`read` is given each spelling once, with its number of rows, but for those that `keeps` says stay as they are."""
    frame = table.frame.with_columns(spelt(table, name).alias(_CELL))
    cells = frame.select(_CELL).drop_nulls()
    spellings, rows = table.reduce((cells if keeps is None else cells.filter(~keeps)).group_by(_CELL).agg(nw.len()))
    values = read(spellings.alias(name), rows)
    if values.equals(spellings) and table.types[name] == "text":
        return table
    joined = table.engine.join_small(frame, pl.DataFrame({_CELL: spellings, _VALUE: values}), [_CELL])
    value = nw.col(_VALUE) if keeps is None else nw.when(keeps).then(nw.col(_CELL)).otherwise(nw.col(_VALUE))
    return table.with_frame(joined.with_columns(value.alias(name)).drop(_CELL, _VALUE))


def _numbers(conventions: Conventions, codes: list[str], spellings: pl.Series, rows: pl.Series) -> pl.Series:
    values = as_numbers(spellings, conventions)
    filled = ~words.tidied(spellings).str.to_lowercase().is_in(
        ["", *words.MISSING_AMONG_VALUES, *map(str.lower, codes)]
    )
    if 2 * rows.filter(values.is_not_null()).sum() < rows.filter(filled).sum():
        raise InputError(f'"{spellings.name}" does not hold numbers.', "Check the column's name.", where=spellings.name)
    missing = values.is_in(pl.Series(codes, dtype=pl.String).cast(pl.Float64, strict=False).drop_nulls().to_list())
    return values.set(missing.fill_null(False), None)


def _labels(
    conventions: Conventions, codes: list[str], declared: Collection[str], spellings: pl.Series, _: pl.Series
) -> pl.Series:
    """A declared value stays as it is spelt, so that NA can be Namibia."""
    tidy, labels = words.tidied(spellings), as_labels(spellings, conventions)
    if any(re.match(DAY, value) for value in declared) and not labels.str.contains(DAY).any():
        remedy = Remedy("If it does, say how they are spelt, as in {}.", Option("date_format", {tidy.name: "%Y%m%d"}))
        raise InputError(f'"{tidy.name}" does not hold dates.', remedy, where=tidy.name)
    labels = labels.set((labels.is_in(codes) | tidy.is_in(codes)).fill_null(False), None)
    return tidy.zip_with(tidy.is_in(list(declared)), labels)


def _labelled(known: Mapping[float, str], declared: Collection[str], spellings: pl.Series, _: pl.Series) -> pl.Series:
    """SAS, Stata, SPSS and R give labels only if every code has one. Here each has its own, unless it was declared."""
    codes = {exact(code): label for code, label in known.items() if label}
    by_code = {label: code for code, label in codes.items() if code in declared and label not in declared}
    return spellings.replace(codes).replace(by_code)
