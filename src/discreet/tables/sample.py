"""Rows brought into memory: samples that keep each person's rows together, and whole tables that are small."""

from collections.abc import Callable, Sequence

import narwhals.stable.v2 as nw
import polars as pl

from discreet.tables.engines.base import Frame
from discreet.tables.table import Table

_ROW, _DRAW = "__row", "__draw"
_MOST_CELLS_HELD, _MOST_CELLS_FETCHED = 5_000_000, 2_000_000


def sample_people(table: Table, most_rows: int, *, person: str | None, seed: int) -> pl.DataFrame:
    """Every row if there are at most `most_rows`; else about that many, from people whom the engine draws."""
    if table.row_count <= most_rows:
        rows = table.collect()
        return rows if table.engine.ordered else _in_fixed_order(rows)
    share = most_rows / table.row_count
    if person:
        numbered = table.engine.with_row_number(_drawn(table, person, seed, share), _ROW)
    else:
        numbered = _drawn(table.with_frame(table.engine.with_row_number(table.frame, _ROW)), _ROW, seed, share)
    # Pinned, or a cluster would draw it again to count it. The order is one that no partitioning changes.
    return table.reduce(table.with_frame(numbered).pinned().frame).sort(_ROW).drop(_ROW)


def shuffled(rows: pl.DataFrame) -> pl.DataFrame:
    """In a random order that does not depend on the one they came in."""
    return _in_fixed_order(rows).sample(fraction=1, shuffle=True, seed=0)


def share_of_people(table: Table, person: str, share: float, seed: int) -> pl.DataFrame:
    """The rows of about this share of the people, in memory. One seed draws the same people from every table."""
    return table.collect() if share >= 1 else table.reduce(_drawn(table, person, seed, share))


def column_reader(table: Table) -> Callable[[Sequence[str]], pl.DataFrame]:
    """A function that brings some columns of every row into memory, with the rows always in the same order."""
    if table.engine.ordered:
        return lambda names: table.select(names).collect()
    numbered = table.with_frame(table.engine.with_row_number(table.frame, _ROW)).pinned()
    return lambda names: numbered.select([*names, _ROW]).collect().sort(_ROW).drop(_ROW)


def fetched(table: Table, most_rows: int = 0) -> Table:
    """A cluster's table in this process, as its rows come, if it has few cells or at most `most_rows`. Else the same.

    A cluster takes seconds over each query, however few its rows. Instants stay there, since it knows their time zone.
    """
    if table.engine.ordered or table.read_errors:
        return table
    has_instants = any(getattr(kind, "time_zone", None) for kind in table.frame.collect_schema().values())
    if has_instants or table.row_count > max(most_rows, _MOST_CELLS_FETCHED // len(table.columns)):
        return table
    return table.with_rows(table.collect())


def pinned_in_order(table: Table) -> Table:
    """Rows that are the same in every pass. Those that were fetched get an order that no partitioning changes."""
    is_fetched = table.cluster and table.engine.ordered
    return table.with_rows(_in_fixed_order(table.collect())) if is_fetched else table.pinned()


def _in_fixed_order(rows: pl.DataFrame) -> pl.DataFrame:
    return rows.sort(pl.struct(pl.all()).hash())


def held_if_small(table: Table, rows: int, most_cells: int = _MOST_CELLS_HELD) -> Table:
    """For a query of about `rows` rows that is read many times: its result, if that is small and on this machine."""
    is_small = table.engine.ordered and rows * len(table.columns) <= most_cells
    return table.with_frame(table.engine.send(table.without_notes().collect())) if is_small else table


def _drawn(table: Table, unit: str, seed: int, share: float) -> Frame:
    return table.engine.with_uniform(table.frame, unit, seed, _DRAW).filter(nw.col(_DRAW) < share).drop(_DRAW)
