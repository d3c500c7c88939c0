"""A column's shape, in a form that may be shown: never a rare value, a minimum or a maximum."""

import math
from dataclasses import dataclass

import numpy as np
import polars as pl

from discreet.model.arrays import Floats, Integers
from discreet.model.holders import FEWEST_PEOPLE_TO_NAME, count_holders, highest_of_each, holders_of
from discreet.model.recodings import Bands
from discreet.model.rounding import round_steps
from discreet.tables.recode import as_text

_MOST_BARS = 40
_TAIL = 0.005
"""This share of a large table lies past each end of a histogram, so that a long tail does not squeeze the rest."""


@dataclass(frozen=True)
class ColumnSummary:
    labels: tuple[str, ...]
    """The values that enough people hold; of dates, the years; of a histogram, its bins."""
    people: tuple[int, ...]
    """For each label. A bin of too few people counts as empty."""
    edges: tuple[float, ...] = ()
    """Of a histogram: evenly spaced round numbers. Bins are closed on the right, with an open one at each end."""
    unnamed: int = 0
    """How many values are too rare to name."""

    def places(self, values: pl.Series) -> Integers:
        """Each value's index among the labels; one past the last if it is missing or has none."""
        if self.edges:
            numbers = _numbers(values)
            return np.where(np.isfinite(numbers), np.searchsorted(self.edges, numbers), len(self.labels))
        index = {label: place for place, label in enumerate(self.labels)}
        values = _labelled(values)
        known = {value: index[as_text(value)] for value in values.unique() if as_text(value) in index}
        if not known:
            return np.full(len(values), len(index))
        return values.replace_strict(known, default=len(index), return_dtype=pl.Int64).fill_null(len(index)).to_numpy()


def summarise(values: pl.Series, person: Integers | None, few: int = 2) -> ColumnSummary:
    """`person` numbers each row's person; with None, each row is one. Up to `few` different numbers are not binned."""
    is_measure = values.dtype.is_numeric() and values.drop_nulls().n_unique() > few
    if is_measure and (edges := _round_edges(_numbers(values), person)):
        bins = ColumnSummary(Bands(edges).labels, (), edges)
        people = count_holders(bins.places(values), person, len(bins.labels))
        return ColumnSummary(bins.labels, tuple(np.where(people < FEWEST_PEOPLE_TO_NAME, 0, people).tolist()), edges)
    holders = holders_of(_labelled(values), person)
    named = holders.filter(pl.col("people") >= FEWEST_PEOPLE_TO_NAME)
    if named["value"].dtype == pl.String:
        named = named.sort("people", descending=True, maintain_order=True)
    return ColumnSummary(tuple(map(as_text, named["value"])), tuple(named["people"]), unnamed=len(holders) - len(named))


def _numbers(values: pl.Series) -> Floats:
    return values.cast(pl.Float64, strict=False).to_numpy()


def _labelled(values: pl.Series) -> pl.Series:
    if values.dtype in (pl.Date, pl.Datetime):
        return values.dt.year()
    return values if values.dtype.is_numeric() else values.cast(pl.String).replace("", None)


def _round_edges(numbers: Floats, person: Integers | None) -> tuple[float, ...]:
    """Enough people lie at or beyond each end that no one person decides it. None if there are too few."""
    held = np.isfinite(numbers)
    numbers, person = numbers[held], np.arange(held.sum()) if person is None else person[held]
    low, high = -highest_of_each(-numbers, person)[-1], highest_of_each(numbers, person)[-1]
    if not low < high:
        return ()
    inner_low, inner_high = np.quantile(numbers, [_TAIL, 1 - _TAIL]).clip(low, high)
    low, high = (inner_low, inner_high) if inner_low < inner_high else (low, high)
    rough = (high / _MOST_BARS - low / _MOST_BARS) or math.ulp(high)
    step = next(each for each in round_steps(rough) if each >= rough)
    step = max(step, 1) if (numbers == np.rint(numbers)).all() else step
    multiples = range(math.ceil(low / step), math.ceil(high / step))
    return tuple(dict.fromkeys(float(f"{multiple * step:.15g}") for multiple in multiples))
