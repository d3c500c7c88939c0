"""A piece of text as cells. polars parses what keeps to RFC 4180, and Python's `csv` whatever else people save."""

import csv
from contextlib import suppress

import polars as pl

from discreet.model.errors import InputError, Option, Remedy
from discreet.model.wording import counted
from discreet.tables.cells.layout import without_empty_rows
from discreet.tables.formats.text.decoding import count_byte
from discreet.tables.formats.text.dialect import Dialect
from discreet.tables.formats.text.pieces import Piece


def parse(piece: Piece, dialect: Dialect, source: str) -> pl.DataFrame:
    """All text, with null for an empty cell, and without empty rows. A cell written as `""` keeps its row."""
    cells = _regular(piece.text, dialect)
    cells = _irregular(piece, dialect, source) if cells is None else cells
    if dialect.width == 1:
        # With one column, a blank line is how many programs write a missing value.
        cells = cells.fill_null("")
    elif b'""' not in piece.text:
        return without_empty_rows(cells)
    elif not dialect.quotes_sparingly:
        return without_empty_rows(cells.select(pl.all().replace("", None)))
    return without_empty_rows(cells).select(pl.all().replace("", None))


def _schema(dialect: Dialect) -> dict[str, pl.DataType]:
    return {str(position): pl.String() for position in range(dialect.width)}


def _regular(text: bytes, dialect: Dialect) -> pl.DataFrame | None:
    """None unless quotes stand only round whole cells, and every row is as wide as the header."""
    mark, schema, has_quotes = dialect.delimiter, _schema(dialect), b'"' in text
    well_quoted = rf'\A(?:(?:"(?:[^"]|"")*"|[^"{dialect.escaped}\r\n]*)(?:{dialect.escaped}|\r?\n))*\z'
    if (has_quotes or b"\r" in text) and not pl.Series([text.decode()]).str.contains(well_quoted).item():
        return None
    with suppress(pl.exceptions.ComputeError, pl.exceptions.SchemaError):
        # Without a first line of ours, polars would take some cells for the signature of a compressed file.
        top = f"{mark.join('0' * dialect.width)}\n".encode()
        cells = pl.read_csv(top + text, has_header=False, skip_lines=1, separator=mark, schema=schema)
        # It refuses a long row, but fills a short one in silence.
        within = sum(int(each.str.count_matches(mark, literal=True).sum()) for each in cells) if has_quotes else 0
        if count_byte(text, mark.encode()) == within + len(cells) * (dialect.width - 1):
            return cells
    return None


def _irregular(piece: Piece, dialect: Dialect, source: str) -> pl.DataFrame:
    lines = [line.decode() for line in piece.text.splitlines(keepends=True)]
    reader, rows, done = csv.reader(lines, delimiter=dialect.delimiter), list[list[str | None]](), 0
    try:
        for row in reader:
            if len(row := row or [""]) == dialect.width:
                rows.append([*row] if '""' in lines[done] else [cell or None for cell in row])
            elif "".join(row).strip():
                raise InputError(
                    f"Line {piece.first_line + done:,} of {source} has {counted(len(row), 'cell')}, but the header has "
                    f"{dialect.width:,}. Look there for a stray quote or delimiter, a footnote or a file cut short.",
                    Remedy(
                        "If the layout was misjudged, give {} or {}.", Option("delimiter", ";"), Option("header_row")
                    ),
                )
            done = reader.line_num
    except csv.Error:
        line = piece.first_line + done
        raise InputError(f"{source} has a very long cell, or a stray quote, on line {line:,}.") from None
    return pl.DataFrame(rows, _schema(dialect), orient="row")
