"""Bayes' rule for a count of rows, to which each holder of a value adds some or all of their own."""

import numpy as np

from discreet.model.arrays import Flags, Floats, Integers
from discreet.model.kernels import kernel, step

_MOST_EXACTLY = 300
"""In a class of more people, the others' sum is taken to be normal."""
_MOST_STEPS = 3_000_000
"""So it is where holders add only some rows, and the count times the class's rows passes this."""


@kernel
def holding_chances(
    rows: Integers, classes: Integers, groups: Integers, counts: Integers, prior: Floats, rate: Floats, wanted: Flags
) -> Floats:
    """Each person's chance of holding their value, given only its count of rows; or the `prior`, if not `wanted`.

    People stand by class, and within it in groups by value. `classes` and `groups` say where each starts. The value is
    on `counts` of each person's `rows`, and a holder has it on each row with the chance `rate`. A prior is
    under a half.
    """
    chances, everybody, total, squares = prior.copy(), rows, 0, 0
    for group in range(len(groups) - 1):
        start, end = groups[group], groups[group + 1]
        place = np.searchsorted(classes, start, side="right")
        chance, on_row = prior[start], rate[start]
        if start == classes[place - 1]:
            everybody = np.sort(rows[start : classes[place]])
            total, squares = everybody.sum(), (everybody**2).sum()
        if not wanted[start]:
            continue
        count, odds = counts[start:end].sum(), chance / (1 - chance)
        if len(everybody) > _MOST_EXACTLY or (on_row < 1 and count * total > _MOST_STEPS):
            for person in range(start, end):
                own, spread = rows[person], on_row * (1 - on_row)
                excess = count - chance * on_row * (total - own)
                without = chance * ((1 - chance) * on_row**2 * (squares - own**2) + spread * (total - own))
                within = without + spread * own
                ratio = (excess - on_row * own) ** 2 / within - excess**2 / without + np.log(within / without)
                chances[person] = 1 / (1 + np.exp(min(ratio / 2, 50)) / odds)
            continue
        ways = _ways(everybody, count, on_row, odds)
        by_rows = np.full(rows[start:end].max() + 1, -1.0)
        for person in range(start, end):
            own = rows[person]
            if by_rows[own] < 0:
                by_rows[own] = _chance_given(ways, own, on_row, odds)
            chances[person] = by_rows[own]
    return chances


@step
def _ways(everybody: Integers, count: int, rate: float, odds: float) -> Floats:
    """Up to `count`, the weight of the sets of holders whose rows show the value so often. `everybody` is sorted."""
    ways, most, last = np.zeros(count + 1), 0, everybody[0]
    ways[0] = 1
    fewest, added = _added(last, rate, odds)
    for own in everybody:
        if own != last:
            (fewest, added), last = _added(own, rate, odds), own
        most = min(count, most + own)
        for reached in range(most, fewest - 1, -1):
            ways[reached] += _reaching(ways, reached, fewest, added)
    return ways


@step
def _chance_given(ways: Floats, own: int, rate: float, odds: float) -> float:
    """That somebody with `own` rows is a holder, where the count is the last of `ways`."""
    fewest, added = _added(own, rate, odds)
    others, stays = np.zeros(len(ways)), 1 + added[0] * (fewest == 0)
    for reached in range(len(ways)):
        others[reached] = (ways[reached] - _reaching(others, reached, fewest, added)) / stays
    return float(1 - others[-1] / ways[-1])


@step
def _added(rows: int, rate: float, odds: float) -> tuple[int, Floats]:
    """The fewest rows that a holder adds, and the weight of that number and of each above it."""
    if rate == 1:
        return rows, np.full(1, odds)
    steps = np.log(np.arange(rows, 0, -1) / np.arange(1, rows + 1) * rate / (1 - rate))
    return 0, odds * np.exp(rows * np.log(1 - rate) + np.append(0.0, steps.cumsum()))


@step
def _reaching(ways: Floats, reached: int, fewest: int, added: Floats) -> float:
    total = 0.0
    for more in range(min(len(added), reached - fewest + 1)):
        total += added[more] * ways[reached - fewest - more]
    return total
