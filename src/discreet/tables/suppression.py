"""Carry a plan of suppression to the rows. Every step depends on the seed and the row alone, so it can be redone."""

import narwhals.stable.v2 as nw
import numpy as np
import polars as pl
from numpy.typing import NDArray

from discreet.model.errors import InputError
from discreet.model.recodings import SUPPRESSED
from discreet.tables.classes import CLASS
from discreet.tables.people import SHARE
from discreet.tables.table import Table

DRAW, HOME, GROUP, ROWS = "__lot", "__home", "__group", "__rows"
_ROW, _CHANCE, _MOVED, _UNWANTED = "__row", "__chance", "__moved", "__unwanted"


def with_draws(table: Table, seed: int, *, person: str | None, household: str | None) -> Table:
    """Add `DRAW`, a random number for each person, and `HOME`, one for each household."""
    frame = table.frame if person else table.engine.with_row_number(table.frame, _ROW)
    frame = table.engine.with_uniform(frame, person or _ROW, seed, DRAW).drop(_ROW, strict=False)
    return table.with_same_rows(table.engine.with_uniform(frame, household, seed + 1, HOME) if household else frame)


def drawn_members(table: Table, chances: NDArray[np.float64]) -> pl.DataFrame:
    """`CLASS`, `DRAW`, any `HOME`, `ROWS` and any `SHARE` of those whose draw is under their class's chance."""
    member = [name for name in (CLASS, DRAW, HOME) if name in table.types]
    shares = [SHARE] if SHARE in table.types else []
    rows = table.engine.look_up(table.frame.select(*member, *shares), pl.DataFrame({_CHANCE: chances}), CLASS)
    drawn = rows.filter(nw.col(DRAW) < nw.col(_CHANCE))
    totals = [nw.len().cast(nw.Int64).alias(ROWS), *(nw.col(name).sum() for name in shares)]
    return table.reduce(drawn.group_by(member).agg(totals)).sort(member)


def with_groups(table: Table, usual: NDArray[np.integer], moved: pl.DataFrame) -> Table:
    """Add `GROUP`: the usual one of the row's class, unless `moved` gives that member of the class another."""
    frame = table.engine.look_up(table.frame, pl.DataFrame({GROUP: usual.astype(np.int32)}), CLASS)
    return with_moves(table.with_same_rows(frame), moved)


def with_moves(table: Table, moved: pl.DataFrame) -> Table:
    """Give the rows that match one of `moved`, on its other columns, its `GROUP`."""
    if moved.is_empty():
        return table
    member = [name for name in moved.columns if name != GROUP]
    frame = table.engine.join_small(table.frame, moved.cast({GROUP: pl.Int32}).rename({GROUP: _MOVED}), member)
    return table.with_frame(frame.with_columns(nw.coalesce(_MOVED, GROUP).alias(GROUP)).drop(_MOVED))


def with_labels(table: Table, labels: pl.DataFrame, *, compact: bool = False) -> Table:
    """Give each row the keys of its `GROUP`, which is a row of `labels`. Compact text is written three times faster."""
    if compact:
        texts = labels.select(pl.col(pl.String))
        labels = labels.with_columns(each.cast(pl.Enum(each.drop_nulls().unique().sort())) for each in texts)
    return table.with_same_rows(table.engine.look_up(table.frame, labels, GROUP))


def without_values(table: Table, column: str, values: pl.Series) -> Table:
    """The rows whose `column` is not among `values`, which have its type."""
    unwanted = pl.DataFrame({column: values.unique()}).with_columns(pl.lit(value=True).alias(_UNWANTED))
    marked = table.engine.join_small(table.frame, unwanted, [column])
    return table.with_frame(marked.filter(nw.col(_UNWANTED).is_null()).drop(_UNWANTED))


def check_unsuppressed(table: Table, key: str) -> None:
    if table.types[key] == "text" and (row := table.first_row_where(nw.col(key).cast(nw.String) == SUPPRESSED)):
        what = f'The key "{key}" holds * in row {row:,}, which is how a suppressed cell is written.'
        raise InputError(what, "Replace it.", where=key)
