"""Tables that were released before, as the register keeps them, and their atoms lined up with today's."""

import secrets
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from discreet.history.contents import Hashes, combined
from discreet.history.pairing import paired
from discreet.model.arrays import Flags, Integers
from discreet.spec.statistics import TableRequest
from discreet.tables.contributions import Contributions
from discreet.tabulation.rules import Targets

Arrays = Mapping[str, NDArray[Any]]
IMPLIED = "+ "
"""So begins the name of what a relation among columns leaves."""


class Published(NamedTuple):
    """All the cells of one release that add up the same thing."""

    measure: str
    """The columns whose product is added up, in lower case. Empty for rows."""
    basis: str
    """The column that people's hashes were made from. Empty if it is the whole row."""
    entries: Contributions
    labels: Mapping[str, Hashes]
    """For each column, the hash of each atom's label."""
    group: Integers
    """Equal for atoms that differ only in sensitive values."""
    sums: csr_array
    marginal: Integers
    shown: Flags
    may_be_empty: Flags
    """The cells that would have been hidden even if empty."""
    targets: Targets
    asked: Sequence[TableRequest]
    has_group_rates: bool = False
    """Whether its amounts were brought up to date by each group's own rate."""

    def as_arrays(self) -> dict[str, NDArray[Any]]:
        """This is a stored format. An input too large to list leaves only its `measure` and `shown`."""
        if not len(self.entries.row):
            return {"names": np.array([self.measure, self.basis]), "shown": self.shown}
        entries, targets = self.entries, self.targets
        arrays = {"names": np.array([self.measure, self.basis, *self.labels]), "person": entries.person}
        arrays |= {"atom": entries.atom.astype(np.int32), "labels": np.array(list(self.labels.values()), np.uint64)}
        arrays |= {"row": entries.row} if (entries.row != entries.person).any() else {}
        if self.measure:  # the arrays' hash outlives an erasure, and must not confirm a guess at the erased amount
            arrays |= {"amount": entries.amount, "salt": np.frombuffer(secrets.token_bytes(16), np.uint8)}
        arrays |= {"marginal": self.marginal, "shown": self.shown, "atoms": np.array(self.sums.shape[1])}
        arrays |= {"group": self.group.astype(np.int32), "may_be_empty": self.may_be_empty}
        arrays |= {"up": targets.up, "down": targets.down, "either": targets.either}
        arrays |= {"asked": np.array([each.model_dump_json(exclude_defaults=True) for each in self.asked], np.str_)}
        for name, sums in (("cells", self.sums), ("targets", targets.sums)):
            arrays |= {f"{name}.starts": sums.indptr, f"{name}.atoms": sums.indices}
        return arrays


def measure_name(column: str | None, weight: str | None) -> str:
    return " * ".join(filter(None, [column, weight])).casefold()


def stored_measure(arrays: Arrays) -> str:
    return str(arrays["names"][0])


def from_arrays(arrays: Arrays) -> Published | None:
    if "person" not in arrays:
        return None

    def sums(name: str) -> csr_array:
        starts, atoms = arrays[f"{name}.starts"], arrays[f"{name}.atoms"]
        return csr_array((np.ones(len(atoms)), atoms, starts), shape=(len(starts) - 1, int(arrays["atoms"])))

    measure, basis, *columns = map(str, arrays["names"])
    person, ones = arrays["person"], np.ones(len(arrays["person"]), np.int32)
    entries = Contributions(person, arrays.get("row", person), arrays["atom"], arrays.get("amount", ones * 1.0), ones)
    targets = Targets(sums("targets"), arrays["up"], arrays["down"], arrays["either"])
    labels = dict(zip(columns, arrays["labels"], strict=True))
    cells = sums("cells"), arrays["marginal"], arrays["shown"], arrays["may_be_empty"]
    asked = list(map(TableRequest.model_validate_json, arrays.get("asked", ())))
    return Published(measure, basis, entries, labels, arrays["group"], *cells, targets, asked)


class Extract(NamedTuple):
    """The first fields of `Published`."""

    measure: str
    basis: str
    entries: Contributions
    labels: Mapping[str, Hashes]
    group: Integers


