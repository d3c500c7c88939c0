"""Rows in memory, each with what it weighs under the cap on its person."""

from collections.abc import Collection, Mapping

import narwhals.stable.v2 as nw
import polars as pl

from discreet.model.arrays import Integers
from discreet.model.tallies import ContributionBound
from discreet.tables.capping import WEIGHT, fitted_to, owned_rows, weighted
from discreet.tables.conditions import as_day, as_string, is_single_precision, numeric
from discreet.tables.table import Table


def capped_rows(table: Table, columns: Collection[str], unit: ContributionBound) -> tuple[pl.DataFrame, Integers]:
    """Numbers come as decimals, moments as the text of their day, and all else as text."""
    renamed: Mapping[str, str] = {f"__{index}": name for index, name in enumerate(columns)}
    cells = {key: _cell(table, name) for key, name in renamed.items()}
    unit = fitted_to(table, unit)
    rows = table.reduce(weighted(owned_rows(table, unit, cells), unit).select(*cells, WEIGHT))
    return rows.select(*cells).rename(renamed), rows[WEIGHT].cast(pl.Int64).to_numpy()


def check_cells(table: Table, columns: Collection[str], numbers: Collection[str]) -> None:
    """Raise what `capped_rows` would for a column's type, or for a file that cannot be read to its end."""
    for name in numbers:
        numeric(table, name)
    table.reduce(
        table.frame.select(*(_cell(table, name).null_count().alias(f"__{index}") for index, name in enumerate(columns)))
    )


def _cell(table: Table, name: str) -> nw.Expr:
    if is_single_precision(table, name):
        return nw.col(name).cast(nw.String).cast(nw.Float64)
    if table.is_numeric(name):
        return numeric(table, name)
    return as_day(table, name) if table.types[name] in ("date", "datetime") else as_string(table, name)
