"""Measure a plan, and answer its queries. After `add_all_noise`, nothing sees a true figure."""

import math
from collections import Counter, defaultdict
from collections.abc import Collection, Mapping, Sequence
from functools import cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from discreet.dp.consistency import Observation, Reconciled
from discreet.dp.features import ROWS, Contrast, Tail, features_of, parts, rows_in, tails
from discreet.dp.intervals import Estimates, Estimator, combined, covariance, estimate, shift_per_row
from discreet.dp.noise import REACH, Sampler
from discreet.dp.plan import MeasurementPlan, QueryFamily, axes_of
from discreet.dp.quantiles import estimate_quantile
from discreet.dp.queries import Query
from discreet.dp.search import Marginal
from discreet.dp.usability import CappingLoss, ClampingBias, Excess, finished
from discreet.model.arrays import Flags, Floats
from discreet.tables.table import Table
from discreet.tables.tallies import take_tallies

Numbers = Sequence[NDArray[np.int64]]
"""An array for each of a plan's measurements."""
Excesses = Mapping[tuple[str, int], Excess]
"""By column and side, where the bounds were searched for."""

_SIGN_OF_ROWS, _SIGN_OF_TAIL, _PROOF_OF_ROWS = 3, 4.5, 6
"""In standard deviations, which Laplace noise passes once in 140, 1,200 and 10,000 draws."""
_HIDDEN_ROWS = 2
"""Standard deviations by which the rows in a fitted tail may exceed their noisy count. The clamp leaves each of n
groups a share of them that falls with the root of n."""


class Answers(NamedTuple):
    figures: dict[Query, Estimates]
    ungrouped: dict[str, float]
    """The noisy count of the rows in none of a column's groups, where it is clearly more than noise."""
    clamped: dict[Tail, tuple[float, float | None]]
    """Likewise the rows beyond a bound, with their share of all rows if those were counted."""


def exact_numbers(table: Table, plan: MeasurementPlan) -> Numbers:
    tallies = [measurement.tally for measurement in plan.measurements]
    return list(map(parts, tallies, take_tallies(table, tallies, plan.unit)))


def add_all_noise(plan: MeasurementPlan, exact: Numbers, sampler: Sampler) -> Numbers:
    return [sampler(numbers, measurement.noise) for measurement, numbers in zip(plan.measurements, exact, strict=True)]


def answer(plan: MeasurementPlan, noisy: Numbers, lost: CappingLoss, fitted: Excesses) -> Answers:
    answers, remaining = Answers({}, {}, {}), iter(noisy)
    for family in plan.families:
        measured = [next(remaining) / measurement.one_row for measurement in family.measurements]
        if family.queries[0].grid:
            answers.figures.update(_quantiles(family, measured, lost, fitted))
        else:
            _add_linear(answers, plan, family, measured, lost, fitted)
    return answers


def observations(family: QueryFamily, measured: Sequence[Floats]) -> dict[Contrast, list[Observation]]:
    axes, seen = axes_of(family.queries), defaultdict(list)
    for measurement, cells in zip(family.measurements, measured, strict=True):
        marginal = tuple(map(axes.index, measurement.tally.axes))
        for feature, on_parts in features_of(measurement.tally.amount).items():
            variance = measurement.variance * sum(weight**2 for weight in on_parts)
            seen[feature].append(Observation(marginal, np.asarray(cells @ on_parts), variance))
    return seen


def _add_linear(
    answers: Answers,
    plan: MeasurementPlan,
    family: QueryFamily,
    measured: Sequence[Floats],
    lost: CappingLoss,
    fitted: Excesses,
) -> None:
    """Every axis has an extra group for rows in no declared one, and every amount a tail beyond each bound.

    These are usually empty, and then add only noise. So the estimates leave each out unless the noisy numbers show a
    sign of rows in it. The intervals never do, so they hold either way.
    """
    axes = axes_of(family.queries)
    full = _reconciled(family, measured, [axis.size + 1 for axis in axes])
    sizes = []
    for index, axis in enumerate(axes):
        tables = {feature: each.table((index,)) for feature, each in full.items() if each.covers(index)}
        signs = {feature: abs(cells[-1]) / np.sqrt(variance) for feature, (cells, variance) in tables.items()}
        sizes.append(axis.size + int(axis.size == 0 or max(signs.values()) > _SIGN_OF_ROWS))
        if signs.get(ROWS, 0) > _PROOF_OF_ROWS and tables[ROWS][0][-1] >= 1:
            answers.ungrouped[axis.column] = float(round(tables[ROWS][0][-1]))
    marginals = {query: tuple(map(axes.index, query.tally.axes)) for query in family.queries}
    seen = _occupied_tails(full, marginals)
    for tail, rows in seen.items():
        whole = float(full[ROWS].table(())[0]) if ROWS in full else 0
        if rows > answers.clamped.get(tail, (0,))[0]:
            answers.clamped[tail] = rows, min(1, rows / whole) if whole > 0 else None
    empty = {tail for query in family.queries for tail in query.tails if tail not in seen}
    trimmed = [cells.copy() for cells in measured]
    for measurement, cells in zip(family.measurements, trimmed, strict=True):
        cells[..., [tail.part for tail in tails(measurement.tally.amount) if tail in empty]] = 0
    sparse, tables_of = _reconciled(family, trimmed, sizes), Counter((q.kind, q.tally.amounts) for q in family.queries)
    for query, marginal in marginals.items():
        estimator = _estimator(full, marginal)
        figures = estimate(query, estimator, _estimator(sparse, marginal), empty, REACH[plan.mechanism])
        if query.kind in ("count", "people") and plan.unit.full_weight == 1:
            # The noise is whole too, and an interval between whole numbers would cover too little.
            figures = figures._replace(low=np.rint(figures.low), high=np.rint(figures.high))
        # Totals that stand in several tables keep two more digits, so that they still add up.
        digits = 4 if query.is_total and tables_of[query.kind, query.tally.amounts] > 1 else 2
        bias = _clamping_bias(query, estimator, np.nan_to_num(np.abs(figures.estimate)), fitted, empty)
        answers.figures[query] = finished(query, figures, bias, lost, digits)


