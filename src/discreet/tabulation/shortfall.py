"""What the audit tells the solver."""

from typing import NamedTuple

from scipy.sparse import csr_array

from discreet.model.arrays import Integers


class Shortfall(NamedTuple):
    """A change to a target that a reader can rule out, and must not be able to."""

    target: int
    change: float
    held: Integers
    """The atoms that this reader knows."""
    known_sum: csr_array
    """How they rule it out: the shown cells give this sum of the target, those atoms, and others at a bound."""
