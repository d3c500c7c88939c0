"""Limit what one person weighs in a sum. A row's weight depends only on its own person's rows."""

import math
from dataclasses import replace

import narwhals.stable.v2 as nw

from discreet.model.tallies import ContributionBound
from discreet.tables.conditions import as_string, numeric
from discreet.tables.engines.base import Frame
from discreet.tables.people import has_one_row_each
from discreet.tables.table import Table

PERSON, WEIGHT = "__person", "__weight"

_HASH, _SAMPLING = "__hash", "__sampling"
_BYTES_AT_ONCE = 1_800_000_000
_BYTES_A_PERSON, _BYTES_A_COLUMN = 80, 12


def fitted_to(table: Table, unit: ContributionBound) -> ContributionBound:
    """The unit, marked if nobody in this table has two rows. The weights are the same, but no rows need be counted."""
    return replace(unit, may_repeat=False) if unit.person and has_one_row_each(table, unit.person) else unit


def in_portions(table: Table, unit: ContributionBound, columns: int) -> list[Table]:
    """Counting each person's rows holds them in memory, so one machine takes a portion of the people at a time."""
    count = math.ceil(table.row_count * (_BYTES_A_PERSON + _BYTES_A_COLUMN * columns) / _BYTES_AT_ONCE)
    if unit.repeated_person is None or count <= 1 or not table.engine.ordered:
        return [table]
    hashed = table.engine.with_hash(table.frame, [unit.repeated_person], _HASH)
    return [table.with_frame(hashed.filter(nw.col(_HASH) % count == index)) for index in range(count)]


def owned_rows(table: Table, unit: ContributionBound, columns: dict[str, nw.Expr]) -> Frame:
    """Those columns, and the unit's. A row with no person is left out: it could be anyone's, so no cap would hold."""
    if unit.weight:
        columns = {**columns, _SAMPLING: numeric(table, unit.weight).fill_null(0).clip(0, unit.max_weight)}
    if (name := unit.repeated_person) is None:
        return table.frame.with_columns(**columns).select(*columns)
    person = as_string(table, name) if table.types[name] == "text" else nw.col(name)
    frame = table.frame.with_columns(**columns, **{PERSON: person}).select(*columns, PERSON)
    return frame.filter(~nw.col(PERSON).is_null())


def one_row_each(rows: Frame, unit: ContributionBound, key: str) -> Frame:
    """One row for each person and value of `key`, with the largest of their sampling weights."""
    if unit.repeated_person is None:
        return rows
    return rows.group_by(key, PERSON).agg(nw.col(_SAMPLING).max()) if unit.weight else rows.unique()


def weighted(rows: Frame, unit: ContributionBound) -> Frame:
    """Add `WEIGHT`. It is rounded down, so a person's weights never add up to more than the cap."""
    weight = nw.lit(unit.full_weight, nw.Int64)
    if unit.weight and unit.max_weight is None:
        return rows.with_columns(nw.col(_SAMPLING).alias(WEIGHT))
    if unit.weight:
        weight = (nw.col(_SAMPLING) * unit.one_row + 0.5).floor().cast(nw.Int64).clip(0, unit.full_weight)
    if unit.repeated_person and unit.max_rows:
        weight = weight * unit.max_rows // nw.len().over(PERSON).cast(nw.Int64).clip(lower_bound=unit.max_rows)
    return rows.with_columns(weight.cast(nw.Int32).alias(WEIGHT))
