"""Who is in which class of several files, as a matrix: each class tells its reader the sum of its people's values."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.sparse import csc_array, csr_array

from discreet.history.contents import Contents, Hashes, combined
from discreet.history.values import telling_values
from discreet.model.arrays import Flags, Floats, Integers

ROUNDING = 1e-7
"""A coefficient below this has cancelled."""


@dataclass(frozen=True, repr=False, eq=False)
class Memberships:
    """People who have the same rows in every class are an atom, since no sum of classes can part them."""

    files: Sequence[Contents]
    """The later file, from which people can be held back, and then the earlier ones. They know people alike."""
    lasting: Sequence[str]
    """The sensitive columns whose values cancel."""
    person: Hashes
    atom: Integers
    """For each of `person`, which is sorted."""
    name: Hashes
    """Of each atom. It stays the same while others are held back."""
    rows: csr_array
    """Each atom's rows per person in each class, file after file."""
    file: Integers
    """For each class."""

    @classmethod
    def of(cls, files: Sequence[Contents], lasting: Sequence[str]) -> "Memberships":
        labels = [file.of_classes(file.keys) for file in files]
        place = np.repeat(np.arange(len(files)), list(map(len, labels)))
        names = mixed(combined([np.concatenate(labels), place.astype(np.uint64)]))
        classes = np.concatenate([file.classes + np.searchsorted(place, at) for at, file in enumerate(files)])
        person, whose = np.unique(np.concatenate([file.person for file in files]), return_inverse=True)
        name, first, atom = np.unique(added(whose, names[classes]), return_index=True, return_inverse=True)
        stands = first[atom[whose]] == whose
        rows = csr_array((np.ones(stands.sum()), (atom[whose[stands]], classes[stands])), (len(name), len(place)))
        return cls(files, lasting, person, atom, name, rows, place)

    @cached_property
    def sizes(self) -> Floats:
        """The people of each atom."""
        return np.bincount(self.atom).astype(np.float64)

    @cached_property
    def alike_classes(self) -> Floats:
        """For each class, how many classes hold most of its people. It is one of them."""
        member = (self.rows > 0).astype(np.float64)
        sizes, shared = self.sizes @ member, (member.T @ (member * self.sizes[:, None])).tocoo()
        return np.bincount(shared.row, 2 * shared.data > sizes[shared.row], len(sizes)).clip(1)

    @cached_property
    def lots(self) -> Hashes:
        """For each person, a secret number. Their own hashes would not do: those of identical rows are consecutive."""
        return mixed(self.person)

    @cached_property
    def draws(self) -> Hashes:
        """For each atom, a secret number that depends on its people alone, and adds up over atoms."""
        return added(self.atom, self.lots)

    @cached_property
    def later_rows(self) -> csr_array:
        """`rows`, with nothing in the earlier files."""
        rows = csr_array(self.rows * (self.file == 0))
        rows.eliminate_zeros()
        return rows

    @cached_property
    def is_in_later(self) -> Flags:
        return np.asarray(np.diff(self.later_rows.indptr) > 0)

    @cached_property
    def holders(self) -> csr_array:
        """How many of each atom hold each uncommon value that lasts. A person's value is the latest that is shown."""
        atoms, values = [self.atom[:0]], [self.person[:0]]
        for place, column in enumerate(self.lasting):
            value = np.zeros(len(self.person), np.uint64)
            for file in (each for each in (*self.files[1:], self.files[0]) if column in each.labels):
                value[np.searchsorted(self.person, file.person)] = telling_values(file.values([column]))
            atoms.append(self.atom[value > 0])
            values.append(value[value > 0] + np.uint64(place))
        kinds, which = np.unique(np.concatenate(values), return_inverse=True)
        return csr_array((np.ones(len(which)), (np.concatenate(atoms), which)), (len(self.name), len(kinds)))

    def people_in(self, atoms: Flags) -> Hashes:
        """Those of them who are in the later file."""
        return self.person[(atoms & self.is_in_later)[self.atom]]


def positive(matrix: csc_array | csr_array) -> csc_array:
    """1 where it is above zero."""
    return csc_array(matrix > ROUNDING, dtype=np.float64)


def mixed(hashes: Hashes) -> Hashes:
    """So that sums of them do not collide, and each bit is a fair coin."""
    return combined([hashes, hashes >> np.uint64(32), hashes >> np.uint64(16)])


def added(groups: Integers, hashes: Hashes) -> Hashes:
    """The sum for each group, which wraps round."""
    sums = np.zeros(groups.max() + 1, np.uint64)
    np.add.at(sums, groups, hashes)
    return sums
