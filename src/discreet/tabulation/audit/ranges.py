"""Work out, as a reader could, the range of each target.

A target is cleared only by a witness: another table that agrees with every shown cell, and in which the target lies
outside its protection interval. Each witness is checked against the cells, so a fault in the search clears nothing.
"""

from functools import cached_property
from itertools import chain

import numpy as np
from scipy.sparse import csr_array, diags_array, vstack
from threadpoolctl import threadpool_limits

from discreet.model.arrays import Flags, Floats, Integers
from discreet.tabulation.audit.readers import Knowledge, Witnesses, lines_of
from discreet.tabulation.problem import SuppressionProblem
from discreet.tabulation.shortfall import Shortfall

_SIGNS = (1.0, -1.0)
_NEARLY = 1 - 1e-6
_OUTSIDER = -1
_MOST_HELD = 4
"""The most readers who are tried at once, as though they pooled what they know."""
_ENOUGH_FOUND = 12
"""With so many shortfalls, those that remain are better sought after more has been hidden."""
_FIRST_BATCH, _LARGEST_BATCH, _WORTHWHILE = 96, 16_384, 0.05
"""A search takes as long as some twenty tries for a cycle, so those go on while that share of them succeeds."""
_ENTRIES_A_SEARCH, _ENTRIES_AT_ONCE = 5000, 200_000
"""How much of the null space can be tried as witnesses in the time of one search, and in little memory."""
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
        self._try_cycles(knowledge, draws)
        found, tried_columns = dict[Aim, Shortfall](), False
        while len(found) < _ENOUGH_FOUND and (left := [aim for aim in self._open if aim not in found]):
            # What is hidden for the outsider mostly serves the loners too, so they wait until that is nearly done.
            outsiders = [aim for aim in left if self._open[aim] is None]
            waiting = [aim for aim in outsiders if self._problem.is_alone[aim[1]]] or outsiders or left
            if not tried_columns and len(waiting) * _ENTRIES_A_SEARCH > knowledge.search.columns.nnz:
                self._try_columns(knowledge)
                tried_columns = True
                continue
            with threadpool_limits(1, "blas"):  # the products are small, and other threads would only spin
                for aim in self._in_order(waiting, knowledge.search.columns, draws):
                    is_due = aim in self._open and (self._open[aim] is None or not outsiders)
                    if is_due and (shortfall := self._examine(knowledge, aim, draws)):
                        found[aim] = shortfall
        return list(found.values())

    def _try_cycles(self, knowledge: Knowledge, draws: np.random.Generator) -> None:
        """In batches that grow, for as long as that is quicker than to search."""
        size, is_known = _FIRST_BATCH, np.diff(self._known_by.indptr) > 0
        failed = set[Aim]()
        while aims := [aim for aim in self._open if aim not in failed]:
            aims = [aims[each] for each in draws.permutation(len(aims))[:size]]
            before = [self._open[aim] for aim in aims]
            readers = [each or () for each in before]
            starts = np.cumsum([0, *map(len, readers)])
            whose = np.ones(starts[-1]), np.fromiter(chain.from_iterable(readers), np.int64), starts
            held = csr_array(whose, shape=(len(aims), self._knows.shape[0])) @ self._knows
            sides, targets = np.transpose(aims)
            sides |= self._targets.either[targets] & (draws.random(len(aims)) < 0.5)
            rows = diags_array(np.take(_SIGNS, sides)) @ self._targets.sums[targets]
            self._credit(knowledge.cycles(csr_array(rows), self._needed[sides, targets], held, is_known, draws))
            stuck = {aim for aim, each in zip(aims, before, strict=True) if self._open.get(aim, set()) == each}
            failed |= stuck
            if len(stuck) > (1 - _WORTHWHILE) * len(aims):
                return
            size = min(4 * size, _LARGEST_BATCH)

    def _try_columns(self, knowledge: Knowledge) -> None:
        """Each column of the null space is a change that the shown cells allow, either way."""
        columns = csr_array(knowledge.search.columns.T)
        for numbers in np.array_split(np.arange(columns.shape[0]), 1 + columns.nnz // _ENTRIES_AT_ONCE):
            both = vstack([columns[numbers], -columns[numbers]], format="csr")
            self._credit(knowledge.checked(both, np.ones(both.shape[0])))

    def _in_order(self, aims: list[Aim], columns: csr_array, draws: np.random.Generator) -> list[Aim]:
        """By the length of the columns that move them, so that each search can go on from the last."""
        moved, longest = (self._targets.sums[[target for _, target in aims]] @ columns).tocoo(), np.zeros(len(aims))
        np.maximum.at(longest, moved.row, np.log2(np.bincount(columns.indices)[moved.col]).round())
        return [aims[each] for each in np.lexsort((draws.random(len(aims)), longest))]

    def _examine(self, knowledge: Knowledge, aim: Aim, draws: np.random.Generator) -> Shortfall | None:
        """Clear at least one reader, or fail. Several are tried together, and then fewer."""
        target, readers = aim[1], draws.permutation(sorted(self._open[aim] or ())).astype(np.int64)[:_MOST_HELD]
        while True:
            held, failures = np.unique(self._knows[readers].indices), []
            for side in (0, 1) if self._targets.either[target] else aim[:1]:
                row, wanted = _SIGNS[side] * self._targets.sums[[target]], self._needed[side, target]
                witness, reached = knowledge.furthest(row, wanted, held)
                self._credit(witness)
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

    def _credit(self, witnesses: Witnesses) -> None:
        """A witness that moves a target far enough clears it for each reader whose own atoms stay as they are."""
        changes, times, noise = witnesses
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
