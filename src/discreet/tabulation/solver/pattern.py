"""The hidden cells of one problem: a first pattern, and what is added for each shortfall that the audit finds."""

from collections import Counter
from collections.abc import Iterator, Sequence

import numpy as np
from scipy.sparse import csr_array, eye_array, vstack

from discreet.model.arrays import Flags, Integers
from discreet.model.progress import tick
from discreet.tabulation.layout import CrossTable, by_table, in_line
from discreet.tabulation.problem import SuppressionProblem
from discreet.tabulation.rules import NOBODY, distinct_rows
from discreet.tabulation.shortfall import Exposed, Shortfall
from discreet.tabulation.solver.detours import with_detours

_CUTS_EACH = 2
"""A cut hides fewer cells than a detour, but takes no heed of their size. So a target gets only so many."""
_RESTARTS = 2
"""So many times, small sums lead to a new pattern, which hides fewer cells than adding to the old one would."""


class Suppression:
    def __init__(
        self, problems: Sequence[SuppressionProblem], tables: Sequence[CrossTable], due: Flags, before: Flags | None
    ) -> None:
        """The `problems` differ only in their reader. The cells that are `due` are hidden in any case.

        `before` is the pattern that this request had, if it was met.
        """
        self._problems, self._tables, self._cuts, problem = problems, tables, Counter[int](), problems[0]
        self._due, self.hidden = due, due if before is None else before | due
        self._sums, self._restarts = (
            _sums_of_ones(problem),
            _RESTARTS * (before is None and not problem.earlier.shape[0]),
        )
        if before is None and len(problem.owner):
            first = self._new_pattern(self.hidden)
            self.hidden = min(first, self._new_pattern(first), key=np.count_nonzero)
        self._uncovered = due & ~problem.unsafe & (before is None)

    def hide(self, cells: Flags) -> None:
        """Hide these too, for another measure. Its pattern covers them, but not against this one's earlier tables."""
        problem, new = self._problems[0], self._uncovered | (cells & ~self.hidden)
        self.hidden, self._uncovered = self.hidden | cells, np.zeros_like(new)
        if new.any() and problem.earlier.shape[0]:
            self.hidden = self._covering(problem, problem.cells[new], self.hidden)

    def _covering(self, problem: SuppressionProblem, sums: csr_array, hidden: Flags) -> Flags:
        """With the further cells that keep the `sums` from being worked out."""
        order, count = _order(self._problems[0], self._tables, hidden), sums.shape[0]
        return _eliminated(problem, hidden, order, sums, np.full(count, NOBODY), np.zeros(count, np.bool_))

    def widen(self, exposed: Exposed) -> None:
        """Hide more, or other cells. A cut is the known sum that holds a target back: it becomes a target itself."""
        before, shortfalls = self.hidden, list(_apart(exposed.shortfalls))
        cut = [each for each in shortfalls if self._cuts[each.target] < _CUTS_EACH]
        self._cuts.update({each.target for each in cut})
        sums = vstack([exposed.sums, *(each.known_sum for each in cut)], format="csr")
        self._restarts = -1 if shortfalls else self._restarts - 1
        if self._restarts >= 0:
            self._sums = vstack([self._sums, sums], format="csr")
            self.hidden = self._new_pattern(before)
        elif sums.shape[0]:
            self.hidden = self._covering(exposed.problem, sums, before)
        if (self.hidden == before).all():
            self.hidden = with_detours(exposed.problem, self._tables, before, shortfalls)

    def _new_pattern(self, last: Flags) -> Flags:
        """The reader who knows most comes first, since what is hidden from them serves against the others."""
        problem, more = self._problems[0], (0, self._sums.shape[0])
        targets = vstack([problem.targets.sums, self._sums], format="csr")
        owner, alone = np.pad(problem.owner, more, constant_values=NOBODY), np.pad(problem.is_alone, more)
        order, hidden = _order(problem, self._tables, last), self._due
        for each in reversed(self._problems):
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


def _order(problem: SuppressionProblem, tables: Sequence[CrossTable], hidden: Flags) -> Integers:
    """Empty cells are shown first, then those of most people. Amounts play no part, lest the pattern tell of them.

    A cell comes sooner for each of its lines that has no other hidden cell, or only one that is safe. It waits for each
    whose unsafe cells hold under k people together, since they cannot cover each other.
    """
    people, unsafe = problem.cells @ problem.contributors.people, problem.unsafe
    lines = (in_line(each, tables) for each in (unsafe, unsafe * people, hidden))
    haste = []
    for own, cells, held, in_all in zip(by_table(hidden, tables), *lines, strict=True):
        others, is_bare = in_all - own, (cells > 0) & (held < problem.k)
        haste.append((2 * (others == 0) + ((others == 1) & (cells == 0)) - is_bare / 2).sum(axis=0))
    return np.lexsort((-people * 8 ** np.concatenate(haste), people > 0))
