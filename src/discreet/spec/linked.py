"""`[tables.NAME]`: linked tables, in a spec or in a file of their own."""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any

from pydantic import AfterValidator, BeforeValidator, ConfigDict, Field, StringConstraints

from discreet.dataset.linking import link_tables, order_links
from discreet.dataset.links import Link, LinkedTables
from discreet.model.addresses import Address, beside, is_address
from discreet.model.errors import InputError, did_you_mean
from discreet.model.files import PathLike, user_path
from discreet.spec.base import Frozen
from discreet.spec.faults import read_toml, refuse, validate
from discreet.spec.reading import Reading
from discreet.tables.read import Data, open_table
from discreet.tables.roll_up import roll_up

FILE_NAME = re.compile(r"(?!(con|prn|aux|nul|com\d|lpt\d)$)\w([\w -]{0,58}\w)?", re.IGNORECASE)
"""Safe as the name of a file or a folder on every system."""

Words = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1)]
Key = Annotated[tuple[Words, ...], BeforeValidator(lambda given: (given,) if isinstance(given, str) else given)]
"""A column, or a list of them."""


def _without_password(given: str) -> str:
    if is_address(given) and Address.of(given).passwords:
        raise ValueError("a spec is copied into each record, so put the password in ~/.pgpass or PGPASSWORD")
    return given


Location = Annotated[Words, AfterValidator(_without_password)]
"""A path or an address."""


class TableEntry(Reading):
    path: Location | None = None
    key: Key = ()
    parent: Words | None = None
    on: Key = ()
    time: Words | None = None
    count: Words | None = None
    """A new column of the parent: its number of rows in this table."""
    totals: dict[str, str] = Field(default_factory=dict)
    """New columns of the parent, each the sum of a column of this table."""


def _name_files(tables: dict[str, TableEntry]) -> dict[str, TableEntry]:
    folded = ["dictionary", *(name.casefold() for name in tables)]
    if bad := [name for name in tables if not FILE_NAME.fullmatch(name) or folded.count(name.casefold()) > 1]:
        raise ValueError(f'"{bad[0]}" cannot name a file of its own: use letters, digits, spaces and hyphens')
    return tables


TableEntries = Annotated[dict[str, TableEntry], AfterValidator(_name_files)]


class LinkedFile(Frozen):
    """Whatever else the file holds is left to `run`, so that a spec serves as one."""

    model_config = ConfigDict(extra="ignore")
    tables: TableEntries = Field(min_length=1)


def read_entries(description: PathLike | Mapping[str, Mapping[str, Any]]) -> tuple[dict[str, TableEntry], Path]:
    """The tables of a TOML file, or of a dictionary like its `[tables]`, and the folder that their paths start from."""
    if isinstance(description, Mapping):
        return entries_in({"tables": dict(description)}, Path("The description"))
    return entries_in(read_toml(path := user_path(description)), path)


def entries_in(given: Mapping[str, Any], path: Path) -> tuple[dict[str, TableEntry], Path]:
    """The same, of the file at `path` once it has been read."""
    found, faults = validate(LinkedFile, given)
    if found is None:
        refuse(path, faults)
    return found.tables, path.parent


def open_linked(
    entries: Mapping[str, TableEntry], folder: Path, data: Mapping[str, Data] | None = None, *, rolled_up: bool = True
) -> LinkedTables:
    """Read the tables, add the counts and totals that were asked for, and link them. `data` stands in for files."""
    data = {} if data is None else data
    if not isinstance(data, Mapping):
        raise InputError("These are linked tables, so one table cannot stand in for them. Change their paths.")
    for name in data:
        if name not in entries:
            raise InputError(f'There is no table "{name}" under [tables].{did_you_mean(name, entries)}')
    links = order_links({name: Link(each.key, each.parent, each.on, each.time) for name, each in entries.items()})
    tables = {}
    for name, entry in entries.items():
        if name not in data and entry.path is None:
            raise InputError(f'The table "{name}" has no path.')
        source = data[name] if name in data else beside(folder, entry.path or "")
        tables[name] = open_table(source, **entry.reading)
    linked = link_tables(tables, links)
    rolled = [name for name in reversed(links) if rolled_up and (entries[name].count or entries[name].totals)]
    for name in rolled:
        entry, link = entries[name], links[name]
        if link.parent is None:
            raise InputError(f'The table "{name}" has no parent to add a count or totals to.')
        key, parent = links[link.parent].key, tables[link.parent]
        tables[link.parent], _ = roll_up(
            parent, tables[name], on=link.on, key=key, count=entry.count, totals=entry.totals
        )
    return link_tables(tables, links, quietly=True) if rolled else linked
