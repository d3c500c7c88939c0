"""Suggested bands, for k-anonymity. None gives away the least or the greatest of a measurement."""

from typing import Any, NamedTuple

import numpy as np
import polars as pl

from discreet.dataset.quantiles import quantile_edges
from discreet.model.arrays import Floats, Integers
from discreet.model.holders import count_holders, highest_of_each
from discreet.model.recodings import FEWEST_PEOPLE_TO_NAME
from discreet.release.drafting.hints import POSTCODE, hints_for
from discreet.tables.table import Table

_MOST_LABELS = 30
_MOST_CODES = 12
_BANDS = 5
_PREFIX = 2


class Coarsening(NamedTuple):
    settings: dict[str, Any]
    """Lines for the column's table in the spec."""
    levels: int | None = None
    """How many values the column then has, if they are few."""
    remark: str = ""


def suggest_coarsening(table: Table, rows: pl.DataFrame, column: str, person: Integers | None) -> Coarsening:
    """`rows` is a sample of `table` that keeps each person's rows together. `person` numbers them, if any repeats."""
    values = rows[column].drop_nulls()
    if table.types[column] in ("date", "datetime"):
        return Coarsening({"date": "year"}, values.dt.year().n_unique())
    if table.types[column] == "time" or values.is_empty():
        return Coarsening({})
    is_postcode, distinct = POSTCODE in hints_for(column), values.n_unique()
    if table.is_numeric(column) and not is_postcode and not (distinct <= _MOST_CODES and _are_codes(values)):
        return _bands(rows[column].cast(pl.Float64).to_numpy(), person)
    if distinct <= _MOST_LABELS:
        return Coarsening({}, distinct)
    if is_postcode:
        return Coarsening({"prefix": _PREFIX}, values.cast(pl.String).str.head(_PREFIX).n_unique())
    return Coarsening({}, remark="It has many values: merge them with groups, hierarchy or prefix.")


def _are_codes(values: pl.Series) -> bool:
    """Small whole numbers, as surveys code their answers. Counts are left out: they are mostly zero."""
    if not (values.dtype.is_integer() or values.cast(pl.Float64).is_in([0.0, 1.0, 2.0]).all()):
        return False
    return bool(values.is_between(1, 99).all() or values.is_between(0, 1).all())


def _bands(numbers: Floats, person: Integers | None) -> Coarsening:
    held = np.flatnonzero(np.isfinite(numbers))
    numbers, whose = numbers[held], held if person is None else person[held]
    if np.count_nonzero(np.bincount(whose)) < 2 * FEWEST_PEOPLE_TO_NAME:
        return Coarsening({}, remark="Too few people have a value to suggest bands.")
    # Enough people lie at or beyond each of these that no one person decides it.
    low, high = -highest_of_each(-numbers, whose)[-1], highest_of_each(numbers, whose)[-1]
    if low == high:
        return Coarsening({})
    values, people = np.unique(numbers, return_counts=True)
    if person is not None:
        people = count_holders(np.searchsorted(values, numbers), whose, len(values))
    extremes = {values[0], values[-1]} - {0}
    if edges := [
        edge for edge in quantile_edges(values, people, _BANDS) if low <= edge < high and edge not in extremes
    ]:
        return Coarsening({"bands": edges, "from_data": True}, len(edges) + 1)
    return Coarsening({})
