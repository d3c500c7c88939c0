"""Work out, as a reader could, the range of each target.

A target is cleared only by a witness: another table that agrees with every shown cell, and in which the target lies
outside its protection interval. Each witness is checked against the cells, so a fault in the search clears nothing.
"""

from functools import cached_property

import numpy as np
from scipy.sparse import csr_array, vstack

from discreet.model.arrays import Flags, Floats, Integers
from discreet.tabulation.audit.readers import ROUNDING, Knowledge, lines_of
from discreet.tabulation.problem import SuppressionProblem
from discreet.tabulation.shortfall import Shortfall

_SIGNS = (1.0, -1.0)
_NEARLY = 1 - 1e-6
_OUTSIDER = -1
_MOST_HELD = 4
"""The most readers who are tried at once, as though they pooled what they know."""
_CLEAR = 1e4
"""A move counts only if it is this many times the rounding that a witness is allowed."""

Aim = tuple[int, int]
"""A side, 0 for up and 1 for down, and a target."""


class RangeAudit:
    """The readers are an outsider, and each person who is alone in some cell and so knows their own atoms."""

    def __init__(self, problem: SuppressionProblem) -> None:
        self._problem, self._targets = problem, problem.targets
        sums, people = problem.targets.sums, problem.contributors
        loners, reader = np.unique(problem.owner[problem.is_alone], return_inverse=True)
        whose = csr_array((np.ones(len(reader)), (reader, np.arange(len(reader)))), (len(loners), len(reader)))
        self._knows = csr_array((whose @ abs(sums[problem.is_alone])) * (people.people > 0) > 0).astype(np.float64)
        self._owner = np.where(np.isin(problem.owner, loners), np.searchsorted(loners, problem.owner), _OUTSIDER)
        self._needed = np.stack([problem.targets.up, problem.targets.down])
        self._known_by, self._in_targets, self._in_unsafe = (
            csr_array(m.T) for m in (self._knows, sums, problem.own.sums)
        )
        self._unsafe_size = problem.own.sums @ people.size
        self._ceiling = 2 * (people.size.sum() + self._needed.max(initial=0))
        self._read: tuple[csr_array, Flags] | None = None

    def _forget(self) -> None:
        is_needed = self._needed > 0
        is_needed[1] &= ~self._targets.either
        self._open: dict[Aim, set[int] | None] = dict.fromkeys(
            (side, each) for side, each in np.argwhere(is_needed).tolist()
        )
        """For each side and target, the loners who have no witness yet. None until the outsider has one."""
        self.lowest, self.highest = np.zeros((2, self._problem.own.sums.shape[0]))
        """For each of today's unsafe cells, how far the witnesses move it. Its true range is at least as wide."""
        self.bounded_anyway: set[int] = set()
        """Targets that an outsider could bound closely even if each of today's cells were hidden."""

    def shortfalls(self, cells: csr_array, shown: Flags) -> list[Shortfall]:
        """What the file fails to protect. Witnesses stand from call to call, unless it shows what it did not before."""
        if self._read is None or (self._read[0] != cells).nnz or (shown & ~self._read[1]).any():
            self._forget()
        self._read, self._cells = (cells, shown), cells
        if not self._open:
            return []
        knowledge, draws = Knowledge(self._problem, cells, shown), np.random.default_rng(0)
        columns = csr_array(knowledge.search.columns.T)
        self._credit(knowledge, vstack([columns, -columns], format="csr"), np.ones(2 * columns.shape[0]))
        # Targets that the same columns move are taken together, so that each search can go on from the last.
        moved = (self._targets.sums @ knowledge.search.columns != 0).tocoo()
        tangle = np.zeros(len(self._owner))
        np.maximum.at(tangle, moved.row, np.log2(1 + np.diff(columns.indptr)[moved.col]).round())
        found: dict[Aim, Shortfall] = {}
        while self._open and not found:
            outsiders = [aim for aim, readers in self._open.items() if readers is None]
            waiting = [aim for aim in outsiders if self._problem.is_alone[aim[1]]] or outsiders or list(self._open)
            waiting = [waiting[each] for each in draws.permutation(len(waiting))]
            for aim in sorted(waiting, key=lambda aim: tangle[aim[1]]):
                is_due = aim in self._open and (self._open[aim] is None or not outsiders)
                if is_due and (shortfall := self._examine(knowledge, aim, draws)):
                    found[aim] = shortfall
        return list(found.values())

    def _examine(self, knowledge: Knowledge, aim: Aim, draws: np.random.Generator) -> Shortfall | None:
        """Clear at least one reader, or fail. Several are tried together, and then fewer."""
        target, readers = aim[1], draws.permutation(sorted(self._open[aim] or ())).astype(np.int64)[:_MOST_HELD]
        while True:
            held, failures = np.unique(self._knows[readers].indices), []
            for side in (0, 1) if self._targets.either[target] else aim[:1]:
                row, wanted = _SIGNS[side] * self._targets.sums[[target]], self._needed[side, target]
                change, reached = knowledge.furthest(row, wanted, held)
                self._credit(knowledge, change, np.array([wanted]))
                left = self._open.get(aim, set())
                if left is not None and not (len(readers) and left.issuperset(readers.tolist())):
                    return None
                failures.append(
                    (reached, Shortfall(target, _SIGNS[side] * wanted, held, knowledge.search.known_sum(row)))
                )
            if len(readers) <= 1:
                break
            readers = readers[: len(readers) // 2]
        # A file is not to blame for what the reader could tell without it.
        for reached, each in sorted(failures, key=lambda each: each[1].known_sum.nnz):
            sign, needed = np.sign(each.change), abs(each.change)
            possible = self._with_nothing_shown.furthest(sign * self._targets.sums[[target]], needed, held)[1]
            if reached < min(possible, needed) - (1 - _NEARLY) * needed:
                return each._replace(change=sign * min(possible, needed))
        self.bounded_anyway |= set() if len(readers) else {target}
        self._open[aim] = (self._open[aim] or set()) - set(readers.tolist())
        if not self._open[aim]:
            del self._open[aim]
        return None

    @cached_property
    def _with_nothing_shown(self) -> Knowledge:
        return Knowledge(self._problem, self._cells, np.zeros(self._cells.shape[0], np.bool_))

    def _credit(self, knowledge: Knowledge, changes: csr_array, scale: Floats) -> None:
        """Take each row of `changes`, made as many times as it can be, for a witness."""
        noise = ROUNDING * scale
        times = knowledge.stretch(changes, noise)
        theirs = abs(changes) @ self._known_by
        theirs.data[theirs.data <= noise[lines_of(theirs)]] = 0
        theirs.eliminate_zeros()

        def moves(sums: csr_array) -> tuple[Integers, Integers, Floats]:
            moved = changes @ sums
            line = lines_of(moved)
            kept = np.abs(moved.data) > _CLEAR * noise[line]
            return line[kept], moved.indices[kept], moved.data[kept] * times[line[kept]]

        _, cell, move = moves(self._in_unsafe)
        np.minimum.at(self.lowest, cell, move.clip(min=-self._unsafe_size[cell]))
        np.maximum.at(self.highest, cell, move.clip(max=self._ceiling))
        line, target, move = moves(self._in_targets)
        sides = (move < 0).astype(np.int64)
        is_far = np.abs(move) >= _NEARLY * self._needed[sides, target]
        last, moved = -1, set[int]()
        for each, side, number in np.c_[line, sides * ~self._targets.either[target], target][is_far].tolist():
            if (aim := (side, number)) in self._open:
                if each != last:
                    last, moved = each, set(theirs.indices[theirs.indptr[each] : theirs.indptr[each + 1]].tolist())
                before = self._open[aim]
                self._open[aim] = left = moved - {self._owner[number]} if before is None else before & moved
                if not left:
                    del self._open[aim]
