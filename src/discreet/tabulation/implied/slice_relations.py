"""Relations among each person's slices, such as their rows of paid cost, fees and incurred cost."""

from collections.abc import Iterator
from itertools import combinations
from typing import NamedTuple

import numpy as np

from discreet.model.arrays import Flags, Floats, Integers
from discreet.model.recodings import FEWEST_PEOPLE_TO_NAME
from discreet.tables.differences import ColumnDifference
from discreet.tabulation.fitting.group_fits import GroupedRows, GroupSample, fit_groups
from discreet.tabulation.fitting.group_relations import GroupRelation, Rival, group_relations
from discreet.tabulation.fitting.linear import linear_relations
from discreet.tabulation.fitting.rates import fit_rate
from discreet.tabulation.implied.slicings import SlicedAmounts

_BY_CHANCE = 2
"""A slice that only so many people of a line have can be given a weight that suits them, whatever it holds."""


class SliceRelation(NamedTuple):
    """The first of its `terms` is the whole, which is expected to be a weighted sum of slices and a fixed amount."""

    terms: Integers
    weights: Floats
    """A row for each line: for each slice, and last for the fixed amount."""
    tolerance: ColumnDifference
    """With the rounding, slack and drift that it allows."""


def slice_relations(sliced: SlicedAmounts, lines: int) -> Iterator[SliceRelation]:
    """Those that hold exactly come first; then those that nearly hold, or whose weights are each line's own."""
    (amounts, line, slices, detail), exact = sliced, list[tuple[Integers, Floats]]()
    for weights, rounding, holds in linear_relations(amounts, fitted=len(slices)):
        if _needs_all(sliced, terms := np.flatnonzero(weights[:-1]), holds):
            unit = weights[terms[0]]
            expected = np.tile(np.eye(len(weights))[terms[0]] - weights / unit, (lines, 1))
            yield SliceRelation(terms, expected, ColumnDifference({}, 0, rounding / abs(unit)))
            exact.append((terms, (amounts @ weights[:-1] + weights[-1]) / unit))
    columns, groupings = list(amounts.T), [GroupedRows.of(0 * line), GroupedRows.of(line)]
    for place, whole in enumerate(columns[: len(slices) - 1]):
        rivals = [Rival(left, len(terms) - 1) for terms, left in exact if terms[0] == place]
        for each in group_relations(whole, columns[place + 1 :], groupings, rivals):
            terms = place + np.r_[0, np.add(each.parts, 1)].astype(np.int64)
            own, group = amounts.T[terms], groupings[each.grouping].group
            holds = each.holds(whole, each.expected(list(own), group))
            expected, by_group = np.zeros((lines, len(columns) + 1)), np.pad(each.weights, ((0, lines), (0, 0)))
            expected[:, [*terms, -1]] = by_group[np.arange(lines) * each.grouping]
            terms = terms[is_needed := _needed_terms(each, own, group)]
            if not is_needed.all() and any(np.array_equal(terms, known) for known, _ in exact):
                continue
            are_later_months = all(fit_rate(whole, columns[at]).following.item() for at in terms[1:])
            # Where one slice is given in more detail, a reader can apply each line's own rate to it.
            is_uneven = each.grouping and len(terms) == 2 and terms[1] < len(slices) and len(set(detail[terms])) > 1
            if is_uneven or (not are_later_months and _needs_all(sliced, terms, holds)):
                slack = each.slack / (2 - each.slack)
                yield SliceRelation(
                    terms, expected, ColumnDifference({}, 0, each.rounding, slack=slack, drift=each.drift)
                )


def _needed_terms(relation: GroupRelation, own: Floats, group: Integers) -> Flags:
    """The whole, which is first in `own`, and each other term without which the relation would fail for many."""
    whole, expected = own[0], relation.expected(list(own), group)
    without = expected - own * relation.weights[group, :-1].T
    fails = relation.holds(whole, expected) & ~np.array([relation.holds(whole, each) for each in without])
    people = np.array([np.bincount(group, each) for each in fails[1:]]).reshape(len(own) - 1, group.max() + 1)
    return np.asarray(np.r_[True, (people * (people > _BY_CHANCE)).sum(axis=1) >= FEWEST_PEOPLE_TO_NAME])


def _needs_all(sliced: SlicedAmounts, terms: Integers, holds: Flags) -> bool:
    """Whether a relation `holds` for many in whom one of its `terms` follows from no single other.

    Two slices are compared as a pair where most of each follows from the other, as equal months do.
    """
    if len(terms) < 3 or terms[1] >= len(sliced.slices):
        return False
    own, line = sliced.amounts[:, terms].T, sliced.line
    follows, lines, sizes = np.zeros(own.shape, np.bool_), GroupedRows.of(line), np.count_nonzero(own, axis=1)
    for pair in map(list, combinations(range(len(own)), 2)):
        new, old = own[pair]
        by_line = fit_groups(new, [old], GroupSample.of(lines, new * old != 0)).exact().is_sure[line]
        for alike in (fit_rate(new, old).is_exact(new, old), by_line):
            follows[pair] |= alike & (2 * np.count_nonzero(alike * new * old) > sizes[pair].max())
    is_needed = holds & ~follows.all(axis=0) & (np.count_nonzero(own, axis=0) > 1)
    return bool(is_needed.sum() >= FEWEST_PEOPLE_TO_NAME)
