"""Short names for the arrays that pass between stages, and arithmetic that several layers need."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Integers = NDArray[np.signedinteger[Any]]
Flags = NDArray[np.bool_]


def mid_ranks(counts: Integers) -> Floats:
    """For ordered levels, the share of the whole that lies below the middle of each."""
    return np.asarray((np.cumsum(counts) - counts / 2) / max(counts.sum(), 1))


def logistic(log_odds: Floats) -> Floats:
    return np.asarray(1 / (1 + np.exp(-log_odds.clip(-30, 30))))
