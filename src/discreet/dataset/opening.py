"""The one way to a `Dataset`: open the table, and check what was declared against it."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any

from discreet.dataset.columns import ColumnSpec
from discreet.dataset.dataset import Dataset
from discreet.dataset.generalisation import fit_recodings
from discreet.dataset.person import checked_unit
from discreet.dataset.unit import PrivacyUnit, grouped_by
from discreet.tables.households import check_households
from discreet.tables.options import ReadOptions
from discreet.tables.people import check_weights, with_grouping, without_empty_people
from discreet.tables.read import Data, open_table
from discreet.tables.sample import fetched
from discreet.tables.table import Table


def open_dataset(
    data: Data,
    unit: PrivacyUnit,
    columns: Mapping[str, ColumnSpec] | None = None,
    *,
    generalisations: Mapping[str, Mapping[str, Any]] | None = None,
    required: Iterable[str | None] = (),
    numeric: Iterable[str] = (),
    reading: ReadOptions | None = None,
    fetch: bool = False,
) -> Dataset:
    """Open `data`, which must have the unit's columns, `columns` and `required`.

    `generalisations` gives columns their settings, such as `{"Age": {"band": [25, 35]}}`, which become recodings.
    The dataset's unit has the person that the data shows, where none was declared.
    With `fetch`, a small table is brought from its cluster first.
    """
    columns = columns or {}
    table = open_table(data, [*required, unit.household, unit.weight], numeric=numeric, **reading or {})
    table = with_person(table, unit.person).requiring(columns)
    table = fetched(table) if fetch else table
    if unit.weight:
        check_weights(table, unit.weight)
    if unit.household:
        check_households(table, unit.household)
    unit = checked_unit(table, unit, [name for name, each in columns.items() if each.role != "identifier"])
    if unit.found:
        table = with_person(table, unit.person)
    dataset = Dataset(table, unit, columns)
    if not generalisations:
        return dataset
    recodings = fit_recodings(table, generalisations, dataset.repeated_person)
    return replace(
        dataset, columns={name: replace(each, recoding=recodings.get(name)) for name, each in columns.items()}
    )


def with_person(table: Table, person: str | None) -> Table:
    """The table with its column for `person`, made now if it groups several, and empty rows treated as was asked."""
    if person is None:
        return table
    if parts := grouped_by(person, table.columns):
        return with_grouping(table, person, parts)
    table = table.requiring([person])
    return without_empty_people(table, person, how) if (how := table.reading.get("empty_person")) else table
