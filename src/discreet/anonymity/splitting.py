"""Split a safe group into safe parts, in a way that tells a reader who knows the method as little as it can.

Parts that cannot stand alone are pooled, and so is whoever would stand out in their part. A pool that is too small,
or in which somebody stands out, borrows people who are like them. It draws them at random, never by their sensitive
values: else the value that the borrowed rows lack would be that of the person being hidden. A part that would expose
a value is pooled with whole safe parts, and with as many people again, so that it is not the only one that could have
been the cause.

Units stand in the order of their person's draw, so one person's units are side by side.
"""

import numpy as np

from discreet.anonymity.constraints import COVER, NEED, ClassConstraints, TieArrays
from discreet.anonymity.judging import CONSPICUOUS, EXPOSED, SAFE, count_people, judge, lacking_cover
from discreet.anonymity.units import Units
from discreet.model.arrays import Flags, Floats, Integers
from discreet.model.kernels import kernel, step
from discreet.risk.certainty import ROUNDING

_DECOYS = 2
_DECOY_SIZES = (2, 15)
"""How many times larger or smaller a decoy may be: the nearer first. Losing a still larger one would cost too much."""


@step
def split(members: Integers, part: Integers, units: Units, constraints: ClassConstraints, held: Floats) -> Flags:
    """Which members go to the pool. `part` numbers the others' parts from 1; those in part 0 must go."""
    parts, k, size = part.max() + 1, constraints.k, len(members)
    order, starts = by_part(part, parts)
    pooled, chosen = np.zeros(size, np.bool_), np.zeros(size, np.int64)
    people, exposed = np.zeros(parts, np.int64), np.zeros(parts, np.int64)  # a part in the pool has no people
    changed, wanted = np.ones(parts, np.int64), 0
    while True:
        for each in range(1, parts):
            verdict, places = CONSPICUOUS if changed[each] else SAFE, order[starts[each] : starts[each + 1]]
            while verdict == CONSPICUOUS:
                own = _those(members, places, pooled, False, chosen)
                verdict, count = judge(own, units, constraints, held), count_people(own, units)
                people[each], exposed[each] = count * (verdict == SAFE), count * (verdict == EXPOSED)
                if verdict == CONSPICUOUS:
                    _pool_conspicuous(own, members, places, units, constraints.ties, pooled)
        if not wanted:
            if exposed.max():
                _pool_decoys(part, people, exposed)
            wanted = max(k, 2 * exposed.sum())
        spare, left = 0, 0
        for each in range(parts):
            spare, left = spare + max(people[each] - k, 0), left + people[each]
        for place in range(size):
            pooled[place] |= people[part[place]] == 0
        pool = _those(members, np.arange(size), pooled, True, chosen)
        have = count_people(pool, units)
        if not (len(pool) and left) or (have >= wanted and judge(pool, units, constraints, held) == SAFE):
            return pooled
        alike, missed = _look_alikes(pool, members, pooled, units, constraints.ties)
        if missed:  # somebody who has no cover at all gets a whole class of their like
            lacking = max(int(missed * (k - 1) / (constraints.ties.suspects - 1)), 1, k - have)
        else:
            wanted = wanted if have < wanted else 2 * have
            lacking = wanted - have
        changed = _borrow(members, part, units, people, k, lacking * (spare >= lacking), alike, pooled)
        if not changed.max():
            _pool_smallest(part, alike, people, lacking - spare)


@step
def _pool_conspicuous(
    own: Integers, members: Integers, places: Integers, units: Units, ties: TieArrays, pooled: Flags
) -> None:
    """Those at `places` who need more cover than `own` gives."""
    lacking, most = lacking_cover(own, units, ties)
    for tie in range(ties.leaf.shape[1]):
        for clue in range(ties.clues[tie], ties.clues[tie + 1]):
            for place in places[: len(places) * (lacking[clue] > 0)]:
                need = ties.figures[NEED, ties.leaf[units.source[members[place]], tie], clue]
                pooled[place] |= ties.suspects * (most[clue] - need) * (1 - ROUNDING) < lacking[clue]


