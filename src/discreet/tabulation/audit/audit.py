"""The audit of one problem, kept up to date as more is hidden."""

from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from discreet.model.arrays import Flags
from discreet.tabulation.audit.knowledge import Knowledge
from discreet.tabulation.audit.ranges import RangeAudit
from discreet.tabulation.audit.small_sums import long_sums, short_sums
from discreet.tabulation.problem import SuppressionProblem
from discreet.tabulation.shortfall import Exposed


class _Read(NamedTuple):
    cells: csr_array
    shown: Flags
    passed: bool


class TableAudit:
    """Finds small sums and narrow ranges, but for those that the reader could work out without the file."""

    def __init__(self, problem: SuppressionProblem) -> None:
        self._problem = problem
        self._blind = Knowledge(problem, problem.cells, np.zeros(problem.cells.shape[0], np.bool_))
        self.ranges = RangeAudit(problem, self._blind)
        self._last: _Read | None = None
        self._has_short_sums = True
        """False once none is found, since hiding more cannot make one."""

    def exposed(self, cells: csr_array, shown: Flags) -> Exposed | None:
        """What these cells, as they were read from the file, fail to protect."""
        if last := self._last:
            if (last.cells != cells).nnz or (shown & ~last.shown).any():
                self.ranges.forget()
                self._has_short_sums = True
            elif last.passed and (shown == last.shown).all():
                return None
        found = self._first_found(Knowledge(self._problem, cells, shown))
        self._last = _Read(cells, shown, passed=found is None)
        return found

    def _first_found(self, knowledge: Knowledge) -> Exposed | None:
        """The quickest search comes first, since what is hidden for its findings mends some of the others'."""
        problem = self._problem
        if self._has_short_sums and (sums := self._new(short_sums(problem, knowledge))).shape[0]:
            return Exposed(problem, sums, [])
        self._has_short_sums = False
        if shortfalls := self.ranges.shortfalls(knowledge):
            return Exposed(problem, problem.cells[:0], shortfalls)
        sums = self._new(long_sums(problem, knowledge))
        return Exposed(problem, sums, []) if sums.shape[0] else None

    def _new(self, sums: csr_array) -> csr_array:
        return sums[~self._blind.gives(sums)]
