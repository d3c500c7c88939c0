"""An SQLite file, opened read-only. Any column may hold anything there, so each is held to the type it declares."""

import re
import sqlite3
from collections.abc import Callable, Generator, Sequence
from contextlib import closing
from datetime import date, datetime
from typing import Any

import polars as pl

from discreet.model.errors import InputError
from discreet.tables.formats.databases.selection import BATCH_ROWS, FetchedRows, Selection, quoted

_DECLARED: dict[str, pl.DataType] = {
    "BOOL": pl.Boolean(),
    "DATETIME|TIMESTAMP": pl.Datetime("us"),
    "DATE": pl.Date(),
    "INT": pl.Int64(),
    "CHAR|CLOB|TEXT": pl.String(),
    "REAL|FLOA|DOUB": pl.Float64(),
}
_STORED: dict[str, pl.DataType] = {"blob": pl.Binary(), "real": pl.Float64(), "integer": pl.Int64()}
"""For a column that declares none of those, the first that it holds decides. So one word does not make numbers text."""
_CONVERSIONS: dict[pl.DataType, Callable[[Any], object]] = {
    pl.Boolean(): lambda cell: {"0": False, "1": True, "-1": True, "false": False, "true": True}[str(cell).lower()],
    pl.Date(): date.fromisoformat,
    pl.Datetime("us"): datetime.fromisoformat,
}


def batches(selection: Selection) -> Generator[FetchedRows]:
    address = f"{selection.file.as_uri()}?mode=ro"
    try:
        with closing(sqlite3.connect(address, uri=True, isolation_level=None)) as session:
            session.execute("BEGIN")
            # A view can only be of one SELECT, and it tells the columns' declared types.
            session.execute(f'CREATE TEMP VIEW "selected rows" AS {selection.query}')
            columns = session.execute("SELECT name, type FROM pragma_table_info('selected rows', 'temp')").fetchall()
            kinds = {name: _type(session, name, declared) for name, declared in columns}
            cursor = session.execute('SELECT * FROM "selected rows"')
            while rows := cursor.fetchmany(max(1, 16 * BATCH_ROWS // len(columns))):
                yield FetchedRows(list(map(_column, kinds, zip(*rows, strict=True), kinds.values())))
    except sqlite3.Error as error:
        is_safe = re.search("^no such|syntax error$|not a database|one statement|locked|malformed$", str(error))
        raise selection.failure(error if is_safe else f"the query failed ({type(error).__name__})") from None


def _type(session: sqlite3.Connection, name: str, declared: str) -> pl.DataType:
    for pattern, kind in _DECLARED.items():
        if re.search(pattern, declared.upper()):
            return kind
    held = {kind for (kind,) in session.execute(f'SELECT DISTINCT typeof({quoted(name)}) FROM "selected rows"')}
    return next((kind for stored, kind in _STORED.items() if stored in held), pl.String())


def _column(name: str, cells: Sequence[Any], kind: pl.DataType) -> pl.Series:
    if kind == pl.String:
        return pl.Series(name, [None if cell is None else str(cell) for cell in cells], kind)
    convert: Callable[[Any], object] = _CONVERSIONS.get(kind, lambda cell: cell)
    try:
        # The sqlite3 shell imports an empty cell as an empty text, whatever the column's type.
        return pl.Series(name, [None if cell in (None, "") else convert(cell) for cell in cells], kind)
    except (KeyError, TypeError, ValueError):
        what = f'"{name}" holds a value that is not of its type.'
        raise InputError(what, "Mend it, or CAST the column in a query.", where=name) from None
