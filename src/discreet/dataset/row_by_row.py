"""A dataset's table for differential privacy, with its person and weight read as its other columns are."""

from collections.abc import Collection, Mapping
from dataclasses import replace

from discreet.dataset.dataset import Dataset
from discreet.dataset.linking import link_tables
from discreet.dataset.links import LinkedTables, Links
from discreet.dataset.opening import with_person
from discreet.dataset.unit import grouped_by
from discreet.model.errors import InputError
from discreet.tables.conditions import is_typed_by_content
from discreet.tables.joins import with_copies, without
from discreet.tables.notes import Notes
from discreet.tables.options import alike
from discreet.tables.row_by_row import read_row_by_row
from discreet.tables.table import Table


def dataset_row_by_row(dataset: Dataset, numeric: Collection[str], labels: Mapping[str, Collection[str]]) -> Table:
    """As `read_row_by_row`, which says what the arguments are."""
    person, numeric = dataset.unit.person, {*numeric, *filter(None, [dataset.unit.weight])}
    if dataset.whole and dataset.whole.linked:
        table = _linked_again(dataset.whole.linked, dataset.table_name, numeric, labels)
    else:
        table = _read_again(dataset.table, person, numeric, labels)
    return dataset.left_out.of(table, person) if dataset.left_out and person else table


def _read_again(
    table: Table, person: str | None, numeric: Collection[str], labels: Mapping[str, Collection[str]]
) -> Table:
    others = [name for name in table.columns if name != person]
    # A person who is named by several columns has a column of their own, which is made again.
    parts = grouped_by(person, others) if person else []
    if parts := parts if all(alike(part, others) for part in parts) else []:
        table = without(table, [str(person)])
    people = dict.fromkeys(parts or filter(None, [person]), ())
    return with_person(read_row_by_row(table, numeric, {**people, **labels}), person)


def _linked_again(
    linked: LinkedTables, lowest: str, numeric: Collection[str], labels: Mapping[str, Collection[str]]
) -> Table:
    """One table joined to its ancestors, each of which is read from its own source with its own options."""
    for name, own in linked.namesakes:
        raise InputError(
            f'In "{name}", the column "{own}" has the name of a key above it, and other values in some rows. '
            "No one row may decide whether the two are one column.",
            "Correct those rows, rename the column, or declare it as that table's key.",
            where=own,
        )
    tables, links, origins = {}, Links(), dict[str, tuple[str, str]]()
    for name in (*reversed(linked.links.ancestors(lowest)), lowest):
        (source, link), used = linked.sources[name], {*numeric, *labels} & set(linked.own(name))
        wanted = {own: label for own, label in linked.headers[name].items() if label in used}
        links[name] = link = replace(link, time=None, key=() if name == lowest and link.parent else link.key)
        numbers = [own for own, label in wanted.items() if label in numeric]
        others = {own: labels.get(wanted.get(own, ""), ()) for own in (*link.key, *link.on, *wanted)}
        read = read_row_by_row(source, numbers, {own: each for own, each in others.items() if own not in numbers})
        tables[name] = read.select(others)
        origins |= {label: (name, own) for own, label in wanted.items()}
    again = link_tables(tables, links, quietly=True)
    copies = {linked.person: again.person} | {label: again.headers[name][own] for label, (name, own) in origins.items()}
    joined = with_copies(replace(again.joined(lowest), notes={}, rolled_up=None), copies).select(copies)
    # If any file states no types, text in the joined table may stand for numbers or dates.
    untyped = next((each.source for each in tables.values() if is_typed_by_content(each)), None)
    partitions = [label for label, (name, own) in origins.items() if own in tables[name].partitions]
    return replace(joined, source=untyped, notes=dict.fromkeys(partitions, Notes(is_partition=True)))
