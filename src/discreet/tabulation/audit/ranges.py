"""Work out, as a reader could, the range of each target.

A target is cleared only by a witness: another table that agrees with every shown cell, and in which the target lies
outside its protection interval. Each witness is checked against the cells, so a fault in the search clears nothing.
"""

import numpy as np
from scipy.sparse import csr_array, diags_array, vstack
from threadpoolctl import threadpool_limits

from discreet.model.arrays import Floats, Integers
from discreet.tabulation.audit.insiders import Insiders
from discreet.tabulation.audit.knowledge import Knowledge, Witnesses, lines_of
from discreet.tabulation.problem import SuppressionProblem
from discreet.tabulation.shortfall import Shortfall

_SIGNS = (1.0, -1.0)
_NEARLY = 1 - 1e-6
_ENOUGH_FOUND = 12
"""With so many shortfalls, those that remain are better sought after more has been hidden."""
_FIRST_BATCH, _LARGEST_BATCH, _WORTHWHILE = 96, 16_384, 0.05
"""A search takes as long as some twenty tries for a cycle, so those go on while that share of them succeeds."""
_ENTRIES_A_CYCLE, _ENTRIES_A_SEARCH, _ENTRIES_AT_ONCE = 50, 5000, 200_000
"""How much of the null space can be tried as witnesses in the time of a cycle, of a search, and in little memory."""
_CLEAR = 1e4
"""A move counts only if it is this many times the rounding that a witness is allowed."""

Aim = tuple[int, int]
"""A side, 0 for up and 1 for down, and a target."""


class RangeAudit:
    """The readers are an outsider, and each of the `Insiders`.

    What an insider gave to a shared atom is held against a rise only: the p% rule is about an upper bound.
    """

    def __init__(self, problem: SuppressionProblem, blind: Knowledge) -> None:
        """`blind` is what a reader knows who sees none of today's cells."""
        self._problem, self._targets, self._blind, people = problem, problem.targets, blind, problem.contributors
        self._owner = problem.owner.tolist()
        self._insiders, self._promised = Insiders(problem), np.stack([problem.targets.up, problem.targets.down])
        self._needed = self._promised + problem.margins
        self._in_targets, self._in_unsafe = csr_array(problem.targets.sums.T), csr_array(problem.own.sums.T)
        self._unsafe_size = problem.own.sums @ people.size
        self._ceiling = 2 * (people.size.sum() + self._needed.max(initial=0))
        self.forget()

    def forget(self) -> None:
        """Witnesses stand until this is called. They stay good while cells are only hidden."""
        is_given = self._blind.gives(self._targets.sums)
        is_needed = (self._needed > 0) & ~is_given
        is_needed[1] &= ~self._targets.either
        self._open: dict[Aim, set[int] | None] = dict.fromkeys(
            (side, each) for side, each in np.argwhere(is_needed).tolist()
        )
        """For each side and target, the insiders who have no witness yet. None until the outsider has one."""
        self.lowest, self.highest = np.zeros((2, self._problem.own.sums.shape[0]))
        """For each of today's unsafe cells, how far the witnesses move it. Its true range is at least as wide."""
        self.bounded_anyway = set(np.flatnonzero(is_given).tolist())
        """Targets that an outsider could bound closely even if each of today's cells were hidden."""

    def shortfalls(self, knowledge: Knowledge) -> list[Shortfall]:
        """What the file fails to protect."""
        found, draws = dict[Aim, Shortfall](), np.random.default_rng(0)
        if tried_columns := bool(self._open) and len(self._open) * _ENTRIES_A_CYCLE > knowledge.search.columns.nnz:
            self._try_columns(knowledge)
        self._try_cycles(knowledge, draws)
        while len(found) < _ENOUGH_FOUND and (left := [aim for aim in self._open if aim not in found]):
            # What is hidden for the outsider mostly serves the insiders too, so they wait until that is nearly done.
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
        size, is_known, failed = _FIRST_BATCH, self._insiders.is_known, set[Aim]()
        while aims := [aim for aim in self._open if aim not in failed]:
            aims = [aims[each] for each in draws.permutation(len(aims))[:size]]
            before = [self._open[aim] for aim in aims]
            held = self._insiders.atoms_of([each or () for each in before])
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
        target, readers = aim[1], self._insiders.to_try(self._open[aim] or (), draws)
        while True:
            limits, failures = self._insiders.limits(readers, with_amounts=aim[0] == 0), []
            for side in (0, 1) if self._targets.either[target] else aim[:1]:
                row, wanted = _SIGNS[side] * self._targets.sums[[target]], self._needed[side, target]
                witness, reached = knowledge.furthest(row, wanted, limits)
                self._credit(witness)
                left = self._open.get(aim, set())
                if left is not None and not (len(readers) and left.issuperset(readers.tolist())):
                    return None
                failures.append(
                    (reached, Shortfall(target, _SIGNS[side] * wanted, limits, knowledge.search.known_sum(row)))
                )
            if len(readers) <= 1:
                break
            readers = readers[: len(readers) // 2]
        # A file is not to blame for what the reader could tell without it.
        for reached, each in sorted(failures, key=lambda each: each[1].known_sum.nnz):
            sign, needed = np.sign(each.change), abs(each.change)
            possible = self._blind.furthest(sign * self._targets.sums[[target]], needed, limits)[1]
            if reached < min(possible, needed) - (1 - _NEARLY) * needed:
                return each._replace(change=sign * min(possible, needed))
        if not len(readers) and failures[0][0] < _NEARLY * self._promised[aim]:
            self.bounded_anyway.add(target)
        self._open[aim] = (self._open[aim] or set()) - set(readers.tolist())
        if not self._open[aim]:
            del self._open[aim]
        return None

    def _credit(self, witnesses: Witnesses) -> None:
        """A witness that moves a target far enough clears it for each reader who cannot rule that out."""
        changes, times, noise = witnesses

        def moves(sums: csr_array) -> tuple[Integers, Integers, Floats]:
            moved = changes @ sums
            line = lines_of(moved)
            kept = np.abs(moved.data) > _CLEAR * noise[line]
            return line[kept], moved.indices[kept], moved.data[kept]

        line, cell, move = moves(self._in_unsafe)
        np.minimum.at(self.lowest, cell, (move * times[line]).clip(min=-self._unsafe_size[cell]))
        np.maximum.at(self.highest, cell, (move * times[line]).clip(max=self._ceiling))
        line, target, move = moves(self._in_targets)
        sides = (move < 0).astype(np.int64)
        enough = _NEARLY * self._needed[sides, target] / np.abs(move)
        sides *= ~self._targets.either[target]
        is_due, tolerances = enough <= times[line], self._insiders.tolerances(witnesses)
        due = (each[is_due].tolist() for each in (line, sides, target, enough * (sides == 0)))
        for witness, side, number, least in zip(*due, strict=True):
            if (aim := (side, number)) in self._open:
                most, waiting = tolerances(witness), self._open[aim]
                left = {each for each in (most.keys() & waiting if waiting else most) if most[each] < least}
                left.discard(self._owner[number])
                if left:
                    self._open[aim] = left
                else:
                    del self._open[aim]
