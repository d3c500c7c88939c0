"""Conditions as expressions.

In a text file, one stray cell turns a column of numbers into a column of text. So each test here gives a row the same
answer whichever of the two its column is, and no person's value decides what happens to another's row.
"""

import datetime
import operator
import re
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import narwhals.stable.v2 as nw
import polars as pl

from discreet.model.conditions import NUMBER, Condition, as_number
from discreet.model.errors import InputError
from discreet.tables.formats import format_of
from discreet.tables.table import Table

_COMPARISONS: dict[str, Callable[[nw.Expr, Any], nw.Expr]] = {
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
}
DAY = r"^[0-9]{4}-[0-9]{2}-[0-9]{2}"
_TRUTHS = {"true": True, "false": False}
_TYPED_BY_CONTENT = ("CSV", "Excel")


def keep_rows(table: Table, conditions: Iterable[Condition]) -> Table:
    """The rows that meet every condition."""
    tests = [meets(table, condition) for condition in conditions]
    return table.with_frame(table.frame.filter(*tests)) if tests else table


def meets(table: Table, condition: Condition) -> nw.Expr:
    """True or false, or null where a missing value leaves the answer open."""
    column, limit = condition.column, condition.limit
    if isinstance(limit, datetime.date):
        _require(table, column, "dates", table.types[column] in ("date", "datetime"))
        return _COMPARISONS[condition.operator](as_day(table, column), nw.lit(limit.isoformat()))
    if limit is not None:
        return _COMPARISONS[condition.operator](numeric(table, column), as_stored(table, column, limit))
    missing = (as_string(table, column) if table.types[column] == "text" else nw.col(column)).is_null()
    if not condition.values:
        return missing if condition.operator == "is missing" else ~missing
    listed = position_among(table, column, condition.values) < len(condition.values)
    return nw.when(~missing).then(listed if condition.operator == "in" else ~listed)


def numeric(table: Table, column: str) -> nw.Expr:
    """The column as decimals; text that is no number is missing."""
    _require(table, column, "numbers", table.is_numeric(column) or table.types[column] == "boolean")
    return _parsed(table, column) if table.types[column] == "text" else nw.col(column).cast(nw.Float64)


def as_stored(table: Table, column: str, number: float) -> float:
    """A column of single precision holds 0.1 as 0.10000000149, and must be compared with that."""
    return float(pl.Series([number], dtype=pl.Float32).item()) if is_single_precision(table, column) else number


def is_single_precision(table: Table, column: str) -> bool:
    return table.types[column] == "decimal" and table.frame.collect_schema()[column] == nw.Float32


def as_string(table: Table, column: str) -> nw.Expr:
    text = nw.col(column).cast(nw.String)
    return nw.when(text != "").then(text) if table.types[column] == "text" else text


def as_day(table: Table, column: str) -> nw.Expr:
    """The day of a date or a moment, as text."""
    text = as_string(table, column)
    return nw.when(text.str.contains(DAY)).then(text.str.slice(0, 10))


def position_among(table: Table, column: str, values: Sequence[str]) -> nw.Expr:
    """Each row's index into `values`, or their number where it holds none of them."""
    spelt = {as_number(value): index for index, value in enumerate(values)}
    numbers = {as_stored(table, column, number): index for number, index in spelt.items() if number is not None}
    truths = {value.lower(): index for index, value in enumerate(values) if value.lower() in _TRUTHS}

    def look_up(cell: nw.Expr, indices: dict[str, int] | dict[float, int], otherwise: nw.Expr) -> nw.Expr:
        if not indices:
            return otherwise
        return nw.coalesce(cell.replace_strict(indices, default=None, return_dtype=nw.Int32), otherwise)

    position = nw.col(column).is_null().cast(nw.Int32) * 0 + len(values)
    if not values:
        return position
    if table.is_numeric(column):
        _require(table, column, "text", bool(numbers) or is_typed_by_content(table, column))
        return look_up(nw.col(column).cast(nw.Float64), numbers, position)
    if table.types[column] == "boolean" and not (truths or is_typed_by_content(table, column)):
        raise InputError(f'"{column}" does not hold such values: it is true or false.')
    text = nw.col(column).cast(nw.String)
    position = look_up(text.str.to_lowercase(), truths, position)
    if table.types[column] == "text" and is_typed_by_content(table, column):
        # A leading zero marks a code, which is not the number that it spells.
        position = look_up(nw.when(~text.str.contains("^0[0-9]")).then(_parsed(table, column)), numbers, position)
    indices = {value: index for index, value in enumerate(values)}
    if all(re.match(DAY, value) for value in values):
        position = look_up(as_day(table, column), indices, position)
    elif table.types[column] in ("date", "datetime"):
        raise InputError(f'"{column}" does not hold such values.', "Write a day as 2024-12-31.", where=column)
    return look_up(text, indices, position)


def _parsed(table: Table, column: str) -> nw.Expr:
    text = nw.col(column).cast(nw.String).str.strip_chars()
    return nw.when(text.str.contains(f"^{NUMBER}$")).then(text).cast(nw.Float64)


def is_typed_by_content(table: Table, column: str | None = None) -> bool:
    """Whether the source states no type: for this column, or with none, for any."""
    return column in table.partitions or (
        table.source is not None and format_of(table.source).name in _TYPED_BY_CONTENT
    )


def _require(table: Table, column: str, kind: str, holds: bool) -> None:
    if not holds and not (table.types[column] == "text" and is_typed_by_content(table, column)):
        raise InputError(
            f'"{column}" does not hold {kind}, so it cannot be used in this way. Check the column\'s name.'
        )
