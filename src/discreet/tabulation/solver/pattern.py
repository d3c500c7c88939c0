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
from discreet.tabulation.shortfall import Exposed, Shortfall
from discreet.tabulation.solver.detours import with_detours

_CUTS_EACH = 2
"""A cut hides fewer cells than a detour, but takes no heed of their size. So a target gets only so many."""
_MOST_FOR_ORDERS = 10_000
"""With more cells the orders differ by about 1%, which does not pay for trying each."""


class Suppression:
    def __init__(
        self, problems: Sequence[SuppressionProblem], tables: Sequence[CrossTable], before: Flags | None
    ) -> None:
        """The `problems` differ only in their reader. `before` is the pattern that this request had, if it was met."""
        problem = problems[0]
        self._tables, self._cuts, orders = tables, Counter[int](), list(_orders(problem, tables))
        self.hidden, self._order = problem.unsafe if before is None else before | problem.unsafe, orders[0]
        if before is None and len(problem.owner):
            tried = ((_first_pattern(problems, order), order) for order in orders)
            self.hidden, self._order = min(tried, key=lambda each: (each[0].sum(), problem.size @ each[0]))

    def widen(self, exposed: Exposed) -> None:
        """Hide more. A cut is the known sum that holds a target back: it becomes a target itself."""
        before, shortfalls = self.hidden, list(_apart(exposed.shortfalls))
        cut = [each for each in shortfalls if self._cuts[each.target] < _CUTS_EACH]
        self._cuts.update({each.target for each in cut})
        sums = vstack([exposed.sums, *(each.known_sum for each in cut)], format="csr")
        if count := sums.shape[0]:
            nobody = np.full(count, NOBODY), np.zeros(count, np.bool_)
            self.hidden = _eliminated(exposed.problem, before, self._order, sums, *nobody)
        if (self.hidden == before).all():
            self.hidden = with_detours(exposed.problem, self._tables, before, shortfalls)


def _first_pattern(problems: Sequence[SuppressionProblem], order: Integers) -> Flags:
    """The reader who knows most comes first, since what is hidden from them serves against the others."""
    problem = problems[0]
    ones, hidden = _sums_of_ones(problem), problem.unsafe
    targets, more = vstack([problem.targets.sums, ones], format="csr"), (0, ones.shape[0])
    owner, alone = np.pad(problem.owner, more, constant_values=NOBODY), np.pad(problem.is_alone, more)
    for each in reversed(problems):
        hidden = _eliminated(each, hidden, order, targets, owner, alone)
    return hidden


def _eliminated(
    problem: SuppressionProblem, hidden: Flags, order: Integers, targets: csr_array, owner: Integers, alone: Flags
) -> Flags:
    from discreet.tabulation.solver.elimination import hidden_by_elimination

    tick()
    hidden, order = hidden.copy(), order[~hidden[order]]
    known = [eye_array(len(problem.can_rise), format="csr")[~problem.can_rise], problem.earlier[problem.earlier_shown]]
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
    """Empty cells are shown first, then large ones. A cell in line with unsafe ones waits: it could protect several.

    It waits longer where those cannot cover each other, since there is one, or they hold under k people together.
    """
    size, unsafe = problem.size, problem.unsafe
    people = unsafe * (problem.cells @ problem.contributors.people)
    lines = list(zip(in_line(unsafe, tables), in_line(people, tables), strict=True))
    any_unsafe = np.concatenate([(cells > 0).sum(axis=0) for cells, _ in lines])
    bare = np.concatenate([((cells == 1) | ((cells > 0) & (held < problem.k))).sum(axis=0) for cells, held in lines])
    waits = 4.0**bare * 2.0**any_unsafe, 2.0 ** (bare + any_unsafe), 4.0**bare
    for waiting in waits[: None if unsafe.any() and len(size) <= _MOST_FOR_ORDERS else 1]:
        yield np.lexsort((-size / waiting, size > 0))
