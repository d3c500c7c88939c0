"""Number the distinct keys of an array by hashing, which is several times quicker than sorting it."""

import numpy as np
from numpy.typing import NDArray

from discreet.model.arrays import HASH_MULTIPLIER, Integers
from discreet.model.kernels import kernel


def number_keys(keys: NDArray[np.uint64]) -> tuple[Integers, Integers]:
    """Each key's number, from 0 in the order in which they first come, and the place where each number first comes."""
    bits = len(keys).bit_length() + 1
    numbers, firsts = np.empty(len(keys), np.int32), np.empty(len(keys), np.int32)
    # Kernels are compiled anew for an array that cannot be written, so that is the only kind this one is given.
    keys = np.ascontiguousarray(keys).view()
    keys.flags.writeable = False
    count = _number(keys, np.zeros(2**bits, np.int32), np.uint64(64 - bits), numbers, firsts)
    return numbers, firsts[:count].copy()


@kernel
def _number(keys: NDArray[np.uint64], slots: Integers, shift: np.uint64, numbers: Integers, firsts: Integers) -> int:
    """Open addressing. A slot holds one more than the number of its key, and 0 while it is free."""
    seen, count, last = np.empty(len(keys) + 1, np.uint64), 0, np.uint64(len(slots) - 1)
    for place in range(len(keys)):
        key = keys[place]
        slot = ((key ^ (key >> np.uint64(32))) * HASH_MULTIPLIER) >> shift
        while slots[slot] and seen[np.uint32(slots[slot])] != key:
            slot = (slot + np.uint64(1)) & last
        if not slots[slot]:
            firsts[count] = place
            count += 1
            slots[slot], seen[count] = count, key
        numbers[place] = slots[slot] - 1
    return count
