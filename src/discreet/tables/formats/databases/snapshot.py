"""The rows of a database at one moment, streamed to disk."""

import atexit
import tempfile
from collections.abc import Generator, Sequence
from contextlib import ExitStack, closing
from pathlib import Path

import polars as pl

from discreet.model.drafts import draft_folder
from discreet.model.errors import InputError
from discreet.model.files import writing
from discreet.model.progress import announce, tick
from discreet.tables.cells.layout import check_distinct
from discreet.tables.formats import Format
from discreet.tables.formats.databases.selection import FetchedRows, Selection
from discreet.tables.notes import Loaded

_KINDS = {
    "postgresql": Format("PostgreSQL", "databases.postgresql", "postgres"),
    "sqlite": Format("SQLite", "databases.sqlite"),
    "duckdb": Format("DuckDB", "databases.duckdb", "duckdb"),
}


def read(selection: Selection) -> Loaded:
    """Once, into private Parquet files that last as long as the process: every pass must see the same rows."""
    if (kind := _KINDS.get(selection.address.scheme)) is None:
        raise InputError(f"An address must start with {'://, '.join(_KINDS)}://, not {selection.address.scheme}://.")
    batches: Generator[FetchedRows] = kind.load().batches(selection)
    announce(f"Reading from {kind.name}")
    with ExitStack() as stack, closing(batches), writing(Path(tempfile.gettempdir())):
        folder = stack.enter_context(draft_folder(Path(tempfile.gettempdir())))
        parts: list[Path] = []
        try:
            for batch in batches:
                tick()
                check_distinct([column.name for column in batch.columns], "the query")
                parts.append(folder / f"{len(parts)}.parquet")
                pl.DataFrame(batch.columns).write_parquet(parts[-1], compression="lz4")
        except (pl.exceptions.PolarsError, pl.exceptions.PanicException):
            raise selection.failure("a column has an unusual type, such as an interval, or the disk is full") from None
        if not parts:
            raise InputError(f"The table or query in {selection.address.shown} has no rows.")
        atexit.register(stack.pop_all().close)
    return Loaded(_with_numbers(pl.scan_parquet(parts, glob=False, hive_partitioning=False), batch.exact_numbers), {})


def _with_numbers(rows: pl.LazyFrame, names: Sequence[str]) -> pl.LazyFrame:
    """PostgreSQL's exact numbers arrive as text. Whole ones stay exact, since a float would round a long key."""
    wholes = pl.nth([rows.collect_schema().names().index(name) for name in names]).str.contains(r"^-?\d{1,38}$").all()
    is_whole = rows.select(wholes).collect(engine="streaming").row(0) if names else ()
    return rows.cast(
        {name: pl.Decimal(38, 0) if whole else pl.Float64 for name, whole in zip(names, is_whole, strict=True)}
    )
