"""Numbers, dates and times as cells: a value that many people hold is a cell, and the rest lie in spans."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
import polars as pl

from discreet.model.arrays import Flags, Floats, Integers
from discreet.model.holders import highest_of_each
from discreet.model.outliers import MOST_OUTLIERS
from discreet.synthesis.bins import size_ranks
from discreet.synthesis.columns.gaps import find_clusters
from discreet.synthesis.columns.grid import Grid, find_grid
from discreet.synthesis.columns.raw import DAY, RawColumn, from_numbers
from discreet.synthesis.columns.spans import Span, cut_spans, draw_places, with_tail
from discreet.synthesis.people import People

_MOST_COMMON_VALUES = 60_000
_COMMON_SHARE = 1 / 400
_MANY_VALUES, _PEOPLE_A_NAT = 24, 5
"""Among so many values, a heap's count is a parameter like any other, and must be large enough to pay the price."""
_HOUR = DAY // 24
_WALL = 0.1
"""No span reaches across common values that hold this share of the people."""
_AMOUNT = 3
"""A column is an amount, and may have a heavy tail, if its fifth highest person has three times its median."""
_APART = 3
_FURTHEST = 1_000
_ROWS_READ = 200_000
_NEIGHBOURS = np.array([-5, -4, -3, -2, -1, 1, 2, 3, 4, 5])


@dataclass(frozen=True, repr=False)
class FreeGrid:
    """The grid without its common values, so that spans and common values never compete for a place."""

    grid: Grid
    taken: Floats

    def place(self, values: Floats) -> Floats:
        """The first free place at or after each value."""
        places = np.ceil(self.grid.place(values))
        return places - np.searchsorted(self.taken, places)

    def place_before(self, values: Floats) -> Floats:
        """The last free place at or before each value."""
        places = np.floor(self.grid.place(values))
        return places - np.searchsorted(self.taken, places, side="right")

    def value(self, places: Floats) -> Floats:
        skipped = np.searchsorted(self.taken - np.arange(len(self.taken)), places, side="right")
        return self.grid.value(places + skipped)


