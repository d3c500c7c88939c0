"""Find, with a stated part of the budget, what was not declared: groups, bands, bounds, and the caps on a person.

Each search is a noisy histogram in which a person weighs one row. One that leaves a cap or a bound in doubt is drawn
again, out of what the figures would have had. Each step and its share depend on the data only through earlier noisy
steps, and the shares always come to one, so the whole costs epsilon (Rogers, Roth, Ullman and Vadhan, 2016).
"""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import cache, partial
from typing import Literal, NamedTuple, Self

from discreet.dp.answers import Excesses, exact_numbers
from discreet.dp.noise import Noise, Sampler
from discreet.dp.partitions import PartitionSelection
from discreet.dp.plan import MOST_NUMBERS, PrivacyCost, numbers_needed
from discreet.dp.ranges import (
    OCTAVES,
    ROUND_NUMBERS,
    FittedTail,
    NoisyHistogram,
    bounds_in_doubt,
    cap_edges,
    cap_in_doubt,
    find_bands,
    find_cap,
    find_mean,
    fit_tails,
)
from discreet.dp.table_queries import STAND_IN_BOUNDS, FoundDomain
from discreet.dp.usability import CappingLoss, Excess
from discreet.dp.workload import Workload
from discreet.model.arrays import Floats
from discreet.model.errors import InputError, Option, Remedy
from discreet.model.tallies import ContributionBound
from discreet.tables.histograms import label_weights, rows_per_person, value_weights
from discreet.tables.table import Table

USUAL_DELTA = Fraction(1, 10**7)
"""For finding groups, where no delta is given: a hundredth of a population's usual total."""

_SHARE, _SHARE_FOR_GROUPS, _MOST_SHARE = Fraction(1, 10), Fraction(1, 5), Fraction(1, 3)
_REDRAW, _MOST_WITH_REDRAWS = 2, Fraction(3, 5)
"""A second histogram has this many times the share of the first, while the searches together stay within the most."""


class Sought(NamedTuple):
    what: Literal["rows", "weights", "groups", "bands", "bounds"]
    column: str


class ExactTotals:
    """The passes over one table. Each is made once, however many times a simulation draws its noise."""

    def __init__(self, table: Table) -> None:
        self.labels = cache(partial(label_weights, table))
        self.values = cache(partial(value_weights, table))
        self.rows_per_person = cache(partial(rows_per_person, table))
        self.of_plan = cache(partial(exact_numbers, table))


class SearchResult(NamedTuple):
    domain: FoundDomain
    lost: CappingLoss
    excesses: Excesses
    search: "DomainSearch"
    """With the shares that were spent."""


