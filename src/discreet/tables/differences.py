"""What is left of one column of amounts when others are taken from it. A missing amount counts as 0."""

from collections.abc import Mapping
from typing import NamedTuple

import narwhals as nw

from discreet.tables.table import Table

PRECISION = 1e-6
"""Amounts that differ by this share of their size are taken to be equal, as single-precision numbers may."""


class ColumnDifference(NamedTuple):
    signs: Mapping[str, int]
    """1 or -1 for each column."""
    usual: float
    """What it most often comes to, such as an excess. That is taken off too, in each row that has an amount."""
    rounding: float
    """What is left counts as nothing up to this size."""


def with_differences(table: Table, differences: Mapping[str, ColumnDifference]) -> Table:
    columns = {name: _left_over(each) for name, each in differences.items()}
    return table.with_frame(table.frame.with_columns(**columns)) if columns else table


def _left_over(difference: ColumnDifference) -> nw.Expr:
    terms = [nw.col(name).cast(nw.Float64).fill_null(0) * sign for name, sign in difference.signs.items()]
    left, size = nw.sum_horizontal(terms) - difference.usual, nw.sum_horizontal(term.abs() for term in terms)
    return nw.when((size > 0) & (left.abs() > difference.rounding + PRECISION * size)).then(left).otherwise(0.0)
