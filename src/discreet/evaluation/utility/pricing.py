"""The price level, which an AUC ignores: frequency, severity and burning cost."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from discreet.evaluation.columns import MISSING, Array
from discreet.evaluation.comparison import Comparison
from discreet.evaluation.intervals import error_by_person, normal_bounds, usual_interval
from discreet.evaluation.judging import MeasuredGap
from discreet.evaluation.options import EvaluationOptions
from discreet.model.errors import InputError
from discreet.model.interval import Interval


class ClaimsExperience(NamedTuple):
    """For every row. A missing amount is zero, and without an exposure column each row has one unit."""

    exposure: Array
    claims: Array | None
    cost: Array | None

    @classmethod
    def of(cls, comparison: Comparison, options: EvaluationOptions) -> "ClaimsExperience":
        def amounts(name: str) -> Array:
            column = comparison.columns[name]
            if column.kind != "number":
                raise InputError(f'"{name}" must hold numbers to serve as exposure, claims or cost.', where=name)
            return column.look_up(np.where(column.distinct == MISSING, 0, column.distinct))

        exposure = amounts(options.exposure) if options.exposure else np.ones(len(comparison.people))
        return cls(exposure, *(amounts(name) if name else None for name in (options.claims, options.cost)))


class Ratio(NamedTuple):
    estimate: float
    error: float

    @classmethod
    def of(cls, above: Array, below: Array, people: Array) -> "Ratio | None":
        """One total over another."""
        if below.sum() <= 0:
            return None
        ratio = above.sum() / below.sum()
        return cls(float(ratio), error_by_person((above - ratio * below) / below.sum(), people))

    @classmethod
    def weighted(cls, above: Array, below: Array, comparison: Comparison, rows: slice) -> "Ratio | None":
        """The same for one table of a comparison, by its weights."""
        weights = comparison.weights_of(rows)
        return cls.of(above[rows] * weights, below[rows] * weights, comparison.people[rows])


@dataclass(frozen=True)
class Rate:
    name: str
    real: Interval
    synthetic: Interval | None
    holdout: Interval | None


def price_levels(
    experience: ClaimsExperience, comparison: Comparison, options: EvaluationOptions
) -> tuple[tuple[Rate, ...], list[MeasuredGap]]:
    ratios = {
        "frequency": (experience.claims, experience.exposure, options.claims),
        "severity": (experience.cost, experience.claims, options.cost),
        "burning cost": (experience.cost, experience.exposure, options.cost),
    }
    rates, measurements = [], []
    for name, (above, below, blamed) in ratios.items():
        if above is not None and below is not None and blamed is not None:
            for rate, gap in compare_rate(name, above, below, comparison, options):
                rates.append(rate)
                measurements.append(replace(gap, columns=[blamed]))
    return tuple(rates), measurements


def compare_rate(
    name: str, above: Array, below: Array, comparison: Comparison, options: EvaluationOptions
) -> Iterator[tuple[Rate, MeasuredGap]]:
    """One total over another in each table, and the synthetic rate's relative error. Nothing if the real one is 0."""
    tables = comparison.train, comparison.synthetic, comparison.holdout
    real, made, held = (Ratio.weighted(above, below, comparison, rows) for rows in tables)
    if real is None or real.estimate <= 0:
        return
    rate = Rate(name, usual_interval(*real), made and usual_interval(*made), held and usual_interval(*held))
    made = made or Ratio(0, 0)
    relative = made.estimate / real.estimate
    # A sample that misses the largest claims looks both cheap and sure, so its error is never taken as smaller.
    as_real = real.error * np.sqrt(comparison.effective_size(tables[0]) / comparison.effective_size(tables[1]))
    gap = normal_bounds(relative - 1, np.hypot(max(made.error, as_real), relative * real.error) / real.estimate)
    limits = options.limits.price_tolerance, options.limits.price_ceiling
    yield rate, MeasuredGap(name, relative, 1, gap, limits, subgroup=True)
