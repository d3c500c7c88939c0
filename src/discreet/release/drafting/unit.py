"""Whose each row is: the columns that look like the key of a person or a household, or like a sampling weight."""

from typing import NamedTuple

import polars as pl

from discreet.dataset.person import find_person, may_stand_for_person
from discreet.dataset.unit import PrivacyUnit
from discreet.release.drafting.hints import HOUSEHOLD_KEY, OTHER_KEY, PERSON_KEY, POLICY_KEY, WEIGHT, Hint, hints_for
from discreet.tables.identifiers import find_identifiers
from discreet.tables.joins import count_empty
from discreet.tables.keys import could_be_a_key
from discreet.tables.options import shared_columns
from discreet.tables.table import Table

FEW_EMPTY = 0.05
"""Up to this share of the rows, leaving out those with no person costs less than a finer key would give away.
More would make every total wrong, so a draft leaves that choice open."""


class DraftUnit(NamedTuple):
    unit: PrivacyUnit
    finding: str = ""
    """What shows that some people have several rows."""
    empty: int = 0
    """The rows in which the person is empty."""
    gapped: tuple[str, ...] = ()
    """Better keys for a person, which were passed over because some rows lack one."""


def suggest_unit(table: Table, rows: pl.DataFrame, declared: PrivacyUnit) -> DraftUnit:
    """`rows` is a sample of `table`. Among equally likely keys the coarsest wins, since it protects more."""
    shared = shared_columns(table.reading, rows.columns)

    def keys(hint: Hint) -> list[str]:
        named = [column.name for column in rows if hint in hints_for(column.name)[:1] and could_be_a_key(column)]
        return sorted((name for name in named if name not in shared), key=lambda name: rows[name].n_unique())

    def unit_of(person: str | None) -> PrivacyUnit:
        return PrivacyUnit(person, household, weight, one_row_per_person=person is None)

    household = next((name for name in keys(HOUSEHOLD_KEY) if name != declared.person), None)
    weight = next((name for name in rows.columns if WEIGHT in hints_for(name) and table.is_numeric(name)), None)
    if declared.person or declared.one_row_per_person:
        return DraftUnit(unit_of(declared.person))

    # A name or a street is shared by strangers, so only a column that says nothing else can be an unnamed key.
    found = find_identifiers(rows, shared=shared)
    unnamed = [name for name in found if found[name].kind == "identifier" and hints_for(name)[:1] in ([], [OTHER_KEY])]
    # One that repeats without showing a person, such as a household's number, would only mislead.
    candidates = [*keys(PERSON_KEY), *keys(POLICY_KEY), *(name for name in unnamed if _is_unique(rows[name]))]
    person = next((name for name in candidates if not count_empty(table, [name])), None)
    gapped = tuple(candidates[: candidates.index(person)] if person else candidates)
    if (evidence := find_person(table, unit_of(None))) is None:
        return DraftUnit(unit_of(person), gapped=gapped)
    empty = count_empty(table, evidence.columns) if len(evidence.columns) == 1 else 0
    if empty > FEW_EMPTY * table.row_count and person and may_stand_for_person(table, person, evidence):
        return DraftUnit(unit_of(person), gapped=(evidence.person,))
    return DraftUnit(unit_of(evidence.person), evidence.finding, empty)


def _is_unique(column: pl.Series) -> bool:
    return column.drop_nulls().is_unique().all()