@step
def _look_alikes(
    pool: Integers, members: Integers, pooled: Flags, units: Units, ties: TieArrays
) -> tuple[Flags, float]:
    """Who may be lent, and how many are needed to cover the pool's most peculiar clue. Anybody, and 0, if none is."""
    alike, wanted, fewest = np.ones(len(members), np.bool_), 0.0, len(members)
    if not ties.clues[-1]:
        return alike, wanted
    lacking, most = lacking_cover(pool, units, ties)
    for tie in range(ties.leaf.shape[1]):
        outside = np.zeros(ties.figures.shape[1], np.int64)
        for place, unit in enumerate(members):
            outside[ties.leaf[units.source[unit], tie]] += not pooled[place]
        for clue in range(ties.clues[tie], ties.clues[tie + 1]):
            count, least = 0, most[clue] / 2
            for leaf in range(len(outside) * (lacking[clue] > 0)):
                count += outside[leaf] * (ties.figures[COVER, leaf, clue] >= least)
            if 0 < count < fewest:
                wanted, fewest = lacking[clue] / most[clue], count
                for place, unit in enumerate(members):
                    cover = ties.figures[COVER, ties.leaf[units.source[unit], tie], clue]
                    alike[place] = cover >= least and not pooled[place]
    return alike, wanted


@step
def _pool_decoys(part: Integers, people: Integers, exposed: Integers) -> None:
    """For each exposed part, safe ones of a like size. They are taken as their members come, which is at random."""
    drawn, seen, count = np.zeros(len(people), np.int64), np.zeros(len(people), np.bool_), 0
    for each in part:
        if people[each] and not seen[each]:
            drawn[count], seen[each], count = each, True, count + 1
    for size in exposed:
        decoys = _DECOYS if size else 0
        for times in _DECOY_SIZES:
            for each in drawn[: count if decoys else 0]:
                if decoys and size <= times * people[each] and people[each] <= times * size:
                    people[each], decoys = 0, decoys - 1


@step
def _pool_smallest(part: Integers, alike: Flags, people: Integers, lacking: int) -> None:
    """One part that has somebody who is `alike`, and more until they have the people that are lacking."""
    helps = np.zeros(len(people), np.bool_)
    for place, each in enumerate(part):
        helps[each] |= alike[place]
    while True:
        smallest = 0
        for each in range(len(people)):
            if people[each] and helps[each] and (not smallest or people[each] < people[smallest]):
                smallest = each
        lacking, people[smallest] = lacking - people[smallest], 0
        if lacking <= 0 or not smallest:
            return


@step
def _those(members: Integers, places: Integers, pooled: Flags, in_pool: bool, out: Integers) -> Integers:
    """Those of the members at `places` who are in the pool, or who are not. Loops compile sooner than indexing."""
    count = 0
    for place in places:
        out[count] = members[place]
        count += pooled[place] == in_pool
    return out[:count]


@step
def by_part(part: Integers, parts: int) -> tuple[Integers, Integers]:
    """A counting sort, which keeps each part's members in order, and where each part starts."""
    starts, order = np.zeros(parts + 2, np.int64), np.zeros(len(part), np.int64)
    for each in part:
        starts[each + 2] += 1
    for each in range(parts):
        starts[each + 2] += starts[each + 1]
    for place in range(len(part)):
        order[starts[part[place] + 1]] = place
        starts[part[place] + 1] += 1
    return order, starts


@step
def _borrow(
    members: Integers, part: Integers, units: Units, people: Integers, k: int, wanted: int, alike: Flags, pooled: Flags
) -> Integers:
    """Pool the first `wanted` people who are `alike`, and whose part can spare them. Returns each part's loss."""
    lent, start = np.zeros(len(people), np.int64), 0
    while wanted and start < len(members):
        end, lender, is_new = start, part[start], True
        while end < len(members) and units.person[members[end]] == units.person[members[start]]:
            end, is_new = end + 1, is_new and not pooled[end]
        if is_new and alike[start] and units.lendable[members[start]] and people[lender] - lent[lender] > k:
            for place in range(start, end):
                pooled[place] = part[place] == lender
            lent[lender] += 1
            wanted -= 1
        start = end
    return lent


@kernel
def split_each(
    order: Integers, starts: Integers, parts: Integers, units: Units, constraints: ClassConstraints
) -> Flags:
    """Split the groups that `order` and `starts` list. `parts` names each unit's part; 0 must go to the pool."""
    pooled, held = np.zeros(len(order), np.bool_), np.zeros(len(constraints.limits) + 1)
    local = np.zeros(parts.max() + 1, np.int64)
    for group in range(len(starts) - 1):
        members = order[starts[group] : starts[group + 1]]
        part, count = np.zeros(len(members), np.int64), 0
        for place, unit in enumerate(members):
            if parts[unit] and not local[parts[unit]]:
                count += 1
                local[parts[unit]] = count
            part[place] = local[parts[unit]]
        for place, goes in enumerate(split(members, part, units, constraints, held)):
            pooled[members[place]] = goes
    return pooled
