"""Exact copies of anybody in a real table so large that the other tests see only a sample of its people."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import polars as pl

from discreet.evaluation.columns import Array
from discreet.tables.equal_rows import comparable_columns, count_equal_people
from discreet.tables.table import Table

_TELLING_COLUMNS, _ROWS_GLANCED_AT = 16, 1_000


class ExactCopies(NamedTuple):
    """The synthetic rows that equal the row of just one person in the whole training table, or in the whole holdout."""

    columns: list[str]
    of_members: Array
    of_others: Array
    """Both are row numbers of the comparison."""
    train_rows: int
    holdout_rows: int


def find_exact_copies(
    real: tuple[Table, Table], made: Sequence[pl.DataFrame], columns: list[str], person: str | None, order: Array
) -> ExactCopies | None:
    """`order` is the comparison's, whose last rows are the synthetic ones. None if no column can be compared."""
    rows = pl.concat([copy.select(columns) for copy in made], how="vertical_relaxed")
    rows = rows.select(comparable_columns(real[0], rows))
    rows = rows.select(comparable_columns(real[1], rows))
    if not rows.width:
        return None
    before = len(order) - len(rows)
    members, others = (np.pad(_is_one_persons_row(table, rows, person), (before, 0))[order] for table in real)
    found = np.flatnonzero(members & ~others), np.flatnonzero(others)
    return ExactCopies(rows.columns, *found, real[0].row_count, real[1].row_count)


def _is_one_persons_row(table: Table, rows: pl.DataFrame, person: str | None) -> Array:
    """A wide table is read whole only if some row is matched on its most varied columns."""
    if rows.width > 2 * _TELLING_COLUMNS:
        varied = sorted(rows.head(_ROWS_GLANCED_AT), key=pl.Series.n_unique)[-_TELLING_COLUMNS:]
        if not count_equal_people(table, rows[[column.name for column in varied]], None).any():
            return np.zeros(len(rows), bool)
    return np.asarray(count_equal_people(table, rows, person) == 1)
