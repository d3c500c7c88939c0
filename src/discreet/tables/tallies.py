"""Reduce rows to the whole-number sums that noise is added to. Nothing here is random or depends on row order."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np
import polars as pl
from numpy.typing import NDArray

from discreet.model.conditions import Condition
from discreet.model.errors import InputError
from discreet.model.tallies import AMOUNT_SUMS, MOST_STEPS, Amount, Axis, ContributionBound, GridDigit, Tally
from discreet.tables.capping import WEIGHT, fitted_to, in_portions, one_row_each, owned_rows, weighted
from discreet.tables.conditions import (
    as_stored,
    keep_rows,
    meets,
    numeric,
    position_among,
)
from discreet.tables.recode import band_of
from discreet.tables.table import Table

Sums = NDArray[Any]
"""A tally's `shape`, and a last dimension for its sums."""

_CELL = "__cell"
_MOST_SUMS_A_PASS = 1 << 20


def check_tallies(table: Table, tallies: Sequence[Tally], unit: ContributionBound) -> None:
    """Raise whatever `take_tallies` would, without reading a value."""
    if table.row_count > (most := 2**63 // (MOST_STEPS * unit.full_weight)):
        raise InputError(f"Sums could overflow: a table may have at most {most:,} rows.")
    for tally in tallies:
        keep_rows(table, tally.where)
        _columns(table, tally, raw=False)


def take_tallies(table: Table, tallies: Sequence[Tally], unit: ContributionBound, *, raw: bool = False) -> list[Sums]:
    """Tallies of the same rows share a pass over the table. With `raw`, amounts are neither clamped nor rounded."""
    passes: list[Tally] = []
    homes = []
    for tally in tallies:
        joined = ((index, _joined(other, tally)) for index, other in enumerate(passes))
        index, wider = next(((index, wider) for index, wider in joined if wider), (len(passes), tally))
        passes[index : index + 1] = [wider]
        homes.append(index)
    unit = fitted_to(table, unit)
    taken = [
        np.sum(
            [_take(portion, wide, unit, raw) for portion in in_portions(table, unit, 1 + 2 * len(wide.amounts))], axis=0
        )
        for wide in passes
    ]
    return [_narrowed(taken[home], passes[home], tally) for home, tally in zip(homes, tallies, strict=True)]


def _joined(first: Tally, second: Tally) -> Tally | None:
    """One tally that holds both, if there is one of a modest size. People do not add up across cells."""
    if first.where != second.where or first.people or second.people:
        return first if first == second else None
    axes, amounts = dict.fromkeys(first.axes + second.axes), dict.fromkeys(first.amounts + second.amounts)
    both = replace(first, axes=tuple(axes), amounts=tuple(amounts))
    small = math.prod(both.shape) * (1 + len(AMOUNT_SUMS) * len(amounts)) <= _MOST_SUMS_A_PASS
    return both if small or both == first else None


def _narrowed(sums: Sums, wide: Tally, tally: Tally) -> Sums:
    kept = [wide.axes.index(axis) for axis in tally.axes]
    each = len(AMOUNT_SUMS)
    columns = [0, *(1 + each * wide.amounts.index(amount) + place for amount in tally.amounts for place in range(each))]
    last = len(wide.axes)
    return np.asarray(np.einsum(sums[..., columns], range(last + 1), [*kept, last]))


def _take(table: Table, tally: Tally, unit: ContributionBound, raw: bool) -> Sums:
    columns = _columns(table, tally, raw)
    rows = owned_rows(keep_rows(table, tally.where), unit, columns)
    measures = [nw.len().alias("__rows")]
    for index in range(len(tally.amounts)):
        value, side = nw.col(f"__amount{index}"), nw.col(f"__side{index}")
        # Summed as they stand, the sides give above less below, and their sizes give above plus below.
        sums_of = (side.count(), value.sum(), side.sum(), side.abs().sum())
        measures += [each.alias(f"__{name}{index}") for name, each in zip(AMOUNT_SUMS, sums_of, strict=True)]
    is_weighted = bool(unit.person or unit.weight)
    keys = [_CELL, WEIGHT] if is_weighted else [_CELL]
    rows = weighted(one_row_each(rows, unit, _CELL) if tally.people else rows, unit)
    found = table.reduce(rows.group_by(keys).agg(measures))
    parts = found.drop(keys).fill_null(0).cast(pl.Float64 if raw else pl.Int64).to_numpy(writable=True)
    net, both = parts[:, 3::4], parts[:, 4::4]
    parts[:, 3::4], parts[:, 4::4] = (both + net) // 2, (both - net) // 2
    parts = parts * found[WEIGHT].to_numpy()[:, None] if is_weighted else parts
    sums = np.zeros((math.prod(tally.shape), len(measures)), parts.dtype)
    np.add.at(sums, found[_CELL].to_numpy(), parts)
    return sums.reshape(*tally.shape, -1)


def _columns(table: Table, tally: Tally, raw: bool) -> dict[str, nw.Expr]:
    cell = nw.lit(0, nw.Int32)
    for index, axis in enumerate(tally.axes):
        group = _group(table, axis).cast(nw.Int32)
        cell = cell * (axis.size + 1) + group if index else group
    columns = {_CELL: cell}
    for index, amount in enumerate(tally.amounts):
        value = _value(table, amount)
        low, high = (-math.inf, math.inf) if raw else (amount.low, amount.high)
        if isinstance(amount.source, str):
            low, high = (as_stored(table, amount.source, bound) for bound in (low, high))
        side = (value > high).cast(nw.Int32) - (value < low).cast(nw.Int32)
        columns[f"__amount{index}"] = value if raw else _steps(table, amount) * (1 - side.abs())
        columns[f"__side{index}"] = side
    return columns


def _group(table: Table, axis: Axis | GridDigit) -> nw.Expr:
    if isinstance(axis, GridDigit):
        grid = axis.grid
        value = numeric(table, grid.column).clip(grid.low, grid.high)
        point = _nearest((value - grid.start) / grid.step).clip(0, axis.size**2 - 1)
        return (point // axis.size if axis.place == "coarse" else point % axis.size).fill_null(axis.size)
    if axis.edges:
        edges = [as_stored(table, axis.column, edge) for edge in axis.edges]
        return band_of(numeric(table, axis.column), edges).cast(nw.Int32).fill_null(axis.size)
    return position_among(table, axis.column, axis.labels)


def _value(table: Table, amount: Amount) -> nw.Expr:
    if isinstance(amount.source, Condition):
        return meets(table, amount.source).cast(nw.Float64)
    return numeric(table, amount.source)


def _steps(table: Table, amount: Amount) -> nw.Expr:
    value = _value(table, amount)
    clamped = value.clip(amount.low, amount.high)
    *bands, position = ((clamped - origin) * (amount.steps / width if width else 0) for origin, width in amount.spans)
    for edge, within in reversed(list(zip(amount.edges, bands, strict=True))):
        position = nw.when(value <= as_stored(table, str(amount.source), edge)).then(within).otherwise(position)
    # The sensitivity rests on this last clip, in whole numbers, and not on how the decimals above were rounded.
    return _nearest(position).clip(*amount.limits)


def _nearest(value: nw.Expr) -> nw.Expr:
    """Engines differ in how `round` treats a half."""
    return (value + 0.5).floor().cast(nw.Int64)
