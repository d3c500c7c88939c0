"""What is left when cells of one table are subtracted from the cell of another that they nearly make up."""

from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array, diags_array

from discreet.model.arrays import Flags, Integers
from discreet.tabulation.rules import Contributors


class CellSums(NamedTuple):
    sums: csr_array
    marginal: Integers
    people: Integers
    released: Flags
    """The cells that an earlier table showed."""


class Differences(NamedTuple):
    sums: csr_array
    cell: Integers
    """The cell that each was subtracted from."""
    marginal: Integers
    """The other table's marginal that was subtracted."""
    is_released: Flags
    """Whether an earlier table showed all that was subtracted."""


def differences(table: CellSums, other: CellSums, people: Contributors, k: int) -> Differences:
    """Each cell, less those of one of the other table's marginals that lie at least half within it.

    That finds a band whose edge moved, a region drawn otherwise, a narrower condition, and those who joined or left.
    Where either side has under k people it is hidden already.
    """
    large = np.flatnonzero(table.people >= k)
    shared = (table.sums[large] @ diags_array(people.people) @ other.sums.T).tocoo()
    within = 2 * shared.data >= (other.sums @ people.people)[shared.col]
    cell, part = large[shared.row[within]], shared.col[within]
    marginals = int(other.marginal.max()) + 1
    pairs, pair = np.unique(cell * marginals + other.marginal[part], return_inverse=True)
    parts = csr_array((np.ones(len(pair)), (pair, part)), shape=(len(pairs), len(other.marginal)))
    kept = parts @ other.people >= k
    cells, marginal = np.divmod(pairs[kept], marginals)
    is_released = parts[kept] @ ~other.released == 0
    return Differences(table.sums[cells] - parts[kept] @ other.sums, cells, marginal, is_released)
