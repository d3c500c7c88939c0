"""The audit of one problem, kept up to date as more is hidden."""

from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from discreet.model.arrays import Flags
from discreet.tabulation.audit.knowledge import Knowledge
from discreet.tabulation.audit.ranges import RangeAudit
from discreet.tabulation.audit.small_sums import small_sums
from discreet.tabulation.problem import SuppressionProblem
from discreet.tabulation.shortfall import Exposed


class _Read(NamedTuple):
    cells: csr_array
    shown: Flags
    passed: bool


class TableAudit:
    """A file is not to blame for what the reader could tell without it."""

    def __init__(self, problem: SuppressionProblem) -> None:
        self._problem = problem
        self._blind = Knowledge(problem, problem.cells, np.zeros(problem.cells.shape[0], np.bool_))
        self.ranges = RangeAudit(problem, self._blind)
        self._last: _Read | None = None

    def exposed(self, cells: csr_array, shown: Flags) -> Exposed | None:
        """What these cells, as they were read from the file, fail to protect."""
        if last := self._last:
            if (last.cells != cells).nnz or (shown & ~last.shown).any():
                self.ranges.forget()
            elif last.passed and (shown == last.shown).all():
                return None
        knowledge = Knowledge(self._problem, cells, shown)
        sums = small_sums(self._problem, knowledge)
        found = Exposed(self._problem, sums[~self._blind.gives(sums)], self.ranges.shortfalls(knowledge))
        self._last = _Read(cells, shown, passed=not (found.sums.shape[0] or found.shortfalls))
        return None if self._last.passed else found
