"""Exact counts from which groups, bounds and caps are found. In each, one person weighs at most one row."""

from collections.abc import Sequence

import narwhals.stable.v2 as nw
import numpy as np
import polars as pl

from discreet.model.arrays import Floats, Integers
from discreet.model.conditions import Condition, as_number
from discreet.model.tallies import ContributionBound
from discreet.tables.capping import PERSON, WEIGHT, fitted_to, in_portions, one_row_each, owned_rows, weighted
from discreet.tables.conditions import as_day, as_string, is_single_precision, keep_rows, numeric
from discreet.tables.engines.base import Frame
from discreet.tables.people import is_whole_number, people_by_rows
from discreet.tables.recode import as_text
from discreet.tables.table import Table

_VALUE = "__value"
_STEPS_AN_OCTAVE = 512
_MOST_OCTAVES = 64


def label_weights(table: Table, column: str, person: str | None, least: int) -> dict[str, int]:
    """The weight of the people who hold each value, where it is `least` or more. Numbers come first, by size."""
    unit = fitted_to(table, ContributionBound(person))
    value = nw.col(column) if table.is_numeric(column) else as_string(table, column)
    if table.types[column] == "decimal":
        spelt = value.cast(nw.String).cast(nw.Float64) if is_single_precision(table, column) else value
        value = nw.when(value.is_finite()).then(spelt)
    elif table.types[column] == "datetime":
        value = as_day(table, column)
    portions, found = in_portions(table, unit, 2), []
    for portion in portions:
        totals = _weights(one_row_each(_values(portion, unit, value), unit, _VALUE), unit)
        found.append(table.reduce(totals.filter(nw.col(WEIGHT) >= least) if len(portions) == 1 else totals))
    common = pl.concat(found).group_by(_VALUE).sum().filter(pl.col(WEIGHT) >= least)
    weights = {as_text(label): weight for label, weight in common.iter_rows()}
    return dict(
        sorted(weights.items(), key=lambda pair: (as_number(pair[0]) is None, as_number(pair[0]) or 0, pair[0]))
    )


def value_weights(table: Table, column: str, person: str | None, where: Sequence[Condition]) -> tuple[Floats, Integers]:
    """A column's numbers, rounded towards zero by at most 0.14%, and the weight of the people who hold each."""
    unit = fitted_to(table, ContributionBound(person))
    value, offset = numeric(table, column), _MOST_OCTAVES * _STEPS_AN_OCTAVE + 1
    size = value.abs().clip(2.0**-_MOST_OCTAVES, 2.0**_MOST_OCTAVES).log(2)
    step = ((size * _STEPS_AN_OCTAVE + 1e-6).floor().cast(nw.Int32) + offset) * (
        (value > 0).cast(nw.Int32) - (value < 0).cast(nw.Int32)
    )
    portions = in_portions(keep_rows(table, where), unit, 2)
    found = pl.concat(table.reduce(_weights(_values(portion, unit, step), unit)) for portion in portions)
    steps = found[_VALUE].to_numpy()
    return np.sign(steps) * 2.0 ** ((np.abs(steps) - offset) / _STEPS_AN_OCTAVE), found[WEIGHT].to_numpy()


def rows_per_person(table: Table, person: str) -> tuple[Floats, Integers]:
    """Each number of rows that somebody has, and how many people have it."""
    unit, found = fitted_to(table, ContributionBound(person)), []
    if not unit.may_repeat:
        return np.ones(1), np.array([table.row_count])
    # Two people whose hashes agreed would move more than one count.
    if is_whole_number(table, person) and (counted := people_by_rows(table, person)) is not None:
        return np.flatnonzero(counted).astype(np.float64), counted[counted > 0]
    for portion in in_portions(table, unit, 0):
        sizes = owned_rows(portion, unit, {}).group_by(PERSON).agg(nw.len().alias(_VALUE))
        found.append(table.reduce(sizes.group_by(_VALUE).agg(nw.len().alias(WEIGHT))))
    rows, people = pl.concat(found)
    return rows.cast(pl.Float64).to_numpy(), people.cast(pl.Int64).to_numpy()


def _values(table: Table, unit: ContributionBound, value: nw.Expr) -> Frame:
    return owned_rows(table, unit, {_VALUE: value}).filter(~nw.col(_VALUE).is_null())


def _weights(rows: Frame, unit: ContributionBound) -> Frame:
    return weighted(rows, unit).with_columns(nw.col(WEIGHT).cast(nw.Int64)).group_by(_VALUE).agg(nw.col(WEIGHT).sum())
