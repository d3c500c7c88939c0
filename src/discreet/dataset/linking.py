"""From tables and their declared links to `LinkedTables`. Faults in the keys are reported before anything else."""

from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import replace

from discreet.dataset.links import MOST_JOINED_CELLS, Link, LinkedTables, Links
from discreet.model.errors import InputError, did_you_mean
from discreet.model.outliers import most_exceptions
from discreet.model.progress import notify
from discreet.model.wording import counted, listed
from discreet.tables import joins
from discreet.tables.sample import held_if_small
from discreet.tables.table import Table


def order_links(declared: Mapping[str, Link]) -> Links:
    """Parents first, and each child's `on` filled in. Raises unless the tables form one tree."""
    tops = [name for name, link in declared.items() if link.parent is None]
    if len(tops) != 1:
        found = f"{_quoted(tops)} have none" if tops else "each has one"
        raise InputError(f"Every table but one, the table of people, must name its parent. Here {found}.")
    for name, link in declared.items():
        if link.parent is not None and link.parent not in declared:
            hint = did_you_mean(link.parent, declared)
            raise InputError(f'The parent of "{name}" is "{link.parent}", but there is no such table.{hint}')
    links = Links()

    def place(name: str) -> None:
        link = declared[name]
        children = [child for child, each in declared.items() if each.parent == name]
        if not link.key and (children or link.parent is None):
            raise InputError(f'The table "{name}" needs a key, which tells its rows apart.')
        if link.parent is None and (link.on or link.time):
            raise InputError(f'The table "{name}" has no parent, so it takes neither on nor time.')
        if link.parent is not None:
            key = links[link.parent].key
            link = replace(link, on=link.on or key)
            if len(link.on) != len(key):
                raise InputError(f'In "{name}", on must have one column for each in the key of "{link.parent}".')
            if link.time in link.on:
                raise InputError(f'The time of "{name}" is part of its parent\'s key, so it cannot order its rows.')
        links[name] = link
        for child in children:
            place(child)

    place(tops[0])
    if circling := [name for name in declared if name not in links]:
        raise InputError(f'The parents of {_quoted(circling)} go round in a circle, and never reach "{tops[0]}".')
    return links


def link_tables(tables: Mapping[str, Table], links: Links, *, quietly: bool = False) -> LinkedTables:
    """Raises if a key is empty or repeats. Orphans are reported, and left out with all that lies below them."""
    tables = {name: tables[name].requiring([*link.key, *link.on, link.time]) for name, link in links.items()}
    faults = [fault for name, link in links.items() for fault in _faults(name, tables[name], link)]
    remarks = [remark for name in links for remark in _remarks(name, tables, links)]
    if faults:
        raise InputError("\n  ".join(["The tables cannot be linked:", *faults, *remarks]))
    for remark in [] if quietly else remarks:
        notify(remark)

    # Until all are linked, each column has a number for its label, which no name in any file can clash with.
    numbers = {name: {own: f"__{n}_{c}" for c, own in enumerate(tables[name].columns)} for n, name in enumerate(links)}
    person, linked, inherited, namesakes = "__person", {}, dict[str, dict[str, str]](), list[tuple[str, str]]()
    for name, link in links.items():
        table, header = tables[name], numbers[name]
        if link.parent is None:
            linked[name], inherited[name] = table.renamed(header), {}
            if len(link.key) == 1:
                person = header[link.key[0]]
            else:
                linked[name] = joins.with_combined(linked[name], [header[part] for part in link.key], person)
            continue
        above = {part: numbers[link.parent][part] for part in links[link.parent].key}
        inherited[name] = inherited[link.parent] | above
        keys = [person, *(numbers[each][part] for each in links.ancestors(name) for part in links[each].key)]
        linked[name], apart = _attach(table, header, link, linked[link.parent].select(keys), above, inherited[name])
        namesakes += [(name, own) for own in apart]
        if not linked[name].row_count:
            raise InputError(
                f'No row of "{name}" has a parent in "{link.parent}". Check its on, and the parent\'s key.'
            )

    labels = _labels(numbers)
    labels.setdefault(person, "+".join(labels[numbers[links.top][part]] for part in links[links.top].key))
    headers = {name: {own: labels[number] for own, number in header.items()} for name, header in numbers.items()}
    return LinkedTables(
        {name: table.renamed({number: labels[number] for number in table.columns}) for name, table in linked.items()},
        Links((name, _relabelled(link, headers[name])) for name, link in links.items()),
        headers,
        labels[person],
        {name: (tables[name], link) for name, link in links.items()},
        tuple(remarks),
        tuple(namesakes),
    )


