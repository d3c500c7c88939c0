"""What is left of one column of amounts when multiples of others are taken from it. A missing amount counts as 0."""

from collections.abc import Mapping
from typing import NamedTuple

import narwhals as nw
import polars as pl

from discreet.model.arrays import turns
from discreet.tables.table import Table

PRECISION = 1e-6
"""Amounts that differ by this share of their size are taken to be equal, as single-precision numbers may."""
_TURN = "__turn"


class ColumnDifference(NamedTuple):
    weights: Mapping[str, float]
    """What each column is multiplied by, before they are added."""
    usual: float
    """What it most often comes to, such as an excess. That is taken off too, in each row that has an amount."""
    rounding: float
    """What is left counts as nothing up to this size."""
    per: tuple[str, ...] = ()
    """If it holds for the totals of rows that are alike in these columns: those rows share one `usual` amount."""
    slack: float = PRECISION
    """What is left also counts as nothing up to this share of the terms' sizes."""
    drift: float = 0
    """What the `slack` takes from a typical row, as a share of its first column."""


def with_differences(table: Table, differences: Mapping[str, ColumnDifference]) -> Table:
    columns = {name: _left_over(each) for name, each in differences.items()}
    return table.with_frame(table.frame.with_columns(**columns)) if columns else table


def with_earlier_amounts(table: Table, earlier: pl.DataFrame, like: str | None, weight: str | None) -> Table:
    """`earlier` has a person and a weighted amount. If people have several rows, their least goes with least `like`."""
    (person, amount), divisor = earlier.columns, nw.col(weight) if weight else nw.lit(1)
    earlier = earlier if like else earlier.sort(person, amount).group_by(person).sum()
    frame = table.frame.with_columns((nw.col(like).cast(nw.Float64).fill_null(0) if like else nw.lit(1)).alias(_TURN))
    turn = nw.col(_TURN).rank("ordinal").over(person) if like else nw.col(_TURN)
    earlier = earlier.sort(person, amount)
    earlier = earlier.with_columns(pl.Series(_TURN, turns(earlier[person].to_numpy()) + 1))
    joined = table.engine.join_small(frame.with_columns(turn.cast(nw.Int64)), earlier, [person, _TURN]).drop(_TURN)
    return table.with_same_rows(joined.with_columns(nw.when(divisor != 0).then(nw.col(amount) / divisor).alias(amount)))


def _left_over(difference: ColumnDifference) -> nw.Expr:
    terms = [nw.col(name).cast(nw.Float64).fill_null(0) * weight for name, weight in difference.weights.items()]
    left, size = nw.sum_horizontal(terms), nw.sum_horizontal(term.abs() for term in terms)
    is_shared = difference.per and difference.usual
    left -= difference.usual / ((size > 0).cast(nw.Int64).sum().over(*difference.per).clip(1) if is_shared else 1)
    return nw.when((size > 0) & (left.abs() > difference.rounding + difference.slack * size)).then(left).otherwise(0.0)
