"""People as keyed hashes, which the register may keep where it may not keep their identifiers."""

from collections.abc import Sequence
from dataclasses import dataclass

import narwhals.stable.v2 as nw
import numpy as np
import polars as pl
from numpy.typing import NDArray

from discreet.tables.fingerprint import with_row_hash
from discreet.tables.joins import with_combined
from discreet.tables.people import with_grouping
from discreet.tables.table import Table

_ROW, _HASH = "__row", "__hash"
_PEOPLE_AT_ONCE = 4_000_000
"""Under the limit on what a cluster hands its driver."""


def with_person_hash(table: Table, person: str | None, key: int, name: str) -> Table:
    """Add `name`, a keyed hash of `person`. With none it is of the whole row, and identical rows are counted off."""
    if person:
        return with_row_hash(table, [person], key, name)
    rows = with_row_hash(table, sorted(_readable(table), key=str.casefold), key, name)
    numbered = table.engine.with_row_number(rows.frame, _ROW)
    twin = nw.col(_ROW).cum_count().over(name, order_by=_ROW).cast(nw.Int64)
    return table.with_frame(numbered.with_columns((nw.col(name) // 2 + twin).alias(name)).drop(_ROW))


def person_hashes(table: Table, person: str, key: int) -> NDArray[np.int64]:
    """The hash of each person, at least once. On one machine, sorting hashes is cheaper than grouping people."""
    people = table.frame.select(person).drop_nulls()
    named = table.with_frame(people if table.engine.ordered else people.unique())
    hashes = with_row_hash(named, [person], key, _HASH).frame.select(_HASH)
    count = 1 if table.engine.ordered else 1 + table.row_count // _PEOPLE_AT_ONCE
    parts = (hashes.filter(nw.col(_HASH).abs() % count == part) if count > 1 else hashes for part in range(count))
    return pl.concat(map(table.reduce, parts))[_HASH].to_numpy()


def key_hashes(parts: Sequence[str], key: int) -> list[int]:
    """One person's hashes, unsigned. Several columns make a key in one way for `A+B`, in another in linked tables."""
    table = Table(nw.from_native(pl.LazyFrame({str(place): [part] for place, part in enumerate(parts)})))
    ways = (with_grouping(table, _ROW, table.columns), with_combined(table, table.columns, _ROW))
    return [int(person_hashes(each, _ROW, key)[0]) % 2**64 for each in ways[: len(parts)]]


@dataclass(frozen=True, repr=False)
class LeftOut:
    key: int
    hashes: Sequence[int]
    """Unsigned."""

    def of(self, table: Table, person: str) -> Table:
        """The rows of everybody else."""
        marked = self._marked(table, person)
        return table.with_frame(marked.frame.filter(nw.col(_HASH).is_null()).drop(_HASH))

    def holders(self, table: Table, column: str, person: str) -> list[int]:
        """The hash of each `person` who has a row in which `column` holds one of these keys."""
        marked = self._marked(table.select([column, person]), column)
        found = person_hashes(marked.with_frame(marked.frame.filter(~nw.col(_HASH).is_null())), person, self.key)
        return list(found.astype(np.uint64).tolist())

    def _marked(self, table: Table, person: str) -> Table:
        """`_HASH` is filled in their rows. Their keys are found once, since hashing in every pass is slow."""
        people = table.with_frame(table.frame.select(nw.col(person).alias(_ROW)).unique())
        signed = np.array(self.hashes, np.uint64).astype(np.int64).tolist()
        gone = table.reduce(with_row_hash(people, [_ROW], self.key, _HASH).frame.filter(nw.col(_HASH).is_in(signed)))
        return table.with_frame(table.engine.join_small(table.frame, gone.rename({_ROW: person}), [person]))


def leading_rows(table: Table, most: int) -> pl.DataFrame:
    """The first rows of every column that can be read. That does not count as using the columns."""
    return table.without_notes().reduce(table.frame.select(_readable(table)).head(most))


def _readable(table: Table) -> list[str]:
    return [name for name in table.columns if name not in table.read_errors]