def _clamping_bias(
    query: Query, estimator: Estimator, size: Floats, fitted: Excesses, empty: Collection[Tail]
) -> ClampingBias:
    """Each row beyond a bound is taken to lie one width of the bounds further out, or as far as its fitted tail says.

    A fitted bound is meant to cut off a few rows, whom the noise may hide. Beyond any other bound, noise alone should
    seldom widen an interval.
    """
    fall, rise, likely = np.zeros((3, *query.shape))
    for tail in query.tails:
        rows = query.declared(combined(estimator, count := rows_in(tail)))
        deviation, unseen = math.sqrt(covariance(estimator, count, count)), 0.0
        excess = fitted.get((str(tail.amount.source), tail.side), Excess())
        if excess.is_found:
            reach = np.where(_missed(rows, deviation) | (excess.mean == math.inf), np.inf, 0)
            is_divisor = tail.amount != query.tally.amounts[0]
            fall = fall + (reach if tail.side < 0 or is_divisor else 0)
            rise = rise + (reach if tail.side > 0 or is_divisor else 0)
        if 0 < excess.mean < math.inf:
            widths, unseen = excess.mean / (tail.amount.high - tail.amount.low), excess.unseen
            usual = max(1, widths) * np.maximum(rows, 0)
            hidden = _HIDDEN_ROWS * deviation / math.sqrt(max(rows.size, 1))
            # Past one width, a Pareto tail has no variance: a few rows decide its total, often far above the mean.
            most = np.maximum(usual, max(widths, widths**3) * (np.maximum(rows, 0) + hidden))
        else:
            most = usual = np.maximum(rows - (1 + (tail in empty)) * deviation, 0)
        if most.any():
            shift = shift_per_row(query, estimator, tail)
            fall, rise = fall + most * np.maximum(-shift, 0), rise + most * np.maximum(shift, 0)
            likely = np.maximum(likely, np.maximum(usual * np.abs(shift), unseen * size))
    return ClampingBias(fall, rise, likely)


def _missed(rows: Floats, deviation: float) -> Flags:
    """The groups that may hold rows which the search for a bound missed. Nothing says how far out those lie."""
    is_clear = rows > (_PROOF_OF_ROWS + math.log(max(rows.size, 1)) / math.sqrt(2)) * deviation
    others = rows[~is_clear]
    return np.asarray(is_clear | (others.sum() > _PROOF_OF_ROWS * deviation * math.sqrt(others.size)))


def _occupied_tails(features: dict[Contrast, Reconciled], marginals: dict[Query, Marginal]) -> dict[Tail, float]:
    """The tails that show rows, in all or in any one cell, with their noisy numbers of rows."""
    found: dict[Tail, float] = {}
    for tail, marginal in {
        (tail, each) for query, its in marginals.items() for tail in query.tails for each in ((), its)
    }:
        estimator, count = _estimator(features, marginal), rows_in(tail)
        rows = combined(estimator, count)
        least = (_SIGN_OF_TAIL + math.log(rows.size) / math.sqrt(2)) * math.sqrt(covariance(estimator, count, count))
        if rows.max() > least:
            found[tail] = max(found.get(tail, 0), float(rows[rows > least].sum()))
    return found


def _reconciled(family: QueryFamily, measured: Sequence[Floats], sizes: Sequence[int]) -> dict[Contrast, Reconciled]:
    return {feature: Reconciled(each, sizes) for feature, each in observations(family, measured).items()}


def _estimator(features: dict[Contrast, Reconciled], marginal: Marginal) -> Estimator:
    return cache(lambda feature: features[feature].table(marginal))


def _quantiles(
    family: QueryFamily, measured: Sequence[Floats], lost: CappingLoss, fitted: Excesses
) -> dict[Query, Estimates]:
    """A rank sums the noise of dozens of counts, so it is close to normal under either mechanism."""
    blocks, points = (family.queries[0].declared(cells[..., 0]) for cells in measured)
    margin, figures = REACH["Gaussian"] * float(np.sqrt(family.measurements[0].variance)), {}
    for query in family.queries:
        grid = query.grid
        assert grid
        noisy = estimate_quantile(grid, query.parameter, blocks[..., :-1], points[..., :-1, :-1], margin)
        # An interval that reaches a bound which was found may go on past it. A bound of zero comes from the signs.
        ends = ((-1, grid.low, noisy.low), (1, grid.high, noisy.high))
        fall, rise = (
            np.where((end == bound) & bool(bound) & fitted.get((grid.column, side), Excess()).is_found, np.inf, 0)
            for side, bound, end in ends
        )
        figures[query] = finished(query, noisy, ClampingBias(fall, rise), lost, 0)
    return figures
