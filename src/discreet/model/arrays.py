"""Short names for the arrays that pass between stages, and arithmetic that several layers need."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Integers = NDArray[np.signedinteger[Any]]
Flags = NDArray[np.bool_]

HASH_MULTIPLIER = np.uint64(0x9E37_79B9_7F4A_7C15)
"""2^64 over the golden ratio, the usual multiplier for mixing hashes."""


def mid_ranks(counts: Integers) -> Floats:
    """For ordered levels, the share of the whole that lies below the middle of each."""
    return np.asarray((np.cumsum(counts) - counts / 2) / max(counts.sum(), 1))


def logistic(log_odds: Floats) -> Floats:
    return np.asarray(1 / (1 + np.exp(-log_odds.clip(-30, 30))))


def stable_order(codes: Integers) -> Integers:
    """NumPy sorts numbers of 16 bits by radix, which is several times faster."""
    is_small = codes.min(initial=0) >= -(2**15) and codes.max(initial=0) < 2**15
    return np.argsort(codes.astype(np.int16) if is_small else codes, kind="stable")


def distinct(values: NDArray[Any]) -> NDArray[Any]:
    """In order. `np.unique` hashes when asked for nothing else, which is 60 times slower on millions of hashes."""
    in_order = np.sort(values)
    return np.asarray(in_order[np.r_[True, in_order[1:] != in_order[:-1]][: len(in_order)]])


def turns(in_order: Integers) -> Integers:
    """Each value's place within its run of equal values."""
    places = np.arange(len(in_order))
    return places - np.maximum.accumulate(places * (in_order != np.roll(in_order, 1)))
