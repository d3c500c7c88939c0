"""Whom sums of classes leave over, once those who stand on both sides have cancelled."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
from scipy.sparse import coo_array, csc_array, eye_array, hstack

from discreet.history.contents import Hashes
from discreet.history.cover import Worth, equal_worth, first_worth
from discreet.history.memberships import Memberships, mixed, positive
from discreet.history.values import NEARLY_ALL
from discreet.model.arrays import Flags, Floats, Integers

DECOYS = 2
"""For each side whose people share a value, so that a bet on any one of them is right a third of the time."""
_MUCH_LARGER = 4
"""A side of this many times the people is a dear decoy, and a poor likeness."""


@dataclass(frozen=True, repr=False, eq=False)
class Sides:
    """The people whom a sum counts positively. Those whom it counts negatively are the side of its negation.

    Every matrix has a column for each side.
    """

    people: Memberships
    sums: csc_array
    """The coefficient of each class."""
    members: csc_array
    """1 for each atom on the side."""

    @classmethod
    def of(cls, people: Memberships, sums: csc_array, *, cover: float = np.inf, among: Flags | None = None) -> Self:
        """Each set of people once, under its simplest sum. Only the atoms `among` count as members.

        A sum in which nobody of the later file cancels is no difference, and a side is hidden where `cover` people
        stand on the other.
        """
        total = people.rows @ sums
        if len(people.files) > 1:
            later = people.later_rows @ sums
            cancelled = abs(later) + abs(total - later) - abs(total)
        else:
            cancelled = people.rows @ abs(sums) - abs(total)
        is_difference = np.tile(people.sizes @ positive(cancelled) > 0, 2)
        members = hstack([positive(total), positive(-total)], format="csc")
        opposite = np.roll(people.sizes @ members, sums.shape[1])
        if among is not None:
            members = positive(members * among[:, None])
        sides = cls(people, hstack([sums, -sums], format="csc"), members)
        kept = np.flatnonzero(is_difference & (sides.sizes > 0) & (opposite < cover))
        kept = kept[np.argsort(sides.widths[kept], kind="stable")]
        return sides.only(kept[np.unique(sides.draws[kept], return_index=True)[1]])

    @classmethod
    def of_classes(cls, people: Memberships) -> Self:
        """Each class by itself, where it is what a reader has left after a subtraction."""
        sides = cls(people, eye_array(len(people.file), format="csc"), positive(people.rows))
        return sides.only(sides.sizes > 0)

    def only(self, chosen: Integers | Flags) -> Self:
        return replace(self, sums=self.sums[:, chosen], members=self.members[:, chosen])

    @cached_property
    def sizes(self) -> Floats:
        return np.asarray(self.people.sizes @ self.members)

    @cached_property
    def draws(self) -> Hashes:
        return mixed(self.members.T.astype(np.uint64) @ self.people.draws)

    @cached_property
    def widths(self) -> Floats:
        """How many classes of the later file it adds up, or takes away."""
        is_later = self.people.file == 0
        return np.asarray(np.maximum(is_later @ positive(self.sums), is_later @ positive(-self.sums)))

    @cached_property
    def can_wait(self) -> Flags:
        """Whether it is the later file that puts them all there, as it does newcomers and not leavers."""
        put_there = self.members * positive(self.people.later_rows @ self.sums)
        return np.asarray(self.people.sizes @ put_there == self.sizes)

    @cached_property
    def touched(self) -> csc_array:
        """1 for each atom in a class of the later file that the sum uses."""
        return positive(self.people.later_rows @ abs(self.sums))

    @cached_property
    def shared(self) -> coo_array:
        """The holders of each uncommon value that nearly all of a side share."""
        held = coo_array(self.people.holders.T @ self.members)
        most = held.data >= NEARLY_ALL * self.sizes[held.col]
        return coo_array((held.data[most], (held.row[most], held.col[most])), held.shape)

    @property
    def is_unanimous(self) -> Flags:
        return np.isin(np.arange(len(self.sizes)), self.shared.col)

    def companions(self, wanted: Floats, worth: Worth = equal_worth) -> Hashes:
        """People worth `wanted` for each side, who join it by being held back; or its later classes, if nobody would.

        They come from one class, so that few other sums change; for the whole file, from all over.
        """
        people = self.people
        would_join = positive(positive((people.rows - people.later_rows) @ self.sums) - self.members) * self.touched
        person, side = would_join.tocsr()[people.atom].nonzero()
        home = (people.later_rows @ np.arange(len(people.file)))[people.atom[person]]
        is_local = self.widths < (people.file == 0).sum()
        rows = people.later_rows.sum(axis=1)[people.atom[person]]
        chosen = first_worth(side, wanted, worth(person, side), (people.lots[person], home * is_local[side], rows))
        alone = people.people_in(self.touched @ (np.bincount(side, minlength=len(wanted)) == 0) > 0)
        return np.union1d(people.person[person[chosen]], alone)


def with_decoys(sets: Sides | Memberships, chosen: Flags, pool: Flags) -> Flags:
    """The `chosen` sides or atoms, and others of the pool by a secret draw."""
    others = np.flatnonzero(pool & ~chosen)
    is_dear = sets.sizes[others] > _MUCH_LARGER * sets.sizes[chosen].max(initial=0)
    found = chosen.copy()
    found[others[np.lexsort((sets.draws[others], is_dear))][: DECOYS * chosen.sum()]] = True
    return found
