"""Look for given rows in a table that may be too large to hold in memory."""

import narwhals.stable.v2 as nw
import numpy as np
import polars as pl

from discreet.model.arrays import Integers
from discreet.tables.engines.base import Frame
from discreet.tables.table import Table

_HASH, _PLACE, _PEOPLE = "__hash", "__place", "__people"


def comparable_columns(table: Table, rows: pl.DataFrame) -> list[str]:
    """Those that hold the same kind of value in both."""
    other = table.with_rows(rows)
    return [name for name in rows.columns if _common_type(table, name) == _common_type(other, name)]


def count_equal_people(table: Table, rows: pl.DataFrame, person: str | None) -> Integers:
    """For each of `rows`, how many people in the table have an equal row. A repeat among `rows` gets 0."""
    sent = table.engine.send(rows.with_row_index(_PLACE).cast({_PLACE: pl.Int64}))
    asked = table.reduce(_hashed(table, sent, rows.columns, [_PLACE])).group_by(_HASH).min()
    real = _hashed(table, table.frame, rows.columns, [person] if person else [])
    equal = table.engine.join_small(real, asked, [_HASH]).filter(~nw.col(_PLACE).is_null())
    people = nw.col(person).n_unique() if person else nw.len()
    found = table.reduce(equal.group_by(_PLACE).agg(people.alias(_PEOPLE)))
    counts = np.zeros(len(rows), np.int64)
    counts[found[_PLACE].to_numpy()] = found[_PEOPLE].to_numpy()
    return counts


def _hashed(table: Table, frame: Frame, columns: list[str], kept: list[str]) -> Frame:
    values = frame.select(*(nw.col(name).cast(_common_type(table, name)) for name in columns), *kept)
    return table.engine.with_hash(values, columns, _HASH).select(_HASH, *kept)


def _common_type(table: Table, column: str) -> nw.dtypes.DType:
    """A file may hold whole numbers as decimals, and days as midnights."""
    if table.is_numeric(column):
        return nw.Float64()
    return nw.Datetime() if table.types[column] in ("date", "datetime") else nw.String()
