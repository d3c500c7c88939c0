"""The hidden cells of one problem: a first pattern, and what is added for each shortfall that the audit finds."""

from collections import Counter
from collections.abc import Iterator, Sequence

import numpy as np
from scipy.sparse import csr_array, eye_array, vstack

from discreet.model.arrays import Flags, Integers
from discreet.model.progress import tick
from discreet.tabulation.layout import CrossTable, in_line
from discreet.tabulation.problem import SuppressionProblem
from discreet.tabulation.rules import NOBODY, distinct_rows
from discreet.tabulation.shortfall import Shortfall
from discreet.tabulation.solver.detours import with_detours

_CUTS_EACH = 2
"""A cut hides fewer cells than a detour, but takes no heed of their size. So a target gets only so many."""
_MOST_FOR_ORDERS = 10_000
"""With more cells the orders differ by about 1%, which does not pay for trying each."""


class Suppression:
    def __init__(self, problem: SuppressionProblem, tables: Sequence[CrossTable], before: Flags | None) -> None:
        """`before` is the pattern that this same request was given, if it has been met."""
        self._problem, self._tables, self._cuts = problem, tables, Counter[int]()
        self.hidden, self._order = problem.unsafe, np.zeros(0, np.int64)
        if before is not None:
            self.hidden, self._order = before | problem.unsafe, next(_orders(problem, tables))
        elif len(problem.owner):
            ones = _sums_of_ones(problem)
            targets = vstack([problem.targets.sums, ones], format="csr")
            owner, alone = (
                np.r_[problem.owner, np.full(ones.shape[0], NOBODY)],
                np.pad(problem.is_alone, (0, ones.shape[0])),
            )
            tried = ((self._eliminated(order, targets, owner, alone), order) for order in _orders(problem, tables))
            self.hidden, self._order = min(tried, key=lambda each: (each[0].sum(), problem.size @ each[0]))

    def widen(self, shortfalls: Sequence[Shortfall]) -> None:
        """Hide more. A cut is the known sum that holds a target back: it becomes a target itself."""
        before, shortfalls = self.hidden, list(_apart(shortfalls))
        if cut := [each for each in shortfalls if self._cuts[each.target] < _CUTS_EACH]:
            self._cuts.update({each.target for each in cut})
            sums = vstack([each.known_sum for each in cut], format="csr")
            self.hidden = self._eliminated(self._order, sums, np.full(len(cut), NOBODY), np.zeros(len(cut), np.bool_))
        if (self.hidden == before).all():
            self.hidden = with_detours(self._problem, self._tables, self.hidden, shortfalls)

    def _eliminated(self, order: Integers, targets: csr_array, owner: Integers, alone: Flags) -> Flags:
        from discreet.tabulation.solver.elimination import hidden_by_elimination

        tick()
        problem, hidden, order = self._problem, self.hidden.copy(), order[~self.hidden[order]]
        known = [
            eye_array(len(problem.can_rise), format="csr")[~problem.can_rise],
            problem.earlier[problem.earlier_shown],
        ]
        cells, given = vstack([*known, problem.cells[order]], format="csr"), sum(each.shape[0] for each in known)
        hidden[order] = hidden_by_elimination(cells, given, targets, owner, alone)[given:]
        return hidden


def _apart(shortfalls: Sequence[Shortfall]) -> Iterator[Shortfall]:
    """The simplest of each lot that have a cause in common. To mend that mostly mends the others too."""
    taken: set[int] = set()
    for each in sorted(shortfalls, key=lambda each: each.known_sum.nnz):
        atoms = set(each.known_sum.indices.tolist())
        if 2 * len(atoms & taken) <= len(atoms):
            taken |= atoms
            yield each


def _sums_of_ones(problem: SuppressionProblem) -> csr_array:
    """In each cell, the counts of 1. None can fall, so a reader who knows their sum knows each."""
    people = problem.contributors
    ones = csr_array(problem.cells * ((people.size == 1) & people.is_count))
    ones.eliminate_zeros()
    ones = ones[np.diff(ones.indptr) > 2]
    return ones[distinct_rows(ones)]


def _orders(problem: SuppressionProblem, tables: Sequence[CrossTable]) -> Iterator[Integers]:
    """Empty cells are shown first, then large ones. A cell in line with unsafe ones waits: it could protect several."""
    size, counts = problem.size, list(in_line(problem.unsafe, tables))
    lone, any_unsafe = (
        np.concatenate([test(each, 1).sum(axis=0) for each in counts]) for test in (np.equal, np.greater_equal)
    )
    waits = 4.0 ** (lone + any_unsafe), 2.0 ** (lone + any_unsafe), 4.0**lone
    for waiting in waits[: 1 if len(size) > _MOST_FOR_ORDERS else None]:
        yield np.lexsort((-size / waiting, size > 0))
