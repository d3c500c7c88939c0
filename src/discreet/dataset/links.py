"""Tables that form a tree, such as clients, their policies and the claims on those.

Inside the product each column has one name in all the tables, its label: the name in its file, or `table.name` where
two tables have different columns of one name. Every table also holds the keys of all its ancestors.
"""

from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Self

from discreet.model.wording import counted, listed
from discreet.tables.joins import join, stack, with_copies, without
from discreet.tables.rosters import LeftOut
from discreet.tables.sample import held_if_small
from discreet.tables.table import Table

MOST_JOINED_CELLS = 60_000_000
"""About half a gigabyte of numbers. A larger table is joined again whenever it is read."""


@dataclass(frozen=True)
class Link:
    """One table's place in the tree."""

    key: tuple[str, ...] = ()
    """Tells its rows apart. Only a table without children may have none."""
    parent: str | None = None
    on: tuple[str, ...] = ()
    """Its columns that hold the parent's key."""
    time: str | None = None
    """Puts the rows of one parent in order."""


class Links(dict[str, Link]):
    """Each table's link, parents before their children."""

    @property
    def top(self) -> str:
        return next(iter(self))

    def children(self, name: str) -> list[str]:
        return [child for child, link in self.items() if link.parent == name]

    def ancestors(self, name: str) -> list[str]:
        """The nearest first."""
        parent = self[name].parent
        return [] if parent is None else [parent, *self.ancestors(parent)]

    def descendants(self, name: str) -> list[str]:
        return [other for other in self if name in self.ancestors(other)]

    def lowest(self, names: Collection[str]) -> str | None:
        """The one of these tables that lies below all the others, if one does."""
        return next((name for name in names if set(names) <= {name, *self.ancestors(name)}), None)

    @property
    def identifiers(self) -> list[str]:
        """The parts of every key, but for times, which say something of their own."""
        times = {link.time for link in self.values()}
        return list(dict.fromkeys(part for link in self.values() for part in link.key if part not in times))

    def picture(self, rows: Mapping[str, int] | None = None) -> str:
        """The tree in lines of text, with each table's number of rows if they are given."""

        def lines(name: str, lead: str, indent: str) -> Iterator[str]:
            link, children = self[name], self.children(name)
            facts = [counted(rows[name], "row")] if rows else []
            facts += [f"key {listed(link.key)}"] * bool(link.key) + [f"in order of {link.time}"] * bool(link.time)
            yield f"{lead}{name}" + (f" ({'; '.join(facts)})" if facts else "")
            for child in children:
                branch, below = ("└─ ", "   ") if child == children[-1] else ("├─ ", "│  ")
                yield from lines(child, indent + branch, indent + below)

        return "\n".join(lines(self.top, "", ""))


@dataclass(frozen=True, repr=False, eq=False)
class LinkedTables:
    """No table has an orphan or a repeated key. `link_tables` makes one."""

    tables: Mapping[str, Table]
    links: Links
    headers: Mapping[str, Mapping[str, str]]
    """For each table, the columns of its file in their order (name: label)."""
    person: str
    """The top table's key, as one column."""
    sources: Mapping[str, tuple[Table, Link]]
    """Each table and its link as they were given, under the names in its file, so that it can be read again."""
    remarks: tuple[str, ...] = ()
    """What was found in linking them, such as orphans. These hold true figures."""
    namesakes: tuple[tuple[str, str], ...] = ()
    """Each table and column that has the name of an ancestor's key, and is a column of its own because rows differ."""

    @property
    def sizes(self) -> dict[str, int]:
        return {name: table.row_count for name, table in self.tables.items()}

    def own(self, name: str) -> list[str]:
        """The labels of a table's columns, but for those that it has from its parent."""
        parent = self.links[name].parent
        return [label for label in self.tables[name].columns if not (parent and label in self.tables[parent].types)]

    def attributes(self, name: str) -> list[str]:
        """A table's own columns that are not keys."""
        keys = {self.person, *self.links.identifiers}
        return [label for label in self.own(name) if label not in keys]

    def table_of(self, label: str) -> str:
        return next(name for name, table in self.tables.items() if label in table.types)

    def labels_of(self, name: str) -> list[str]:
        """What a user may mean by a column's name, or by `table.name`."""
        found = (
            label
            for table, header in self.headers.items()
            for own, label in header.items()
            if name.casefold() in (own.casefold(), f"{table}.{own}".casefold())
        )
        return list(dict.fromkeys(found))

    def joined(self, name: str) -> Table:
        """A table's rows, each with the columns of its ancestors."""
        table = self.tables[name]
        for ancestor in self.links.ancestors(name):
            table = join(table, self.tables[ancestor], self.links[ancestor].key)
        return held_if_small(table, self.tables[name].row_count, MOST_JOINED_CELLS)

    def flattened(self) -> Table:
        """All the tables as one: a row for each row that has no child, with the columns of its ancestors."""

        def below(name: str) -> Table:
            if not (children := self.links.children(name)):
                return self.tables[name]
            return join(self.tables[name], stack(list(map(below, children))), self.links[name].key, keep_unmatched=True)

        return held_if_small(below(self.links.top), sum(self.sizes.values()), MOST_JOINED_CELLS)

    def select(self, labels: Iterable[str]) -> Self:
        """The tables that hold these columns, and their ancestors, with every key that links them."""
        wanted = set(labels)
        holders = {name for name in self.links if wanted & set(self.own(name))} | {self.links.top}
        links = Links(
            (name, replace(link, time=link.time if link.time in wanted else None))
            for name, link in self.links.items()
            if holders & {name, *self.links.descendants(name)}
        )
        wanted |= {self.person, *(part for link in links.values() for part in link.key)}
        tables = {name: _only(self.tables[name], wanted) for name in links}
        headers = {name: {own: label for own, label in self.headers[name].items() if label in wanted} for name in links}
        return replace(self, tables=tables, links=links, headers=headers)

    def without(self, people: LeftOut) -> Self:
        return replace(self, tables={name: people.of(table, self.person) for name, table in self.tables.items()})

    def as_in_file(self, name: str, table: Table) -> Table:
        """Rows of one table under their labels, with its file's names and order of columns again."""
        header = {own: label for own, label in self.headers[name].items() if label in table.types}
        notes = {own: table.notes[label] for own, label in header.items() if label in table.notes}
        return replace(with_copies(table, header), notes=notes).select(header)


def _only(table: Table, labels: Collection[str]) -> Table:
    return without(table, [label for label in table.columns if label not in labels])
