"""Parquet, as one file or a folder of them. It stays on disk, and each query reads only what it needs."""

import base64
import re
from collections import defaultdict
from collections.abc import Mapping
from pathlib import Path

import polars as pl

from discreet.model.errors import InputError
from discreet.model.files import is_desktop_litter
from discreet.tables.notes import Loaded, Notes
from discreet.tables.options import ReadOptions

_HIDDEN = ("_", ".")
_MISSING_PARTITION = "__HIVE_DEFAULT_PARTITION__"
_ROW_GROUP = 1 << 17


def read(path: Path, options: ReadOptions) -> Loaded:
    # An absolute path is never mistaken for a URL or a home folder.
    path = path.absolute()
    if not path.is_dir():
        return Loaded(pl.scan_parquet(path, glob=False, hive_partitioning=False), {})
    parts = [file.relative_to(path) for file in sorted(path.rglob("*")) if file.is_file()]
    hidden = (*_HIDDEN, *{part.name for part in parts if is_desktop_litter(part.name)})
    parts = [part for part in parts if not part.name.startswith(hidden)]
    # A log folder, such as Delta's, means that some of the files hold rows that were since replaced.
    if not parts or any(
        part.suffix.lower() not in (".parquet", ".pq", "") or str(part)[0] in _HIDDEN for part in parts
    ):
        raise InputError(f"{path.name} is a folder, but not one of Parquet files alone. Name the file to read.")
    schema = _partition_schema(parts)
    rows = pl.scan_parquet(
        path, glob=False, hidden_file_prefix=hidden, hive_partitioning=bool(schema), hive_schema=schema or None
    )
    return Loaded(rows, dict.fromkeys(schema, Notes(is_partition=True)))


def _partition_schema(parts: list[Path]) -> dict[str, pl.DataType]:
    """Folders named `column=value`. Left to itself, the library would drop a postcode's leading zero."""
    values = defaultdict(set)
    for folder in (folder for part in parts for folder in part.parent.parts if "=" in folder):
        name, _, value = folder.partition("=")
        values[name].add(value)
    kinds = {r"0|-?[1-9][0-9]{0,17}": pl.Int64(), r"[0-9]{4}-[0-9]{2}-[0-9]{2}": pl.Date()}

    def kind_of(spellings: set[str]) -> pl.DataType:
        fitting = (kind for pattern, kind in kinds.items() if all(re.fullmatch(pattern, each) for each in spellings))
        return next(fitting, pl.String())

    return {name: kind_of(spellings - {_MISSING_PARTITION}) for name, spellings in values.items()}


def write(rows: pl.LazyFrame, path: Path, notes: Mapping[str, Notes]) -> None:
    # With row groups of a fixed size, the bytes do not depend on how the rows arrive.
    rows.sink_parquet(path.absolute(), row_group_size=_ROW_GROUP, metadata=_enums_as_text(rows))


def _enums_as_text(rows: pl.LazyFrame) -> dict[str, str] | None:
    """An Enum is stored as text, and far sooner. Only this entry of the footer would tell a reader otherwise."""
    if pl.Enum not in rows.collect_schema().dtypes():
        return None
    plain = pl.DataFrame(schema=rows.cast({pl.Enum: pl.String}).collect_schema())
    stream = plain.write_ipc_stream(None, compat_level=pl.CompatLevel.oldest())
    return {"ARROW:schema": base64.b64encode(stream.getvalue()).decode()}
