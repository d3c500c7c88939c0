"""Which of the released columns can be tested."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from discreet.evaluation.options import EvaluationOptions
from discreet.model.checks import Check, Claim
from discreet.model.errors import InputError
from discreet.model.wording import listed
from discreet.tables.options import ReadOptions, alike, text_columns
from discreet.tables.read import Data, open_table
from discreet.tables.table import Table

MOST_CELLS = 250_000_000
"""Attacks must see every synthetic row, so a larger release is refused."""

_MOST_ROWS_A_NUMBER = 50
_TESTED = Claim("every released column is safe", "a released column is unsafe")


def open_copy(data: Data, reading: ReadOptions) -> Table:
    """A generator writes its own kind of file, so of the real file's options only those about values apply."""
    values: ReadOptions = {"missing": reading.get("missing"), "date_order": reading.get("date_order")}
    values["last_year"] = reading.get("last_year")
    copy = open_table(data, **values)
    values["as_text"] = [name for name in text_columns(reading) if alike(name, copy.columns)]
    return open_table(data, **values) if values["as_text"] else copy


def read_copies(copies: Sequence[Table], train: Table, options: EvaluationOptions) -> list[pl.DataFrame]:
    """Every row of every copy, with the columns spelt as in the training table."""
    if not copies:
        raise InputError("Give at least one synthetic table.")
    copies = [_spelt_as(copy, train) for copy in copies]
    released = copies[0].types
    if any(copy.types.keys() != released.keys() for copy in copies):
        raise InputError("The synthetic copies have different columns.", "Evaluate copies of one table together.")
    if released.keys().isdisjoint(train.columns):
        raise InputError(
            "The synthetic table has no column of the training table.", "Check the files and their headers."
        )
    if lacking := [f'"{name}"' for name in dict.fromkeys(options.outcomes) if name not in released]:
        raise InputError(f"The synthetic table lacks {listed(lacking)}, so no model can be trained on it.")
    cells = len(released) * sum(copy.row_count for copy in copies)
    if cells > MOST_CELLS:
        raise InputError(
            f"The synthetic data has {cells:,} cells, and at most {MOST_CELLS:,} can be attacked.",
            "Release fewer rows, copies or columns.",
        )
    return [copy.collect() for copy in copies]


def says_nothing(name: str, copies: Sequence[pl.DataFrame]) -> bool:
    """Whether a column is a constant or a counter in every copy."""
    return all(copy[name].drop_nulls().n_unique() <= 1 or is_counter(copy[name]) for copy in copies)


def check_untested(names: Sequence[str]) -> list[Check]:
    """A column that the training table lacks may be a real one under another name."""
    if not names:
        return []
    finding = f"The training table lacks {listed(names)}, so no attack could test what is released there."
    return [
        _TESTED.check(
            "Untested columns", "inconclusive", finding, "Drop them, or give them the names of the real columns."
        )
    ]


def _spelt_as(copy: Table, train: Table) -> Table:
    unmatched = [name for name in copy.columns if name not in train.types]
    return copy.requiring(name for name in train.columns if alike(name, unmatched))


def is_counter(column: pl.Series) -> bool:
    """A counter, such as 1, 2, 3 or P1, P2, P3, may equal real IDs but holds nothing of anybody's."""
    distinct = column.drop_nulls().unique()
    if len(distinct) <= 1 or len(column) > _MOST_ROWS_A_NUMBER * len(distinct):
        return False
    if not distinct.dtype.is_numeric():
        distinct = distinct.cast(pl.String).str.extract(r"(\d+)$")
    return bool((np.diff(np.sort(distinct.cast(pl.Float64, strict=False).to_numpy())) == 1).all())
