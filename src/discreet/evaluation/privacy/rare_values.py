"""Values that few people hold, such as a claim amount: whoever knows one can look for it in the release."""

from typing import NamedTuple

import numpy as np

from discreet.evaluation.columns import MISSING, AlignedColumn, Array
from discreet.evaluation.copies.grids import spacing
from discreet.evaluation.judging import MeasuredGap
from discreet.evaluation.privacy.outcomes import FEW, AttackContext, Outcomes
from discreet.model.kernels import in_threads

_NEAR = 0.125
"""In spacings: chance puts a synthetic value this near to about one real value in five."""
_CATEGORY_CHANCE = 0.5
_SINGLE_PRECISION = 2.0**-23
"""Many generators store numbers in 32 bits, which leaves a copy this far out."""


class Traces(NamedTuple):
    """What the release shows of the rare values in one column."""

    rows: Array
    """The real rows that hold one."""
    distance: Array
    """To the nearest synthetic value, in units of the usual spacing there."""
    chance: Array
    """Roughly how often a value would be this near by luck."""


def find_traces(context: AttackContext) -> dict[str, Traces]:
    """For each column that has rare values."""
    comparison = context.comparison

    def traces_in(column: AlignedColumn) -> Traces | None:
        level = column.level(comparison.real)
        is_rare = comparison.count_holders(level, comparison.real, len(column.levels.values) + 3) <= FEW
        is_rare[-1] = False  # missing is no value
        if not len(rows := np.flatnonzero(is_rare.take(level))):
            return None
        return Traces(rows, *(each.take(level[rows] - 1, mode="clip") for each in _closeness(column)))

    columns = comparison.columns | comparison.identifiers
    found = zip(columns, in_threads(traces_in, columns.values()), strict=True)
    return {name: traces for name, traces in found if traces}


def copied_values(context: AttackContext, traces: dict[str, Traces]) -> list[MeasuredGap]:
    return [
        measurement
        for name, trace in traces.items()
        for measurement in Outcomes.of_all(context, trace.rows, trace.distance == 0).as_copies(name, [name])
    ]


def near_copies(context: AttackContext, traces: dict[str, Traces]) -> list[MeasuredGap]:
    """Among the rare numbers that are not released exactly."""
    measurements = []
    for name, column in context.comparison.columns.items():
        if name in traces and column.kind != "category":
            rows, distance, _ = traces[name]
            outcomes = Outcomes.of_all(context, rows[distance > 0], distance[distance > 0] < _NEAR)
            measurements += outcomes.as_copies(name, [name])
    return measurements


def _closeness(column: AlignedColumn) -> tuple[Array, Array]:
    """The distance and the chance of each distinct real value."""
    values, counts, _ = column.levels
    made = column.made_counts[column.distinct != MISSING].sum()
    padded = np.concatenate([[-np.inf], column.released, [np.inf]])
    after = np.searchsorted(padded, values)
    apart = np.minimum(padded[after] - values, values - padded[after - 1])
    if column.kind == "number":
        apart[apart <= _SINGLE_PRECISION * np.abs(values)] = 0
    if column.kind == "category" or len(values) < 2:
        return np.where(apart == 0, 0, np.inf), np.where(apart == 0, _CATEGORY_CHANCE, 1)
    usual = spacing(column) * counts.sum() / max(made, 1)
    # On a grid, such as whole numbers, an exact match is no more telling than half a step.
    step = np.diff(values).min()
    return apart / usual, -np.expm1(-2 * np.maximum(apart, step / 2) / usual)