def is_renamed(today: Extract, earlier: Published) -> bool:
    """Whether most people have the same amounts under another name."""
    if not (today.measure and earlier.measure and len(today.entries.row)):
        return False
    ours, theirs = (_keys(each, each.person)[each.amount != 0] for each in (today.entries, earlier.entries))
    return 2 * len(paired(ours, theirs).later) > min(len(ours), len(theirs))


def joint_atoms(today: Extract, count: int, earlier: Sequence[Published]) -> tuple[Contributions, list[csr_array]]:
    """Everybody's entries by joint atom; and for each extract, the joint atoms that make up each of its own."""
    entries, places = _lined_up(today, earlier) if earlier else (today.entries, None)
    if places is None:
        return entries, [csr_array((np.ones(count), np.arange(count), np.arange(count + 1)))]
    counts, alone = [count, *(each.sums.shape[1] for each in earlier)], []
    for index, size in enumerate(counts):
        # Each of today's atoms could hold a newcomer, and an earlier one that was empty stays a part of its cells.
        atoms = np.setdiff1d(np.arange(size), places[:, index]) if index else np.arange(size)
        alone.append(np.where(np.arange(len(counts)) == index, atoms[:, None], -1))
    rows, joint = np.concatenate([places, *alone]), np.zeros(1, np.int64)
    for column, size in zip(rows.T, counts, strict=True):
        _, first, joint = np.unique(joint * (size + 1) + column, return_index=True, return_inverse=True)

    def parts(atom: Integers, size: int) -> csr_array:
        held = np.flatnonzero(atom >= 0)
        return csr_array((np.ones(len(held)), (atom[held], held)), shape=(size, len(atom)))

    return entries._replace(atom=joint[: len(places)]), list(map(parts, rows[first].T, counts))


def _lined_up(today: Extract, earlier: Sequence[Published]) -> tuple[Contributions, Integers]:
    """Every row that any of them holds, once; and for each, a column for each extract with its atom there, or -1.

    A row is the same if the person and the amount are. One whose amount changed is one that went and one that came.
    """
    extracts = [today, *(Extract(*each[:5]) for each in earlier)]
    person, amount = today.entries.person, today.entries.amount
    places = [np.arange(len(person))]
    for index, extract in enumerate(extracts[1:], 1):
        place = np.full(len(extract.entries.person), -1)
        for other, theirs in zip(extracts[:index], places, strict=True):
            for ours_key, their_key in _likenesses(extract, other):
                left, free = np.flatnonzero(place < 0), np.flatnonzero(~np.isin(theirs, place))
                pairs = paired(ours_key[left], their_key[free])
                place[left[pairs.earlier]] = theirs[free[pairs.later]]
        gone = place < 0
        place[gone] = len(person) + np.arange(gone.sum())
        person, amount = np.r_[person, extract.entries.person[gone]], np.r_[amount, extract.entries.amount[gone]]
        places.append(place)
    atoms = np.full((len(person), len(extracts)), -1)
    for index, (extract, place) in enumerate(zip(extracts, places, strict=True)):
        atoms[place, index] = extract.entries.atom
    return Contributions(person, person[:0], atoms[:, 0], amount, np.ones(len(person), np.int32)), atoms


def _likenesses(one: Extract, other: Extract) -> list[tuple[Hashes, Hashes]]:
    """Keys by which to pair rows, the surest first.

    Where nobody can be followed, as many rows as look alike are taken to be the same, which is the cautious reading.
    """
    shared = [
        name
        for name in sorted(one.labels.keys() & other.labels.keys())
        if np.isin(one.labels[name], other.labels[name]).mean() > 0.5
    ]
    follows = one.basis and one.basis == other.basis and np.isin(one.entries.person, other.entries.person).any()

    def keys(extract: Extract) -> list[Hashes]:
        entries = extract.entries
        labels = [extract.labels[name][entries.atom] for name in shared]
        if follows:
            return [_keys(entries, *parts) for parts in ([entries.row], [entries.person, *labels], [entries.person])]
        return [_keys(entries, entries.row), _keys(entries, *labels)]

    return list(zip(keys(one), keys(other), strict=True))


def _keys(entries: Contributions, *parts: NDArray[Any]) -> Hashes:
    """Amounts are compared to seven digits, which a change of file format keeps."""
    amounts = (entries.amount + 0.0).astype(np.float32).view(np.uint32)
    return combined(each.astype(np.uint64) for each in (amounts, *parts))
