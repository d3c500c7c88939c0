"""What a file of true records shows of each person, under keyed hashes, and how two such files line up."""

import hashlib
import json
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np
import polars as pl
from numpy.typing import NDArray

from discreet.anonymity.ties import Tie
from discreet.model.arrays import HASH_MULTIPLIER, Flags, Floats, Integers, distinct
from discreet.model.recodings import POOLED, band_ends
from discreet.tables.classes import CLASS, count_classes, with_class
from discreet.tables.table import Table

Hashes = NDArray[np.uint64]

MISSING, POOL = np.uint64(1), np.uint64(2)
"""In place of the hashes of a missing value, and of the label that stands for rare ones."""


class Cover(NamedTuple):
    """What a reader can predict of one column from the keys, as in `Tie`."""

    leaf: Integers
    """For each cell."""
    given: Floats
    needed: Floats
    """Both by leaf and by clue: what a person adds to the doubt about who holds a value, and what they need of it."""


@dataclass(frozen=True, repr=False, eq=False)
class Contents:
    """A cell is one combination of every column's label and every tie's leaf. Names are in lower case."""

    person: Hashes
    cell: Integers
    """For each row, like `person`."""
    labels: Mapping[str, Hashes]
    """For each column, its label in each cell."""
    keys: Sequence[str]
    sensitive: Sequence[str]
    basis: str | None
    """The column that `person` is a hash of; empty if it is the whole input row, and None if it is only a position."""
    source: str = ""
    """Where `person` is a hash of the whole row, the input's fingerprint."""
    covers: Mapping[str, Cover] = field(default_factory=dict)
    """For each sensitive column that is tied to the keys."""
    band_ends: Mapping[str, Floats] = field(default_factory=dict)
    """For each key of numbers or bands, the upper end of its label in each cell; NaN for a blank."""
    fifths: Mapping[str, Hashes] = field(default_factory=dict)
    """For a sensitive column of exact amounts, the fifth of the rows that each cell is in. It is never stored."""
    household: Hashes | None = None
    """For each row, like `person`, where the table has households."""
    edges: Mapping[str, Sequence[float]] = field(default_factory=dict)
    """For each column of bands, sensitive or not."""

    @classmethod
    def of(
        cls,
        rows: Table,
        person: str | None,
        *,
        keys: Iterable[str],
        sensitive: Iterable[str],
        basis: str | None,
        key: int,
        source: str = "",
        ties: Sequence[Tie] = (),
        household: str | None = None,
    ) -> Self:
        """`rows` are as they are published, with each one's leaves, and its person's hash in the column `person`."""
        leaves = [tie.leaf for tie in ties]
        names = [name for name in rows.columns if name not in (person, household, *leaves)]
        cells = count_classes(rows, dict.fromkeys([*names, *leaves]))
        if person:
            found = with_class(rows, cells).select(filter(None, [person, household, CLASS])).collect()
            people, cell = found[person].to_numpy().astype(np.uint64), found[CLASS].to_numpy()
        else:
            cell = np.repeat(np.arange(len(cells), dtype=np.int32), cells.rows)
            people = combined([np.arange(len(cell), dtype=np.uint64)])
        columns = list(zip(names, cells.levels, cells.codes.T, strict=False))
        labels = {name.casefold(): hashed_labels(levels, key)[codes] for name, levels, codes in columns}
        # Sorting on one key is several times faster.
        order = np.argsort(people) if len(distinct(people)) == len(people) else np.lexsort((cell, people))
        known, secret = ([each for name in some if (each := name.casefold()) in labels] for some in (keys, sensitive))
        fifths = {
            name.casefold(): _fifths(pl.Series(levels, dtype=pl.String).cast(pl.Float64).to_numpy()[codes], cells.rows)
            for name, levels, codes in columns
            if name.casefold() in secret and rows.is_numeric(name)
        }
        covers = {
            tie.column.casefold(): Cover(cells.lookup[:, place].to_numpy().astype(np.int64), tie.cover, tie.need)
            for place, tie in reversed(list(enumerate(ties, len(names))))  # a column's first tie guards its secret
            if tie.column.casefold() in secret
        }
        banded = [
            (name.casefold(), np.array(tops), codes)
            for name, levels, codes in columns
            if (name.casefold() in known or not rows.is_numeric(name)) and (tops := band_ends(levels))
        ]
        ends = {name: tops[codes] for name, tops, codes in banded if name in known}
        edges = {name: sorted(tops[np.isfinite(tops)].tolist()) for name, tops, _ in banded if np.isposinf(tops).any()}
        homes = _households(found[household], people)[order] if person and household else None
        return cls(people[order], cell[order], labels, known, secret, basis, source, covers, ends, fifths, homes, edges)

    def __len__(self) -> int:
        return len(self.person)

    @cached_property
    def people(self) -> int:
        return len(distinct(self.person))

    @cached_property
    def classes(self) -> Integers:
        """Each row's class, numbered from 0."""
        return np.unique(self._of_cells(self.keys), return_inverse=True)[1][self.cell]

    @cached_property
    def class_people(self) -> Integers:
        first = np.unique(combined([self.person, self.classes.astype(np.uint64)]), return_index=True)[1]
        return np.bincount(self.classes[first])

    @property
    def rows_hash(self) -> str:
        """Equal for the same rows in any order."""
        rows = np.sort(self.values(sorted(self.labels))).astype("<u8")
        return hashlib.sha256(json.dumps(sorted(self.labels)).encode() + rows.tobytes()).hexdigest()

    def values(self, columns: Sequence[str]) -> Hashes:
        """Equal for rows that agree on these columns, in this file or another."""
        return self._of_cells(columns)[self.cell]

    def of_people(self, columns: Sequence[str]) -> Hashes:
        """Equal for rows that are also the same person's."""
        return combined([self.person, self.values(columns)])

    def of_classes(self, keys: Sequence[str]) -> Hashes:
        """`values` for each class, including any that has lost all its rows."""
        return self._of_cells(keys)[np.unique(self._of_cells(self.keys), return_index=True)[1]]

    def where(self, rows: Flags | Integers) -> Self:
        household = None if self.household is None else self.household[rows]
        return replace(self, person=self.person[rows], cell=self.cell[rows], household=household)

    def _of_cells(self, columns: Sequence[str]) -> Hashes:
        blank = np.zeros(len(next(iter(self.labels.values()))), np.uint64)
        return combined([blank, *(self.labels[name] for name in columns)])


