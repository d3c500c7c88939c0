"""Readers who are in the table, and so know their own part of it."""

from collections.abc import Callable, Collection, Sequence
from functools import lru_cache
from itertools import chain

import numpy as np
from scipy.sparse import csr_array, diags_array

from discreet.model.arrays import Flags, Floats, Integers
from discreet.tabulation.audit.knowledge import Witnesses, lines_of
from discreet.tabulation.problem import SuppressionProblem

_MOST_LONERS = 4
"""The most who are tried at once, as though they pooled what they know."""


class Insiders:
    """A loner, who is alone in a target, knows those atoms. Anybody knows that an atom holds at least their amount.

    They are numbered as the problem's listed contributors. One who is not listed knows less than one who is.
    """

    def __init__(self, problem: SuppressionProblem) -> None:
        people, loner = problem.contributors, problem.owner[problem.is_alone]
        whose = csr_array((np.ones(len(loner)), (loner, np.arange(len(loner)))), (people.listed.shape[1], len(loner)))
        self._knows = csr_array(whose @ abs(problem.targets.sums[problem.is_alone]) @ diags_array(people.people))
        self._known_by = csr_array(self._knows.T)
        self.is_known = np.diff(self._known_by.indptr) > 0
        """For each atom, whether a loner knows it."""
        self._size, self._amounts_in = people.size, csr_array(abs(people.listed.real))
        self._amounts_in.data[self._amounts_in.data <= problem.evident_amount] = 0
        self._amounts_in.eliminate_zeros()
        self._amounts_of = csr_array(self._amounts_in.T)

    def atoms_of(self, groups: Sequence[Collection[int]]) -> csr_array:
        """A row for each group of insiders, with the atoms that they know anything of."""
        starts = np.cumsum([0, *map(len, groups)])
        members = np.ones(starts[-1]), np.fromiter(chain.from_iterable(groups), np.int64), starts
        return csr_array(members, shape=(len(groups), self._knows.shape[0])) @ (self._knows + self._amounts_of)

    def to_try(self, waiting: Collection[int], draws: np.random.Generator) -> Integers:
        """Some whom one witness may well serve: all who share their atoms, and a few loners."""
        people = draws.permutation(sorted(waiting)).astype(np.int64)
        is_loner = self._knows.indptr[people + 1] > self._knows.indptr[people]
        return np.concatenate([people[~is_loner], people[is_loner][:_MOST_LONERS]])

    def limits(self, people: Integers, with_amounts: bool) -> Floats:
        """How far each atom can fall, and how far it can rise, for all that these people know."""
        limits = np.full((2, len(self._size)), np.inf)
        for person in people.tolist():
            if with_amounts:
                own = slice(*self._amounts_of.indptr[person : person + 2])
                atoms = self._amounts_of.indices[own]
                limits[0, atoms] = np.minimum(limits[0, atoms], self._size[atoms] - self._amounts_of.data[own])
            limits[:, self._knows.indices[slice(*self._knows.indptr[person : person + 2])]] = 0
        return limits.clip(min=0)

    def tolerances(self, witnesses: Witnesses) -> Callable[[int], dict[int, float]]:
        """For a witness, by its number: each who could rule it out, and how many times it can be made before they do.

        That is -1 for a loner whose atoms it moves at all.
        """
        changes, _, noise = witnesses
        line = lines_of(changes)
        is_moved = np.abs(changes.data) > noise[line]
        entry, loner, _ = _entries(self._known_by, changes.indices, is_moved)
        falling, sharer, amount = _entries(self._amounts_in, changes.indices, is_moved & (changes.data < 0))
        room = (self._size[changes.indices[falling]] - amount).clip(min=0) + noise[line[falling]]
        most = np.r_[np.full(len(entry), -1.0), room / -changes.data[falling]]
        line, person = line[np.r_[entry, falling]], np.r_[loner, sharer]
        order = np.lexsort((-most, line))  # of a person's entries, a dict keeps the last
        starts = np.searchsorted(line[order], np.arange(len(noise) + 1))

        @lru_cache(maxsize=1)
        def of(witness: int) -> dict[int, float]:
            own = order[starts[witness] : starts[witness + 1]]
            return dict(zip(person[own].tolist(), most[own].tolist(), strict=True))

        return of


def _entries(matrix: csr_array, rows: Integers, wanted: Flags) -> tuple[Integers, Integers, Floats]:
    """The entries of those `rows` that are `wanted`: each one's place in `rows`, its column and its value."""
    counts = (matrix.indptr[rows + 1] - matrix.indptr[rows]) * wanted
    place = np.repeat(np.arange(len(rows)), counts)
    at = np.arange(len(place)) + (matrix.indptr[rows] - np.cumsum(counts) + counts)[place]
    return place, matrix.indices[at], matrix.data[at]
