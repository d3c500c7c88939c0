"""Which associations a synthetic table kept. Only the names of columns come out, and no figure."""

from typing import NamedTuple

import numpy as np
import polars as pl

from discreet.model.arrays import Integers
from discreet.model.holders import FEWEST_PEOPLE_TO_NAME
from discreet.synthesis.columns.raw import GROUPS, RawColumn
from discreet.synthesis.people import People
from discreet.synthesis.structure.order import chi_squared

ROWS_COMPARED = 20_000
_CLEAR = 6
"""Standard deviations above chance. A pair's place in the lists then rests on many people."""
_WEAKEST = 0.1
"""Cohen's small effect, as the root of chi-squared over the rows."""
_KEPT = 0.75


class AssociationsKept(NamedTuple):
    """Pairs that clearly go together in the real rows, the strongest first."""

    kept: list[tuple[str, str]]
    weakened: list[tuple[str, str]]
    """Under three quarters of their strength is left."""


def compare_associations(
    real: pl.DataFrame, synthetic: pl.DataFrame, person: Integers, people: int
) -> AssociationsKept:
    """Both have the same columns, and rows of equal weight. `person` is of each real row; they are worth `people`."""
    both = pl.concat([real, synthetic], how="vertical_relaxed")
    whose = np.append(np.unique(person, return_inverse=True)[1] + len(synthetic), np.arange(len(synthetic)))
    everybody = People(whose, np.ones(len(both)), FEWEST_PEOPLE_TO_NAME)
    groups = np.array([RawColumn.of(column, everybody).grouped(GROUPS, len(both)) for column in both])
    (found, freedom), (made, made_freedom) = chi_squared(groups[:, : len(real)]), chi_squared(groups[:, len(real) :])
    worth = min(people, len(real))
    strength = np.sqrt((found / len(real) - freedom / worth).clip(0))
    left = np.sqrt((made - made_freedom).clip(0) / len(synthetic))
    is_clear = (strength**2 * worth > _CLEAR * np.sqrt(2 * freedom)) & (strength > _WEAKEST)
    result = AssociationsKept([], [])
    for later, earlier in np.argwhere(is_clear)[np.argsort(-strength[is_clear], kind="stable")]:
        is_kept = left[later, earlier] >= _KEPT * strength[later, earlier]
        (result.kept if is_kept else result.weakened).append((both.columns[earlier], both.columns[later]))
    return result
