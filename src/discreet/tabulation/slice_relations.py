"""Relations among three or more of each person's slices, such as their rows of paid cost, fees and incurred cost."""

from collections.abc import Iterator
from itertools import combinations
from typing import NamedTuple

import numpy as np

from discreet.model.arrays import Flags, Floats, Integers
from discreet.tables.differences import ColumnDifference
from discreet.tabulation.group_fits import Grouping, GroupSample, fit_groups
from discreet.tabulation.group_relations import Rival, group_relations
from discreet.tabulation.rates import fit_rate
from discreet.tabulation.relations import linear_relations

FEWEST_SLICES = 3
"""The difference of two slices is protected as a pair of alike cells."""
_OFTEN = 0.1


class SliceRelation(NamedTuple):
    """The first of its `terms` is the whole, which is expected to be a weighted sum of slices and a fixed amount."""

    terms: Integers
    weights: Floats
    """A row for each line: for each slice, and last for the fixed amount."""
    tolerance: ColumnDifference
    """With the rounding, slack and drift that it allows."""


def slice_relations(amounts: Floats, line: Integers, lines: int) -> Iterator[SliceRelation]:
    """`amounts` has a column for each slice, the largest first, and a row for each person in each `line`, shuffled.

    Those that hold exactly come first; then those that nearly hold, or whose weights are each line's own.
    """
    exact = list[tuple[Integers, Floats]]()
    for weights, rounding, holds in linear_relations(amounts):
        if len(terms := np.flatnonzero(weights[:-1])) >= FEWEST_SLICES and _needs_all(amounts, terms, holds, line):
            unit = weights[terms[0]]
            expected = np.tile(np.eye(len(weights))[terms[0]] - weights / unit, (lines, 1))
            yield SliceRelation(terms, expected, ColumnDifference({}, 0, rounding / abs(unit)))
            exact.append((terms, (amounts @ weights[:-1] + weights[-1]) / unit))
    columns, groupings = list(amounts.T), [Grouping.of(0 * line), Grouping.of(line)]
    for place, whole in enumerate(columns[:-2]):
        rivals = [Rival(left, len(terms) - 1) for terms, left in exact if terms[0] == place]
        for each in group_relations(whole, columns[place + 1 :], groupings, rivals):
            terms = place + np.r_[0, np.add(each.parts, 1)].astype(np.int64)
            own = list(amounts.T[terms])
            # A later month follows from the first anyway.
            if len(terms) >= FEWEST_SLICES and not all(fit_rate(whole, part).following.item() for part in own[1:]):
                holds = each.holds(whole, each.expected(own, groupings[each.grouping].group))
                if _needs_all(amounts, terms, holds, line):
                    expected, by_group = np.zeros((lines, len(columns) + 1)), np.pad(each.weights, ((0, lines), (0, 0)))
                    expected[:, [*terms, -1]] = by_group[np.arange(lines) * each.grouping]
                    slack = each.slack / (2 - each.slack)
                    tolerance = ColumnDifference({}, 0, each.rounding, slack=slack, drift=each.drift)
                    yield SliceRelation(terms, expected, tolerance)


def _needs_all(amounts: Floats, terms: Integers, holds: Flags, line: Integers) -> bool:
    """Whether a relation often `holds` where one of its `terms` follows from no single other, as equal months do."""
    own, lines = amounts[:, terms].T, Grouping.of(line)
    follows = np.zeros(own.shape, np.bool_)
    for pair in combinations(range(len(own)), 2):
        new, old = own[list(pair)]
        overall = fit_rate(new, old).is_exact(new, old)
        by_line = fit_groups(new, [old], GroupSample.of(lines, new * old != 0)).exact().is_sure
        follows[list(pair)] |= (overall & (2 * (overall & (new != 0)).sum() > np.count_nonzero(new * old))) | by_line[
            line
        ]
    is_needed = holds & ~follows.all(axis=0) & (np.count_nonzero(own, axis=0) >= FEWEST_SLICES)
    return bool(is_needed.sum() > _OFTEN * (np.count_nonzero(amounts, axis=1) >= FEWEST_SLICES).sum())
