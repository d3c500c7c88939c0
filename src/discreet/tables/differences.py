"""What is left of one column of amounts when multiples of others are taken from it. A missing amount counts as 0."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import narwhals as nw
import numpy as np
import polars as pl

from discreet.model.arrays import Floats, Integers, turns
from discreet.tables.classes import CLASS
from discreet.tables.table import Table

PRECISION = 1e-6
"""Amounts that differ by this share of their size are taken to be equal, as single-precision numbers may."""
_FIXED, _LINE, _TURN = "__fixed", "__line", "__turn"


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
    made_of: tuple[str | None, ...] | None = None
    """If its second column was worked out from others: those, with None for a fixed amount."""

    @property
    def terms(self) -> tuple[str | None, ...]:
        """The input's columns that it takes, and None if it takes the count of rows."""
        if self.made_of is None:
            return (*self.weights, *[None] * bool(self.usual))
        return (next(iter(self.weights)), *self.made_of)


def with_differences(table: Table, differences: Mapping[str, ColumnDifference]) -> Table:
    columns = {name: _left_over(each) for name, each in differences.items()}
    return table.with_frame(table.frame.with_columns(**columns)) if columns else table


def with_weighted_sum(table: Table, name: str, columns: Sequence[str], weights: Floats) -> Table:
    """`weights` has a row for each `CLASS`: for each column, and last for a fixed amount in rows that have any."""
    terms = [nw.col(each).cast(nw.Float64).fill_null(0) for each in columns]
    terms.append(nw.any_horizontal((each != 0 for each in terms), ignore_nulls=True).cast(nw.Float64))
    small = pl.DataFrame(weights, [f"__weight{place}" for place in range(len(terms))], orient="row")
    total = nw.sum_horizontal(term * nw.col(weight) for term, weight in zip(terms, small.columns, strict=True))
    frame = table.engine.look_up(table.frame, small, CLASS)
    return table.with_same_rows(frame.with_columns(total.alias(name)).drop(small.columns))


def with_shared_sum(
    table: Table, name: str, columns: Sequence[str], person: str, line: Integers, weights: Floats
) -> Table:
    """Each person's weighted sum of the `columns` in each `line`, shared equally among their rows there.

    Both have a row for each `CLASS`. The `weights` are a multiple of each, and a fixed amount that is added once.
    """
    small = pl.DataFrame({_LINE: line, _FIXED: weights[:, -1]})
    table = with_weighted_sum(table, name, columns, np.c_[weights[:, :-1], np.zeros(len(line))])
    amounts, fixed = nw.col(*columns).cast(nw.Float64).fill_null(0), nw.col(_FIXED)
    has_amount = nw.any_horizontal(amounts != 0, ignore_nulls=True)
    frame = table.engine.look_up(table.frame, small, CLASS).with_columns(fixed * has_amount.cast(nw.Float64))
    once = fixed / (fixed != 0).cast(nw.Int64).sum().over(person, _LINE).clip(1)
    frame = frame.with_columns(nw.col(name) + once)
    return table.with_same_rows(frame.with_columns(nw.col(name).mean().over(person, _LINE)).drop(small.columns))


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
