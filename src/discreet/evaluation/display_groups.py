"""Groups of a column's values that may be shown: never a rare label, a minimum or a maximum."""

import math
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from discreet.evaluation.columns import MISSING, AlignedColumn, Array
from discreet.evaluation.comparison import Comparison
from discreet.model.holders import highest_of_each
from discreet.model.recodings import FEWEST_PEOPLE_TO_NAME, Bands
from discreet.model.rounding import round_steps
from discreet.model.wording import exact

RARE, OTHER, BLANK = "(rare)", "(all others)", "(missing)"

_GRID_STEPS = 16
_FEW_NUMBERS = 12
_BANDS = 5
_LARGEST_POOLED_SHARE = 0.01


class DisplayGroups(NamedTuple):
    of_code: Array
    labels: tuple[str, ...]


def pool_rare_labels(comparison: Comparison) -> Comparison:
    """A careful generator pools rare categories, so for fidelity and utility they are all one, under whatever label."""
    columns = comparison.each(lambda column: _pooled(column, comparison) if column.kind == "category" else column)
    return replace(comparison, columns=columns)


def is_discrete(column: AlignedColumn) -> bool:
    return column.kind == "category" or (column.kind == "number" and len(column.levels.values) <= _FEW_NUMBERS)


def commonest_values(column: AlignedColumn, comparison: Comparison, most: int) -> DisplayGroups:
    """The commonest values that enough people hold, then all the others, then missing."""
    values, counts, level = column.levels
    holders = _holders_of_levels(column, comparison)[1 : len(values) + 1]
    chosen = np.argsort(-counts, kind="stable")
    chosen = chosen[holders[chosen] >= FEWEST_PEOPLE_TO_NAME][:most]
    if column.kind == "category":
        labels = [column.labels[int(code)] for code in values[chosen]]
    else:
        chosen.sort()
        labels = [exact(float(value)) for value in values[chosen]]
    group = np.full(len(values) + 3, len(chosen))
    group[chosen + 1] = np.arange(len(chosen))
    group[-1] += 1
    return DisplayGroups(group[level], (*labels, OTHER, BLANK))


def rating_groups(column: AlignedColumn, comparison: Comparison) -> DisplayGroups:
    """A few levels, or bands between round numbers."""
    real = column.values(comparison.train)
    grid = round_grid(real, comparison) if not is_discrete(column) else None
    if grid is None:
        return commonest_values(column, comparison, _FEW_NUMBERS)
    wanted = np.quantile(real[real != MISSING], np.arange(1, _BANDS) / _BANDS)
    edges = np.unique(grid[np.abs(grid[:, None] - wanted).argmin(axis=0)])
    of_code = np.searchsorted(edges, column.distinct) + (column.distinct == MISSING)
    return DisplayGroups(of_code, (*Bands(tuple(edges.tolist())).labels, BLANK))


def round_grid(real: Array, comparison: Comparison) -> Array | None:
    """Evenly spaced round numbers among the training rows' values, with enough people beyond to hide each extreme."""
    low, high = -_reached_by_enough(-real, comparison), _reached_by_enough(real, comparison)
    if not low < high:
        return None
    rough = (high - low) / _GRID_STEPS
    step = min(round_steps(rough), key=lambda each: abs(math.log(each / rough)))
    if (real == np.rint(real)).all():
        step = max(step, 1)
    grid = np.round(
        np.arange(math.ceil(low / step), math.floor(high / step) + 1) * step, max(0, -math.floor(math.log10(rough)))
    )
    return grid if len(grid) > 1 else None


def _reached_by_enough(real: Array, comparison: Comparison) -> float:
    """The highest value that enough people of the training table reach. It is one person's, so it is never shown."""
    return float(highest_of_each(np.where(np.isfinite(real), real, -np.inf), comparison.people[comparison.train])[-1])


def _holders_of_levels(column: AlignedColumn, comparison: Comparison) -> Array:
    train = comparison.train
    return comparison.count_holders(column.level(train), train, len(column.levels.values) + 3)


def _pooled(column: AlignedColumn, comparison: Comparison) -> AlignedColumn:
    values, counts, level = column.levels
    is_kept = _holders_of_levels(column, comparison)[1:-2] >= FEWEST_PEOPLE_TO_NAME
    is_released = column.is_level_released
    if is_released[-2]:
        # The generator has a label of its own, and may have drawn its line higher than ours.
        is_kept &= is_released[1:-2] | (counts > _LARGEST_POOLED_SHARE * column.real_rows)
    kept = int(is_kept.sum())
    code = np.concatenate([[kept], np.where(is_kept, np.cumsum(is_kept) - 1, kept), [kept, MISSING]])
    labels = (*(column.labels[int(value)] for value in values[is_kept]), RARE)
    return column.recoded(code[level], labels)
