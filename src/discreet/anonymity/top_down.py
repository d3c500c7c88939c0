"""Local recoding from the top down: split each group on the key that gives most bits for each bit of splitting.

A key's values are cut into atoms, numbered on from one key to the next, and a label stands for several atoms.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from discreet.anonymity.constraints import ClassConstraints
from discreet.anonymity.judging import count_people
from discreet.anonymity.splitting import by_part, split
from discreet.anonymity.units import Units
from discreet.model.arrays import Floats, Integers
from discreet.model.kernels import kernel, step

RANGE, TREE, SET = range(3)
"""What a label stands for: neighbouring atoms, a node of a hierarchy, or any atoms."""
_FEW_ATOMS = 16
"""A set with more is halved, since splitting off one value at a time would be slow."""
_WAYS = 4
_PEOPLE, _ROWS, _LOW, _HIGH, _COVER = range(5)


class Atoms(NamedTuple):
    kind: Integers
    weight: Floats
    """By key, as `kind` is."""
    is_ordered: bool
    share: Floats
    """By atom, as the rest are: its share of the table."""
    below: Floats
    """The shares of the atoms before it, added up."""
    is_shy: NDArray[np.bool_]
    """Whether it can stand in no label beside another: missing, or too rare to name."""
    first: Integers
    last: Integers
    """By level of a hierarchy too: the ends of its node."""


class _AtomCounts(NamedTuple):
    """One key in one group."""

    held: Integers
    people: Integers
    rows: Integers
    part: Integers
    """By atom, as `people` and `rows` are: the part that a proposed split puts it in."""
    sums: Floats
    """Room for what `_gain` adds up by part."""


@kernel
def specialise(
    order: Integers,
    starts: Integers,
    codes: NDArray[np.int32],
    atoms: Atoms,
    units: Units,
    constraints: ClassConstraints,
    leaning: Floats,
    smallest: int,
) -> tuple[Integers, Floats]:
    """Each unit's final group, and what its labels are worth. No group of under `smallest` people is split.

    `order` and `starts` list the first groups, `codes` has each unit's atom in each key, and `leaning` favours keys.
    """
    order, kept = order.copy(), np.zeros(len(order))
    size, keys = len(atoms.share) + 2, len(atoms.kind)
    counts = np.zeros((4, size), np.int64)
    tally = _AtomCounts(counts[0], counts[1], counts[2], counts[3], np.zeros((size + 2, 5)))
    groups, count = np.zeros(len(order), np.int64), 0
    events, worth = np.zeros(len(constraints.limits) + 1), np.zeros(keys * _WAYS)
    waiting = [(starts[index], starts[index + 1]) for index in range(len(starts) - 1)]
    while waiting:
        start, end = waiting.pop()
        members, is_split = order[start:end], False
        for key in range(keys if count_people(members, units) >= smallest else 0):
            held = _count(members, codes[key], units, tally)
            for way in range((_WAYS if atoms.kind[key] == TREE else 2) * (len(held) > 1)):
                parts = _propose(key, way, held, atoms, tally, constraints.k)
                if parts:
                    gain, cost = _gain(key, held, parts, atoms, tally, constraints.k)
                    worth[key * _WAYS + way] = gain / cost * leaning[key]
        while keys and not is_split and worth.max() > 0:
            key, way = divmod(int(worth.argmax()), _WAYS)
            worth[key * _WAYS + way] = 0
            parts = _propose(key, way, _count(members, codes[key], units, tally), atoms, tally, constraints.k)
            part = np.zeros(len(members), np.int64)
            for place, unit in enumerate(members):
                part[place] = tally.part[codes[key, unit]]
            for place, goes in enumerate(split(members, part, units, constraints, events)):
                part[place] *= not goes
            is_split = part.min() < part.max()
            if is_split:
                places, bounds = by_part(part, parts + 1)
                for place, unit in enumerate(places):
                    part[place] = members[unit]
                for place, unit in enumerate(part):
                    members[place] = unit
                for each in range(parts + 1):
                    if bounds[each] < bounds[each + 1]:
                        waiting.append((start + bounds[each], start + bounds[each + 1]))
        worth.fill(0)
        if not is_split:
            value = _value(members, codes, atoms, tally, units)
            for unit in members:
                groups[unit], kept[unit] = count, value * units.rows[unit]
            count += 1
    return groups, kept


@step
def _value(members: Integers, codes: NDArray[np.int32], atoms: Atoms, tally: _AtomCounts, units: Units) -> float:
    """The weighted bits of a group's labels. Where keys are ordered, each one's first bits count most."""
    value = 0.0
    for key in range(len(atoms.kind)):
        held, cover = _count(members, codes[key], units, tally), 0.0
        for atom in held:
            cover += 1 if atoms.is_shy[atom] else atoms.share[atom]
        bits = _bits(key, held[0], held[-1], cover, atoms)
        value += atoms.weight[key] * (math.log1p(bits) if atoms.is_ordered else bits)
    return value


@step
def _count(members: Integers, codes: NDArray[np.int32], units: Units, tally: _AtomCounts) -> Integers:
    """The atoms that the members hold, in order."""
    found = 0
    for unit in members:
        tally.rows[codes[unit]] = tally.people[codes[unit]] = 0
    for unit in members:
        tally.held[found] = codes[unit]
        found += tally.rows[codes[unit]] == 0
        tally.rows[codes[unit]] += units.rows[unit]
        tally.people[codes[unit]] += units.people[unit]
    _sort(tally.held[:found])
    return tally.held[:found]


@step
def _sort(numbers: Integers) -> None:
    """Shell's sort, which compiles sooner than NumPy's, and is quicker on the few numbers that most calls have."""
    gap = len(numbers)
    while gap > 1:
        gap = gap // 3 if gap > 8 else 1
        for end in range(gap, len(numbers)):
            number, place = numbers[end], end
            while place >= gap and numbers[place - gap] > number:
                numbers[place], place = numbers[place - gap], place - gap
            numbers[place] = number


@step
def _propose(key: int, way: int, held: Integers, atoms: Atoms, tally: _AtomCounts, k: int) -> int:
    """Put each atom in a part, and return how many parts there are; 0 if this way does not apply."""
    people, total, before = tally.people, 0, 0
    for atom in held:
        total += people[atom]
    if atoms.kind[key] == RANGE:  # at the median; or between the numbers and the missing
        cut, best = len(held) - 1, math.inf
        for place in range(1, len(held) if way == 0 else 0):
            before += people[held[place - 1]]
            if abs(2 * before - total) < best:
                cut, best = place, abs(2 * before - total)
        for place, atom in enumerate(held):
            tally.part[atom] = 1 + (place >= cut)
        return 2 if way == 0 or atoms.is_shy[held[-1]] else 0
    if atoms.kind[key] == SET and way == 1:  # the commonest values against the rest
        ranked = np.zeros(len(held), np.int64)
        for place, atom in enumerate(held):
            ranked[place] = (total - people[atom] * (not atoms.is_shy[atom])) * len(people) + atom
        _sort(ranked)
        for each in ranked:
            tally.part[each % len(people)] = 1 + (before >= (max(k, total // 2) if len(held) > _FEW_ATOMS else k))
            before += people[each % len(people)]
        return 2
    level, parts, reach, largest, most = 0, 0, -1, 0, -1  # each child by itself; or the largest against the rest
    while atoms.kind[key] == TREE and atoms.last[level + 1, held[0]] < held[-1]:
        level += 1
    if way > 1 and not level:
        return 0
    level, way = level * (way < 2), way % 2  # the same two ways, straight down to the values
    for atom in held:
        if atom > reach:
            parts, reach, before = parts + 1, atoms.last[level, atom], 0
        tally.part[atom], before = parts, before + people[atom]
        if before > most:
            largest, most = parts, before
    for atom in held[: len(held) * way]:
        tally.part[atom] = 1 + (tally.part[atom] != largest)
    return 2 if way else parts


@step
def _gain(key: int, held: Integers, parts: int, atoms: Atoms, tally: _AtomCounts, k: int) -> tuple[float, float]:
    """The weighted bits that the proposed split gains, and those that it uses up. Parts that are too small are pooled.

    A group that could fill n classes has log2(n) bits a row to spend.
    """
    sums, every = tally.sums, parts + 1  # the last is the whole group
    for each in range(every + 1):
        sums[each, _PEOPLE] = sums[each, _ROWS] = sums[each, _COVER] = 0
    for atom in held:
        sums[tally.part[atom], _PEOPLE] += tally.people[atom]
    for atom in held:
        for each in (tally.part[atom] * (sums[tally.part[atom], _PEOPLE] >= k), every):
            sums[each, _LOW], sums[each, _HIGH] = sums[each, _LOW] if sums[each, _ROWS] else atom, atom
            sums[each, _ROWS] += tally.rows[atom]
            sums[each, _COVER] += 1 if atoms.is_shy[atom] else atoms.share[atom]
    pooled, staying, spare = 0.0, 0.0, 0.0
    for each in range(1, every):
        people = sums[each, _PEOPLE]
        pooled, staying, spare = (
            pooled + people * (people < k),
            staying + people * (people >= k),
            spare + max(people - k, 0),
        )
    lent, whole = max(k - pooled, 0) if sums[0, _ROWS] else 0, sums[every, _ROWS]
    if lent > spare or not staying or sums[1, _ROWS] == whole:
        return 0.0, 1.0
    now, gain, cost, kept = 0.0, 0.0, 0.0, 1 - lent / staying
    for each in range(every, -1, -1):
        if sums[each, _ROWS]:
            bits = _bits(key, int(sums[each, _LOW]), int(sums[each, _HIGH]), sums[each, _COVER], atoms)
            if each == every:
                now = bits
                continue
            size = sums[each, _ROWS] * kept if each else whole - (whole - sums[0, _ROWS]) * kept
            gain += size * (bits - now) * (each > 0 or not lent)
            classes = (sums[each, _PEOPLE] * kept if each else pooled + lent) // k
            cost += size * math.log2(((pooled + staying) // k) / max(classes, 1))
    return max(gain, 1e-6) * atoms.weight[key] / (1 + now * atoms.is_ordered), max(cost, 1e-3)


@step
def _bits(key: int, low: int, high: int, cover: float, atoms: Atoms) -> float:
    """Those of the tightest label for some atoms from `low` to `high`, whose shares add up to `cover`."""
    if low == high:
        return -math.log2(atoms.share[low])
    if atoms.kind[key] == SET or atoms.is_shy[high]:
        return -math.log2(min(cover, 1))
    level = 0
    while atoms.kind[key] == TREE and atoms.last[level, low] < high:
        level += 1
    low, high = atoms.first[level, low], atoms.last[level, high]
    return -math.log2(atoms.below[high] + atoms.share[high] - atoms.below[low])
