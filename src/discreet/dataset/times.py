"""Which column puts a person's rows in order, judged from its values."""

from collections.abc import Mapping

import numpy as np
import polars as pl

from discreet.model.arrays import Flags, Integers
from discreet.model.holders import FEWEST_PEOPLE_TO_NAME, count_holders
from discreet.model.outliers import are_exceptions

_MOST_ODD = 0.01
"""Of the rows, the share that may hold no time, or the time of the row before."""
_LEAST_REGULAR = 0.6
"""Of the steps from one whole number to the next, the share that must be of one size. Amounts fall far short."""
_PERIOD = r"^\d{4}[-/ ]?(\d\d|[QHMW]\d\d?)(-\d\d)?$"


def find_time(columns: Mapping[str, pl.Series], parent: Integers) -> str | None:
    """Of the columns that hardly ever repeat within a parent, the one with fewest values: a year rather than an age.

    Of dates with about as many values, it is the earliest: a start rather than an end.
    """
    times = {}
    for name, column in columns.items():
        rows = _usual_times(column, parent)
        if rows.any() and _orders_rows(usual := column.filter(rows), parent[rows]):
            times[name] = usual
    sizes = {name: column.n_unique() for name, column in times.items()}
    if (best := min(times, key=sizes.__getitem__, default=None)) and times[best].dtype.is_temporal():
        alike = [name for name in times if times[name].dtype.is_temporal() and sizes[name] < 2 * sizes[best]]
        return min(alike, key=lambda name: np.median(times[name].dt.epoch("d").to_numpy()))
    return best


def _usual_times(column: pl.Series, parent: Integers) -> Flags:
    """The rows that hold a date, a period or a whole number, less a few people's strays. None, unless nearly all do."""
    if column.dtype == pl.String:
        is_like = column.str.contains(_PERIOD)
    elif column.dtype.is_float():
        is_like = column.is_finite() & (column == column.round())
    else:
        is_like = column.is_not_null() & (column.dtype.is_integer() or column.dtype in (pl.Date, pl.Datetime))
    is_time, is_empty = is_like.fill_null(value=False).to_numpy(), column.is_null().to_numpy()
    if not (are_exceptions(is_empty, parent) and are_exceptions(~is_time & ~is_empty, parent, _MOST_ODD)):
        return np.zeros(len(column), np.bool_)
    codes = column.rank("dense").fill_null(0).to_numpy()
    is_rare = is_time & (count_holders(codes, parent, len(codes) + 1)[codes] < FEWEST_PEOPLE_TO_NAME)
    return np.asarray(is_time & ~is_rare if are_exceptions(is_rare, parent) else is_time)


def _orders_rows(column: pl.Series, parent: Integers) -> bool:
    ranks = column.rank("dense").to_numpy().astype(np.int64)
    order = np.lexsort((ranks, parent))
    is_first = np.diff(parent[order], prepend=-1) > 0
    steps, whose = np.diff(ranks[order])[~is_first[1:]], parent[order][~is_first]
    if not len(steps) or not are_exceptions(steps == 0, whose, _MOST_ODD):
        return False
    if not column.dtype.is_numeric():
        return True
    # Numbers that start at 1 in every parent count its members or its cars, and are no time, unless all have as many.
    parents, sizes = np.unique(parent, return_counts=True)
    starts_at_one = are_exceptions(column.gather(order[is_first]).to_numpy() != 1, parents)
    is_numbering = starts_at_one and not are_exceptions(sizes != np.bincount(sizes).argmax(), parents)
    return not is_numbering and are_exceptions(steps != np.bincount(steps).argmax(), whose, 1 - _LEAST_REGULAR)
