"""Which rows and columns of two files belong together."""

from collections.abc import Callable, Collection, Sequence
from typing import NamedTuple

import numpy as np

from discreet.history.contents import Contents, Hashes
from discreet.model.arrays import Integers


class Pairs(NamedTuple):
    """Rows of an earlier and a later file that belong together, by their positions."""

    earlier: Integers
    later: Integers


def paired(earlier: Hashes, later: Hashes) -> Pairs:
    """Pair equal values, the first with the first and the second with the second."""
    one, other = np.argsort(earlier, kind="stable"), np.argsort(later, kind="stable")
    before, after = earlier[one], later[other]
    place = np.searchsorted(after, before) + np.arange(len(before)) - np.searchsorted(before, before)
    is_paired = place < np.searchsorted(after, before, side="right")
    partner = np.full(len(earlier), -1)
    partner[one[is_paired]] = other[place[is_paired]]
    return Pairs(np.flatnonzero(partner >= 0), partner[partner >= 0])


def paired_in_full(earlier: Hashes, later: Hashes) -> Pairs:
    """The same, but only values that are as often in one as in the other."""
    pairs = paired(earlier, later)
    odd = np.r_[np.delete(earlier, pairs.earlier), np.delete(later, pairs.later)]
    return Pairs(*(rows[~np.isin(earlier[pairs.earlier], odd)] for rows in pairs))


def paired_in_turn(
    first: Sequence[Hashes], then: Sequence[Hashes], pair: Callable[[Hashes, Hashes], Pairs] = paired
) -> Pairs:
    """Pair the rows of two files by one value, and `pair` those that are left by another."""
    alike = paired(*first)
    left = [np.delete(np.arange(len(values)), rows) for values, rows in zip(then, alike, strict=True)]
    rest = pair(then[0][left[0]], then[1][left[1]])
    return Pairs(np.r_[alike.earlier, left[0][rest.earlier]], np.r_[alike.later, left[1][rest.later]])


def follows_people(earlier: Contents, later: Contents) -> bool:
    """Whether both files know their people by the same key, or as the rows of one input."""
    return later.basis == earlier.basis and (bool(later.basis) or "" != later.source == earlier.source)


def paired_by_person(earlier: Contents, later: Contents) -> Pairs:
    """Of a person's several rows, those that look alike are paired first."""
    if earlier.people == len(earlier) and later.people == len(later):
        return Pairs(*np.intersect1d(earlier.person, later.person, assume_unique=True, return_indices=True)[1:])
    shared = comparable(earlier, later, later.labels)
    before, after = (file.of_people(shared) for file in (earlier, later))
    return paired_in_turn((before, after), (earlier.person, later.person))


def shared_keys(earlier: Contents, later: Contents) -> list[str]:
    """The later file's keys that the earlier holds too, under whatever labels."""
    return [key for key in later.keys if key in earlier.labels]


def comparable(earlier: Contents, later: Contents, columns: Collection[str]) -> list[str]:
    """Those of the columns that both files hold under mostly the same labels."""

    def is_alike(name: str) -> bool:
        return bool(np.isin(later.labels[name], earlier.labels[name])[later.cell].mean() > 0.5)

    return [name for name in columns if name in earlier.labels and name in later.labels and is_alike(name)]
