"""Tests, means and limits that rest on nearly everybody.

Whatever is decided for a whole table shows in all that is made from it. If one odd person could change the decision,
a reader would learn that they are in the table. `person` says whose each row is.
"""

import math

import numpy as np

from discreet.model.arrays import Flags, Floats, Integers, distinct
from discreet.model.holders import FEWEST_PEOPLE_TO_NAME, highest_of_each
from discreet.model.rounding import round_steps

MOST_OUTLIERS = 4
"""The people at either end of a column who may lie anywhere, and change no choice that is made about it."""


def most_exceptions(among: int) -> int:
    """Too few to be modelled, and a small part of the whole."""
    return min(FEWEST_PEOPLE_TO_NAME - 1, among // 10)


def are_exceptions(rows: Flags, person: Integers, share: float = 0.0) -> bool:
    """Whether these rows are those of a few people among many, or at most `share` of all, each person counting once."""
    sizes, whose = np.bincount(person), person[rows]
    everybody = int(np.count_nonzero(sizes))
    is_few = len(distinct(whose)) <= most_exceptions(everybody)
    return bool(is_few or (1 / sizes[whose]).sum() <= share * everybody)


def winsorised(values: Floats, person: Integers) -> Floats:
    """With the outliers at each end pulled in to the next person's value."""
    low, high = (side * highest_of_each(side * values, person, MOST_OUTLIERS + 1)[-1] for side in (-1, 1))
    return values.clip(low, high) if low <= high else values


def rounded_limit(highest: Floats) -> float:
    """About the top of the `highest` people's values, which fall: the mean of the third to the seventh, rounded down.

    Rows that reach a limit show it exactly, and a reader who knew four of the five would work out the fifth. So it is
    a multiple of a round step, which is a fifth to a half of its lead over the last of the `highest`.
    """
    mean = float(highest[2:7].mean())
    if highest[2] == highest[-1] or (half := (mean - highest[-1]) / 2) <= 0:
        return float(highest[-1])
    step = max((each for each in round_steps(half) if each <= half), default=half)
    return math.floor(mean / step) * step
