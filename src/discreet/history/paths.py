"""Who must be held back so that a rare value cannot be followed from class to class.

A person's path is the classes that their rows are in, over all files. A rare value that lasts shows its holder's path,
and the reader knows who took it. People who share a path cannot be told apart by any comparison, so each path needs
several. The rule reads the keys and each label's total, and so says nothing of anybody's value.
"""

from collections.abc import Sequence

import numpy as np

from discreet.history.contents import Contents, Hashes, follows_people, paired_by_person
from discreet.history.memberships import Memberships, mixed
from discreet.history.periods import Periods
from discreet.history.values import lasting_columns, rarest_share
from discreet.model.arrays import Flags, Integers, turns

_FEWEST_ON_A_PATH = 3
"""A value that one of them holds is then a third likely for each, and one that two hold, two thirds."""
_HOLDERS_IN_A_CLASS = 7
"""A class that is expected to have so many lacks the value one time in a thousand. A lack rules out all its people."""
HOLDERS_AMONG_K = 0.5
"""Those who enter or leave a class are at least k. With fewer holders among them, one holder's move stands out."""


def exposed_by_paths(earlier: Sequence[Contents], later: Contents, k: int) -> Hashes:
    """People to hold back from `later`; none if every path is safe. Holding them back may call for more.

    Those on a rare path wait. Leavers cannot be put back, so others with the same past go with them.
    """
    followed = (file for file in earlier if follows_people(file, later))
    lasting = {
        file: names for file in followed if (names := lasting_columns(file, later, paired_by_person(file, later)))
    }
    shares = [rarest_share(each, names) for file, names in lasting.items() for each in (file, later)]
    if panel := Periods.of(later):
        shares.append(rarest_share(later, panel.lasting))
    if not shares:
        return later.person[:0]
    people, fewest = Memberships.of([later, *lasting], []), min(_FEWEST_ON_A_PATH, k)
    is_rare = (people.sizes < fewest) & _is_traceable(people, min(shares), k)
    if (is_rare & people.is_in_later).any():
        return people.people_in(is_rare)
    return _companions(people, np.where(is_rare, fewest - people.sizes, 0).astype(np.int64))


def _is_traceable(people: Memberships, share: float, k: int) -> Flags:
    """For each path, whether too few others along it can be expected to hold a value of this share.

    A small class matters if most of its people are together in another, where one lack would rule them all out.
    """
    member = (people.rows > 0).astype(np.float64)
    sizes, shared = people.sizes @ member, (member.T @ (member * people.sizes[:, None])).tocoo()
    is_steady = np.bincount(shared.row, 2 * shared.data > sizes[shared.row], len(sizes)) > 1  # once with itself
    is_open = is_steady & (share * sizes < _HOLDERS_IN_A_CLASS)
    return np.asarray((member @ is_open > 0) | (share * k < HOLDERS_AMONG_K))


def _companions(people: Memberships, wanted: Integers) -> Hashes:
    """`wanted` for each path that has ended, by a secret hash, from the commonest path that has the same past."""
    codes = mixed(np.arange(1, len(people.file) + 1, dtype=np.uint64))
    past = np.unique((people.rows - people.later_rows).astype(np.uint64) @ codes, return_inverse=True)[1]
    wanted = np.bincount(past, wanted)[past]
    person = np.flatnonzero((people.is_in_later & (wanted > 0))[people.atom])
    atom = people.atom[person]
    order = np.lexsort((person, atom, -people.sizes[atom], past[atom]))
    person, atom = person[order], atom[order]
    return np.sort(people.person[person[turns(past[atom]) < wanted[atom]]])
