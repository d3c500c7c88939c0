"""The one move that the heuristic knows: offer a pattern, and form or enlarge each group that it makes worthwhile.

Every group is safe before and after each move. A unit in no group is loose, and its price says how much it is worth
paying to place it.
"""

from typing import NamedTuple, cast

import numpy as np
from numba.extending import register_jitable

from discreet.anonymity.units import Needs, Units
from discreet.model.arrays import Integers
from discreet.model.kernels import Function, kernel

LOOSE = -1
AT_ANY_PRICE = 2**20


class Placing(NamedTuple):
    group: Integers
    pattern: Integers
    price: Integers
    """What each of the unit's rows costs where it is."""
    floor: Integers
    """The lowest price at which the unit has been seen among k people."""
    pinned: Integers
    """1 if the unit's group needs it for diversity or closeness."""
    people: Integers
    """By group; never more than the distinct people in it."""
    units: Integers
    """By group: how many it has."""

    @classmethod
    def empty(cls, size: int) -> "Placing":
        starting = (LOOSE, LOOSE, AT_ANY_PRICE, AT_ANY_PRICE, 0)
        return cls(*(np.full(size, at) for at in starting), *np.zeros((2, size + 2), np.int64))


class _Draft(NamedTuple):
    """The group being formed, and what is known of the bucket that it is formed in."""

    totals: Integers
    members: Integers
    taken: Integers
    """By unit: 0, or how it joined."""
    witness: Integers
    seen: Integers
    held: Integers
    distinct: Integers
    inside: Integers
    """By group: its units in this bucket. `first` and `following` list them."""
    first: Integers
    following: Integers


_COUNT, _PEOPLE, _GAIN = range(3)
_JOINS, _IS_SPARED = 1, 2
_SCRAMBLE = 0x2545F4914F6CDD1D


class Gatherer:
    def __init__(self, units: Units, needs: Needs) -> None:
        size = len(units.rows)
        sizes = (3, size, size, size, size, len(needs.overall), len(needs.ordered), size + 2, size + 2, size)
        self.units, self.needs, self.offers = units, needs, 0
        self.draft = _Draft(*(np.zeros(length, np.int64) for length in sizes))

    def offer(self, placing: Placing, signatures: Integers, pattern: int, price: int, among: Integers) -> None:
        """Units of `among` that have the same signature may form a group. Earlier ones are the first to be spared."""
        self.offers += 1
        order, starts = _buckets(signatures, among)
        _gather(order, starts, (pattern, price, self.offers), self.units, self.needs, placing, self.draft)


def _step(function: Function) -> Function:
    """Only kernels call it, so it needs no wrapper for Python, which is slow to compile for so many arrays."""
    return cast(Function, register_jitable(function))


@kernel
def _buckets(signatures: Integers, among: Integers) -> tuple[Integers, Integers]:
    """`among`, with equal signatures side by side and otherwise in order, and where each run starts."""
    slots = 2
    while slots < 2 * len(among):
        slots *= 2
    table, names = np.zeros(slots, np.int64), np.zeros(len(among), np.int64)
    starts, order = np.zeros(len(among) + 3, np.int64), np.zeros(len(among), np.int64)
    bucket_of, found = np.zeros(len(among), np.int64), 0
    for place in range(len(among)):
        signature = signatures[among[place]]
        slot = signature & (slots - 1)
        while table[slot] and names[table[slot] - 1] != signature:
            slot = (slot + 1) & (slots - 1)
        if not table[slot]:
            names[found] = signature
            found += 1
            table[slot] = found
        bucket_of[place] = table[slot]
        starts[table[slot] + 1] += 1
    for bucket in range(found):
        starts[bucket + 2] += starts[bucket + 1]
    for place in range(len(among)):
        order[starts[bucket_of[place]]] = among[place]
        starts[bucket_of[place]] += 1
    return order, starts[: found + 1]


