"""PostgreSQL, streamed by ADBC in one read-only transaction."""

from collections.abc import Generator

import polars as pl
import psycopg
import pyarrow as pa
from adbc_driver_postgresql import dbapi

from discreet.tables.formats.databases.selection import FetchedRows, Selection

_TYPE = b"ADBC:postgresql:typname"
_ABOUT_THE_QUERY = ("0A", "25", "3F", "42")
"""Classes of SQLSTATE: unsupported, writes, no such schema, and syntax or access."""


def batches(selection: Selection) -> Generator[FetchedRows]:
    address, source = selection.address, f"(\n{selection.query}\n) AS selected"
    try:
        session = dbapi.connect(psycopg.conninfo.make_conninfo(address.shown, **address.passwords))
    except (dbapi.Error, psycopg.Error) as error:
        raise selection.failure(str(error).rpartition("Failed to connect: ")[2]) from None
    try:
        with session, session.cursor() as cursor:
            cursor.execute("SET TRANSACTION READ ONLY")
            cursor.execute(f"SELECT * FROM {source} LIMIT 0")
            fields = list(cursor.fetch_arrow_table().schema)
            # Columns go by their places, so that no name from the database comes back to it as code.
            places = [f"c{place}" for place in range(len(fields))]
            cells = (place + "::text" * _is_opaque(field) for place, field in zip(places, fields, strict=True))
            cursor.execute(f"SELECT {', '.join(cells)} FROM {source} ({', '.join(places)})")
            names = [field.name for field in fields]
            exact = [field.name for field in fields if (field.metadata or {}).get(_TYPE) == b"numeric"]
            for batch in cursor.fetch_record_batch():
                yield FetchedRows(list(map(pl.Series, names, batch.columns)), exact)
    except (dbapi.Error, pa.ArrowException, OSError) as error:
        state = getattr(error, "sqlstate", None) or ""
        if state.startswith(_ABOUT_THE_QUERY):
            raise selection.failure(str(error).rpartition("ERROR:")[2]) from None
        raise selection.failure(f"the query failed on some row, or the server stopped ({state or 'no code'})") from None


def _is_opaque(field: pa.Field) -> bool:
    """Such as a UUID, an enumeration or an exact number, which ADBC would give as bytes or under a type of its own."""
    return isinstance(field.type, pa.BaseExtensionType) or _TYPE in (field.metadata or {})
