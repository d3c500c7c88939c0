"""Reduce rows to classes, the groups that agree on every key, and carry an answer back to the rows."""

from collections.abc import Callable, Mapping, Sequence, Sized
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np
import polars as pl
from numpy.typing import NDArray

from discreet.model.recodings import Recoding
from discreet.tables.recode import coded
from discreet.tables.table import Table

Keys = Mapping[str, Recoding | None]
"""Key columns in order, each with its recoding, if it has one."""

CLASS = "__class"

_DENSE = 16
"""With up to this many possible values for each number, ticking them off is quicker than sorting."""
_SMALL_INTEGERS = (pl.Boolean, pl.Int8, pl.Int16, pl.Int32, pl.Int64)


@dataclass(frozen=True, repr=False)
class Classes:
    """Classes in the order of their keys, so nothing here depends on the order of the rows."""

    keys: Keys
    codes: NDArray[np.int32]
    """A row for each class and a column for each key: an index into that key's `levels`."""
    levels: tuple[tuple[str | None, ...], ...]
    """Each key's labels in their natural order; None, for missing, comes last."""
    rows: NDArray[np.int64]
    people: NDArray[np.int64]
    totals: Mapping[str, NDArray[np.float64]]
    values: tuple[pl.Series, ...]
    """The engine's own value for each of `levels`."""

    def __len__(self) -> int:
        return len(self.rows)

    @cached_property
    def lookup(self) -> pl.DataFrame:
        """The engine's own values for each class."""
        return pl.DataFrame({f"__key{i}": each.gather(self.codes[:, i]) for i, each in enumerate(self.values)})


def count_classes(table: Table, keys: Keys, *, person: str | None = None, totals: Sequence[str] = ()) -> Classes:
    codings = [coded(table, column, recoding) for column, recoding in keys.items()]
    values = {f"__key{i}": each.value for i, each in enumerate(codings)}
    sums = {f"__sum{i}": nw.col(column).cast(nw.Float64) for i, column in enumerate(totals)}
    measures = [nw.len().alias("__rows"), *(nw.col(name).sum() for name in sums)]
    if person:
        measures.append(nw.col(person).n_unique().alias("__people"))
    found = table.reduce(table.frame.with_columns(**values, **sums).group_by(*values).agg(measures))
    ranks, distinct = np.empty((len(keys), len(found)), np.int32), []
    for index, name in enumerate(values):
        ranks[index], held = ranked(found[name])
        distinct.append(held)
    order, _ = _combinations(ranks, distinct)
    rows = found["__rows"].to_numpy().astype(np.int64)[order]
    return Classes(
        keys=keys,
        codes=ranks.take(order, axis=1).T,
        levels=tuple(tuple(_labelled(held, each.label)) for held, each in zip(distinct, codings, strict=True)),
        rows=rows,
        people=found["__people"].to_numpy().astype(np.int64)[order] if person else rows,
        totals={column: found[name].fill_null(0).to_numpy()[order] for column, name in zip(totals, sums, strict=True)},
        values=tuple(distinct),
    )


def ranked(values: pl.Series) -> tuple[NDArray[np.int32], pl.Series]:
    """Each value's index among the distinct values, and those in order, with missing last."""
    if values.dtype in _SMALL_INTEGERS and len(values) and not values.has_nulls():
        numbers = values.to_numpy().astype(np.int64)
        if int(numbers.max()) - int(least := numbers.min()) < _DENSE * len(numbers):
            dense = renumbered(numbers - least)
            held_numbers = np.empty(dense.max() + 1, np.int64)
            held_numbers[dense] = numbers
            return dense.astype(np.int32), pl.Series(values.name, held_numbers).cast(values.dtype)
    distinct = values.unique().sort(nulls_last=True)
    held = distinct.slice(0, len(distinct) - values.has_nulls())
    ranks = values.cast(pl.Enum(held)).to_physical() if values.dtype == pl.String else values.rank("dense") - 1
    ranks = ranks.cast(pl.Int32)
    return (ranks.fill_null(len(held)) if values.has_nulls() else ranks).to_numpy(), distinct


def ranked_labels(rows: Table, column: str, recoding: Recoding | None) -> tuple[NDArray[np.int32], list[str | None]]:
    """As `ranked`, for the labels of a column of a table in memory."""
    value, label = coded(rows, column, recoding)
    ranks, distinct = ranked(rows.reduce(rows.frame.with_columns(value.alias(column)).select(column))[column])
    return ranks, _labelled(distinct, label)


def _labelled(values: pl.Series, label: Callable[[Any], str]) -> list[str | None]:
    return [None if each is None else label(each) for each in values.to_list()]


def renumbered(numbers: NDArray[np.int64]) -> NDArray[np.int64]:
    """Numbers from 0 up, in the same order but with no gaps."""
    span = int(numbers.max(initial=0)) + 1
    if span > _DENSE * len(numbers):
        return np.unique(numbers, return_inverse=True)[1]
    present = np.zeros(span, np.bool_)
    present[numbers] = True
    used, ranks = np.flatnonzero(present), np.empty(span, np.int64)
    ranks[used] = np.arange(len(used))
    return ranks[numbers]


def coarsened(classes: Classes, keys: Sequence[str]) -> Classes:
    """The classes on some of the keys. A person who is in two of those merged counts twice."""
    columns = [list(classes.keys).index(key) for key in keys]
    ranks, levels = classes.codes.T[columns], tuple(classes.levels[column] for column in columns)
    first, merged = _combinations(ranks, levels)

    def total(amounts: NDArray[Any]) -> NDArray[Any]:
        return np.bincount(merged, amounts).astype(amounts.dtype)

    rows = total(classes.rows)
    return Classes(
        keys={key: classes.keys[key] for key in keys},
        codes=ranks.take(first, axis=1).T,
        levels=levels,
        rows=rows,
        people=rows if classes.people is classes.rows else total(classes.people),
        totals={name: total(amounts) for name, amounts in classes.totals.items()},
        values=tuple(classes.values[column] for column in columns),
    )


def _combinations(ranks: NDArray[np.int32], levels: Sequence[Sized]) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
    """A class for each combination of ranks, in order, and each class's combination. `ranks` has a row for each key."""
    count = ranks.shape[1]
    packed, span = np.zeros(count, np.int64), 1
    for of_key, width in zip(ranks, map(len, levels), strict=True):
        if span * width >= 2**63:
            packed = renumbered(packed)
            if (span := int(packed.max()) + 1) == count:
                break
        packed *= width
        packed += of_key
        span *= width
    merged = renumbered(packed)
    first = np.empty(merged.max(initial=-1) + 1, np.intp)
    first[merged] = np.arange(count)
    return first, merged


def with_class(table: Table, classes: Classes) -> Table:
    """Add the column `CLASS`: each row's index into `classes`."""
    values = key_values(table, classes.keys)
    numbered = classes.lookup.with_columns(pl.int_range(pl.len(), dtype=pl.Int32).alias(CLASS))
    joined = table.engine.join_small(table.frame.with_columns(**values), numbered, list(values))
    return table.with_same_rows(joined.drop(*values))


def key_values(table: Table, keys: Keys) -> dict[str, nw.Expr]:
    return {f"__key{i}": coded(table, column, recoding).value for i, (column, recoding) in enumerate(keys.items())}
