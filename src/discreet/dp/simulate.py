"""What the noise would do to a table's statistics, found by drawing it many times. Nothing is charged or stored."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, cast

import numpy as np

from discreet.dp.answers import add_all_noise, answer, exact_numbers
from discreet.dp.keywords import KEYWORDS, read_request
from discreet.dp.noise import imitation
from discreet.dp.plan import Cost, make_plan, read_cost
from discreet.dp.preview import EPSILONS
from discreet.dp.queries import Query
from discreet.dp.request import Request
from discreet.dp.true_errors import root_mean_square
from discreet.dp.truth import Truth, large_groups, true_figures
from discreet.model.arrays import Floats
from discreet.model.errors import InputError
from discreet.model.progress import announce
from discreet.model.seeds import choose_seed
from discreet.report.blocks import Page
from discreet.report.result import Result
from discreet.tables.options import ReadOptions
from discreet.tables.read import Data
from discreet.tables.table import Table


@dataclass(frozen=True)
class Simulated:
    table: str
    statistic: str
    epsilon: float
    groups: int
    group_size: float
    truth: float | None
    """With the examples, given for a table of one group, if it is not a small one."""
    example: float | None
    lecture_example: float | None
    rmse: float | None
    """Against the clamped and capped truth, over the runs and the groups."""
    lecture_rmse: float | None
    """Of Laplace noise with epsilon split evenly and, for a mean, n taken as public."""
    coverage: float | None
    usable: float


@dataclass(frozen=True, repr=False)
class Simulation(Result):
    runs: int
    results: tuple[Simulated, ...]

    def page(self) -> Page:
        from discreet.dp.internal_view import simulation_page

        return simulation_page(self)


def simulate_dp(
    data: Data,
    *,
    epsilon: float | Sequence[float] = EPSILONS,
    delta: float = 0,
    runs: int = 500,
    separately: bool = False,
    seed: int | None = None,
    **options: Any,
) -> Simulation:
    """The error of each statistic at each epsilon, beside that of the lecture's method.

    `options` say what to measure and how to read the data, as in `private_statistics`. With `separately`, each table
    has the whole of epsilon to itself. The result holds true figures: keep it inside the organisation.
    """
    request = read_request(options)
    costs = [read_cost(each, delta) for each in np.atleast_1d(epsilon).tolist()]
    if request.undeclared:
        raise InputError(
            f'A simulation needs declared groups. List the values of "{request.undeclared[0]}", or band it.'
        )
    if not (costs and isinstance(runs, int) and runs > 0):
        raise InputError("A simulation needs at least one epsilon, and a whole number of runs.")
    table = request.open(data, cast(ReadOptions, {key: value for key, value in options.items() if key not in KEYWORDS}))
    generator = np.random.default_rng(choose_seed(seed))
    requests = [replace(request, tables=(asked,)) for asked in request.tables] if separately else [request]
    return Simulation(runs, tuple(row for each in requests for row in _simulate(table, each, costs, runs, generator)))


def _simulate(
    table: Table, request: Request, costs: Sequence[Cost], runs: int, generator: np.random.Generator
) -> Iterator[Simulated]:
    queries, sampler = request.queries, imitation(generator)
    truths, large = true_figures(table, queries, request.unit), large_groups(table, queries, request.unit)
    for cost in costs:
        announce(f"Simulating epsilon {float(cost.epsilon):g}")
        plan = make_plan(queries, request.unit, cost)
        exact = exact_numbers(table, plan)
        draws = [answer(plan, add_all_noise(plan, exact, sampler)).figures for _ in range(runs)]
        for asked, its_queries in request.tables:
            for query in its_queries:
                truth = truths[query]
                estimate, low, high, usable = map(np.array, zip(*(draw[query] for draw in draws), strict=True))
                scale = _lecture_scale(request, query, truth) * len(queries) / float(cost.epsilon)
                shown = truth.value.size == 1 and large[query].all()
                covered = ((low <= truth.value) & (truth.value <= high))[:, np.isfinite(truth.value)]
                yield Simulated(
                    table=asked.name,
                    statistic=query.name,
                    epsilon=float(cost.epsilon),
                    groups=truth.value.size,
                    group_size=float(truth.rows.mean()),
                    truth=_single(truth.value, shown),
                    example=_single(estimate[0], shown),
                    lecture_example=_single(truth.value + scale * generator.laplace(), shown),
                    rmse=root_mean_square(estimate - truth.value),
                    lecture_rmse=root_mean_square(math.sqrt(2) * scale),
                    coverage=float(covered.mean()) if covered.size else None,
                    usable=float(usable.mean()),
                )


def _lecture_scale(request: Request, query: Query, truth: Truth) -> Floats:
    """The sensitivity by the lecture's rule, from the bounds as declared. It has no rule for ratios or quantiles."""
    source = query.tally.amounts[0].source if query.tally.amounts else None
    low, high = request.declared.bounds[source] if isinstance(source, str) else (0, 1)
    most = np.full(truth.rows.shape, request.unit.most_rows(query.tally), float)
    if query.is_total:
        return np.asarray(most * max(abs(low), abs(high)))
    if query.kind in ("ratio", "quantile"):
        return np.full(most.shape, np.nan)
    return np.asarray(most * (high - low) / np.where(truth.rows > 0, truth.rows, np.nan))


def _single(cells: Floats, shown: bool | np.bool_) -> float | None:
    return float(cells.item()) if shown and np.isfinite(cells).all() else None
