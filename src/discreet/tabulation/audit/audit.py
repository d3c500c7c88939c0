"""The audit of one problem, kept up to date as more is hidden."""

from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from discreet.model.arrays import Flags
from discreet.tabulation.audit.knowledge import Knowledge
from discreet.tabulation.audit.ranges import RangeAudit
from discreet.tabulation.audit.small_sums import SmallSums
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
        blind = Knowledge.of(problem, problem.cells, np.zeros(problem.cells.shape[0], np.bool_))
        self._sums, self.ranges = SmallSums(problem, blind), RangeAudit(problem, blind)
        self._last: _Read | None = None

    def exposed(self, cells: csr_array, shown: Flags) -> Exposed | None:
        """What these cells, as they were read from the file, fail to protect."""
        if last := self._last:
            if (last.cells != cells).nnz or (shown & ~last.shown).any():
                self.ranges.forget()
                self._sums.forget()
            elif last.passed and (shown == last.shown).all():
                return None
        found = self._first_found(Knowledge.of(self._problem, cells, shown))
        self._last = _Read(cells, shown, passed=found is None)
        return found

    def _first_found(self, knowledge: Knowledge) -> Exposed | None:
        """Sums come first, since what is hidden for them also widens some ranges."""
        sums = self._sums.found(knowledge)
        shortfalls = [] if sums.shape[0] else self.ranges.shortfalls(knowledge)
        return Exposed(self._problem, sums, shortfalls) if sums.shape[0] or shortfalls else None
