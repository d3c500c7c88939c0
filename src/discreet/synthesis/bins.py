"""Levels gathered into bins, from a table of their counts."""

import numpy as np
from numpy.typing import NDArray

from discreet.model.arrays import Integers, mid_ranks

Bins = NDArray[np.uint16]


def equal_groups(counts: Integers, groups: int) -> Integers:
    """Ordered levels in groups of about equal count. A large level leaves some numbers unused."""
    return (mid_ranks(counts) * groups).astype(np.int64).clip(max=groups - 1)


def size_ranks(counts: Integers) -> Integers:
    """Each level's place, from the largest down."""
    return np.argsort(np.argsort(-counts, kind="stable"))
