"""The one way in: a path, an address or a caller's table becomes a `Table`."""

import os
from collections.abc import Iterable
from dataclasses import replace
from importlib import import_module
from pathlib import Path
from typing import Any, Unpack

import narwhals.stable.v2 as nw
import polars as pl
from narwhals.dependencies import is_pyspark_connect_dataframe

from discreet.model.addresses import is_address
from discreet.model.errors import DiscreetError, InputError, did_you_mean
from discreet.model.extras import needing_extra
from discreet.model.files import user_path
from discreet.model.progress import announce
from discreet.tables.cells.strays import coerce_numeric
from discreet.tables.formats import TEXT, format_of
from discreet.tables.normalise import normalise
from discreet.tables.notes import Loaded
from discreet.tables.options import ReadOptions, alike, check_options
from discreet.tables.table import Kind, Table

Data = Any
"""A path, a database's address, a `Table`, or a pandas, polars, Arrow or Spark table."""


def open_table(
    data: Data,
    columns: Iterable[str | None] = (),
    *,
    numeric: Iterable[str] = (),
    whole: bool = False,
    **reading: Unpack[ReadOptions],
) -> Table:
    """A table that has rows and the named columns, and in which NaN is missing.

    In a column named in `numeric`, a stray cell among numbers is missing, and does not make the column text.
    `whole` says that every row and column will be collected, for which a CSV is read faster.
    """
    check_options(reading)
    if isinstance(data, Table):
        return _with_numbers(data, numeric).requiring(columns)
    if is_address(data):
        table = _query(data)
    else:
        table = _load(user_path(data), reading, whole) if isinstance(data, str | os.PathLike) else _adopt(data)
    table = _with_numbers(normalise(replace(table, reading=reading), reading), numeric).requiring(columns)
    if not table.columns or table.row_count == 0:
        raise InputError(f"{table.name} has no rows.")
    return table


def _with_numbers(table: Table, names: Iterable[str]) -> Table:
    for column in {column for name in names for column in alike(name, table.columns)}:
        if table.frame.collect_schema()[column] == nw.String:
            table = coerce_numeric(table, column)
    return table


def _load(path: Path, options: ReadOptions, whole: bool) -> Table:
    try:
        _check_file(path)
        kind = format_of(path)
        announce(f"Reading {path.name}")
        read = kind.load().read
        loaded = read(path, options, whole=whole) if kind == TEXT else read(path, options)
        loaded.rows.collect_schema()
        return _table(loaded, "polars", path)
    except DiscreetError:
        raise
    except PermissionError:
        raise InputError(f"Cannot read {path}: you lack the right, or a program such as Excel has locked it.") from None
    except MemoryError:
        raise InputError(f"{path.name} does not fit in memory. Use Parquet, which is streamed.") from None
    except (Exception, pl.exceptions.PanicException) as error:
        # Each library fails in its own ways on a damaged file, and may quote a cell in doing so.
        raise InputError(
            f"Cannot read {path.name} as {format_of(path).name} ({type(error).__name__}). "
            "It may be damaged, cut short, locked with a password or of another format. Export it again."
        ) from None


def _query(address: str) -> Table:
    from discreet.tables.formats.databases import snapshot
    from discreet.tables.formats.databases.selection import Selection

    selection = Selection.of(address)
    return replace(_table(snapshot.read(selection), "polars"), address=selection.for_a_spec)


def _check_file(path: Path) -> None:
    if not path.exists():
        beside = [each.name for each in path.parent.iterdir()] if path.parent.is_dir() else []
        raise InputError(f"There is no file {path}.{did_you_mean(path.name, beside)}")
    if path.is_file() and path.stat().st_size == 0:
        raise InputError(f"{path.name} is empty.")


def _adopt(data: Any) -> Table:
    if isinstance(data, pl.DataFrame | pl.LazyFrame):
        return _table(Loaded(data.lazy(), {}), "polars" if isinstance(data, pl.DataFrame) else "polars-lazy")
    if nw.dependencies.is_pandas_dataframe(data):
        from discreet.tables.formats.frames import from_pandas

        with needing_extra("pandas", "A pandas table"):
            import_module("pyarrow")
        return _table(from_pandas(data), "pandas")
    if nw.dependencies.is_pyarrow_table(data):
        from discreet.tables.formats.frames import from_arrow

        return _table(from_arrow(data), "arrow")
    if nw.dependencies.is_pyspark_dataframe(data) or is_pyspark_connect_dataframe(data):
        from discreet.tables.engines.spark.engine import adopt

        frame, cluster = adopt(data)
        return Table(frame, cluster, "spark", cluster)
    raise InputError(f"Give a path or a pandas, polars, Arrow or Spark table, not a {type(data).__name__}.")


def _table(loaded: Loaded, kind: Kind, source: Path | None = None) -> Table:
    # A column with no value has no type of its own, and narwhals has no name for that.
    rows = loaded.rows.cast({pl.Null: pl.String})
    return Table(nw.from_native(rows), kind=kind, source=source, notes=loaded.notes, untyped=loaded.untyped)
