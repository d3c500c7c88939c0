"""A column that stays close to an earlier one, such as an end date, is drawn as its distance from it."""

from collections.abc import Mapping
from typing import NamedTuple, Self

import numpy as np
import polars as pl

from discreet.model.arrays import Floats
from discreet.synthesis.columns.numbers import Numbers
from discreet.synthesis.columns.raw import RawColumn
from discreet.synthesis.columns.variable import Encoded, Encoding
from discreet.synthesis.people import People
from discreet.synthesis.structure.formulas import Formula, find_anniversary
from discreet.synthesis.structure.patterns import Pattern

_ROWS_READ = 1_000
_TIGHTER = {"number": 8, "date": 2, "time": 2}
_SPIKE = 0.05


class Offset(NamedTuple):
    """Distances from `base`, counted in steps of the column's own grid."""

    base: Formula
    stand_in: float
    """The place to count from where the base is missing."""
    distances: Numbers

    @classmethod
    def of(cls, base: Formula, table: Mapping[str, Encoded], people: People) -> Self:
        places, origin = np.rint(base.grid.place(table[base.column].values)), base.places_in(table)
        stand_in = float(np.rint(np.nanmedian(places)))
        distances = pl.Series(places - np.where(np.isnan(origin), stand_in, origin))
        return cls(base, stand_in, Numbers.of(RawColumn.of(distances, people), people))

    def origin(self, table: Mapping[str, Encoded]) -> Floats:
        return np.nan_to_num(self.base.places_in(table), nan=self.stand_in)


def find_base(column: RawColumn, encoding: Encoding, earlier: list[RawColumn]) -> Formula | None:
    """The earlier column that this one stays closest to, if it stays close to any."""
    if not isinstance(encoding, Numbers) or not _is_smooth(column, encoding):
        return None
    rows = np.flatnonzero(~np.isnan(column.values))[:_ROWS_READ]
    alike = [other for other in earlier if other.kind == column.kind]
    values = np.array([each.values.take(rows) for each in (column, *alike)])
    own, gaps = _spreads(values[:1])[0], _spreads(values[0] - values[1:])
    for index in np.argsort(gaps, kind="stable"):
        if gaps[index] * _TIGHTER[column.kind] < own < 2 * _spreads(values[[index + 1]])[0]:
            base = alike[index]
            usual = np.unique(values[0] - values[index + 1], return_counts=True, equal_nan=False)[1].max() / len(rows)
            by_months = find_anniversary(column, {base.name: base.values}, None, max(1.1 * usual, _SPIKE))
            return by_months or Formula(column.name, encoding.axis.grid, {base.name: 1.0})
    return None


def offset_pattern(base: Formula) -> Pattern:
    (other,) = base.terms
    return Pattern("offset", (other, base.column), f"{base.column} is drawn as its distance from {other}.")


def _is_smooth(column: RawColumn, encoding: Numbers) -> bool:
    """Spikes and round numbers would be smeared."""
    if not encoding.size or column.holders.max() > _SPIKE * column.holders.sum():
        return False
    is_common = np.isin(column.distinct, encoding.low[~encoding.is_span])
    return column.kind == "date" or bool(column.holders @ is_common < column.holders.sum() / 2)


def _spreads(values: Floats) -> Floats:
    """For each row of `values`, from the first decile to the last; infinite if half are missing."""
    in_order, known = np.sort(values), np.count_nonzero(~np.isnan(values), axis=1)
    low, high = (in_order[np.arange(len(values)), known * tenths // 10] for tenths in (1, 9))
    return np.where(known > values.shape[1] / 2, high - low, np.inf)
