"""Linked tables in memory. Row numbers stand in for the keys, so nothing here can name a person."""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import polars as pl

from discreet.dataset.links import LinkedTables, Links
from discreet.model.arrays import Flags, Integers, turns
from discreet.tables.identifiers import find_identifiers
from discreet.tables.sample import share_of_people

Columns = dict[str, pl.Series]
"""Not a DataFrame, since a table may have rows and no column but its keys."""

_ROW = "__row"


def gathered(columns: Mapping[str, pl.Series], rows: Integers) -> Columns:
    places = pl.Series(rows, dtype=pl.UInt32)
    return {name: column.gather(places) for name, column in columns.items()}


def plain_columns(columns: Iterable[pl.Series]) -> Columns:
    """Infinity is missing. Categorical types are text, since their labels differ from one set of rows to the next."""
    plain = {each.name: each.cast(pl.String) if each.dtype in (pl.Categorical, pl.Enum) else each for each in columns}
    return {name: each.set(each.is_infinite(), None) if each.dtype.is_float() else each for name, each in plain.items()}


def count_name(child: str) -> str:
    """The name of a parent's number of rows in this table."""
    return f"rows in {child}"


@dataclass(frozen=True, repr=False)
class LinkedRows:
    """Each table's rows are in the order of their parents, and within one parent in the order of their time."""

    links: Links
    columns: Mapping[str, Columns]
    parents: Mapping[str, Integers]
    """For each row, its parent's row. A row of the top table is its own parent."""

    @classmethod
    def read(cls, linked: LinkedTables, most_cells: int, seed: int) -> Self:
        """Everybody, or a sample of people with about `most_cells` in all. The files' order of rows plays no part."""
        share = most_cells / sum(table.row_count * len(table.columns) for table in linked.tables.values())
        frames = {name: share_of_people(table, linked.person, share, seed) for name, table in linked.tables.items()}
        return cls.of(linked.links, frames, {name: linked.attributes(name) for name in linked.links})

    @classmethod
    def of(cls, links: Links, frames: Mapping[str, pl.DataFrame], attributes: Mapping[str, Collection[str]]) -> Self:
        """From tables under their labels, in which no key repeats. Orphans are left out."""
        columns, parents, placed = {}, {}, dict[str, pl.DataFrame]()
        for name, link in links.items():
            rows = frames[name]
            if link.parent is None:
                rows = rows.sort(link.key).with_row_index(_ROW)
            else:
                above = placed[link.parent].select(link.on).with_row_index(_ROW)
                order = [_ROW, *filter(None, [link.time]), *(link.key or attributes[name])]
                rows = rows.join(above, on=link.on).sort(list(dict.fromkeys(order)))
            placed[name], parents[name] = rows, rows[_ROW].to_numpy().astype(np.int64)
            columns[name] = plain_columns(rows[label] for label in attributes[name])
        return cls(links, columns, parents)

    @property
    def people(self) -> int:
        return self.size(self.links.top)

    def size(self, name: str) -> int:
        return len(self.parents[name])

    def above(self, name: str, ancestor: str) -> Integers:
        """For each row of a table, its row in an ancestor, or in the table itself."""
        rows = np.arange(self.size(name))
        while name != ancestor:
            rows, name = self.parents[name][rows], self.links[name].parent or ancestor
        return rows

    def person(self, name: str) -> Integers:
        return self.above(name, self.links.top)

    def position(self, name: str) -> Integers:
        """Each row's place among its parent's rows, from 0."""
        return turns(self.parents[name])

    def counts(self, name: str, ancestor: str | None = None) -> Integers:
        """How many rows of this table each row of an ancestor has: by default, of its parent."""
        ancestor = ancestor or self.links[name].parent or name
        return np.bincount(self.above(name, ancestor), minlength=self.size(ancestor))

    def with_counts(self, name: str) -> Columns:
        """A table's columns, and its number of rows in each child."""
        counts = {count_name(child): pl.Series(self.counts(child)) for child in self.links.children(name)}
        return self.columns[name] | counts

    def identifiers(self) -> dict[str, str]:
        """The columns that point straight at a person, such as a name or a number plate, each with the reason."""
        found: dict[str, str] = {}
        for name, columns in self.columns.items():
            if columns and self.size(name):
                rows = pl.DataFrame(columns | {_ROW: pl.Series(self.person(name))})
                found |= {label: each.reason for label, each in find_identifiers(rows, person=_ROW).items()}
        return {label: reason for label, reason in found.items() if label != _ROW}

    def without(self, labels: Collection[str]) -> Self:
        columns = {name: {k: v for k, v in own.items() if k not in labels} for name, own in self.columns.items()}
        links = Links((k, replace(v, time=None) if v.time in labels else v) for k, v in self.links.items())
        return replace(self, links=links, columns=columns)

    def take(self, name: str, rows: Integers | Flags) -> Self:
        """Keep these rows of one table, in this order, and all that lies below them."""
        columns, parents = dict(self.columns), dict(self.parents)

        def keep(table: str, kept: Integers, above: Integers) -> None:
            columns[table], parents[table] = gathered(self.columns[table], kept), above
            moved = np.full(self.size(table), -1)
            moved[kept] = np.arange(len(kept))
            for child in self.links.children(table):
                new = moved[self.parents[child]]
                order = np.argsort(new, kind="stable")[np.count_nonzero(new < 0) :]
                keep(child, order, new[order])

        kept = np.arange(self.size(name))[rows]
        keep(name, kept, np.arange(len(kept)) if name == self.links.top else self.parents[name][kept])
        return replace(self, columns=columns, parents=parents)

    def split(self, holdout: float, seed: int) -> tuple[Self, Self]:
        """Training people, and about this share of the people set aside."""
        held = np.random.default_rng(seed).permutation(self.people) < round(holdout * self.people)
        return self.take(self.links.top, ~held), self.take(self.links.top, held)
