"""The rows of a database at one moment, streamed to disk."""

import atexit
import tempfile
from collections.abc import Generator
from contextlib import ExitStack, closing
from pathlib import Path

import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq

from discreet.model.drafts import draft_folder
from discreet.model.errors import InputError
from discreet.model.files import writing
from discreet.model.progress import announce, tick
from discreet.tables.cells.layout import check_distinct
from discreet.tables.formats import Format
from discreet.tables.formats.databases.selection import EXACT_NUMBER, Selection
from discreet.tables.notes import Loaded

_KINDS = {
    "postgresql": Format("PostgreSQL", "databases.postgresql", "postgres"),
    "sqlite": Format("SQLite", "databases.sqlite"),
    "duckdb": Format("DuckDB", "databases.duckdb", "duckdb"),
}


def read(selection: Selection) -> Loaded:
    """Once, into a private Parquet file that lasts as long as the process: every pass must see the same rows."""
    if (kind := _KINDS.get(selection.address.scheme)) is None:
        raise InputError(f"An address must start with {'://, '.join(_KINDS)}://, not {selection.address.scheme}://.")
    batches: Generator[pa.RecordBatch] = kind.load().batches(selection)
    announce(f"Reading from {kind.name}")
    with ExitStack() as stack, closing(batches), writing(Path(tempfile.gettempdir())):
        if (first := next(batches, None)) is None:
            raise InputError(f"The table or query in {selection.address.shown} has no rows.")
        check_distinct(first.schema.names, "the query")
        path = stack.enter_context(draft_folder(Path(tempfile.gettempdir()))) / "rows.parquet"
        with pq.ParquetWriter(path, first.schema) as writer:
            writer.write_batch(first)
            for batch in batches:
                tick()
                writer.write_batch(batch)
        atexit.register(stack.pop_all().close)
    rows = pl.scan_parquet(path, glob=False, hive_partitioning=False)
    return Loaded(_with_numbers(rows, [each.name for each in first.schema if each.metadata == EXACT_NUMBER]), {})


def _with_numbers(rows: pl.LazyFrame, names: list[str]) -> pl.LazyFrame:
    """PostgreSQL's exact numbers arrive as text. Whole ones stay exact, since a float would round a long key."""
    wholes = pl.nth([rows.collect_schema().names().index(name) for name in names]).str.contains(r"^-?\d{1,38}$").all()
    is_whole = rows.select(wholes).collect(engine="streaming").row(0) if names else ()
    return rows.cast(
        {name: pl.Decimal(38, 0) if whole else pl.Float64 for name, whole in zip(names, is_whole, strict=True)}
    )
