"""Subtracting one part of a panel from another, such as May from June, which one file is enough for."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Self

import numpy as np
import polars as pl
from scipy.sparse import csc_array, csr_array

from discreet.history.contents import Contents, Hashes
from discreet.history.memberships import Memberships
from discreet.history.pairing import Pairs
from discreet.history.values import lasting_columns, steady_keys


@dataclass(frozen=True, repr=False, eq=False)
class Periods:
    """A file in which people have several rows, and keep a sensitive value from one to the next."""

    file: Contents
    lasting: list[str]
    cuts: list[list[str]]
    """The keys of its classes, and of their sums by each key that varies within a person, as a period does."""

    @classmethod
    def of(cls, file: Contents) -> Self | None:
        if file.people == len(file):
            return None
        pairs = rows_of_one_person(file)
        if not (lasting := lasting_columns(file, file, pairs)):
            return None
        cuts, steady = [list(file.keys)], steady_keys(file, file, pairs)
        for period in (key for key in file.keys if key not in steady):
            cuts += [[*steady, period], *([key, period] for key in steady), [period]]
        return cls(file, lasting, list({frozenset(keys): keys for keys in cuts}.values()))

    @property
    def follows_people(self) -> bool:
        """Whether some parts mostly hold the same people, as periods do and kinds of claim do not."""
        return next(self.differences(Memberships.of([self.file], [])), None) is not None

    def differences(self, people: Memberships) -> Iterator[csc_array]:
        """One part less another, wherever the two mostly hold the same people, equally often."""
        for keys in self.cuts:
            part = np.unique(self.file.of_classes(keys), return_inverse=True)[1]
            parts = csc_array((np.ones(len(part)), (np.arange(len(part)), part)))
            rows = (people.rows @ parts).tocoo()
            # A slot is an atom with its number of rows in a part.
            slot = np.unique(rows.row * (rows.data.max() + 1) + rows.data, return_inverse=True)[1]
            slots, weighted = (csr_array((each, (slot, rows.col))) for each in (rows.data**0, people.sizes[rows.row]))
            equal, sizes = (slots.T @ weighted).tocoo(), weighted.sum(axis=0)
            alike = (equal.row < equal.col) & (2 * equal.data > np.maximum(sizes[equal.row], sizes[equal.col]))
            if alike.any():
                yield parts[:, equal.row[alike]] - parts[:, equal.col[alike]]

    def remainders(self, k: int) -> Hashes:
        """Where most of a part have, say, twelve rows each, the few who do not: their value leaves a remainder."""
        rows, usual = pl.col("rows"), pl.col("usual")
        is_odd, is_regular = rows % usual > 0, (rows == usual).mean() > 0.5
        for keys in self.cuts:
            people = pl.DataFrame({"part": self.file.values(keys), "person": self.file.person})
            people = people.group_by(pl.all()).len("rows")
            people = people.with_columns(usual=rows.quantile(0.5).cast(pl.UInt32).over("part"))
            if len(odd := people.filter(is_odd & (is_regular & (is_odd.sum() < k)).over("part"))):
                return np.unique(odd["person"].to_numpy())
        return self.file.person[:0]


def rows_of_one_person(file: Contents) -> Pairs:
    """Each person's rows in a chain, in a random order."""
    order = file.by_person
    same = file.person[order[1:]] == file.person[order[:-1]]
    return Pairs(order[:-1][same], order[1:][same])


def varied_keys(file: Contents) -> list[str]:
    """Those that differ between one person's rows, as a period does."""
    steady = steady_keys(file, file, rows_of_one_person(file)) if file.people < len(file) else file.keys
    return [key for key in file.keys if key not in steady]
