"""`discreet init` for several files, or for the sheets of a workbook."""

import re
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from discreet.dataset.linking import link_tables, order_links
from discreet.dataset.links import Link, LinkedTables
from discreet.dataset.person import checked_unit
from discreet.dataset.unit import PrivacyUnit
from discreet.model.progress import announce
from discreet.model.wording import listed
from discreet.release.drafting.draft import Draft, as_in_a_spec, finish_draft, population_of
from discreet.release.drafting.roles import Suggestion, suggest_roles
from discreet.release.drafting.writing import path_from
from discreet.spec.linked import FILE_NAME
from discreet.tables.identifiers import sample_to_screen
from discreet.tables.table import Table


def named(names: Sequence[str], tables: Sequence[Table]) -> dict[str, Table]:
    """Each table under a name that can also name its file."""
    found: dict[str, Table] = {}
    for place, (given, table) in enumerate(zip(names, tables, strict=True), 1):
        name = re.sub(r"[^\w -]+", "_", given).strip(" -")
        is_free = FILE_NAME.fullmatch(name) and name.casefold() not in ("dictionary", *map(str.casefold, found))
        found[name if is_free else f"table-{place}"] = table
    return found


def write_linked_draft(tables: Mapping[str, Table], links: Mapping[str, Link], path: Path) -> Draft:
    """Of `tables`, those in `links`. Raises if their keys repeat."""
    ordered = order_links(links)
    linked = link_tables(tables, ordered)
    unit, top = PrivacyUnit(linked.person), linked.tables[ordered.top]
    checked_unit(top, unit, ())
    announce("Looking at the columns")
    by_table = {name: _suggest(linked, name, unit) for name in ordered}
    columns = [Suggestion(key, "identifier", "it is a key of the tables") for key in linked.links.identifiers]
    columns += sorted(
        (each for own in by_table.values() for each in own), key=lambda each: (each.role or "~", each.rank)
    )
    # A technique that takes one table is given the one that says most.
    main = max(ordered, key=lambda name: len(by_table[name]))
    within = {each.name: each.role for name in (main, *ordered.ancestors(main)) for each in by_table[name]}
    return finish_draft(
        path,
        columns,
        [each for each in columns if each.name in within],
        sample_to_screen(
            linked.joined(main).select([linked.person, *sorted(filter(within.get, within))]), linked.person
        ),
        unit=unit,
        size=(sum(linked.sizes.values()), top.row_count),
        edits=list(_edits(linked, tables)),
        population=population_of(top.source),
        linked={
            name: _entry(tables[name], link, ordered.get(link.parent or ""), path) for name, link in ordered.items()
        },
        main_table=main,
        links=linked.links.picture(linked.sizes),
    )


def _suggest(linked: LinkedTables, name: str, unit: PrivacyUnit) -> list[Suggestion]:
    errors = linked.tables[name].read_errors
    withheld = [Suggestion(label, None, "it cannot be read safely as the file stands") for label in errors]
    table = linked.tables[name].select(
        [linked.person, *(each for each in linked.attributes(name) if each not in errors)]
    )
    suggested = suggest_roles(table, sample_to_screen(table, linked.person), unit)
    return [each for each in suggested if each.name != linked.person] + withheld


def _entry(table: Table, link: Link, parent: Link | None, path: Path) -> dict[str, object]:
    key, on = (parts[0] if len(parts) == 1 else parts for parts in (link.key, link.on))
    lines = {
        "path": path_from(path.parent, table.source) if table.source else table.address,
        **as_in_a_spec(table.reading),
        "key": key,
        "parent": link.parent,
        "on": on if parent and link.on != parent.key else None,
        "time": link.time,
    }
    return {name: value for name, value in lines.items() if value}


def _edits(linked: LinkedTables, given: Mapping[str, Table]) -> Iterator[str]:
    yield from linked.remarks
    if unlinked := [f'"{name}"' for name in given if name not in linked.tables]:
        yield f"No link was found to {listed(unlinked)}. Add it under [tables] if it belongs."
    paths = "" if all(table.source or table.address for table in linked.tables.values()) else " Give each its path."
    yield f'Under [tables], check each key, parent and time, and that a row of "{linked.links.top}" is a person.{paths}'
    yield "Under [data], name the population."
