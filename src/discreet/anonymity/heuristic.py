"""Suppression for problems of any size and with any constraint, and a bound on how far from the least it is."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from discreet.anonymity.constraints import ClassConstraints
from discreet.anonymity.greedy_grouping import AT_ANY_PRICE, UNASSIGNED, Assignment, GreedyGrouper, buckets
from discreet.anonymity.judging import SAFE, judge_each
from discreet.anonymity.patterns import PatternRules, entropies, key_words, keys_of, signatures
from discreet.anonymity.splitting import split_each
from discreet.anonymity.units import Units
from discreet.model.arrays import Flags, Floats, Integers

# Limits count units offered a pattern, and never time, so that every machine gives the same answer.
_FIRST_PASS_OFFERS = 60_000_000
_IMPROVING_OFFERS = 10_000_000
_MOST_ROUNDS = 12
_IMPATIENCE = (1, 2, 50)
"""What a row that finds no group is expected to lose beyond the pattern on offer. No one guess is always best."""


class UnitPatterns(NamedTuple):
    patterns: Integers
    """For each unit."""
    lower_bound: int
    """In cells. For keys that are decided in turn, each key's bound takes the earlier choices as given."""


def good_suppression(
    codes: NDArray[np.int32], units: Units, constraints: ClassConstraints, rules: PatternRules
) -> UnitPatterns:
    """Each stratum must be safe as a whole."""
    if is_guarded := len(constraints.diversity) > 0:
        order = np.argsort(units.person, kind="stable")  # at random, since these classes differ by sensitive value
    else:  # first to be lent are people with few rows, and from small classes, which may lose cells in any case
        order = np.lexsort((units.household, np.bincount(units.source, units.people)[units.source], units.rows))
    units = units.at(order)
    grouper = GreedyGrouper(units, constraints.k)
    words = key_words(codes).take(units.source, axis=1)  # indexing would scatter each key's words in memory
    in_turn = (rules.everything if rules.importance == "ordered" else rules.shared) & ~rules.fixed
    patterns, bound = _key_by_key(grouper, constraints, words, rules, keys_of(in_turn))
    if rest := rules.everything & ~in_turn & ~rules.fixed:
        for key in keys_of(in_turn):
            words[key] = np.where(patterns >> key & 1, key, words[key])
        worth = entropies(codes, np.bincount(units.source, units.rows, len(codes)).astype(np.int64))
        rules = replace(rules, fixed=rules.everything & ~rest)
        # Offering patterns ignores sensitive values, so its answer stands only if it happens to be safe.
        cheapest = _cheapest_first(grouper, words, rules, worth)
        # With many keys, few of the patterns can be offered, and taking the keys in turn may do better.
        outcomes = [
            cheapest,
            _key_by_key(grouper, constraints, words, rules, sorted(keys_of(rest), key=worth.__getitem__)),
        ]
        if is_guarded and not _is_safe(words, cheapest.patterns, units, constraints):
            outcomes.pop(0)
        best = min(outcomes, key=lambda outcome: int(units.rows @ np.bitwise_count(outcome.patterns)))
        patterns, bound = patterns | best.patterns, bound + cheapest.lower_bound
    return UnitPatterns(patterns[np.argsort(order)], bound)


def _is_safe(words: Integers, patterns: Integers, units: Units, constraints: ClassConstraints) -> bool:
    shown = np.sum([np.where(patterns >> key & 1, 0, of_key) for key, of_key in enumerate(words)], axis=0)
    return bool((judge_each(*buckets(shown, np.arange(len(shown))), units, constraints) == SAFE).all())


def _key_by_key(
    grouper: GreedyGrouper, constraints: ClassConstraints, words: Integers, rules: PatternRules, keys: list[int]
) -> UnitPatterns:
    """Split each group on the next key. Those who cannot keep it form a group of their own, borrowing if they must."""
    units = grouper.units
    patterns, bound = np.zeros(len(units.rows), np.int64), 0
    group, done = signatures(words, rules.fixed), rules.fixed
    for key in keys:
        if done >> key & 1:
            continue
        together = rules.stays_with(key) & rules.brings[key]
        keeping = group + signatures(words, rules.stays_with(key) & ~rules.fixed)
        lost = patterns >> key & 1 == 1
        loses, floor = _losers(grouper, constraints, keeping, group, lost)
        # Housemates follow, which may leave others short, and so on.
        while rules.shared >> key & 1:
            if np.array_equal(lost := np.bincount(units.household, loses)[units.household] > 0, loses):
                break
            loses, _ = _losers(grouper, constraints, keeping, group, lost)
        patterns[loses] |= rules.brings[key]
        bound += floor * together.bit_count()
        group, done = np.where(loses, group, keeping), done | together
    return UnitPatterns(patterns, bound)


def _losers(
    grouper: GreedyGrouper, constraints: ClassConstraints, keeping: Integers, losing: Integers, lost: Flags
) -> tuple[Flags, int]:
    """Who loses the key, and how many rows had to for want of k people."""
    units, everyone, assignment = grouper.units, np.arange(len(lost)), Assignment.empty(len(lost))
    grouper.offer(assignment, keeping, 0, 0, np.flatnonzero(~lost))
    floor = int(units.rows @ (assignment.group == UNASSIGNED))
    if len(constraints.diversity):
        return split_each(*buckets(losing, everyone), assignment.group + 1, units, constraints), floor
    grouper.offer(assignment, losing, 1, 1, everyone)
    return assignment.pattern != 0, floor


def _cheapest_first(grouper: GreedyGrouper, words: Integers, rules: PatternRules, worth: Floats) -> UnitPatterns:
    """Offer patterns of one cell, then of two, and so on; then offer them all again while that helps."""
    rows, everyone, keys = grouper.units.rows, np.arange(words.shape[1]), rules.everything & ~rules.fixed
    most = max(keys.bit_count(), _FIRST_PASS_OFFERS // (len(rows) * keys.bit_count()))

    def offer(assignment: Assignment, patterns: list[int]) -> None:
        for pattern in patterns:
            named = signatures(words, rules.everything & ~pattern)
            grouper.offer(assignment, named, pattern, pattern.bit_count(), everyone)

    def attempt(impatience: int) -> UnitPatterns:
        assignment, unexplored = Assignment.empty(len(rows)), AT_ANY_PRICE
        offered: list[int] = []
        for patterns, complete in rules.by_size(rules.fixed, worth, most):
            if not (assignment.group == UNASSIGNED).any():
                break
            price = patterns[0].bit_count()
            unexplored = unexplored if complete else min(unexplored, price)
            # Having no group costs nothing at first, so nobody pays to lend where another pattern would do for free.
            for penalty in (0, AT_ANY_PRICE if patterns == [keys] else impatience):
                assignment.price[assignment.group == UNASSIGNED] = price + penalty
                offer(assignment, patterns)
            offered += patterns
        bound = int(rows @ np.minimum(assignment.floor, unexplored))
        for _ in range(min(_MOST_ROUNDS, _IMPROVING_OFFERS // (len(offered) * len(rows)))):
            if rows @ assignment.price > bound:
                offer(assignment, offered)
        return UnitPatterns(assignment.pattern, bound)

    outcomes = [attempt(_IMPATIENCE[0])]
    if grouper.offers * len(rows) < 2 * _IMPROVING_OFFERS:
        outcomes += map(attempt, _IMPATIENCE[1:])
    best = min(outcomes, key=lambda outcome: int(rows @ np.bitwise_count(outcome.patterns)))
    return UnitPatterns(best.patterns, outcomes[0].lower_bound)
