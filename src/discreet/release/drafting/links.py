"""How several tables hang together: each one's key, its parent and its time, judged from names and values."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import replace
from itertools import combinations
from typing import NamedTuple

import polars as pl

from discreet.dataset.links import Link
from discreet.dataset.times import find_time
from discreet.model.errors import InputError
from discreet.model.outliers import most_exceptions
from discreet.tables import joins
from discreet.tables.identifiers import find_identifiers, sample_to_screen
from discreet.tables.options import alike
from discreet.tables.people import person_codes
from discreet.tables.table import Table

_MOST_REPEATS = 0.01
"""A column with a few repeats is still taken for the key, so that those repeats are reported."""
_MOST_ORPHANS = 0.2
_LONGEST_KEY, _MOST_SHARED = 3, 8
_STEM = 5
"""The letters of a table's name that a column must hold to point at it: "policy_id" at "policies"."""


class _Candidate(NamedTuple):
    is_one_to_many: bool
    parent_rows: int
    """Of two ancestors whose keys a table holds, its parent is the one with more rows."""
    parent: str
    key: tuple[str, ...]
    on: tuple[str, ...]


def suggest_links(tables: Mapping[str, Table]) -> dict[str, Link]:
    """The largest tree that the tables form. Those that it lacks could not be linked."""
    tables = {name: joins.without(table, list(table.read_errors)) for name, table in tables.items()}
    links = dict.fromkeys(tables, Link())
    found = {name: sorted(_candidates(name, tables), key=lambda each: each[:2], reverse=True) for name in tables}
    for name in sorted(tables, key=lambda name: [each[:2] for each in found[name][:1]], reverse=True):
        for each in found[name]:
            if links[each.parent].key in ((), each.key) and name != _top(links, each.parent):
                links[each.parent] = replace(links[each.parent], key=each.key)
                links[name] = replace(links[name], parent=each.parent, on=each.on)
                break
    tops = [_top(links, name) for name in links]
    top = max(tops, key=tops.count)
    return {name: _completed(tables[name], link) for name, link in links.items() if _top(links, name) == top}


def _top(links: Mapping[str, Link], name: str) -> str:
    return _top(links, parent) if (parent := links[name].parent) else name


def _candidates(name: str, tables: Mapping[str, Table]) -> Iterator[_Candidate]:
    child = tables[name]
    for other, parent in tables.items():
        for key, on in _pairings(child, parent, other) if other != name else ():
            if _is_key(parent, key) and _mostly_within(child, on, parent, key):
                is_one_to_many = not _is_key(child, on)
                # Two columns called "id" that both run from 1 say nothing of each other.
                if is_one_to_many or on[0].casefold() != "id":
                    yield _Candidate(is_one_to_many, parent.row_count, other, key, on)
                    break


def _pairings(child: Table, parent: Table, name: str) -> Iterator[tuple[tuple[str, ...], tuple[str, ...]]]:
    """Columns of one name, fewest first; then the parent's first column with one that names it, or that holds text."""
    shared = [(own, found[0]) for own in _codes(parent) if (found := alike(own, _codes(child)))][:_MOST_SHARED]
    for size in range(1, _LONGEST_KEY + 1):
        for pairs in combinations(shared, size):
            yield tuple(own for own, _ in pairs), tuple(theirs for _, theirs in pairs)
    for key in _codes(parent)[:1]:
        words = [_letters(name).removesuffix("s")[:_STEM], *[_letters(key)] * (len(_letters(key)) > 2)]
        for column in _codes(child):
            if any(word in _letters(column) for word in words) or child.types[column] == parent.types[key] == "text":
                yield (key,), (column,)


def _codes(table: Table) -> list[str]:
    return [name for name, kind in table.types.items() if kind in ("integer", "decimal", "text", "date")]


def _letters(name: str) -> str:
    return re.sub(r"[\W\d_]", "", name.casefold())


def _is_key(table: Table, columns: tuple[str, ...]) -> bool:
    return joins.count_distinct(table, columns) >= (1 - _MOST_REPEATS) * table.row_count


def _mostly_within(child: Table, on: tuple[str, ...], parent: Table, key: tuple[str, ...]) -> bool:
    try:
        return joins.count_unmatched(*joins.with_shared_keys(child, on, parent, key)) <= _MOST_ORPHANS * child.row_count
    except InputError:  # such as amounts with decimals, which link nothing
        return False


def _completed(table: Table, link: Link) -> Link:
    """With its time, and with a key if no child has shown one."""
    if link.parent is None:
        return link
    rows = sample_to_screen(table, link.on[0]).drop_nulls(link.on)
    identifiers = [name for name in find_identifiers(rows) if name not in link.on]
    parent = person_codes(rows.select(parent=pl.struct(link.on).hash()), "parent")
    time = find_time({each.name: each for each in rows.drop(*link.on, *identifiers)}, parent)
    keys = ((name,) for name in identifiers if joins.count_distinct(table, [name]) == table.row_count)
    time = time if time and joins.count_empty(table, [time]) <= most_exceptions(table.row_count) else None
    return replace(link, time=time, key=link.key or next(keys, ()))
