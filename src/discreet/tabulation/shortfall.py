"""What the audit tells the solver."""

from typing import NamedTuple

from scipy.sparse import csr_array

from discreet.model.arrays import Floats
from discreet.tabulation.problem import SuppressionProblem


class Shortfall(NamedTuple):
    """A change to a target that a reader can rule out, and must not be able to."""

    target: int
    change: float
    limits: Floats
    """How far each atom can fall, and how far it can rise, for all that this reader knows of their own part."""
    known_sum: csr_array
    """How they rule it out: the shown cells give this sum of the target and of atoms that are at a limit."""


class Exposed(NamedTuple):
    """What one reader can work out from a file, and must not."""

    problem: SuppressionProblem
    sums: csr_array
    """Of fewer than k people, and known exactly."""
    shortfalls: list[Shortfall]
