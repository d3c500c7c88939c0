"""Cover among the people whom a comparison sets apart: a man's illness among newly joined women is his.

It is the rule that `anonymity.ties` gives for a class. It reads the keys alone, so meeting it says nothing of a value.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csc_array, csr_array

from discreet.anonymity.ties import cover_promised
from discreet.history.contents import Contents, Cover, Hashes
from discreet.history.memberships import ROUNDING, Memberships
from discreet.model.arrays import Flags, Floats, Integers

Worth = Callable[[Integers, Integers], Floats]
"""What each person would add to each set, both given by their positions."""


@dataclass(frozen=True, repr=False, eq=False)
class Uncovered:
    """The sets of people that lack cover under one file's tie of one column."""

    people: Memberships
    members: csc_array
    sets: Integers
    """Their columns in `members`."""
    lacking: Floats
    clue: Integers
    """For each of `sets`, the clue on which it lacks most."""
    is_bare: Flags
    """By each of `sets` and by leaf, whether such a person lacks cover there."""
    leaf: Integers
    """Each person's, where the file holds them."""
    cover: Cover

    def people_in(self, among: Flags) -> Hashes:
        """Those who lack cover in a set that is `among` the columns of `members`, and are in the later file."""
        people, is_bare = self.people, self.is_bare & among[self.sets, None]
        by_atom = csr_array(self.members[:, self.sets] @ csr_array(is_bare, dtype=np.float64))
        return np.compress((by_atom[people.atom, self.leaf] > 0) & people.is_in_later[people.atom], people.person)

    def worth(self, person: Integers, which: Integers) -> Floats:
        return np.asarray(self.cover.given[self.leaf[person], self.clue[which]])


def shortfalls(people: Memberships, members: csc_array, columns: Sequence[str], k: int) -> Iterator[Uncovered]:
    """Of sets of atoms that are meant to hide k people. Each is judged by the latest file that holds all of it."""
    unjudged = np.arange(members.shape[1])
    for place in (0, *range(len(people.files) - 1, 0, -1)):
        is_absent = people.rows @ (people.file == place) == 0
        is_held = (is_absent @ members)[unjudged] == 0
        sets, unjudged, file = unjudged[is_held], unjudged[~is_held], people.files[place]
        for name in columns if len(sets) else ():
            if name in file.covers and (short := _shortfall(people, members, sets, file, file.covers[name], k)):
                yield short


def _shortfall(
    people: Memberships, members: csc_array, sets: Integers, file: Contents, cover: Cover, k: int
) -> Uncovered | None:
    leaf = np.zeros(len(people.person), np.int64)
    leaf[np.searchsorted(people.person, file.person)] = cover.leaf[file.cell]
    sorts = csr_array((np.ones(len(leaf)), (people.atom, leaf)), (len(people.name), len(cover.given)))
    counts = csr_array(members[:, sets].T @ sorts)
    wanted, total = (1 + cover_promised(k)) * cover.needed - ROUNDING, counts @ cover.given
    lacking = np.maximum.reduceat(wanted[counts.indices], counts.indptr[:-1]) - total
    if not (is_short := (lacking > 0).any(axis=1)).any():
        return None
    lacking, is_bare = lacking[is_short], np.column_stack([(each > total[is_short]).any(axis=1) for each in wanted])
    return Uncovered(people, members, sets[is_short], lacking.max(axis=1), lacking.argmax(axis=1), is_bare, leaf, cover)


def equal_worth(person: Integers, _: Integers) -> Floats:
    return np.ones(len(person))


def first_worth(group: Integers, wanted: Floats, worth: Floats, tiebreaks: Sequence[NDArray[Any]]) -> Integers:
    """The positions of those worth most in each group, until they are worth `wanted`. The last tiebreak comes first."""
    order = np.lexsort((*tiebreaks, -worth, group))
    group, before = group[order], worth[order].cumsum() - worth[order]
    return np.compress(before - before[np.searchsorted(group, group)] < wanted[group], order)
