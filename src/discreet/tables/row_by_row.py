"""A table in which no row has any say in how another is read, as differential privacy needs.

The usual readers infer a file's encoding, delimiter, header and types from all its cells, so one more row could change
every value. Here the layout comes from the options and the header alone, and each cell is read by itself.
"""

import codecs
import gzip
import re
from collections.abc import Callable, Collection, Mapping
from dataclasses import replace
from functools import partial
from pathlib import Path

import narwhals.stable.v2 as nw
import polars as pl

from discreet.model.errors import InputError, Option, Remedy
from discreet.model.wording import exact
from discreet.tables.cells import words
from discreet.tables.cells.fields import DELIMITERS
from discreet.tables.cells.one_by_one import Conventions, as_labels, as_numbers
from discreet.tables.conditions import DAY, is_typed_by_content
from discreet.tables.formats import format_of
from discreet.tables.notes import Notes
from discreet.tables.options import ReadOptions, alike, delimiter, missing_codes, text_columns
from discreet.tables.read import open_table
from discreet.tables.roll_up import roll_up
from discreet.tables.spelling import spelt
from discreet.tables.table import Table

_CELL, _VALUE = "__cell", "__value"
_HEADER_BYTES = 1 << 20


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
        table, separator = _as_spelt(table, [*numeric, *labels])
        conventions = conventions._replace(delimiter=separator, in_workbook=not separator)
    table = table.requiring([*numeric, *labels])
    codes, verbatim = missing_codes(reading), text_columns(reading)
    for name in numeric:
        if table.types[name] == "text":
            table = _with_cells(table, name, partial(_numbers, conventions, codes))
    for name in labels.keys() - set(numeric):
        if table.kind == "pandas" and table.notes.get(name, Notes()).remark and not alike(name, verbatim):
            what = f'"{name}" holds values of several types, and no one row may decide how the others are read.'
            raise InputError(what, "Convert the column to one type.", where=name)
        if name in table.notes and (known := table.notes[name].value_labels):
            table = _with_cells(table, name, partial(_labelled, known, labels[name]))
        elif is_typed_by_content(table) and table.types[name] == "text" and not alike(name, verbatim):
            table = _with_cells(table, name, partial(_labels, conventions, codes, labels[name]))
    return table


def _as_spelt(table: Table, needed: Collection[str]) -> tuple[Table, str]:
    """The source with every cell as text, and its delimiter if it has one."""
    assert table.source is not None
    reading, separator = table.reading.copy(), ""
    row = reading.get("header_row") or 1
    if not reading.get("no_header"):
        reading["header_row"] = row
    if format_of(table.source).name == "CSV":
        reading["encoding"], reading["delimiter"] = _, separator = _dialect(table.source, reading, row)
    reading["as_text"] = table.columns
    spelt_table = open_table(table.source, **reading)
    if not all(alike(name, spelt_table.columns) for name in needed):
        raise InputError(
            f"The column names of {table.name} are not in row {row}, and no person's row may decide where they are.",
            Remedy("Declare their row, as in {}, and check {}.", Option("header_row", row + 1), Option("delimiter")),
        )
    if any(notes.rows_left_out for notes in spelt_table.notes.values()):
        raise InputError(
            f"{table.name} ends in totals or notes. Whether they are left out depends on the other rows.",
            "Delete them, so that private statistics can be drawn from the file.",
        )
    if separator:
        _check_quotes(spelt_table, separator)
    return replace(spelt_table, reading=table.reading), separator


def _dialect(path: Path, reading: ReadOptions, row: int) -> tuple[str, str]:
    """The encoding and the delimiter: as declared, or else by fixed rules. The header alone gives the delimiter."""
    with (gzip.open if path.suffix.lower() == ".gz" else open)(path, "rb") as file:
        contents = file.read()
    encoding, start = reading.get("encoding") or _encoding(contents), contents[:_HEADER_BYTES]
    lines = [] if reading.get("no_header") else start.decode(encoding, "replace").splitlines()
    unquoted = "".join("".join(lines[row - 1 : row]).split('"')[::2])
    usual = "\t" if path.suffix.lower() in (".tsv", ".tab") else ","
    return encoding, delimiter(reading) or max(usual + DELIMITERS, key=unquoted.count)


def _encoding(contents: bytes) -> str:
    """Each row is UTF-8 if it can be, and else Windows-1252. A file with rows of both kinds fails to decode."""
    if contents.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return "utf-16"
    return "utf-8" if contents.isascii() or re.search(rb"[\xc2-\xf4][\x80-\xbf]", contents) else "cp1252"


def _check_quotes(table: Table, separator: str) -> None:
    """A stray quote makes one cell of all that stands before the next, which then has a row's delimiters a line."""
    rows, gaps = table.collect(), len(table.columns) - 1
    for column in rows.select(pl.col(pl.String)):
        cells = column.filter(column.str.contains("\n", literal=True))
        if (cells.str.count_matches(separator, literal=True) >= gaps * cells.str.count_matches("\n")).any():
            raise InputError(
                f'A cell of "{column.name}" in {table.name} seems to hold whole rows.',
                "Look for a stray quote, or give the table as Parquet.",
                where=column.name,
            )


def _with_cells(table: Table, name: str, read: Callable[[pl.Series, pl.Series], pl.Series]) -> Table:
    """`read` is given each spelling once, with its number of rows."""
    frame = table.frame.with_columns(spelt(table, name).alias(_CELL))
    spellings, rows = table.reduce(frame.select(_CELL).drop_nulls().group_by(_CELL).agg(nw.len()))
    values = read(spellings.alias(name), rows)
    if values.equals(spellings) and table.types[name] == "text":
        return table
    joined = table.engine.join_small(frame, pl.DataFrame({_CELL: spellings, _VALUE: values}), [_CELL])
    return table.with_frame(joined.with_columns(nw.col(_VALUE).alias(name)).drop(_CELL, _VALUE))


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
        remedy = Remedy("If it does, say how they are spelt, as in {}.", Option("date_format", "%Y%m%d", tidy.name))
        raise InputError(f'"{tidy.name}" does not hold dates.', remedy, where=tidy.name)
    labels = labels.set((labels.is_in(codes) | tidy.is_in(codes)).fill_null(False), None)
    return tidy.zip_with(tidy.is_in(list(declared)), labels)


def _labelled(known: Mapping[float, str], declared: Collection[str], spellings: pl.Series, _: pl.Series) -> pl.Series:
    """SAS, Stata, SPSS and R give labels only if every code has one. Here each has its own, unless it was declared."""
    codes = {exact(code): label for code, label in known.items() if label}
    by_code = {label: code for code, label in codes.items() if code in declared and label not in declared}
    return spellings.replace(codes).replace(by_code)
