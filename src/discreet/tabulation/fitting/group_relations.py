"""Relations among columns that only nearly hold, or whose weights differ from group to group of a table.

A closing reserve is about the opening one plus the premiums. Tax is the premium times each region's own rate.
"""

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from discreet.model.arrays import Flags, Floats, Integers
from discreet.tabulation.fitting.group_fits import GroupedRows, GroupFit, GroupSample, fit_groups
from discreet.tabulation.fitting.linear import rounding_of
from discreet.tabulation.fitting.rates import MEDIAN_DEVIATION, SAME_RATE, fit_rate, is_within

_CLOSER = 2
"""One fit improves on another in a group if its spread there is this many times smaller."""
_OFTEN = 0.1
"""A share of the groups that is taken to speak for the rest."""


class GroupRelation(NamedTuple):
    """A column is what is `expected` of it from the `parts`, but for rounding and drift."""

    parts: Sequence[int]
    grouping: int
    weights: Floats
    """A row for each group: for the column itself, each of its `parts`, and a fixed amount.

    A group that has no such relation is expected to be 0. Where many have one, a group that is too small to tell is
    expected to be as it is, so that it is never counted on to cover another.
    """
    rounding: float
    slack: float
    """What is left counts as nothing up to this share of the amount."""
    drift: float
    """The standard deviation of what the `slack` takes, as a share of the amount."""

    def expected(self, amounts: Sequence[Floats], group: Integers) -> Floats:
        """Of the column, which is followed in `amounts` by its `parts`."""
        terms = (self.weights[group, place] * each for place, each in enumerate(amounts))
        return np.asarray(sum(terms, self.weights[group, -1] * np.any(amounts, axis=0)))

    def holds(self, new: Floats, expected: Floats) -> Flags:
        return is_within(new, expected, self.slack, self.rounding)


class Rival(NamedTuple):
    """A relation that is protected already."""

    left: Floats
    """What it leaves of each row's amount."""
    explains: int
    """It accounts for the drift of a relation with up to so many parts, as fees do for that of gross from net."""


class _FittedParts(NamedTuple):
    parts: list[int]
    grouping: int
    group: Integers
    sample: GroupSample
    fit: GroupFit


def group_relations(
    new: Floats,
    others: Sequence[Floats],
    groupings: Sequence[GroupedRows],
    rivals: Sequence[Rival],
    fewest_parts: int = 0,
) -> Iterator[GroupRelation]:
    """The best that gives the `new` amounts exactly; and the best that gives them nearly, with each slack for it.

    The rows are in a random order, and the coarsest of the `groupings` comes first. A relation is passed over if one of
    its `rivals` comes about as close in all the same groups.
    """
    fits, rounding = list[_FittedParts](), 2 * rounding_of(new)[0]
    for place, grouping in enumerate(groupings):
        group, sample = grouping.group, GroupSample.of(grouping, new != 0)
        found = (_FittedParts(parts, place, group, sample, fit) for parts, fit in _candidates(new, others, sample))
        fits += (each for each in found if len(each.parts) >= fewest_parts)

    def closest(candidates: Iterable[_FittedParts]) -> Iterator[tuple[_FittedParts, GroupRelation, Floats]]:
        """The first, unless a later one gives a tenth more of the amounts' digits. With what it expects."""
        best, most = [], 0.0
        for each in candidates:
            holds, is_tried = np.isfinite(each.fit.spread)[:, None], each.sample.can_fit(len(each.parts))
            weights = np.c_[~is_tried & (holds[is_tried].mean() >= _OFTEN), each.fit.weights * holds]
            relation = GroupRelation(each.parts, each.grouping, weights, rounding, SAME_RATE, 0)
            expected = relation.expected([new, *(others[part] for part in each.parts)], each.group)
            misfit = abs(expected / np.where(new, new, np.nan) - 1)[holds[each.group, 0] & (new != 0)]
            if (digits := -np.log(misfit.clip(SAME_RATE, 1)).sum()) > 1.1 * most:
                best, most = [(each, relation, expected)], digits
        return iter(best)

    exact = (each._replace(fit=each.fit.exact()) for each in fits)
    for _, relation, expected in closest(each for each in exact if _is_closer(new, rounding, each, rivals)):
        yield relation
        rivals = [*rivals, Rival(new - expected, len(relation.parts) - 1)]
    drifting = (
        each
        for each in fits
        if each.parts and _is_closer(new, rounding, each, [r for r in rivals if r.explains >= len(each.parts)])
    )
    for each, relation, expected in closest(drifting):
        # The drift is that of all the groups that have any, since a few people's tells little of it.
        holds = np.isfinite(each.fit.spread)
        drifts = holds & ~each.fit.is_exact
        rows = (drifts if (drifts & each.fit.is_sure).any() else holds)[each.group]
        ours, theirs = new[rows], expected[rows]
        for fit in fit_rate(ours, theirs).drifts(ours, theirs):
            near = fit.is_near(ours, theirs) & (ours != 0)
            yield relation._replace(slack=fit.slack.item(), drift=float(np.std(theirs[near] / ours[near])))


def _candidates(new: Floats, others: Sequence[Floats], sample: GroupSample) -> Iterator[tuple[list[int], GroupFit]]:
    """With no other column, with the one that most often moves with it, and with all that are needed."""
    yield [], fit_groups(new, [], sample)
    if not (others and len(sample.groups)):
        return
    rows = next(sample.lots()).rows
    steps = np.sign(np.diff(new[rows])) * (rows[:, 1:] >= 0)
    agreement = [((steps * np.sign(np.diff(each[rows]))).mean(axis=1) ** 4).sum() for each in others]
    yield [first := int(np.argmax(agreement))], fit_groups(new, [others[first]], sample)
    if len(others) > 1 and (fit := fit_groups(new, others, sample)).is_sure.any():
        parts = np.flatnonzero((fit.weights[fit.is_sure, :-1] != 0).mean(axis=0) >= _OFTEN).tolist()
        yield parts, fit if len(parts) == len(others) else fit_groups(new, [others[each] for each in parts], sample)


def _is_closer(new: Floats, rounding: float, candidate: _FittedParts, rivals: Iterable[Rival]) -> bool:
    """Whether it is sure in some groups, and improves on each of the `rivals` in one of those."""
    sample, fit = candidate.sample, candidate.fit
    sure = sample.where(fit.is_sure[sample.groups])
    if not len(sure.groups):
        return False
    size, least = abs(np.where(sure.rows >= 0, new[sure.rows], 1)), np.maximum(fit.spread[sure.groups], SAME_RATE)
    spreads = (sure.typical((abs(each.left[sure.rows]) - rounding) / size) / MEDIAN_DEVIATION for each in rivals)
    return all((each > _CLOSER * least).any() for each in spreads)