@dataclass(frozen=True)
class DomainSearch:
    workload: Workload
    shares: dict[Sought, Fraction]
    """Of epsilon."""
    cost: PrivacyCost
    """Of the whole release."""

    @classmethod
    def of(cls, workload: Workload, cost: PrivacyCost) -> Self:
        if workload.undeclared and not cost.delta:
            raise InputError(
                f'The groups of "{workload.undeclared[0]}" are not declared, and finding them needs a delta.',
                Remedy("List them, band them, or give {}.", Option("delta", 1e-7)),
            )
        unit = workload.unit
        sought = [Sought("rows", unit.person)] if unit.person else []
        sought += [Sought("weights", unit.weight)] if unit.weight else []
        sought += [Sought("bands", column) for column in workload.unbanded]
        sought += [Sought("bounds", column) for column in sorted({*workload.unbounded, *workload.loosely_bounded})]
        shares = dict.fromkeys(sought, _SHARE) | {
            Sought("groups", name): _SHARE_FOR_GROUPS for name in workload.undeclared
        }
        excess = max(Fraction(1), sum(shares.values(), Fraction(0)) / _MOST_SHARE)
        return cls(workload, {each: share / excess for each, share in shares.items()}, cost)

    @property
    def rest(self) -> PrivacyCost:
        """What is left for the figures. Finding groups takes all of delta."""
        epsilon = self.cost.epsilon * (1 - sum(self.shares.values()))
        return PrivacyCost(epsilon) if self.workload.undeclared else PrivacyCost(epsilon, self.cost.delta)

    def selection(self, column: str) -> PartitionSelection:
        epsilon, delta = self.cost.epsilon * self.shares[Sought("groups", column)], self.cost.delta
        return PartitionSelection.costing(
            self.workload.unit.person, PrivacyCost(epsilon, delta / len(self.workload.undeclared))
        )

    def find(self, exact: ExactTotals, sampler: Sampler) -> SearchResult:
        workload, person, spent = self.workload, self.workload.unit.person, dict(self.shares)

        def histogram(
            sought: Sought, edges: Floats, in_doubt: Callable[[NoisyHistogram], bool] | None = None
        ) -> NoisyHistogram:
            if sought.what == "rows":
                counts, one = exact.rows_per_person(sought.column), 1
            else:
                where = workload.shared_filter(sought.column) if sought.what == "bounds" else ()
                counts, one = exact.values(sought.column, person, where), ContributionBound(person).full_weight

            def draw(share: Fraction) -> NoisyHistogram:
                noise = Noise.costing("Laplace", one, self.cost.epsilon * share)
                return NoisyHistogram.draw(counts, edges, one, noise, sampler)

            first, more = draw(self.shares[sought]), _REDRAW * self.shares[sought]
            if not (in_doubt and in_doubt(first)) or sum(spent.values()) + more > _MOST_WITH_REDRAWS:
                return first
            spent[sought] += more
            return draw(more)

        found, lost = FoundDomain(), CappingLoss()
        for sought in (each for each in self.shares if each.what in ("rows", "weights")):
            whole = sought.what == "rows"
            declared = workload.max_rows if whole else workload.max_weight
            in_doubt = partial(cap_in_doubt, limit=declared, whole=whole)
            cap, its = find_cap(histogram(sought, cap_edges(declared, whole=whole), in_doubt), declared, whole=whole)
            found = replace(found, max_rows=int(cap)) if whole else replace(found, max_weight=cap)
            lost = CappingLoss(lost.likely + its.likely, lost.most + its.most)
        bands = {name: find_bands(histogram(Sought("bands", name), ROUND_NUMBERS)) for name in workload.unbanded}
        found = self._with_groups(replace(found, bands=bands), exact, sampler)
        excesses: dict[tuple[str, int], Excess] = {}
        for sought in (each for each in self.shares if each.what == "bounds"):
            column, octaves = sought.column, histogram(sought, OCTAVES, bounds_in_doubt)
            tails = fit_tails(octaves)
            bounds = self._bounds(found, column, tails)
            means = {**found.means, column: mean} if (mean := find_mean(octaves)) else found.means
            found = replace(found, bounds={**found.bounds, column: bounds}, means=means)
            declared_bounds = workload.declared.bounds.get(column, ())
            for side, bound in zip((-1, 1), bounds, strict=True):
                excess = tails[side].excess(side * bound) if side in tails and side * bound > 0 else Excess()
                excesses[column, side] = excess._replace(is_found=bound not in declared_bounds)
            if not (tails or declared_bounds):
                excesses[column, 1] = Excess(math.inf, is_found=True)
        return SearchResult(found, lost, excesses, replace(self, shares=spent))

    def _with_groups(self, found: FoundDomain, exact: ExactTotals, sampler: Sampler) -> FoundDomain:
        """If the tables would be too large, the labels with the lowest noisy counts go."""
        passed = {}
        for column in self.workload.undeclared:
            selection = self.selection(column)
            passed[column] = selection.select(exact.labels(column, self.workload.unit.person, selection.least), sampler)
        while passed:
            found = replace(found, values={column: list(counts) for column, counts in passed.items()})
            if numbers_needed(self.workload.with_found(found).queries) <= MOST_NUMBERS:
                break
            longest = max(passed, key=lambda column: len(passed[column]))
            counts = passed[longest]
            kept = set(sorted(counts, key=counts.__getitem__)[(len(counts) + 3) // 4 :])
            passed[longest] = {label: count for label, count in counts.items() if label in kept}
        return found

    def _bounds(self, found: FoundDomain, column: str, tails: Mapping[int, FittedTail]) -> tuple[float, float]:
        """Bias and noise balance where the people beyond a bound number about the noise in a count of them."""
        queries = self.workload.with_found(found).queries
        cells = max(math.prod(query.shape) for query in queries if column in query.measured_columns)
        measurements = len({amount.source for query in queries for amount in query.tally.amounts}) or 1
        beyond = math.sqrt(max(cells, 1)) * measurements / float(self.rest.epsilon)
        low, high = (side * tails[side].clamp(beyond) if side in tails else 0.0 for side in (-1, 1))
        if declared := self.workload.declared.bounds.get(column):
            # Only a side that shows people is drawn in by itself. The other comes no nearer to zero than that one.
            bounds = max(declared[0], low or -(high or math.inf)), min(declared[1], high or -(low or -math.inf))
        else:
            bounds = low, high
        return bounds if bounds[0] < bounds[1] else declared or STAND_IN_BOUNDS