@kernel
def _gather(
    order: Integers,
    starts: Integers,
    offer: tuple[int, int, int],
    units: Units,
    needs: Needs,
    placing: Placing,
    draft: _Draft,
) -> None:
    pattern, price, _ = offer
    vacant = 0
    for index in range(len(starts) - 1):
        people, wanted = 0, False
        for place in range(starts[index], starts[index + 1]):
            unit = order[place]
            people += units.people[unit]
            wanted |= placing.price[unit] > price or placing.pattern[unit] in (pattern, LOOSE)
        if people < needs.k:
            continue
        bucket = order[starts[index] : starts[index + 1]]
        for unit in bucket:
            placing.floor[unit] = min(placing.floor[unit], price)
        if not wanted:
            continue
        _list_groups(bucket, placing, draft)
        for attempt in range(2):
            _invite(bucket, offer, units, needs, placing, draft)
            if attempt == 0:
                _borrow(bucket, price, units, needs, placing, draft)
            else:
                _absorb(bucket, price, units, needs, placing, draft)
            safe = _is_safe(needs, draft)
            if safe and draft.totals[_GAIN] >= 0:
                while placing.units[vacant]:
                    vacant = (vacant + 1) % (len(placing.units) - 1)
                _commit(vacant, pattern, price, placing, draft)
            _clear(units, placing, draft)
            if safe:
                break


@_step
def _list_groups(bucket: Integers, placing: Placing, draft: _Draft) -> None:
    """Loose units are listed under the last group, which `LOOSE` indexes and which is never opened."""
    for unit in bucket:
        draft.inside[placing.group[unit]] = 0
        draft.first[placing.group[unit]] = LOOSE
    for unit in bucket:
        group = placing.group[unit]
        draft.inside[group] += 1
        draft.following[unit] = draft.first[group]
        draft.first[group] = unit


@_step
def _invite(
    bucket: Integers, offer: tuple[int, int, int], units: Units, needs: Needs, placing: Placing, draft: _Draft
) -> None:
    """Those who have the pattern already, and those who gain by it. Half of those who neither gain nor lose join an
    open group too: spare rows wander in this way, and so come to where they can open another.
    """
    pattern, price, salt = offer
    is_open = False
    for unit in bucket:
        group = placing.group[unit]
        is_open |= placing.pattern[unit] == pattern
        whole = placing.price[unit] > price and draft.inside[group] == placing.units[group]
        if whole or group == LOOSE or placing.pattern[unit] == pattern:
            _take(unit, False, price, units, needs, placing, draft)
    for unit in bucket:
        wanders = is_open and placing.price[unit] == price and ((unit + 1) * salt * _SCRAMBLE) >> 40 & 1 == 1
        if (wanders or placing.price[unit] > price) and _is_spare(unit, units, needs, placing, draft):
            _take(unit, True, price, units, needs, placing, draft)


@_step
def _borrow(bucket: Integers, price: int, units: Units, needs: Needs, placing: Placing, draft: _Draft) -> None:
    """Spare units that bring what is lacking, first from the groups that have lost most already."""
    for tier in range(price, -1, -1):
        for unit in bucket:
            if placing.price[unit] != tier or not _is_spare(unit, units, needs, placing, draft):
                continue
            helps = draft.totals[_PEOPLE] < needs.k and _new_people(unit, units, draft) > 0
            for column in range(len(needs.ordered)):
                value = units.values[unit, column]
                helps |= draft.distinct[column] < needs.diversity and value >= 0 and draft.held[value] == 0
            if helps:
                _take(unit, True, price, units, needs, placing, draft)


