"""An SQLite file, opened read-only. Any column may hold anything there, so each is held to the type it declares."""

import re
import sqlite3
from collections.abc import Generator, Sequence
from contextlib import closing
from typing import Any

import pyarrow as pa

from discreet.model.errors import InputError
from discreet.tables.formats.databases.selection import BATCH_ROWS, Selection, quoted

_DECLARED = {
    "BOOL": pa.bool_(),
    "DATETIME|TIMESTAMP": pa.timestamp("us"),
    "DATE": pa.date32(),
    "INT": pa.int64(),
    "CHAR|CLOB|TEXT": pa.string(),
    "REAL|FLOA|DOUB": pa.float64(),
}
_STORED = {"blob": pa.binary(), "real": pa.float64(), "integer": pa.int64()}
"""For a column that declares none of those, the first that it holds decides. So one word does not make numbers text."""


def batches(selection: Selection) -> Generator[pa.RecordBatch]:
    address = f"{selection.file.as_uri()}?mode=ro"
    try:
        with closing(sqlite3.connect(address, uri=True, isolation_level=None)) as session:
            session.execute("BEGIN")
            # A view can only be of one SELECT, and it tells the columns' declared types.
            session.execute(f'CREATE TEMP VIEW "selected rows" AS {selection.query}')
            columns = session.execute("SELECT name, type FROM pragma_table_info('selected rows', 'temp')").fetchall()
            schema = pa.schema((name, _type(session, name, declared)) for name, declared in columns)
            cursor = session.execute('SELECT * FROM "selected rows"')
            while rows := cursor.fetchmany(max(1, 16 * BATCH_ROWS // len(columns))):
                yield pa.record_batch(list(map(_array, zip(*rows, strict=True), schema)), schema=schema)
    except sqlite3.Error as error:
        is_safe = re.search("^no such|syntax error$|not a database|one statement|locked|malformed$", str(error))
        raise selection.failure(error if is_safe else f"the query failed ({type(error).__name__})") from None


def _type(session: sqlite3.Connection, name: str, declared: str) -> pa.DataType:
    for pattern, kind in _DECLARED.items():
        if re.search(pattern, declared.upper()):
            return kind
    held = {kind for (kind,) in session.execute(f'SELECT DISTINCT typeof({quoted(name)}) FROM "selected rows"')}
    return next((kind for stored, kind in _STORED.items() if stored in held), pa.string())


def _array(cells: Sequence[Any], field: pa.Field) -> pa.Array:
    try:
        if field.type == pa.string():
            return pa.array([None if cell is None else str(cell) for cell in cells], field.type)
        # The sqlite3 shell imports an empty cell as an empty text, whatever the column's type.
        cells = [None if cell == "" else cell for cell in cells]
        return pa.array(cells, pa.string() if pa.types.is_temporal(field.type) else None).cast(field.type)
    except (pa.ArrowException, TypeError):
        what = f'"{field.name}" holds a value that is not of its type.'
        raise InputError(what, "Mend it, or CAST the column in a query.", where=field.name) from None