class Pairs(NamedTuple):
    """Rows of an earlier and a later file that belong together, by their positions."""

    earlier: Integers
    later: Integers


def _households(numbers: pl.Series, people: Hashes) -> Hashes:
    """Each under the lowest hash of its people. Somebody with no number lives alone."""
    rows = pl.DataFrame({"number": numbers, "person": people})
    lowest = pl.when(pl.col("number").is_null()).then("person").otherwise(pl.col("person").min().over("number"))
    return rows.select(lowest).to_series().to_numpy()


def _fifths(amounts: Floats, rows: Integers) -> Hashes:
    """Equal amounts stay together, and a missing one counts as the lowest."""
    _, which = np.unique(np.nan_to_num(amounts, nan=-np.inf), return_inverse=True)
    holders = np.bincount(which, rows)
    return np.asarray(5 * (holders.cumsum() - holders) // holders.sum(), np.uint64)[which]


def combined(hashes: Iterable[Hashes]) -> Hashes:
    first, *others = hashes
    total = first * HASH_MULTIPLIER
    for each in others:
        total = ((total ^ (total >> np.uint64(29))) + each) * HASH_MULTIPLIER
    return total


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


def hashed_labels(labels: Sequence[str | None], key: int) -> Hashes:
    secret = key.to_bytes(16)
    digests = (hashlib.blake2b((label or "").encode(), digest_size=8, key=secret).digest() for label in labels)
    hashes, texts = np.frombuffer(b"".join(digests), "<u8"), np.array(labels, object)
    return np.select([~texts.astype(np.bool_), texts == POOLED], [MISSING, POOL], hashes)
