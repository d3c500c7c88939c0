"""What a reader knows, and whether a change to the atoms is one that they cannot rule out."""

from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
from scipy.sparse import csr_array, diags_array, eye_array, vstack

from discreet.model.arrays import Flags, Floats, Integers
from discreet.model.errors import GuaranteeError
from discreet.tabulation.problem import SuppressionProblem

if TYPE_CHECKING:
    from discreet.tabulation.audit.search import ChangeSearch

ROUNDING = 1e-7


class Knowledge:
    """The shown cells, today's and earlier; which atoms are empty; and that a hidden count is at least 1 if not 0."""

    def __init__(self, problem: SuppressionProblem, cells: csr_array, shown: Flags) -> None:
        people = problem.contributors
        cells, shown = vstack([cells, problem.earlier], format="csr"), np.r_[shown, problem.earlier_shown]
        hidden, self._most_fall = cells[~shown], people.size.copy()
        fall = (hidden @ people.size - people.is_count).clip(min=0)
        open_parts = csr_array(hidden @ diags_array(problem.can_rise * 1.0))
        open_parts.eliminate_zeros()
        is_single = np.diff(open_parts.indptr) == 1
        np.minimum.at(self._most_fall, open_parts[is_single].indices, fall[is_single])
        binds = hidden @ self._most_fall > fall * (1 + ROUNDING)
        self._floored, self._most_fall = hidden[binds], np.r_[self._most_fall, fall[binds]]
        self._shown, self._can_rise = cells[shown], problem.can_rise
        atoms = eye_array(len(self._can_rise), format="csr")
        self._fixed = csr_array(vstack([self._shown, atoms[~self._can_rise]]).T)
        self._bounded = csr_array(vstack([atoms, self._floored]).T)

    @cached_property
    def search(self) -> "ChangeSearch":
        from discreet.tabulation.audit.search import ChangeSearch

        return ChangeSearch(self._shown, self._can_rise, self._floored, self._most_fall)

    def furthest(self, aim: csr_array, wanted: float, held: Integers) -> tuple[csr_array, float]:
        """A change that has been checked, and how far it raises the one row of `aim`."""
        for _ in range(2):
            change = self.search.furthest(aim, wanted, held)
            noise = ROUNDING * wanted
            if (
                self.stretch(change, np.array([noise]))[0] >= 1 - ROUNDING
                and (abs(change.toarray()[0, held]) <= noise).all()
            ):
                return change, float(aim.multiply(change).sum())
            self.search.start_again()  # rounding has built up
        raise GuaranteeError("The audit could not work out a cell's range, so nothing was written.")

    def stretch(self, changes: csr_array, noise: Floats) -> Floats:
        """How many times each change can be made, for all that the reader can tell. 0 if it alters a known figure."""
        times = np.full(len(noise), np.inf)
        fixed, bounded = changes @ self._fixed, changes @ self._bounded
        line = lines_of(bounded)
        falls = bounded.data < -noise[line]
        room = self._most_fall[bounded.indices[falls]] + noise[line[falls]]
        np.minimum.at(times, line[falls], room / -bounded.data[falls])
        line = lines_of(fixed)
        times[line[np.abs(fixed.data) > noise[line]]] = 0
        return times


def lines_of(matrix: csr_array) -> Integers:
    """The row of each stored entry."""
    return np.repeat(np.arange(matrix.shape[0]), np.diff(matrix.indptr))
