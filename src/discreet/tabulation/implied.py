"""Sums that nobody asked for, but that a reader gets by subtracting one column's table from another's.

Incurred less paid cost is the reserve. In a cell with one open claim, that is one person's amount.
"""

from dataclasses import replace
from itertools import combinations

import narwhals as nw

from discreet.spec.statistics import TableRequest
from discreet.tables.table import Table
from discreet.tabulation.options import TabulationOptions, summands_of

_OFTEN = 0.2
"""Of the rows that have either amount, the share in which the two must be equal for their difference to mean much."""


def with_implied_tables(table: Table, options: TabulationOptions) -> TabulationOptions:
    """After those asked for, tables of each difference, by the cells of both its columns. They are never written."""
    summed = [(part.column, request) for request in options.tables for part in summands_of(request) if part.column]
    columns = [name for name in dict.fromkeys(name for name, _ in summed) if table.is_numeric(name)]
    pairs = {f"{one} less {other}": (one, other) for one, other in combinations(columns, 2)}
    if not pairs:
        return options
    tests = {name: _equal_beyond_often(*map(_amount, pair)) for name, pair in pairs.items()}
    found = table.reduce(table.frame.select(**tests))
    differences = {name: pair for name, pair in pairs.items() if (found[name].item() or 0) > 0}
    cells = ((name, each.by, each.where) for name, pair in differences.items() for of, each in summed if of in pair)
    implied = [TableRequest(sum=(name,), by=by, where=where) for name, by, where in dict.fromkeys(cells)]
    return replace(options, tables=[*options.tables, *implied], differences=differences)


def with_differences(table: Table, options: TabulationOptions) -> Table:
    columns = {name: _amount(one) - _amount(other) for name, (one, other) in options.differences.items()}
    return table.with_frame(table.frame.with_columns(**columns)) if columns else table


def _amount(name: str) -> nw.Expr:
    return nw.col(name).cast(nw.Float64).fill_null(0)


def _equal_beyond_often(one: nw.Expr, other: nw.Expr) -> nw.Expr:
    either = ((one != 0) | (other != 0)).cast(nw.Float64)
    return (either * ((one == other).cast(nw.Float64) - _OFTEN)).sum()
