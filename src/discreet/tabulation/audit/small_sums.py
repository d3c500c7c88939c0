"""Find the sums of fewer than k people that the shown cells give exactly, through any number of cells and tables.

No change that the shown cells allow moves such a sum. So an atom is in none if a change raises it by more than the
people that the sum has room for, while no other small atom falls by more than its own people. That atom is then
cleared, and may fall freely in later changes. Where there is no such change, the search branches on who is in the sum.
"""

import numpy as np
from scipy.sparse import csr_array, eye_array, vstack
from threadpoolctl import threadpool_limits

from discreet.model.arrays import Flags, Floats, Integers
from discreet.model.errors import GuaranteeError
from discreet.tabulation.audit.knowledge import Knowledge
from discreet.tabulation.audit.projections import can_outrun
from discreet.tabulation.problem import SuppressionProblem

_ZERO, _SPARE, _FREE = 1e-7, 0.01, 1e9
"""What counts as nothing; how much further than is needed a change must go; and what counts as no limit."""
_FIRST_BATCH, _CYCLES_AT_ONCE, _MOST_DENSE = 128, 2000, 4_000_000
_WORTHWHILE = 0.1
"""Cycles are tried again while they clear this share of the atoms."""
_STEPS = 0, 5, 10, 20
"""Of each round of projections. Each has fewer atoms than the last, and harder ones."""
_MOST_BRANCHES, _LAST_BRANCHES = 60, 2000
"""After so many, a known sum that holds the atom back is reported, however many people it has.

The last are for an atom that is held back only by sums that were known anyway.
"""


class SmallSums:
    """With earlier tables a sum may also subtract atoms, as a change in a group is its newcomers less its leavers."""

    def __init__(self, problem: SuppressionProblem, blind: Knowledge) -> None:
        self._problem, self._blind, self._people = problem, blind, problem.contributors
        self._members = csr_array(self._people.listed.imag)
        self._is_signed = problem.of_today.shape[0] < problem.of_today.shape[1]
        self.forget()

    def forget(self) -> None:
        """Atoms stay cleared until this is called, since hiding more makes no sum known."""
        self._suspect = self._problem.can_rise & (self._people.people < self._problem.k)

    def found(self, knowledge: Knowledge) -> csr_array:
        """A row for each of some such sums, and no row only if there is none. The quick ways only spare searches."""
        people, sums, size = self._people.people, [self._problem.cells[:0]], _FIRST_BATCH
        is_due = (people > 0) & bool(knowledge.shown.shape[0])

        def waiting() -> Integers:
            atoms = np.flatnonzero(is_due & self._suspect)
            return atoms[np.argsort(-people[atoms], kind="stable")]

        while len(waiting()):
            with threadpool_limits(1, "blas"):
                tries = _FIRST_BATCH
                while not self._is_signed and self._try_cycles(knowledge, waiting()[:tries]):
                    tries = min(2 * tries, _CYCLES_AT_ONCE)
                # Cleared atoms are made to follow the others, so that most columns move few that are suspect.
                reader = knowledge.with_room(_FREE * np.where(self._suspect, people + 0.5, _FREE))
                moves = abs(reader.search.columns) > _ZERO
                # A column that moves only one suspect clears it.
                while (is_last := self._suspect * 1 @ moves == 1).any():
                    self._suspect &= ~(moves @ is_last)
                for steps in _STEPS:
                    self._try_projections(reader.search.columns, waiting(), steps)
                for atom in filter(is_due.item, waiting()[:size]):
                    if (known := self._sum_with(atom, reader)) is None:
                        self._suspect[atom] = False
                    else:
                        sums.append(known)
                        is_due[known.indices] = False
            size *= 2
        return vstack(sums, format="csr")

    def _try_cycles(self, knowledge: Knowledge, atoms: Integers) -> bool:
        shares, aims = self._shares(self._suspect), eye_array(len(self._suspect), format="csr")[atoms]
        reader, wanted = knowledge.with_room(np.where(self._suspect, shares, _FREE)), self._problem.k - shares[atoms]
        changes, times, _ = reader.cycles(aims, wanted, csr_array(aims.shape), self._suspect, np.random.default_rng(0))
        cleared = atoms[(times >= 1) & ((changes * aims).sum(axis=1) >= wanted)]
        self._suspect[cleared] = False
        return len(cleared) > _WORTHWHILE * len(atoms)

    def _try_projections(self, columns: csr_array, atoms: Integers, steps: int) -> None:
        suspects = np.flatnonzero(self._suspect)
        columns = columns[suspects][:, np.unique(columns[suspects].indices)]
        if len(atoms) and 0 < len(suspects) * columns.shape[1] <= _MOST_DENSE:
            atoms, shares = atoms[: _MOST_DENSE // len(suspects)], self._shares(self._suspect)
            places, left = np.searchsorted(suspects, atoms), self._problem.k - 1 + _SPARE - shares[atoms]
            is_cleared = can_outrun(columns.toarray(), shares[suspects], places, left, self._is_signed, steps)
            self._suspect[atoms[is_cleared]] = False

    def _sum_with(self, atom: int, reader: Knowledge) -> csr_array | None:
        """Each branch has the atoms that are in the sum, with their signs, and those that are in or out."""
        count, k, signs = len(self._suspect), self._problem.k, (1.0, -1.0) if self._is_signed else (1.0,)
        branches, tried = [({atom: 1.0}, [atom])], 0
        while branches:
            (inside, decided), tried = branches.pop(), tried + 1
            aim = csr_array((list(inside.values()), list(inside), [0, len(inside)]), shape=(1, count))
            is_new = (abs(aim) @ self._members).toarray()[0] == 0
            left = k - 1 - (~is_new).sum() - self._people.other_people[list(inside)].sum()
            adds = self._people.other_people + self._members @ is_new
            could_join = self._suspect & (adds <= left)
            could_join[decided] = False
            falls = np.where(could_join, self._shares(could_join, is_new), np.inf)
            limits = np.stack([falls, falls if self._is_signed else np.full(count, np.inf)])
            if reader.furthest(aim, left + 2 * _SPARE, limits)[1] > left + _SPARE:
                continue
            known = reader.search.known_sum(aim)
            is_few = self._people.facts(csr_array(abs(known).sign()), 1).people[0] < k
            if (is_few or tried > _MOST_BRANCHES) and self._tells(known):
                return known
            if tried > _MOST_BRANCHES + _LAST_BRANCHES:
                raise GuaranteeError("The audit could not rule out a sum of a few people, so nothing was written.")
            # With signs, an empty atom costs nothing either way, so there is nothing to decide.
            could_join &= (self._people.people > 0) | (not self._is_signed)
            if len(others := known.indices[could_join[known.indices]]):
                other = others[np.argmax(adds[others])]
                branches += [(each, [*decided, other]) for each in (inside, *(inside | {other: s} for s in signs))]
        return None

    def _shares(self, atoms: Flags, people: Flags | bool = True) -> Floats:
        """Each person is divided among those `atoms` that they stand in, so no sum has more shares than people."""
        return np.asarray(self._people.other_people + self._members @ (people / (atoms @ self._members).clip(min=1)))

    def _tells(self, known: csr_array) -> bool:
        """Not if it was known without the file, or only sets some of today's atoms against others."""
        parts = self._problem.of_today
        means = (known @ parts.T).multiply(1 / parts.sum(axis=1).clip(min=1))
        is_contrast = known.min() < 0 and abs(known - means @ parts).sum() < _ZERO
        return not (is_contrast or self._blind.gives(known)[0])