@dataclass(frozen=True, repr=False)
class Numbers:
    """Cells in rising order. A cell runs from `low` to `high`, which are equal for a common value."""

    dtype: pl.DataType
    axis: FreeGrid
    low: Floats
    high: Floats
    is_span: Flags
    spans: Floats
    """A row for each field of `Span`, and a column for each cell."""
    clock: Floats | None
    """For moments, the share that fall before each hour of the day, and then 1."""

    @classmethod
    def of(cls, column: RawColumn, people: People, *, is_code: bool = False) -> Self:
        """A code keeps each value that enough people hold, even one that its neighbours resemble."""
        is_rare = column.holders < people.fewest
        grid = find_grid(column, is_rare if is_rare.sum() >= 10 and not column.few_hold(is_rare) else None)
        stands_out = np.ones(len(is_rare), np.bool_) if is_code else _stands_out(column, grid, people.fewest)
        least = _PEOPLE_A_NAT * people.price if not is_code and column.variety > _MANY_VALUES else 0
        is_common = stands_out & (column.holders >= people.threshold(column.holders[stands_out], least))
        if is_common.sum() > _MOST_COMMON_VALUES:
            is_common &= size_ranks(column.holders) < _MOST_COMMON_VALUES
        common = column.distinct[is_common]
        places = grid.place(common)
        axis = FreeGrid(grid, np.unique(places[places == np.rint(places)]))
        spans = np.array(_find_spans(column, is_common, axis, people), np.float64).reshape(-1, len(Span._fields))
        low, high = (np.concatenate([common, axis.value(spans[:, end])]) for end in (0, 1))
        order = np.argsort(low / 2 + high / 2, kind="stable")
        spans = np.concatenate([np.zeros((len(common), len(Span._fields))), spans])[order].T
        return cls(column.dtype, axis, low[order], high[order], order >= len(common), spans, _clock(column, people))

    @property
    def size(self) -> int:
        return len(self.low)

    @cached_property
    def widths(self) -> Floats:
        """How many values each span holds; 0 for a common value, and infinity for a Pareto tail."""
        low, high, *_, scale = self.spans
        return np.where(scale == 0, (high - low + 1) * self.is_span, np.inf)

    @property
    def tail_start(self) -> float | None:
        """The value from which the upper tail is a Pareto distribution, if it is one."""
        return next(iter(self.low[self.spans[4] > 0].tolist()), None)

    @cached_property
    def sentinel(self) -> int | None:
        """The cell at either end whose value lies far from the others, as a 0 or a 999 for "unknown" does."""
        steps = np.diff(self.low)
        for end, (gap, *others) in ((0, steps[:4]), (self.size - 1, steps[:-5:-1])) if len(steps) > 4 else ():
            if not self.is_span[end] and gap > _APART * np.mean(others):
                return end
        return None

    @property
    def unit(self) -> int | None:
        """What the column's type can hold only whole."""
        return 1 if self.dtype.is_integer() else DAY if self.dtype in (pl.Date, pl.String) else None

    @cached_property
    def limits(self) -> tuple[float, float]:
        return (float(self.low.min()), float(self.high.max())) if self.size else (np.nan, np.nan)

    def encode(self, values: Floats) -> Integers:
        """A value's own cell, or the span that it is in, or else the nearest cell; `size` where it is missing."""
        cells, gap = np.full(len(values), self.size), np.full(len(values), np.inf)
        for among in (np.flatnonzero(~self.is_span), np.flatnonzero(self.is_span)):
            if len(among):
                cell = among[np.searchsorted(self.high[among[:-1]] / 2 + self.low[among[1:]] / 2, values)]
                distance = np.maximum(self.low[cell] - values, values - self.high[cell]).clip(0)
                # A rare value next to a span's end belongs to that span, unless it is much nearer a common value.
                distance *= np.where(self.is_span[cell], 0.5, 1)
                cells, gap = np.where(distance < gap, cell, cells), np.fmin(distance, gap)
        return cells

    def outside_gaps(self, values: Floats) -> Floats:
        """Each value, or the nearest that some cell holds."""
        cells = self.encode(values).clip(max=self.size - 1)
        return np.asarray(values.clip(self.low[cells], self.high[cells]))

    def uniforms(self, cells: Integers, random: np.random.Generator) -> Floats:
        """One for each row, to decode it. Those of a Pareto tail are stratified, which steadies the high layers."""
        uniform = random.random(len(cells))
        for tail in np.flatnonzero(np.isinf(self.widths)):
            rows = np.flatnonzero(cells == tail)
            uniform[rows] = (random.permutation(len(rows)) + uniform[rows]) / len(rows)
        return uniform

    def decode(self, cells: Integers, uniform: Floats, bounds: tuple[Floats, Floats] | None = None) -> Floats:
        """A value in each cell, and between the bounds as far as the cell allows."""
        values = np.append(self.low, np.nan)[cells]
        rows = np.flatnonzero(np.append(self.is_span, False)[cells])
        spans = cells[rows]
        low, high, *_ = fields = self.spans.take(spans, axis=1)
        if bounds:
            low = self.axis.place(bounds[0][rows]).clip(low, high)
            high = self.axis.place_before(bounds[1][rows]).clip(low, high)
        values[rows] = self.axis.value(draw_places(fields, low, high, uniform[rows]))
        if self.clock is not None:  # a span of several days says nothing about the hour
            wide = rows[(self.high - self.low)[spans] > 2 * DAY]
            day, share = np.divmod(values[wide] / DAY, 1)
            hour = np.searchsorted(self.clock, share, side="right") - 1
            within = (share - self.clock[hour]) / np.diff(self.clock)[hour]
            grid = self.axis.grid
            values[wide] = grid.value(np.floor(grid.place(day * DAY + (hour + within) * _HOUR)))
        return values

    def series(self, name: str, values: Floats) -> pl.Series:
        return from_numbers(name, values, self.dtype)


