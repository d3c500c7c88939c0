"""Households: what their members share, and new numbers for them."""

from collections.abc import Mapping, Sequence

import narwhals.stable.v2 as nw
import polars as pl

from discreet.model.errors import InputError
from discreet.model.recodings import SUPPRESSED
from discreet.tables.classes import Keys, key_values
from discreet.tables.engines.base import Frame
from discreet.tables.recode import coded
from discreet.tables.table import Table

_ROW, _ROWS, _DRAW, _NUMBER = "__row", "__rows", "__draw", "__number"
_PILE, _PILES = "__pile", 4096


def check_households(table: Table, household: str) -> None:
    if (row := table.first_row_where(coded(table, household, None).value.is_null())) is not None:
        raise InputError(f'"{household}" is empty in row {row:,}. Give each row a household, if only its own.')


def alike_within(table: Table, keys: Keys, household: str) -> list[str]:
    """The keys on which no two members of a household differ; none, if nobody shares a household."""
    values = key_values(table, keys)
    counts = (nw.col(name).n_unique() for name in values)
    gaps = {f"{name}_gap": value.is_null().cast(nw.Int32) for name, value in values.items()}
    homes = table.frame.with_columns(**values, **gaps).group_by(household)
    found = homes.agg(nw.len().alias(_ROWS), *counts, *(nw.col(gap).max() for gap in gaps))
    varieties = ((nw.col(name) - nw.col(gap)).max() for name, gap in zip(values, gaps, strict=True))
    rows, *most = table.reduce(found.select(nw.col(_ROWS).max(), *varieties)).row(0)
    return [key for key, count in zip(keys, most, strict=True) if count <= 1 < rows]


def partly_suppressed(table: Table, keys: Sequence[str], household: str) -> list[str]:
    """The keys that some household has lost for only some of its members."""
    lost: Mapping[str, nw.Expr] = {key: (nw.col(key).cast(nw.String) == SUPPRESSED).fill_null(False) for key in keys}
    marked = table.with_frame(table.frame.with_columns(**lost))
    homes = marked.frame.group_by(household).agg(nw.col(key).n_unique() for key in keys)
    most = table.reduce(homes.select(nw.col(key).max() for key in keys)).row(0)
    return [key for key, count in zip(keys, most, strict=True) if count > 1]


def renumber_households(table: Table, household: str, seed: int) -> Table:
    """From 1, in an order that says nothing of the old IDs."""
    homes = table.engine.with_uniform(table.frame.select(household).unique(), household, seed, _DRAW)
    if table.on_cluster:
        numbered = table.frame.join(_counted_off(table, homes, household), on=household)
    else:
        order = table.reduce(homes).sort(_DRAW, household)
        numbers = order.select(household, pl.int_range(1, pl.len() + 1).alias(_NUMBER))
        numbered = table.engine.join_small(table.frame, numbers, [household])
    return table.with_frame(numbered.with_columns(nw.col(_NUMBER).alias(household)).drop(_NUMBER))


def _counted_off(table: Table, homes: Frame, household: str) -> Frame:
    """Within piles of near draws, so that no one machine need hold every household."""
    piled = homes.with_columns((nw.col(_DRAW) * _PILES).floor().alias(_PILE), nw.col(household).alias(_ROW))
    sizes = table.reduce(piled.group_by(_PILE).agg(nw.len().alias(_NUMBER))).sort(_PILE)
    starts = table.engine.join_small(piled, sizes.with_columns(pl.col(_NUMBER).cum_sum() - pl.col(_NUMBER)), [_PILE])
    return starts.select(household, nw.col(_NUMBER) + nw.col(_DRAW).cum_count().over(_PILE, order_by=[_DRAW, _ROW]))
