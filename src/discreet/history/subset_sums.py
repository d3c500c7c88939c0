"""Bayes' rule for a count that is the sum of some people's numbers of rows."""

import numpy as np

from discreet.model.arrays import Flags, Floats, Integers
from discreet.model.kernels import kernel

_MOST_EXACTLY = 300
"""In a class of more people, the others' sum is taken to be normal."""


@kernel
def holding_chances(rows: Integers, classes: Integers, groups: Integers, prior: Floats, wanted: Flags) -> Floats:
    """Each person's chance of holding their value, given only its count of rows; or the `prior`, if not `wanted`.

    People stand by class, and within it in groups by value. `classes` and `groups` say where each starts. A prior is
    under a half.
    """
    chances = prior.copy()
    for group in range(len(groups) - 1):
        start, end = groups[group], groups[group + 1]
        place = np.searchsorted(classes, start, side="right")
        everybody, chance = rows[classes[place - 1] : classes[place]], prior[start]
        if start == classes[place - 1]:
            total, squares = everybody.sum(), (everybody**2).sum()
        if not wanted[start]:
            continue
        count, odds = rows[start:end].sum(), chance / (1 - chance)
        if len(everybody) > _MOST_EXACTLY:
            for person in range(start, end):
                own = rows[person]
                excess, variance = count - chance * (total - own), chance * (1 - chance) * (squares - own**2)
                chances[person] = 1 / (1 + np.exp(own * (own / 2 - excess) / variance) / odds)
            continue
        ways = np.zeros(count + 1)  # the weight of the sets of people whose rows come to each sum
        ways[0] = 1
        for own in everybody:
            for reached in range(count, own - 1, -1):
                ways[reached] += odds * ways[reached - own]
        for person in range(start, end):
            own, without = rows[person], 0.0
            for reached in range(count % own, count - own + 1, own):
                without = ways[reached] - odds * without
            chances[person] = odds * without / ways[count]
    return chances
