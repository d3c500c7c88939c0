"""The search behind SUDA: every minimal set of keys on which one person is alone.

A set is a bit mask. Masks are visited in rising order, which is depth first and puts a set's subsets before it. Each
depth holds the groups of classes that agree on its set, less those in which no larger set can be minimal for anybody.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from discreet.model.arrays import Floats, Integers
from discreet.model.kernels import kernel

Indices = NDArray[np.int32]

_NOBODY_ALONE, _UNPLACED = -2, -1


class Findings(NamedTuple):
    scores: Floats
    """Each class's points."""
    fewest: Integers
    """Each class's smallest set; one more than the keys if it has none."""
    rows_by_set: Integers
    """For each mask, the rows for which it is minimal."""


class _Search(NamedTuple):
    owners: Integers
    rows: Integers
    points: Floats
    members: Indices
    """For each depth, the classes, group after group."""
    ends: Indices
    groups: Indices
    tally: Integers
    alone: NDArray[np.uint8]
    """For each mask, a bit for each class that it singles out."""


def minimal_unique_sets(codes: Indices, owners: Integers, rows: Integers, points: Floats) -> Findings:
    """`codes` has a row for each key, `owners` is -1 for a class of several people, and `points` goes by set size."""
    keys, classes = codes.shape
    search = _Search(
        owners=owners,
        rows=rows,
        points=points,
        members=np.tile(np.arange(classes, dtype=np.int32), (keys + 1, 1)),
        ends=np.full((keys + 1, classes), classes, np.int32),
        groups=np.ones(keys + 1, np.int32),
        tally=np.zeros((3, codes.max() + 1), np.int64),
        alone=np.zeros((1 << keys, classes // 8 + 1), np.uint8),
    )
    found = Findings(np.zeros(classes), np.full(classes, keys + 1), np.zeros(1 << keys, np.int64))
    _visit_every_set(codes, search, found)
    return found


@kernel
def _visit_every_set(codes: Indices, search: _Search, found: Findings) -> None:
    for mask in range(1, 1 << len(codes)):
        newest = depth = 0
        for key in range(len(codes) - 1, -1, -1):
            if mask >> key & 1:
                newest, depth = key, depth + 1
                alone, by_subset = search.alone[mask], search.alone[mask ^ (1 << key)]
                for byte in range(len(alone)):
                    alone[byte] |= by_subset[byte]
        _split_groups(codes[newest], mask, depth, search, found)


@kernel
def _split_groups(values: Indices, mask: int, depth: int, search: _Search, found: Findings) -> None:
    """Split the groups of the depth above by one more key, and score whoever no subset had left alone."""
    size, owner, place = search.tally[0], search.tally[1], search.tally[2]
    above, below, alone = search.members[depth - 1], search.members[depth], search.alone[mask]
    start = filled = groups = 0
    for group in range(search.groups[depth - 1]):
        end = search.ends[depth - 1, group]
        for at in range(start, end):
            value, person = values[above[at]], search.owners[above[at]]
            if size[value] == 0:
                owner[value], place[value] = person, _NOBODY_ALONE
            size[value] += 1
            if owner[value] != person:
                owner[value] = -1
            if person >= 0:
                place[value] = _UNPLACED
        # A key that splits nothing here is in no minimal set of this group, unless it is the only key.
        idle = depth > 1 and size[values[above[start]]] == end - start
        for at in range(start, end):
            member = above[at]
            value = values[member]
            if idle or place[value] == _NOBODY_ALONE:
                pass
            elif owner[value] < 0:
                if place[value] == _UNPLACED:
                    place[value] = filled
                    filled += size[value]
                    search.ends[depth, groups] = filled
                    groups += 1
                below[place[value]] = member
                place[value] += 1
            elif not alone[member >> 3] >> (member & 7) & 1:
                alone[member >> 3] |= 1 << (member & 7)
                found.scores[member] += search.points[depth]
                found.fewest[member] = min(found.fewest[member], depth)
                found.rows_by_set[mask] += search.rows[member]
            size[value] = 0
        start = end
    search.groups[depth] = groups
