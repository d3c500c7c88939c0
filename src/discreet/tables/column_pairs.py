"""Pairs of columns of amounts, in which a missing one counts as 0."""

from collections.abc import Mapping

import narwhals as nw

from discreet.tables.table import Table

ColumnPairs = Mapping[str, tuple[str, str]]
"""Each under a name."""


def equal_shares(table: Table, pairs: ColumnPairs) -> dict[str, float]:
    """Of the rows that have either amount, the share in which the two are equal."""
    if not pairs:
        return {}
    shares = {}
    for name, pair in pairs.items():
        one, other = map(_amount, pair)
        shares[name] = nw.when((one != 0) | (other != 0)).then((one == other).cast(nw.Float64)).mean()
    return table.reduce(table.frame.select(**shares)).fill_null(0).row(0, named=True)


def with_differences(table: Table, pairs: ColumnPairs) -> Table:
    columns = {name: _amount(one) - _amount(other) for name, (one, other) in pairs.items()}
    return table.with_frame(table.frame.with_columns(**columns)) if columns else table


def _amount(name: str) -> nw.Expr:
    return nw.col(name).cast(nw.Float64).fill_null(0)