@_step
def _absorb(bucket: Integers, price: int, units: Units, needs: Needs, placing: Placing, draft: _Draft) -> None:
    """Whole groups, from the cheapest. At worst they add up to the bucket, so a safe bucket always gives a group."""
    start, least = 0, np.inf
    for place in range(len(bucket)):
        group = placing.group[bucket[place]]
        cost = (price - placing.price[bucket[place]]) * placing.people[group]
        if not draft.taken[bucket[place]] and draft.inside[group] == placing.units[group] and cost < least:
            start, least = place, cost
    for step in range(len(bucket)):
        unit = bucket[(start + step) % len(bucket)]
        group = placing.group[unit]
        if draft.taken[unit] or draft.inside[group] != placing.units[group]:
            continue
        if _is_safe(needs, draft):
            return
        unit = draft.first[group]
        while unit != LOOSE:
            if not draft.taken[unit]:
                _take(unit, False, price, units, needs, placing, draft)
            unit = draft.following[unit]


@_step
def _is_spare(unit: int, units: Units, needs: Needs, placing: Placing, draft: _Draft) -> bool:
    if draft.taken[unit] or placing.pinned[unit]:
        return False
    return bool(placing.people[placing.group[unit]] - units.people[unit] >= needs.k)


@_step
def _new_people(unit: int, units: Units, draft: _Draft) -> int:
    return 0 if draft.seen[units.person[unit]] else int(units.people[unit])


@_step
def _take(unit: int, spared: bool, price: int, units: Units, needs: Needs, placing: Placing, draft: _Draft) -> None:
    draft.taken[unit] = _IS_SPARED if spared else _JOINS
    draft.members[draft.totals[_COUNT]] = unit
    draft.totals[_COUNT] += 1
    draft.totals[_PEOPLE] += _new_people(unit, units, draft)
    draft.totals[_GAIN] += (placing.price[unit] - price) * units.rows[unit]
    draft.seen[units.person[unit]] = 1
    draft.witness[unit] = needs.closeness < 1
    if spared:
        placing.people[placing.group[unit]] -= units.people[unit]
    for column in range(len(needs.ordered)):
        value = units.values[unit, column]
        if value >= 0:
            draft.witness[unit] |= draft.held[value] == 0 and draft.distinct[column] < needs.diversity
            draft.distinct[column] += draft.held[value] == 0
            draft.held[value] += units.rows[unit]


@_step
def _is_safe(needs: Needs, draft: _Draft) -> bool:
    if draft.totals[_PEOPLE] < needs.k:
        return False
    for column in range(len(needs.ordered)):
        if draft.distinct[column] < needs.diversity:
            return False
        if needs.closeness < 1:
            first, end = needs.starts[column], needs.starts[column + 1]
            total, gap, distance = 0, 0.0, 0.0
            for value in range(first, end):
                total += draft.held[value]
            for value in range(first, end):
                gap = gap * needs.ordered[column] + draft.held[value] / total - needs.overall[value]
                distance += abs(gap)
            if distance / (max(end - first - 1, 1) if needs.ordered[column] else 2) > needs.closeness + 1e-10:
                return False
    return True


@_step
def _commit(group: int, pattern: int, price: int, placing: Placing, draft: _Draft) -> None:
    for place in range(draft.totals[_COUNT]):
        unit = draft.members[place]
        placing.units[placing.group[unit]] -= 1
        placing.group[unit], placing.pattern[unit], placing.price[unit] = group, pattern, price
        placing.pinned[unit], draft.taken[unit] = draft.witness[unit], _JOINS
    placing.units[group], placing.people[group] = draft.totals[_COUNT], draft.totals[_PEOPLE]


@_step
def _clear(units: Units, placing: Placing, draft: _Draft) -> None:
    """Empty the draft. Units that were spared, and not committed, go back to their groups."""
    for place in range(draft.totals[_COUNT]):
        unit = draft.members[place]
        if draft.taken[unit] == _IS_SPARED:
            placing.people[placing.group[unit]] += units.people[unit]
        draft.taken[unit] = draft.seen[units.person[unit]] = 0
        for column in range(len(draft.distinct)):
            draft.distinct[column] = 0
            if units.values[unit, column] >= 0:
                draft.held[units.values[unit, column]] = 0
    draft.totals[_COUNT] = draft.totals[_PEOPLE] = draft.totals[_GAIN] = 0
