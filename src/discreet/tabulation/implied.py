"""Sums that nobody asked for, but that a reader gets by subtracting one column's table from another's.

Incurred less paid cost is the reserve. In a cell with one open claim, that is one person's amount.
"""

from dataclasses import replace
from itertools import combinations

from discreet.spec.statistics import TableRequest
from discreet.tables.column_pairs import equal_shares
from discreet.tables.table import Table
from discreet.tabulation.options import TabulationOptions, summands_of

_OFTEN = 0.2
"""Of the rows that have either amount, the share in which the two must be equal for their difference to mean much."""


def with_implied_tables(table: Table, options: TabulationOptions) -> TabulationOptions:
    """After those asked for, tables of each difference, by the cells of both its columns. They are never written."""
    summed = [(part.column, request) for request in options.tables for part in summands_of(request) if part.column]
    columns = [name for name in dict.fromkeys(name for name, _ in summed) if table.is_numeric(name)]
    pairs = {f"{one} less {other}": (one, other) for one, other in combinations(columns, 2)}
    differences = {name: pairs[name] for name, share in equal_shares(table, pairs).items() if share > _OFTEN}
    cells = ((name, each.by, each.where) for name, pair in differences.items() for of, each in summed if of in pair)
    implied = [TableRequest(sum=(name,), by=by, where=where) for name, by, where in dict.fromkeys(cells)]
    return replace(options, tables=[*options.tables, *implied], differences=differences)
