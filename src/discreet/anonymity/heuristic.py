"""Suppression for problems of any size and with any constraint, and a bound on how far from the least it is."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from discreet.anonymity.gather import AT_ANY_PRICE, LOOSE, Gatherer, Placing
from discreet.anonymity.patterns import Rules, entropies, key_words, keys_of, signatures
from discreet.anonymity.units import Needs, Units
from discreet.model.arrays import Floats, Integers

# Limits count units offered a pattern, and never time, so that every machine gives the same answer.
_FIRST_PASS_OFFERS = 60_000_000
_IMPROVING_OFFERS = 10_000_000
_MOST_ROUNDS = 12
_IMPATIENCE = (1, 2, 50)
"""What a row that finds no group is expected to lose beyond the pattern on offer. No one guess is always best."""


class Outcome(NamedTuple):
    patterns: Integers
    """For each unit."""
    lower_bound: int
    """In cells. For keys that are decided in turn, each key's bound takes the earlier choices as given."""


def good_suppression(codes: NDArray[np.int32], units: Units, needs: Needs, rules: Rules) -> Outcome:
    """Each stratum must be safe as a whole."""
    # Those who are lent first: people with few rows, and from small classes, which may lose cells in any case.
    order = np.lexsort((units.household, np.bincount(units.source, units.people)[units.source], units.rows))
    gatherer = Gatherer(units.at(order), needs)
    words = key_words(codes).take(units.source[order], axis=1)  # indexing would scatter each key's words in memory
    in_turn = (rules.everything if rules.importance == "ordered" else rules.shared) & ~rules.fixed
    patterns, bound = _key_by_key(gatherer, words, rules, keys_of(in_turn))
    if rest := rules.everything & ~in_turn & ~rules.fixed:
        for key in keys_of(in_turn):
            words[key] = np.where(patterns >> key & 1, key, words[key])
        worth = entropies(codes, np.bincount(units.source, units.rows, len(codes)).astype(np.int64))
        more, bound_on_rest = _cheapest_first(gatherer, words, replace(rules, fixed=rules.everything & ~rest), worth)
        patterns, bound = patterns | more, bound + bound_on_rest
    return Outcome(patterns[np.argsort(order)], bound)


def _key_by_key(gatherer: Gatherer, words: Integers, rules: Rules, keys: list[int]) -> Outcome:
    """Split each group on the next key. Those who cannot keep it form a group of their own, borrowing if they must."""
    units = gatherer.units
    patterns, bound = np.zeros(len(units.rows), np.int64), 0
    group, done = signatures(words, rules.fixed), rules.fixed
    for key in keys:
        if done >> key & 1:
            continue
        together = rules.stays_with(key) & rules.brings[key]
        keeping = group + signatures(words, rules.stays_with(key) & ~rules.fixed)
        loses, floor = _losers(gatherer, keeping, group, patterns >> key & 1 == 1, rules.shared >> key & 1 == 1)
        patterns[loses] |= rules.brings[key]
        bound += floor * together.bit_count()
        group, done = np.where(loses, group, keeping), done | together
    return Outcome(patterns, bound)


def _losers(
    gatherer: Gatherer, keeping: Integers, losing: Integers, lost: NDArray[np.bool_], by_household: bool
) -> tuple[NDArray[np.bool_], int]:
    """Who loses the key, and how many rows had to. Housemates follow, which may leave others short, and so on."""
    units, floor = gatherer.units, None
    while True:
        placing = Placing.empty(len(lost))
        gatherer.offer(placing, keeping, 0, 0, np.flatnonzero(~lost))
        # A part of a class can be closer to the file than the whole of it is, so then only size proves a loss.
        must = placing.floor > 0 if gatherer.needs.closeness < 1 else placing.group == LOOSE
        floor = int(units.rows @ must) if floor is None else floor
        gatherer.offer(placing, losing, 1, 1, np.arange(len(lost)))
        loses = placing.pattern != 0
        lost = np.bincount(units.household, loses)[units.household] > 0 if by_household else loses
        if np.array_equal(lost, loses):
            return loses, floor


def _cheapest_first(gatherer: Gatherer, words: Integers, rules: Rules, worth: Floats) -> Outcome:
    """Offer patterns of one cell, then of two, and so on; then offer them all again while that helps."""
    rows, everyone, keys = gatherer.units.rows, np.arange(words.shape[1]), rules.everything & ~rules.fixed
    most = max(keys.bit_count(), _FIRST_PASS_OFFERS // (len(rows) * keys.bit_count()))

    def offer(placing: Placing, patterns: list[int]) -> None:
        for pattern in patterns:
            named = signatures(words, rules.everything & ~pattern)
            gatherer.offer(placing, named, pattern, pattern.bit_count(), everyone)

    def attempt(impatience: int) -> Outcome:
        placing, unexplored = Placing.empty(len(rows)), AT_ANY_PRICE
        offered: list[int] = []
        for patterns, complete in rules.by_size(rules.fixed, worth, most):
            if not (placing.group == LOOSE).any():
                break
            price = patterns[0].bit_count()
            unexplored = unexplored if complete else min(unexplored, price)
            # Being loose costs nothing at first, so that nobody pays to lend where another pattern would do for free.
            for penalty in (0, AT_ANY_PRICE if patterns == [keys] else impatience):
                placing.price[placing.group == LOOSE] = price + penalty
                offer(placing, patterns)
            offered += patterns
        bound = int(rows @ np.minimum(placing.floor, unexplored))
        for _ in range(min(_MOST_ROUNDS, _IMPROVING_OFFERS // (len(offered) * len(rows)))):
            if rows @ placing.price > bound:
                offer(placing, offered)
        return Outcome(placing.pattern, bound)

    outcomes = [attempt(_IMPATIENCE[0])]
    if gatherer.offers * len(rows) < 2 * _IMPROVING_OFFERS:
        outcomes += map(attempt, _IMPATIENCE[1:])
    # With many keys, few of the patterns can be offered, and taking the keys in turn may do better.
    outcomes.append(_key_by_key(gatherer, words, rules, sorted(keys_of(keys), key=worth.__getitem__)))
    best = min(outcomes, key=lambda outcome: int(rows @ np.bitwise_count(outcome.patterns)))
    return Outcome(best.patterns, outcomes[0].lower_bound)