def _faults(name: str, table: Table, link: Link) -> Iterator[str]:
    if link.key and (empty := joins.count_empty(table, link.key)):
        yield f'In "{name}", the key {_quoted(link.key)} is empty in {counted(empty, "row")}.'
    if link.key and (repeated := joins.count_repeated(table, link.key)):
        yield (
            f'In "{name}", the key {_quoted(link.key)} repeats ({counted(repeated, "value")}). '
            "Remove the repeats, or add a column to the key."
        )
    if link.time and (empty := joins.count_empty(table, [link.time])) > most_exceptions(table.row_count):
        yield f'In "{name}", the time "{link.time}" is empty in {counted(empty, "row")}. Fill it in, or name no time.'


def _remarks(name: str, tables: Mapping[str, Table], links: Links) -> Iterator[str]:
    if (link := links[name]).parent is None:
        return
    child, parent, shared = joins.with_shared_keys(tables[name], link.on, tables[link.parent], links[link.parent].key)
    if orphans := joins.count_unmatched(child, parent, shared):
        yield f'"{name}" has {counted(orphans, "orphan")}, with no row in "{link.parent}". Orphans are left out.'
    if link.time and (empty := joins.count_empty(child, [link.time])):
        yield f'In "{name}", the time "{link.time}" is empty in {counted(empty, "row")}, which synthesis leaves out.'
    if link.time and (repeated := joins.count_repeated(child, [*shared, link.time])):
        yield f'In "{name}", rows of one parent have the same "{link.time}" in {counted(repeated, "case")}.'


def _attach(
    table: Table, header: dict[str, str], link: Link, keys: Table, above: Mapping[str, str], older: Mapping[str, str]
) -> tuple[Table, list[str]]:
    """The rows that have a parent, with its `keys`. A column that only repeats one of those gets its label in `header`.

    `above` is the parent's own key, and `older` those of all the ancestors (name: label). Also returns the columns that
    have the name of one of those, and other values.
    """
    child, keys, shared = joins.with_shared_keys(table, link.on, keys, list(above.values()))
    attached = joins.without(joins.join(child.renamed(header), keys, shared), shared)
    attached = held_if_small(attached, table.row_count, MOST_JOINED_CELLS)
    repeats = dict(zip(link.on, above.values(), strict=True))
    alike = [own for own in older if own in header and own not in (*repeats, link.time) and link.key != (own,)]
    repeats |= {own: older[own] for own in alike if joins.always_agree(attached, header[own], older[own])}
    attached = joins.without(attached, [header[own] for own in repeats])
    header.update(repeats)
    return attached, [own for own in alike if own not in repeats]


def _labels(numbers: Mapping[str, Mapping[str, str]]) -> dict[str, str]:
    first: dict[str, tuple[str, str]] = {}
    for name, header in numbers.items():
        for own, number in header.items():
            first.setdefault(number, (name, own))
    uses = Counter(own.casefold() for _, own in first.values())
    labels = {number: own if uses[own.casefold()] == 1 else f"{name}.{own}" for number, (name, own) in first.items()}
    if twice := [label for label, count in Counter(labels.values()).items() if count > 1]:
        raise InputError(f"{_quoted(twice)} would name two columns. Rename one of them.")
    return labels


def _relabelled(link: Link, header: Mapping[str, str]) -> Link:
    key, on = (tuple(header[part] for part in parts) for parts in (link.key, link.on))
    return Link(key, link.parent, on, link.time and header[link.time])


def _quoted(names: list[str] | tuple[str, ...]) -> str:
    return listed(f'"{name}"' for name in names)
