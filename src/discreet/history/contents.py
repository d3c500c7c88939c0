"""What a file of true records shows of each person, under keyed hashes."""

import hashlib
import json
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np
import polars as pl
from numpy.typing import NDArray

from discreet.anonymity.ties import Tie
from discreet.model.arrays import HASH_MULTIPLIER, Flags, Floats, Integers, distinct
from discreet.model.recodings import POOLED, SUPPRESSED, band_ends
from discreet.tables.classes import CLASS, count_classes, with_class
from discreet.tables.table import Table

Hashes = NDArray[np.uint64]

MISSING, POOL, BLANK = np.uint64(1), np.uint64(2), np.uint64(3)
"""In place of the hashes of a missing value, of the label that stands for rare ones, and of a suppressed cell."""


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
    is_local: bool = False
    """Whether each class has labels of its own, which may overlap those of others."""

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
        homes = _households(found[household], people, None if basis else key)[order] if person and household else None
        return cls(people[order], cell[order], labels, known, secret, basis, source, covers, ends, fifths, homes, edges)

    def __len__(self) -> int:
        return len(self.person)

    @cached_property
    def people(self) -> int:
        return len(distinct(self.person))

    @cached_property
    def by_person(self) -> Integers:
        """The rows' positions, with each person's together and in a random order."""
        return np.lexsort((combined([np.arange(len(self), dtype=np.uint64)] * 2), self.person))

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

    def blanks(self, keys: Sequence[str]) -> Flags:
        """By row and by each of these keys, whether the cell is suppressed."""
        return (
            np.array([self.labels[key] == BLANK for key in keys], np.bool_)
            .reshape(len(keys), len(self._of_cells([])))
            .T[self.cell]
        )

    def where(self, rows: Flags | Integers) -> Self:
        household = None if self.household is None else self.household[rows]
        return replace(self, person=self.person[rows], cell=self.cell[rows], household=household)

    def _of_cells(self, columns: Sequence[str]) -> Hashes:
        blank = np.zeros(len(next(iter(self.labels.values()))), np.uint64)
        return combined([blank, *(self.labels[name] for name in columns)])


def _households(numbers: pl.Series, people: Hashes, key: int | None) -> Hashes:
    """Each under its people's lowest hash or, given a `key`, that of its number. Somebody with none lives alone."""
    if key is not None:
        return np.where(numbers.is_null().to_numpy(), people, hashed_column(numbers, key))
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


def hashed_labels(labels: Sequence[str | None], key: int) -> Hashes:
    secret = key.to_bytes(16)
    digests = (hashlib.blake2b((label or "").encode(), digest_size=8, key=secret).digest() for label in labels)
    hashes, texts = np.frombuffer(b"".join(digests), "<u8"), np.array(labels, object)
    return np.select([~texts.astype(np.bool_), texts == POOLED, texts == SUPPRESSED], [MISSING, POOL, BLANK], hashes)


def hashed_column(labels: pl.Series, key: int) -> Hashes:
    texts = labels.cast(pl.String).fill_null("")
    places: Integers = texts.rank("dense").to_numpy() - 1
    return hashed_labels(texts.unique().sort().to_list(), key)[places]
