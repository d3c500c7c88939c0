"""Find the sums of fewer than k people that the shown cells give exactly, through any number of cells and tables.

No change that the shown cells allow moves such a sum. So an atom is in none if a change raises it by more than the
people that the sum has room for, while no other small atom falls by more than its own people. That atom is then
cleared, and may fall freely in later changes. Where there is no such change, the search branches on who is in the sum.
"""

import numpy as np
from scipy.linalg import solve_triangular
from scipy.sparse import csr_array, eye_array, vstack
from threadpoolctl import threadpool_limits

from discreet.model.arrays import Flags, Floats, Integers
from discreet.model.progress import tick
from discreet.tabulation.audit.knowledge import Knowledge
from discreet.tabulation.problem import SuppressionProblem

_ZERO, _SPARE, _FREE = 1e-7, 0.01, 1e9
"""What counts as nothing; how much further than is needed a change must go; and what counts as no limit."""
_FIRST_BATCH, _CYCLES_AT_ONCE, _MOST_DENSE = 128, 2000, 4_000_000
_WORTHWHILE = 0.1
"""Cycles are tried again while they clear this share of the atoms."""
_STEPS, _MOMENTUM = (0, 5, 10, 20), 0.7
_MOST_BRANCHES = 200
"""After so many, a known sum that holds the atom back is reported, however many people it has."""


class SmallSums:
    """With earlier tables a sum may also subtract atoms, as a change in a group is its newcomers less its leavers."""

    def __init__(self, problem: SuppressionProblem, blind: Knowledge) -> None:
        self._problem, self._blind, self._people = problem, blind, problem.contributors
        self._members = csr_array(self._people.listed.imag)
        self._signs = (1.0, -1.0) if problem.of_today.shape[0] < problem.of_today.shape[1] else (1.0,)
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
                while len(self._signs) == 1 and self._try_cycles(knowledge, waiting()[:tries]):
                    tries = min(2 * tries, _CYCLES_AT_ONCE)
                # Cleared atoms are made to follow the others, so that most columns move few that are suspect.
                reader = knowledge.with_room(_FREE * np.where(self._suspect, people + 0.5, _FREE))
                moves = abs(reader.search.columns) > _ZERO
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
        """For many atoms at once, take turns to bring a change within its limits, and back among those allowed."""
        suspects = np.flatnonzero(self._suspect)
        basis = columns[suspects][:, np.unique(columns[suspects].indices)]
        if not (len(atoms) and 0 < basis.shape[0] * basis.shape[1] <= _MOST_DENSE):
            return
        tick()
        atoms, shares = atoms[: _MOST_DENSE // len(suspects)], self._shares(self._suspect)[suspects]
        own, scale = (np.arange(len(atoms)), np.searchsorted(suspects, atoms)), shares + 0.5
        basis = basis.toarray() / scale[:, None]
        gram = basis.T @ basis
        basis = solve_triangular(
            np.linalg.cholesky(gram + 1e-12 * gram.trace() * np.eye(len(gram))), basis.T, lower=True
        )
        left = self._problem.k - 1 + _SPARE - shares[own[1]]
        falls = np.where(shares <= left[:, None], shares, np.inf)
        falls[own] = np.inf
        low, high = -0.85 * falls / scale, (0.85 * falls / scale if len(self._signs) > 1 else np.inf)
        low[own] = (1.3 * left + 0.3) / scale[own[1]]
        weights, speed = (basis[:, own[1]] * low[own] / ((basis[:, own[1]] ** 2).sum(axis=0) + _ZERO)).T, 0.0
        weights, rough, *limits = (np.asarray(each, np.float32, order="C") for each in (weights, basis, low, high))
        for _ in range(steps):
            change = weights @ rough
            speed = _MOMENTUM * speed + 2 * (change.clip(*limits) - change) @ rough.T
            weights += speed
        change = weights @ basis * scale
        # An atom is in a sum at most once, so what it falls past its limit counts at most once.
        excess = ((np.abs(change) if len(self._signs) > 1 else -change) - falls).clip(min=0).sum(axis=1)
        self._suspect[atoms[change[own] - excess > left]] = False

    def _sum_with(self, atom: int, reader: Knowledge) -> csr_array | None:
        """Each branch has the atoms that are in the sum, with their signs, and those that are in or out."""
        count, k = len(self._suspect), self._problem.k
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
            limits = np.stack([falls, falls if len(self._signs) > 1 else np.full(count, np.inf)])
            if reader.furthest(aim, left + 2 * _SPARE, limits)[1] > left + _SPARE:
                continue
            known = reader.search.known_sum(aim)
            is_few = self._people.facts(csr_array(abs(known).sign()), 1).people[0] < k
            if (is_few or tried > _MOST_BRANCHES) and self._tells(known):
                return known
            if len(others := known.indices[could_join[known.indices]]):
                other = others[np.argmax(adds[others])]
                branches += [
                    (each, [*decided, other]) for each in (inside, *(inside | {other: s} for s in self._signs))
                ]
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
