"""Reduce rows to classes, the groups that agree on every key, and carry an answer back to the rows."""

from collections.abc import Mapping, Sequence, Sized
from dataclasses import dataclass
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
_FEW_TEXTS = 10_000
"""Python ranks so many sooner than polars has handed the work to its threads."""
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
    lookup: pl.DataFrame
    """The engine's own values for each class, for `with_class`."""

    def __len__(self) -> int:
        return len(self.rows)


def count_classes(table: Table, keys: Keys, *, person: str | None = None, totals: Sequence[str] = ()) -> Classes:
    values = key_values(table, keys)
    sums = {f"__sum{i}": nw.col(column).cast(nw.Float64) for i, column in enumerate(totals)}
    measures = [nw.len().alias("__rows"), *(nw.col(name).sum() for name in sums)]
    if person:
        measures.append(nw.col(person).n_unique().alias("__people"))
    found = table.reduce(table.frame.with_columns(**values, **sums).group_by(*values).agg(measures))
    ranks, levels = np.empty((len(keys), len(found)), np.int32), []
    for index, (column, name) in enumerate(zip(keys, values, strict=True)):
        ranks[index], distinct = ranked(found[name])
        label = coded(table, column, keys[column]).label
        levels.append(tuple(None if value is None else label(value) for value in distinct.to_list()))
    order, _ = _combinations(ranks, levels)
    found = found.rechunk()[order]
    return Classes(
        keys=keys,
        codes=ranks.take(order, axis=1).T,
        levels=tuple(levels),
        rows=found["__rows"].to_numpy().astype(np.int64),
        people=found["__people" if person else "__rows"].to_numpy().astype(np.int64),
        totals={column: found[name].fill_null(0).to_numpy() for column, name in zip(totals, sums, strict=True)},
        lookup=found.select(list(values)),
    )


def ranked(values: pl.Series) -> tuple[NDArray[np.int32], pl.Series]:
    """Each value's index among the distinct values, and those in order, with missing last."""
    if values.dtype == pl.String and len(values) <= _FEW_TEXTS:
        texts = values.to_list()
        rank_of = {text: rank for rank, text in enumerate([*sorted(set(texts) - {None}), None])}
        in_order = list(rank_of)[: None if values.has_nulls() else -1]
        return np.fromiter(map(rank_of.__getitem__, texts), np.int32), pl.Series(values.name, in_order, pl.String)
    if values.dtype in _SMALL_INTEGERS and len(values) and not values.has_nulls():
        numbers = values.to_numpy().astype(np.int64)
        if int(numbers.max()) - int(least := numbers.min()) < _DENSE * len(numbers):
            dense = renumbered(numbers - least)
            held_numbers = np.empty(dense.max() + 1, np.int64)
            held_numbers[dense] = numbers
            return dense.astype(np.int32), pl.Series(values.name, held_numbers).cast(values.dtype)
    distinct = values.unique().sort(nulls_last=True)
    held = distinct.drop_nulls()
    if values.dtype == pl.String:
        ranks = values.cast(pl.Enum(held)).to_physical().cast(pl.Int32)
    else:
        ranks = values.rank("dense").cast(pl.Int32) - 1
    return ranks.fill_null(len(held)).to_numpy(), distinct


def ranked_labels(rows: Table, column: str, recoding: Recoding | None) -> tuple[NDArray[np.int32], list[str | None]]:
    """As `ranked`, for the labels of a column of a table in memory."""
    value, label = coded(rows, column, recoding)
    ranks, distinct = ranked(rows.reduce(rows.frame.with_columns(value.alias(column)).select(column))[column])
    return ranks, [None if each is None else label(each) for each in distinct.to_list()]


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
    kept = classes.lookup[first]

    def total(amounts: NDArray[Any]) -> NDArray[Any]:
        return np.bincount(merged, amounts).astype(amounts.dtype)

    return Classes(
        keys={key: classes.keys[key] for key in keys},
        codes=ranks.take(first, axis=1).T,
        levels=levels,
        rows=total(classes.rows),
        people=total(classes.people),
        totals={name: total(amounts) for name, amounts in classes.totals.items()},
        lookup=pl.DataFrame({f"__key{i}": kept.to_series(column) for i, column in enumerate(columns)}),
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
        packed, span = packed * width + of_key, span * width
    merged = renumbered(packed)
    first = np.empty(merged.max(initial=-1) + 1, np.intp)
    first[merged] = np.arange(count)
    return first, merged


def with_class(table: Table, classes: Classes) -> Table:
    """Add the column `CLASS`: each row's index into `classes`."""
    values = key_values(table, classes.keys)
    numbered = classes.lookup.with_columns(pl.int_range(pl.len(), dtype=pl.Int32).alias(CLASS))
    joined = table.engine.join_small(table.frame.with_columns(**values), numbered, list(values))
    return table.with_frame(joined.drop(*values))


def key_values(table: Table, keys: Keys) -> dict[str, nw.Expr]:
    return {f"__key{i}": coded(table, column, recoding).value for i, (column, recoding) in enumerate(keys.items())}
