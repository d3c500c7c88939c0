"""For each real history, how well the best synthetic one matches it.

A pair scores the weight of the facts that it shares, less a penalty for each that differs, as in the record linkage of
Fellegi and Sunter (1969). Pairs are proposed by MinHash, so the work grows with the number of people and not with its
square. An exact copy is always proposed.
"""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from discreet.evaluation.linked.tokens import TokenSets
from discreet.model.arrays import HASH_MULTIPLIER, Floats, Integers
from discreet.model.kernels import kernel

_HASHES = 10
"""Each leads one round. A pair that shares 70% of its weight meets in at least one about 98 times in 100."""
_HASHES_A_ROUND = 5
_PENALTY = -math.log(0.2)
"""The evidence against a copy from one fact that differs, if a copy keeps four facts in five."""


def own_weights(sets: TokenSets) -> Floats:
    """What an exact copy of each history would score."""
    return _sums(sets, sets.weights)


def _sums(sets: TokenSets, entries: NDArray[Any]) -> NDArray[Any]:
    return np.diff(np.append(entries.dtype.type(0), np.cumsum(entries))[sets.starts])


def best_matches(sets: TokenSets, real: int, random: np.random.Generator) -> Floats:
    """The first `real` owners are real, and the others synthetic."""
    owners, best = len(sets.starts) - 1, np.full(real, -np.inf)
    hashes = np.zeros((_HASHES, owners), np.int64)
    kinds, penalties = int(sets.tokens.max(initial=0)) + 1, np.minimum(sets.weights, _PENALTY)
    for lowest in hashes:
        _lowest(sets.starts, sets.tokens, penalties, random.exponential(size=kinds), lowest)
    orders = [np.argsort(_sums(sets, random.integers(2**64, size=kinds, dtype=np.uint64)[sets.tokens]))]
    # Twelve bits of each hash make one number to sort by. Shuffling first keeps members and others alike in a tie.
    short, shuffled = (hashes.astype(np.uint64) * HASH_MULTIPLIER) >> np.uint64(52), random.permutation(owners)
    for first in range(_HASHES):
        key = sum(
            short[(first + n) % _HASHES] << np.uint64(12 * (_HASHES_A_ROUND - 1 - n)) for n in range(_HASHES_A_ROUND)
        )
        orders.append(shuffled[np.argsort(np.asarray(key)[shuffled], kind="stable")])
    totals = _sums(sets, penalties)
    for order in orders:
        for way in (order, order[::-1].copy()):
            _score_neighbours(sets.starts, sets.tokens, sets.weights, totals, way, best)
    return best


@kernel
def _lowest(starts: Integers, tokens: Integers, weights: Floats, clocks: Floats, lowest: Integers) -> None:
    for owner in range(len(lowest)):
        least = np.inf
        for entry in range(starts[owner], starts[owner + 1]):
            if clocks[tokens[entry]] < least * weights[entry]:
                least, lowest[owner] = clocks[tokens[entry]] / weights[entry], tokens[entry]


@kernel
def _score_neighbours(
    starts: Integers, tokens: Integers, weights: Floats, totals: Floats, order: Integers, best: Floats
) -> None:
    """Score each real owner against the last synthetic one before it in `order`. `totals` is each one's penalties."""
    other = -1
    for owner in order:
        if owner >= len(best):
            other = owner
        elif other >= 0:
            shared, penalty, mine, theirs = 0.0, (totals[owner] + totals[other]) / 2, starts[owner], starts[other]
            while mine < starts[owner + 1] and theirs < starts[other + 1]:
                one, two = tokens[mine], tokens[theirs]
                if one == two:
                    penalty -= (min(weights[mine], _PENALTY) + min(weights[theirs], _PENALTY)) / 2
                    shared += min(weights[mine], weights[theirs])
                mine += one <= two
                theirs += two <= one
            best[owner] = max(best[owner], shared - penalty)
