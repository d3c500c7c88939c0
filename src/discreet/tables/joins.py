"""Joins between a table and its parent. On one machine each keeps the order of its first table's rows."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import narwhals.stable.v2 as nw

from discreet.model.errors import InputError
from discreet.tables.engines.base import Frame
from discreet.tables.spelling import spelt
from discreet.tables.table import Table

_POSITION, _OTHER_POSITION = "__position", "__other_position"
_LARGEST_EXACT_FLOAT = 2**53


def with_shared_keys(
    child: Table, on: Sequence[str], parent: Table, key: Sequence[str]
) -> tuple[Table, Table, list[str]]:
    """Both tables with their keys added in a form that they share, and the names of the added columns."""
    if type(child.engine) is not type(parent.engine):
        raise InputError("Give the linked tables all as Spark tables, or none.")
    names = [f"__key{place}" for place in range(len(key))]

    def keyed(table: Table, own: Sequence[str], other: Table, theirs: Sequence[str]) -> Table:
        parts = zip(names, own, theirs, strict=True)
        shared = (_shared_form(table, mine, other.types[its]).alias(name) for name, mine, its in parts)
        return table.with_frame(table.frame.with_columns(shared))

    return keyed(child, on, parent, key), keyed(parent, key, child, on), names


def _shared_form(table: Table, column: str, other_type: str) -> nw.Expr:
    """17, 17.0 and "17" are one key. An empty one is missing, and matches nothing."""
    key, own_type = nw.col(column), table.types[column]
    if own_type == other_type and own_type not in ("decimal", "text"):
        return key.cast(nw.Int64) if own_type == "integer" else key
    if {own_type, other_type} - {"integer", "decimal", "text"}:
        raise InputError(
            f'"{column}" cannot link the tables: it holds {own_type} values in one, and {other_type} in the other.'
        )
    if own_type == "decimal":
        if row := table.first_row_where((key != key.round()) | (key.abs() > _LARGEST_EXACT_FLOAT)):
            raise InputError(f'"{column}" is not an exact whole number in row {row:,}, so it cannot be a key.')
        key = key.cast(nw.Int64)
    key = key.cast(nw.String)
    if own_type == "text" != other_type and (row := table.first_row_where(key.str.contains(r"^0\d+$"))):
        raise InputError(
            f'"{column}" has leading zeros in one table (row {row:,}) but is a number in the other, '
            "so the rows may not match. Export it as text in both."
        )
    return nw.when(key != "").then(key)


def count_repeated(table: Table, columns: Sequence[str]) -> int:
    """The combinations of these columns that stand in more than one row."""
    sizes = table.frame.select(*columns).drop_nulls().group_by(*columns).agg(nw.len().alias(_POSITION))
    return _count(table, sizes.filter(nw.col(_POSITION) > 1))


def count_distinct(table: Table, columns: Sequence[str]) -> int:
    return _count(table, table.frame.select(*columns).drop_nulls().unique())


def count_empty(table: Table, columns: Sequence[str]) -> int:
    """The rows in which one of these columns has no value."""
    empty = (
        nw.col(name).cast(nw.String).fill_null("") == "" if table.types[name] == "text" else nw.col(name).is_null()
        for name in columns
    )
    return _count(table, table.frame.filter(nw.any_horizontal(empty, ignore_nulls=True)))


def count_unmatched(table: Table, other: Table, on: Sequence[str]) -> int:
    return _count(table, table.frame.select(*on).join(other.frame.select(*on), on=list(on), how="anti"))


def always_agree(table: Table, one: str, other: str) -> bool:
    """Wherever `one` has a value, `other` is spelt the same."""
    return table.first_row_where(spelt(table, one) != spelt(table, other)) is None


def _count(table: Table, rows: Frame) -> int:
    return int(table.reduce(rows.select(nw.len())).item())


def join(table: Table, other: Table, on: Sequence[str], *, keep_unmatched: bool = False) -> Table:
    """Add the columns of `other` that `table` lacks."""
    added = other.frame.select(*on, *(name for name in other.columns if name not in table.types))
    rows, order = table.frame, [_POSITION, _OTHER_POSITION] * table.engine.ordered
    if order:
        rows, added = table.engine.with_row_number(rows, _POSITION), table.engine.with_row_number(added, order[1])
    joined = rows.join(added, on=list(on), how="left" if keep_unmatched else "inner")
    return replace(
        table, frame=joined.sort(order).drop(order) if order else joined, notes={**other.notes, **table.notes}
    )


def stack(tables: Sequence[Table]) -> Table:
    notes = {name: each for table in tables for name, each in table.notes.items()}
    return replace(tables[0], frame=tables[0].engine.stack([table.frame for table in tables]), notes=notes)


def without(table: Table, columns: Sequence[str]) -> Table:
    """Unlike `Table.select`, it does not count as a use of the columns that stay."""
    return table.with_frame(table.frame.drop(*columns)) if columns else table


def with_copies(table: Table, copies: Mapping[str, str]) -> Table:
    """Add columns (new name: old name)."""
    return table.with_frame(table.frame.with_columns(nw.col(old).alias(new) for new, old in copies.items()))


def with_combined(table: Table, columns: Sequence[str], name: str) -> Table:
    """Add one column of text that differs wherever any of these do. Each part follows its length, so none can merge."""
    texts = [spelt(table, column) for column in columns]
    parts = (each for text in texts for each in (text.str.len_chars().cast(nw.String), text))
    return table.with_frame(table.frame.with_columns(nw.concat_str(parts, separator=":").alias(name)))
