"""Numbers that only one person holds, found in the release: all of them, and the extremes by themselves."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from discreet.evaluation.columns import AlignedColumn, Array
from discreet.evaluation.comparison import Comparison, size
from discreet.evaluation.copies.excess import MARGIN, clearest_excess, excess
from discreet.evaluation.copies.grids import resolution, spacing
from discreet.evaluation.judging import MeasuredGap
from discreet.evaluation.privacy.outcomes import FEW, AttackContext
from discreet.model.holders import FEWEST_PEOPLE_TO_NAME

_FEWEST_VALUES = 20
_EXTREMES = (1, 5, 20)
_VALUES_IN_THE_TAIL = 200
_OUTERMOST = 10
_NEIGHBOURS = 5
_MARGIN_ON_TIES = 1.5
"""Smaller than `MARGIN`, since the exact test already allows for the error in the real table's count."""


def repeated_values(context: AttackContext) -> list[MeasuredGap]:
    """Members' own numbers in the release, against real people's ties and the fineness of the grid."""
    comparison = context.comparison
    draws = size(comparison.synthetic) / comparison.real_people
    gaps = []
    for column, holders, is_members, made in _numbers(comparison):
        is_lone = (holders == 1) & is_members
        if is_lone.sum() >= _FEWEST_VALUES:
            values = column.levels.values
            step = np.maximum(resolution(column, values[is_lone]), np.diff(values).min())
            by_grid = -np.expm1(
                -MARGIN * step / spacing(column)[is_lone] * size(comparison.synthetic) / column.real_rows
            )
            # Each value that two people hold was drawn twice while just one other held it (Good and Turing).
            own = int((holders == 2).sum()), _MARGIN_ON_TIES * 2 * draws * is_lone.sum() / (holders == 1).sum()
            gap = excess(column.name, int(np.isin(values[is_lone], made).sum()), float(by_grid.sum()), own)
            gaps.append(replace(gap, columns=[column.name]))
    return gaps


def extreme_values(context: AttackContext) -> list[MeasuredGap]:
    """The most extreme people are the easiest to recognise, and too few to move a test of everybody."""
    comparison = context.comparison
    draws = size(comparison.synthetic) / comparison.real_people
    gaps = []
    for column, holders, is_members, made in _numbers(comparison):
        for side, direction in (("highest", -1), ("lowest", 1)):
            tail = np.arange(len(holders))[::direction][:_VALUES_IN_THE_TAIL]
            if len(made) <= _NEIGHBOURS or not _thins_out(column.levels.values[tail]):
                continue
            extremes = tail[is_members[tail]][: max(_EXTREMES)]
            chances, is_attacked = _chances(column, extremes, made, holders[tail], draws), holders[extremes] <= FEW
            for count in _EXTREMES:
                if len(attacked := np.sort(chances[:count][is_attacked[:count]])):
                    subject = f"the {side} value" if count == 1 else f"the {count} {side} values"
                    gap = clearest_excess(f"{subject} of {column.name}", len(attacked) * attacked)
                    gaps.append(replace(gap, columns=[column.name]))
    return gaps


def _numbers(comparison: Comparison) -> Iterator[tuple[AlignedColumn, Array, Array, Array]]:
    """Each column of many numbers or dates, each value's holders, whether one is a member, and the released values."""
    for column in comparison.columns.values():
        count, real = len(column.levels.values), comparison.real
        if column.kind != "category" and count >= _FEWEST_VALUES:
            level = column.level(real)
            is_members = np.bincount(level[comparison.train], minlength=count + 3)[1:-2] > 0
            yield column, comparison.count_holders(level, real, count + 3)[1:-2], is_members, column.released


def _thins_out(inwards: Array) -> bool:
    """Values that crowd against a limit, as small amounts do against zero, are near each other by nature."""
    steps = np.abs(np.diff(inwards))
    return bool(steps[:_OUTERMOST].mean() > steps[_OUTERMOST:].mean())


def _chances(column: AlignedColumn, extremes: Array, made: Array, holders: Array, draws: float) -> Array:
    """For each extreme, the chance of a synthetic value as near as the nearest, given where the next few lie."""
    values = column.levels.values[extremes]
    around = np.searchsorted(made, values)[:, None] + np.arange(-_NEIGHBOURS - 1, _NEIGHBOURS + 1)
    distances = np.abs(made.take(around, mode="clip") - values[:, None])
    distances = np.sort(np.where((around >= 0) & (around < len(made)), distances, np.inf), axis=1)
    step = resolution(column, values)
    nearness = np.minimum(np.maximum(distances[:, 0], step / 2) / distances[:, _NEIGHBOURS], 1)
    # Where real people tie, as in a price list, so will a fair release. Ties too rare to be seen are allowed for too,
    # except at the very end, which a generator that clips to the real range gives away.
    ties = ((holders > 1) & (holders < FEWEST_PEOPLE_TO_NAME)).sum() + (np.arange(len(values)) > 0)
    by_ties = -np.expm1(-MARGIN * 2 * draws * ties / max((holders == 1).sum(), 1))
    return np.asarray(np.maximum(1 - (1 - nearness) ** _NEIGHBOURS, by_ties))