def _clock(column: RawColumn, people: People) -> Floats | None:
    if column.dtype != pl.Datetime or column.has_whole_days:
        return None
    hours = np.append(column.distinct % DAY // _HOUR, 24).astype(np.int64)[column.codes]
    weights = np.bincount(hours, people.weight, 25)[:24]
    for width in (1, 2, 4):  # the hours that are counted together, which are more where people are few
        is_common = people.holding(hours // width, 24 // width) >= people.fewest
        rows = np.cumsum(np.repeat(weights.reshape(-1, width).mean(axis=1) * is_common, width))
        if rows[-1] > 0.9 * weights.sum():
            return np.append(0, rows / rows[-1])
    return None


def _stands_out(column: RawColumn, grid: Grid, fewest: int) -> Flags:
    """The values that are common beyond doubt, or stand above their neighbours, or lie among common ones.

    In a dense column some values reach any given count by luck. Setting them apart would copy the luck.
    """
    stands_out: Flags = column.holders >= max(_COMMON_SHARE * column.holders.sum(), 3 * fewest)
    doubtful = np.flatnonzero(~stands_out & (column.holders > 1))
    places = grid.place(column.distinct)
    wanted = places[doubtful, None] + _NEIGHBOURS
    found = np.searchsorted(places, wanted).clip(max=len(places) - 1)
    usual = np.sort(column.holders[found] * (places[found] == wanted), axis=1)[:, 3]
    among_common = usual >= max(_COMMON_SHARE * column.holders.sum(), 1.75 * fewest)
    stands_out[doubtful] = among_common | (column.holders[doubtful] > 1.25 * usual + 5 * np.sqrt(usual))
    return stands_out


def _find_spans(column: RawColumn, is_common: Flags, axis: FreeGrid, people: People) -> list[Span]:
    is_odd = np.zeros(len(is_common), np.bool_)
    for has_sign in (column.distinct < 0, column.distinct > 0) if column.kind == "number" else ():
        if column.few_hold(has_sign) and not column.few_hold(~has_sign):  # a few refunds, among costs
            is_odd |= has_sign
    rare = np.flatnonzero(~is_common & ~is_odd)
    passed = np.cumsum(column.holders * is_common)[rare]
    stretch = np.full(len(column.distinct) + 1, -1)
    stretch[rare] = np.cumsum(np.diff(passed, prepend=passed[:1]) >= _WALL * column.holders.sum())
    places, of_row = axis.place(column.distinct), stretch[column.codes]
    parts = []
    for index in range(stretch.max() + 1):
        rows = np.flatnonzero(of_row == index)
        own, person = places[column.codes[rows]], people.person[rows]
        cluster = find_clusters(own, person, people.fewest)
        parts += [(own[cluster == each], person[cluster == each]) for each in range(cluster.max() + 1)]
    covered = [(spans, *part) for part in parts if (spans := cut_spans(*part, people.fewest))]
    for side, end in ((1, -1), (-1, 0)) if covered and column.kind == "number" else ():
        spans, own, person = covered[end]
        extreme = float(axis.value(side * highest_of_each(side * own, person, MOST_OUTLIERS + 1)[-1:]).item())
        if not spans[end].scale and (bound := _tail_bound(column, is_common, side, extreme)) is not None:
            place = (axis.place_before if side > 0 else axis.place)(np.array([bound])).item()
            spans[end] = with_tail(spans[end], side, own, person, people.fewest, place)
    return [span for spans, *_ in covered for span in spans]


def _tail_bound(column: RawColumn, is_common: Flags, side: int, extreme: float) -> float | None:
    """How far a tail may reach; None if the column is no amount, since its `extreme` is near its usual size.

    It stops at a value that many people hold, such as a limit of cover, at a whole or 100%, and at what its type holds.
    """
    sizes = np.abs(column.values[:_ROWS_READ])
    if not (sizes > 0).any() or side * extreme <= _AMOUNT * np.median(sizes[sizes > 0]):
        return None
    bounds = [value for value in side * column.distinct[is_common] if value > side * extreme]
    bounds += [whole for whole in (1, 100) if whole / 2 < side * extreme <= whole]
    if column.dtype.is_integer():
        bounds.append(min(pl.select(column.dtype.max()).item(), 2**53))  # type: ignore[attr-defined]
    return float(side * min(bounds, default=_FURTHEST * side * extreme))
