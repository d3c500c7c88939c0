"""What a reader knows, and whether a change to the atoms is one that they cannot rule out."""

from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple, Self

import numpy as np
from scipy.sparse import csr_array, diags_array, eye_array, vstack

from discreet.model.arrays import Flags, Floats, Integers
from discreet.model.errors import GuaranteeError
from discreet.tabulation.problem import SuppressionProblem

if TYPE_CHECKING:
    from discreet.tabulation.audit.search import ChangeSearch

_ROUNDING = 1e-7


class Witnesses(NamedTuple):
    changes: csr_array
    """A row for each, and a column for each atom."""
    times: Floats
    """How many times each can be made, for all that the reader can tell. 0 if it alters a known figure."""
    noise: Floats
    """What counts as no change in each."""


class Knowledge:
    """The shown cells, today's and earlier; which atoms are empty; and which hidden counts are at least 1."""

    def __init__(self, shown: csr_array, can_rise: Flags, floored: csr_array, most_fall: Floats) -> None:
        """`most_fall` is for each atom, and then for each of the `floored` sums."""
        self.shown, self._can_rise, self._floored, self._most_fall = shown, can_rise, floored, most_fall
        atoms = eye_array(len(can_rise), format="csr")
        self._fixed, self._bounded = (
            csr_array(vstack(each).T) for each in ([shown, atoms[~can_rise]], [atoms, floored])
        )

    @classmethod
    def of(cls, problem: SuppressionProblem, cells: csr_array, shown: Flags) -> Self:
        people = problem.contributors
        cells, shown = vstack([cells, problem.earlier], format="csr"), np.r_[shown, problem.earlier_shown]
        hidden, most_fall = cells[~shown], people.size.copy()
        fall = (hidden @ people.size - problem.least(hidden)).clip(min=0)
        open_parts = _without(hidden, ~problem.can_rise)
        is_single = np.diff(open_parts.indptr) == 1
        np.minimum.at(most_fall, open_parts[is_single].indices, fall[is_single])
        binds = hidden @ most_fall > fall * (1 + _ROUNDING)
        return cls(cells[shown], problem.can_rise, hidden[binds], np.r_[most_fall, fall[binds]])

    def with_room(self, most_fall: Floats) -> "Knowledge":
        """The same sums, known to a reader who takes each atom to be able to fall so far."""
        return Knowledge(self.shown, self._can_rise, self._floored[:0], most_fall)

    @cached_property
    def _is_open(self) -> Flags:
        """False for an atom that is plainly fixed: it is empty, or the last unknown one in a shown cell."""
        is_open, shown = self._can_rise, abs(self.shown)
        while (is_last := shown @ is_open == 1).any():
            is_open = is_open & (is_last @ shown == 0)
        return is_open

    @cached_property
    def search(self) -> "ChangeSearch":
        from discreet.tabulation.audit.search import ChangeSearch

        return ChangeSearch(self.shown, self._is_open, self._floored, self._most_fall)

    def gives(self, sums: csr_array) -> Flags:
        """Which of these can be worked out exactly by adding and subtracting."""
        if not (sums.shape[0] and self.shown.shape[0]):
            return np.zeros(sums.shape[0], np.bool_)
        # A random change leaves every known sum as it is, and all but surely no other.
        columns = self.search.columns
        change = columns @ np.random.default_rng(0).normal(size=columns.shape[1])
        return np.asarray(np.abs(sums @ change) < _ROUNDING)

    def cycles(
        self, aims: csr_array, wanted: Floats, held: csr_array, is_known: Flags, draws: np.random.Generator
    ) -> Witnesses:
        """A quick try at many aims, of which some get no change."""
        from discreet.tabulation.audit.cycles import short_cycles

        shown, aims = (_without(each, ~self._is_open) for each in (self.shown, aims))
        room = self._most_fall[: len(is_known)]
        return self.checked(short_cycles(shown, room, is_known, aims, wanted, held, draws), wanted)

    def furthest(self, aim: csr_array, wanted: float, limits: Floats) -> tuple[Witnesses, float]:
        """A change that has been checked, and how far it raises the one row of `aim`."""
        for _ in range(2):
            witness = self.checked(self.search.furthest(aim, wanted, limits), np.array([wanted]))
            change = witness.changes.toarray()[0]
            if witness.times[0] >= 1 - _ROUNDING and ([-change, change] <= limits + witness.noise).all():
                return witness, float(change[aim.indices] @ aim.data)
            self.search.start_again()  # rounding has built up
        raise GuaranteeError("The audit could not work out a cell's range, so nothing was written.")

    def checked(self, changes: csr_array, scale: Floats) -> Witnesses:
        """`scale` is about how large each change is."""
        times, noise = np.full(len(scale), np.inf), _ROUNDING * scale
        fixed, bounded = changes @ self._fixed, changes @ self._bounded
        line = lines_of(bounded)
        falls = bounded.data < -noise[line]
        room = self._most_fall[bounded.indices[falls]] + noise[line[falls]]
        np.minimum.at(times, line[falls], room / -bounded.data[falls])
        line = lines_of(fixed)
        times[line[np.abs(fixed.data) > noise[line]]] = 0
        return Witnesses(changes, times, noise)


def _without(sums: csr_array, atoms: Flags) -> csr_array:
    left = csr_array(sums @ diags_array(~atoms * 1.0))
    left.eliminate_zeros()
    return left


def lines_of(matrix: csr_array) -> Integers:
    """The row of each stored entry."""
    return np.repeat(np.arange(matrix.shape[0]), np.diff(matrix.indptr))
