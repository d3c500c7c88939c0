"""Find whose rows a table holds, and check that against what was declared."""

from collections.abc import Collection
from dataclasses import replace
from typing import NamedTuple

import polars as pl

from discreet.dataset.unit import JOINER, PrivacyUnit
from discreet.model.errors import InputError, Option, Remedy
from discreet.model.progress import notify
from discreet.model.wording import listed
from discreet.tables import names, shapes
from discreet.tables.agreement import Blocks, Sample
from discreet.tables.blocks import SharedDetails, find_large_client, find_runs, find_shared_details
from discreet.tables.keys import MOSTLY_DISTINCT, RepeatingKey, find_repeating_keys
from discreet.tables.options import shared_columns
from discreet.tables.people import has_one_row_each, values_for_each
from discreet.tables.probing import spread_sample, with_repeats
from discreet.tables.table import Table

_MOST_FOLLOWED = 3
"""Columns that are followed through the whole table, at a query each."""
_LONG_TABLE = 500_000
_POLICIES_EACH = 1.5
"""Clients hold fewer policies than this on average, and a panel of even two years has more rows for each."""


class Evidence(NamedTuple):
    """Why some rows seem to be one person's."""

    columns: list[str]
    finding: str
    """A sentence, which quotes no cell."""
    blocks: Blocks
    is_evident: bool
    """Whether the columns can stand for the person without asking."""

    @property
    def person(self) -> str:
        return JOINER.join(self.columns)


def find_person(table: Table, unit: PrivacyUnit) -> Evidence | None:
    """Look at all the columns that can be read, for rows that belong together and that `unit` would count apart."""
    skipped = {*table.read_errors, *shared_columns(table.reading, table.columns), unit.household, unit.weight}
    if not (columns := [name for name in table.columns if name not in skipped or name == unit.person]):
        return None
    plain = table.without_notes().select(columns)
    sample = Sample(rows := spread_sample(plain))
    keys = find_repeating_keys(sample)
    if evidence := _split_key(keys, unit.person):
        return evidence
    # Where a key or the person already joins rows, what those rows share is accounted for.
    is_joined = keys or (unit.person and sample.distinct[unit.person] < MOSTLY_DISTINCT * len(rows))
    likely_keys, detail = (
        _worth_following(sample, unit.person, table.row_count) if len(rows) < table.row_count else ([], None)
    )
    for column in likely_keys:
        more = rows if has_one_row_each(plain, column) else with_repeats(plain, rows, column, however_rare=True)
        if more is not rows and (evidence := _split_key(find_repeating_keys(Sample(more), [column]), unit.person)):
            return evidence
    if is_joined:
        return None
    if evidence := _split_blocks(sample, plain, unit.person):
        return evidence
    more = with_repeats(plain, rows, detail) if detail else rows
    if more is not rows and (evidence := _split_blocks(Sample(more), plain, unit.person)):
        return evidence
    found = None if unit.person else find_large_client(sample, plain)
    return _sharing("Some", found, is_evident=False) if found else None


def checked_unit(table: Table, unit: PrivacyUnit, attributes: Collection[str]) -> PrivacyUnit:
    """The unit to count by. `attributes` are the columns that the user treats as something other than identifiers."""
    if (evidence := find_person(table, unit)) is None:
        return unit
    finding, person = evidence.finding, Option("person", evidence.person)
    shared = Option("shared", evidence.columns)
    way_on = Remedy("Give {}. If different people do share these values, give {}.", person, shared)
    if unit.person:
        if not may_stand_for_person(table, unit.person, evidence):
            raise InputError(f'{finding} "{unit.person}" would count them as several people.', way_on, where="person")
        notify(f'{finding} Each "{unit.person}" is counted as a person of its own, as declared.')
        return unit
    if unit.one_row_per_person:
        instead = Remedy(
            "Give {} in place of {}. If different people do share these values, give {}.",
            person,
            Option("one_row_per_person", True),
            shared,
        )
        raise InputError(f"{finding} So some people have several rows.", instead, where="one_row_per_person")
    if not evidence.is_evident or evidence.person in attributes:
        raise InputError(f"{finding} They would be counted as several people.", way_on, where="person")
    notify(Remedy("{} They are counted as one person. If different people share these, give {}.", finding, shared))
    return replace(unit, person=evidence.person, found=True)


def may_stand_for_person(table: Table, declared: str, evidence: Evidence) -> bool:
    """A policy may be declared the person, though a client can hold several. A row or a policy's year may not."""
    if names.suggests(declared, names.ROW, names.PERIOD):
        return False
    if names.suggests(declared, names.PERSON_KEY, names.POLICY_KEY):
        return True
    first = evidence.blocks.sample.rows[declared].head(100)
    is_row_number = first.dtype.is_integer() and first[0] in (0, 1) and (first.diff() == 1).all()
    return not is_row_number and values_for_each(table, declared, evidence.columns) < _POLICIES_EACH


def _split_key(keys: list[RepeatingKey], person: str | None) -> Evidence | None:
    """The first key whose rows `person` does not keep together."""
    for column, reason, blocks in keys:
        if person is None or blocks.agreement[blocks.sample.columns.index(person)] < 1:
            finding = f'Rows with the same "{column}" seem to be one person\'s: {reason}.'
            return Evidence([column], finding, blocks, is_evident=True)
    return None


def _split_blocks(sample: Sample, table: Table, person: str | None) -> Evidence | None:
    anywhere = find_shared_details(sample, table)
    if (found := anywhere or find_runs(sample)) and person not in found.columns:
        return _sharing("Blocks of" if anywhere else "Runs of", found, is_evident=not anywhere)
    return None


def _sharing(which: str, found: SharedDetails, *, is_evident: bool) -> Evidence:
    quoted = listed(f'"{name}"' for name in found.columns)
    finding = f"{which} rows seem to be one person's: they share {quoted}."
    return Evidence(found.columns, finding, found.blocks, is_evident)


def _worth_following(sample: Sample, person: str | None, row_count: int) -> tuple[list[str], str | None]:
    """Columns that hardly repeat in the sample, but might beyond it: likely keys, and one precise detail."""

    def is_key(column: pl.Series) -> bool:
        if (codes := shapes.as_codes(column)) is None or (values := codes.drop_nulls().unique()).is_empty():
            return False
        if codes.dtype == pl.String:
            return shapes.share_like(values, f"{shapes.MEASUREMENT}|{shapes.SENTENCE}") < 0.5
        is_issued = shapes.are_running_numbers(values.sort(), codes.count()) or shapes.are_long_numbers(values)
        return names.is_named_as_key(column.name) or (is_issued and not names.suggests(column.name, names.AMOUNT))

    distinct = [
        column
        for column in sample.rows
        if column.name != person and sample.distinct[column.name] > max(10, column.count() / 2)
    ]
    keys = [
        each.name for each in distinct if sample.distinct[each.name] >= MOSTLY_DISTINCT * each.count() and is_key(each)
    ]
    keys.sort(key=lambda name: (not names.suggests(name, names.PERSON_KEY), names.suggests(name, names.ROW)))
    if person or not (sample.sexes or sample.births):
        return keys[:_MOST_FOLLOWED], None
    # In a long table, a value that already repeats in the sample is shared by many strangers.
    least = len(sample.rows) * (0.5 if row_count <= _LONG_TABLE else 0.9)
    details = [each.name for each in distinct if each.name not in keys and sample.distinct[each.name] > least]
    details = [name for name in details if sample.rows[name].dtype.is_numeric() or name in sample.births]
    return keys[:_MOST_FOLLOWED], max(details, key=sample.distinct.__getitem__, default=None)
