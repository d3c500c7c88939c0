"""Which column puts a person's rows in order, judged from its values."""

from collections.abc import Mapping

import numpy as np
import polars as pl

from discreet.model.arrays import Integers

_MOST_TIES = 0.01
_LEAST_REGULAR = 0.6
"""Of the steps from one whole number to the next, the share that must be of one size. Amounts fall far short."""
_PERIOD = r"^\d{4}[-/ ]?(\d\d|[QHMW]\d\d?)(-\d\d)?$"


def find_time(columns: Mapping[str, pl.Series], parent: Integers) -> str | None:
    """Of the columns that never repeat within a parent, the one with the fewest values: a year rather than an age.

    Of dates with about as many values, it is the earliest: a start rather than an end.
    """
    candidates = [name for name, column in columns.items() if _orders_rows(column, parent)]
    sizes = {name: columns[name].n_unique() for name in candidates}
    if (best := min(candidates, key=sizes.__getitem__, default=None)) and columns[best].dtype.is_temporal():
        alike = [name for name in candidates if columns[name].dtype.is_temporal() and sizes[name] < 2 * sizes[best]]
        return min(alike, key=lambda name: columns[name].dt.epoch("d").to_numpy().mean())
    return best


def _orders_rows(column: pl.Series, parent: Integers) -> bool:
    if column.null_count() or not len(column):
        return False
    is_period = column.dtype == pl.String and bool(column.head(1000).str.contains(_PERIOD).all())
    is_whole = column.dtype.is_integer() or (column.dtype.is_float() and bool((column == column.round()).all()))
    if not (is_period or is_whole or column.dtype in (pl.Date, pl.Datetime)):
        return False
    ranks = column.rank("dense").to_numpy().astype(np.int64)
    order = np.lexsort((ranks, parent))
    steps = np.diff(ranks[order])[np.diff(parent[order]) == 0]
    if not len(steps) or (steps == 0).mean() > _MOST_TIES:
        return False
    if not is_whole:
        return True
    # Numbers that start at 1 in every parent count its members or its cars, and are no time.
    starts = column.gather(order[np.diff(parent[order], prepend=-1) > 0])
    is_numbering = bool((starts == 1).all()) and np.bincount(parent).std() > 0
    return not is_numbering and bool(np.bincount(steps).max() >= _LEAST_REGULAR * len(steps))
