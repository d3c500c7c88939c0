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
_NEARLY_ALL = 0.9


class SliceRelation(NamedTuple):
    """The first of its `terms` is the whole, which is expected to be a weighted sum of slices and a fixed amount."""

    terms: Integers
    weights: Floats
    """A row for each line: for each of all the terms, and last for the fixed amount."""
    tolerance: ColumnDifference
    """With the rounding, slack and drift that it allows."""
    sizes: Floats
    """What each of its `terms` comes to where it holds."""


def slice_relations(sliced: SlicedAmounts, lines: int) -> Iterator[SliceRelation]:
    """Those that hold exactly come first; then those that nearly hold, or whose weights are each line's own."""
    (amounts, line, _), exact = sliced, list[tuple[Integers, Floats]]()
    for weights, rounding, holds in linear_relations(amounts):
        if _needs_all(sliced, terms := np.flatnonzero(weights[:-1]), holds):
            unit = weights[terms[0]]
            expected = np.tile(np.eye(len(weights))[terms[0]] - weights / unit, (lines, 1))
            sizes = abs(amounts[holds][:, terms] * weights[terms]).sum(axis=0)
            yield SliceRelation(terms, expected, ColumnDifference({}, 0, rounding / abs(unit)), sizes)
            exact.append((terms, (amounts @ weights[:-1] + weights[-1]) / unit))
    groupings = [GroupedRows.of(0 * line), GroupedRows.of(line)]
    for place, whole in enumerate(amounts.T[:-1]):
        rivals = [Rival(left, len(terms) - 1) for terms, left in exact if terms[0] == place]
        for each in group_relations(whole, list(amounts.T[place + 1 :]), groupings, rivals):
            terms = place + np.r_[0, np.add(each.parts, 1)].astype(np.int64)
            own, group = amounts.T[terms], groupings[each.grouping].group
            holds = each.holds(whole, each.expected(list(own), group))
            expected = np.zeros((lines, amounts.shape[1] + 1))
            expected[:, [*terms, -1]] = np.pad(each.weights, ((0, lines), (0, 0)))[np.arange(lines) * each.grouping]
            terms = terms[is_needed := _needed_terms(each, own, group)]
            is_known = not is_needed.all() and any(np.array_equal(terms, known) for known, _ in exact)
            if not is_known and _is_more_than_a_pair(sliced, terms, holds, is_by_line=each.grouping > 0):
                slack, sizes = each.slack / (2 - each.slack), abs(amounts[holds][:, terms]).sum(axis=0)
                tolerance = ColumnDifference({}, 0, each.rounding, slack=slack, drift=each.drift)
                yield SliceRelation(terms, expected, tolerance, sizes)


def _is_more_than_a_pair(sliced: SlicedAmounts, terms: Integers, holds: Flags, *, is_by_line: bool) -> bool:
    """Whether a fitted relation gives a reader more than the comparison of two alike cells does."""
    named, (whole, *parts) = [sliced.terms[at] for at in terms], sliced.amounts.T[terms]
    is_one_column = len({each.column for each in named}) == 1
    if is_by_line and is_one_column and len(named) == len({each.detail for each in named}) == 2:
        return True  # each line's own rate can be applied to the slice that is given in more detail
    if is_one_column and all(fit_rate(whole, each).following.item() for each in parts):
        return False  # as with months that drift
    # Where slices are equal, as they are once a claim is closed, each line can give them any weights.
    is_copy = is_by_line and len(parts) > 1 and (parts == whole).any(axis=0)[holds & (whole != 0)].mean() > _NEARLY_ALL
    return not is_copy and _needs_all(sliced, terms, holds)


def _needed_terms(relation: GroupRelation, own: Floats, group: Integers) -> Flags:
    """The whole, which is first in `own`, and each other term without which the relation would fail for many."""
    whole, expected = own[0], relation.expected(list(own), group)
    without = expected - own * relation.weights[group, :-1].T
    fails = relation.holds(whole, expected) & ~np.array([relation.holds(whole, each) for each in without])
    people = np.array([np.bincount(group, each) for each in fails[1:]]).reshape(len(own) - 1, group.max() + 1)
    return np.asarray(np.r_[True, (people * (people > _BY_CHANCE)).sum(axis=1) >= FEWEST_PEOPLE_TO_NAME])


def _follows_in_its_slice(sliced: SlicedAmounts, place: int, column: str) -> bool:
    """Whether most of one term follows from the same slice of another `column`, as a tax does from its premium."""
    new, own = sliced.amounts[:, place], sliced.terms[place].classes
    beside = (at for at, each in enumerate(sliced.terms) if each.column == column and (each.classes == own).all())
    return any(_are_alike(new, old, fit_rate(new, old).is_exact(new, old)) for old in sliced.amounts.T[list(beside)])


def _are_alike(new: Floats, old: Floats, follows: Flags) -> bool:
    return bool(2 * np.count_nonzero(follows * new * old) > max(np.count_nonzero(new), np.count_nonzero(old)))


def _needs_all(sliced: SlicedAmounts, terms: Integers, holds: Flags) -> bool:
    """Whether a relation `holds` for many in whom one of its `terms` follows from no single other.

    Two slices are compared as a pair where most of each follows from the other, as equal months do. A relation among
    the columns of one slice is one among `columns`.
    """
    named = [sliced.terms[at] for at in terms]
    if all((each.classes == named[0].classes).all() for each in named):
        return False
    own, line = sliced.amounts[:, terms].T, sliced.line
    if len(terms) == 2:
        return named[0].column != named[1].column and not _follows_in_its_slice(sliced, terms[0], named[1].column)
    follows, lines = np.zeros(own.shape, np.bool_), GroupedRows.of(line)
    for pair in map(list, combinations(range(len(own)), 2)):
        new, old = own[pair]
        by_line = fit_groups(new, [old], GroupSample.of(lines, new * old != 0)).exact().is_sure[line]
        for alike in (fit_rate(new, old).is_exact(new, old), by_line):
            follows[pair] |= alike & _are_alike(new, old, alike)
    is_needed = holds & ~follows.all(axis=0) & (np.count_nonzero(own, axis=0) > 1)
    return bool(is_needed.sum() >= FEWEST_PEOPLE_TO_NAME)
