"""Whose each row is: the columns that look like the key of a person or a household, or like a sampling weight."""

from typing import NamedTuple

import polars as pl

from discreet.model.errors import InputError
from discreet.release.drafting.hints import HOUSEHOLD_KEY, OTHER_KEY, PERSON_KEY, POLICY_KEY, WEIGHT, Hint, hints_for
from discreet.tables.identifiers import find_identifiers
from discreet.tables.people import count_people
from discreet.tables.table import Table

_MOST_ROWS_EACH = 200
"""On average. A column whose values cover more rows than this is a category, whatever it is called."""
_FEWEST_KEYS = 20


class Owners(NamedTuple):
    person: str | None
    people: int
    household: str | None
    weight: str | None
    gapped: list[str]
    """Better keys for a person, which cannot serve because some rows lack one."""


def find_owners(table: Table, rows: pl.DataFrame) -> Owners:
    """`rows` is a sample of `table`. Among equally likely keys the coarsest wins, since it protects more."""

    def keys(hint: Hint) -> list[str]:
        named = [column.name for column in rows if hint in hints_for(column.name)[:1] and could_be_a_key(column)]
        return sorted(named, key=lambda name: rows[name].n_unique())

    household = next(iter(keys(HOUSEHOLD_KEY)), None)
    weight = next((name for name in rows.columns if WEIGHT in hints_for(name) and table.is_numeric(name)), None)
    by_values = [name for name, found in find_identifiers(rows).items() if found.kind == "identifier"]
    # A name or a street is shared by strangers, so only a column that says nothing else can be an unnamed key.
    unnamed = [name for name in by_values if hints_for(name)[:1] in ([], [OTHER_KEY])]
    gapped: list[str] = []
    for person in (*keys(PERSON_KEY), *keys(POLICY_KEY), *sorted(unnamed, key=lambda name: rows[name].n_unique())):
        try:
            return Owners(person, count_people(table, person), household, weight, gapped)
        except InputError:
            gapped.append(person)
    return Owners(None, table.row_count, household, weight, gapped)


def could_be_a_key(column: pl.Series) -> bool:
    values = column.drop_nulls()
    if values.dtype.is_temporal() or (values.dtype.is_float() and not (values == values.round()).all()):
        return False
    return values.n_unique() >= max(min(_FEWEST_KEYS, len(column) / 2), len(values) / _MOST_ROWS_EACH)
