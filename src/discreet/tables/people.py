"""Whose each row is, and counts of people where counts of rows would not do."""

import math
from collections.abc import Sequence

import narwhals.stable.v2 as nw
import numpy as np
import polars as pl
from numpy.typing import NDArray

from discreet.model.arrays import Integers
from discreet.model.conditions import Condition
from discreet.model.errors import InputError, Option, Remedy
from discreet.model.progress import notify
from discreet.tables.classes import CLASS, Classes, key_values, with_class
from discreet.tables.conditions import meets
from discreet.tables.engines.base import Frame
from discreet.tables.options import EmptyPerson
from discreet.tables.recode import coded
from discreet.tables.spelling import spelt
from discreet.tables.table import Table

SHARE = "__share"
_PERSON, _HASH, _FIRST, _LAST = "__person", "__hash", "__first", "__last"
_MOST_HASHES = 50_000_000
"""Each takes 16 bytes while they are sorted."""


def count_people(table: Table, person: str | None) -> int:
    """Distinct people. A row with no person is an error: it could be anyone's, so no count of people would hold."""
    if person is None:
        return table.row_count
    if (counted := people_by_rows(table, person)) is not None:
        return int(counted.sum())
    if (row := table.first_row_where(coded(table, person, None).value.is_null())) is not None:
        raise _empty_person(person, row)
    return int(table.reduce(table.frame.select(nw.col(person).n_unique())).item())


def has_one_row_each(table: Table, person: str) -> bool:
    """Whether it is certain that every row has a person of its own.

    It is never certain of a query that the caller wrote, which may give other rows each time that it is run.
    """
    counted = None if table.kind == "polars-lazy" else people_by_rows(table, person)
    return counted is not None and int(counted.sum()) == table.row_count


def people_by_rows(table: Table, person: str) -> Integers | None:
    """At index n, the people who have n rows. None if they cannot be held, or if some row has no person.

    Sorting is far cheaper than grouping people. Any key but a whole number is sorted by its hash.
    """
    if not table.engine.ordered or table.row_count > _MOST_HASHES:
        return None
    if person not in table.people_counted:
        named = table.frame.select(coded(table, person, None).value.alias(_PERSON)).drop_nulls()
        named = named if is_whole_number(table, person) else table.engine.with_hash(named, [_PERSON], _PERSON)
        keys = table.reduce(named).to_series().to_numpy()
        keys = keys if (keys[1:] >= keys[:-1]).all() else np.sort(keys)
        is_new = np.r_[True, keys[1:] != keys[:-1], True]
        sizes = np.array([0, len(keys)]) if is_new.all() else np.bincount(np.diff(np.flatnonzero(is_new)))
        table.people_counted[person] = sizes if len(keys) == table.row_count else None
    return table.people_counted[person]


def is_whole_number(table: Table, column: str) -> bool:
    """Of a size that NumPy can hold."""
    return table.types[column] == "integer" and table.frame.collect_schema()[column] not in (nw.Int128, nw.UInt128)


def person_codes(rows: pl.DataFrame, person: str | None) -> Integers:
    """Each row's person, numbered from 0 with no gaps."""
    if person is None:
        return np.arange(len(rows))
    if rows[person].null_count():
        raise _empty_person(person, rows[person].is_null().arg_true()[0] + 1)
    return rows[person].rank("dense").to_numpy().astype(np.int64) - 1


def _empty_person(person: str, row: int) -> InputError:
    remedy = Remedy(
        "Fill it in, or give {} to leave such rows out, or {} if each is somebody who has no other row.",
        Option("empty_person", "drop"),
        Option("empty_person", "separate"),
    )
    return InputError(f'"{person}" is empty in row {row:,}. Every row must say whose it is.', remedy, where=person)


def with_grouping(table: Table, name: str, columns: Sequence[str]) -> Table:
    """Add a column that has one value for each combination of `columns`, spelt alike in every extract."""
    table = table.requiring(columns)
    parts = (spelt(table, column).fill_null("") for column in columns)
    return table.with_frame(table.frame.with_columns(nw.concat_str(parts, separator="\x1f").alias(name)))


def without_empty_people(table: Table, person: str, how: EmptyPerson) -> Table:
    """Leave out the rows whose person is empty, or give each a value that no other row has."""
    is_empty = coded(table, person, None).value.is_null()
    filled = table.with_frame(table.frame.filter(~is_empty))
    if not (empty := table.row_count - filled.row_count):
        return table
    if not filled.row_count:
        raise InputError(f'"{person}" is empty in every row.', where=person)
    fate = "left out" if how == "drop" else "counted as one person each"
    notify(f'Rows with an empty "{person}" are {fate}: {empty:,} of {table.row_count:,}.')
    if how == "drop":
        return filled
    own = nw.concat_str(nw.lit("\x1f"), nw.col(_HASH).cast(nw.String))
    named = nw.when(is_empty).then(own).otherwise(spelt(table, person)).alias(person)
    return table.with_frame(table.engine.with_row_number(table.frame, _HASH).with_columns(named).drop(_HASH))


def values_for_each(table: Table, column: str, groups: Sequence[str]) -> float:
    """How many values of `column` a group of rows holds, on average."""
    filled = table.frame.drop_nulls(groups[0])
    counts = filled.group_by(*groups).agg(nw.col(column).n_unique().alias(_HASH))
    return float(table.reduce(counts.select(nw.col(_HASH).mean())).item())


def check_weights(table: Table, weight: str) -> None:
    if not table.is_numeric(weight):
        raise InputError(f'The weight "{weight}" does not hold numbers.')
    value = nw.col(weight).cast(nw.Float64)
    if (row := table.first_row_where(value.is_null() | (value < 0) | (value == math.inf))) is not None:
        raise InputError(f'The weight "{weight}" in row {row:,} is empty, negative or infinite. Correct it.')


def people_alone(table: Table, columns: Sequence[str], person: str | None) -> int:
    """How many people have a row that nobody else matches on these columns. There may be as many classes as rows."""
    values = key_values(table, dict.fromkeys(columns))
    classes = table.engine.with_hash(table.frame.with_columns(**values), list(values), _HASH).group_by(_HASH)
    if person is None:
        alone = classes.agg(nw.len()).filter(nw.col("len") == 1).select(nw.len())
    else:
        ends = classes.agg(nw.col(person).min().alias(_FIRST), nw.col(person).max().alias(_LAST))
        alone = ends.filter(nw.col(_FIRST) == nw.col(_LAST)).select(nw.col(_FIRST).n_unique())
    return int(table.reduce(alone).item() or 0)  # of no rows, Spark gives null


def count_narrowing(table: Table, conditions: Sequence[Condition], person: str | None) -> list[tuple[int, int]]:
    """The rows and the people in all, and then after each further condition."""
    met = [meets(table, condition).fill_null(False) for condition in conditions]
    first, *others = (nw.all_horizontal(met[: step + 1], ignore_nulls=False).cast(nw.Int32) for step in range(len(met)))
    depths = table.frame.with_columns(sum(others, first).alias("__depth"))

    def reaching(frame: Frame) -> list[int]:
        found = table.reduce(frame.group_by("__depth").agg(nw.len().alias("count")))
        return [int(found["count"].filter(found["__depth"] >= step).sum()) for step in range(len(met) + 1)]

    rows = reaching(depths)
    people = reaching(depths.group_by(person).agg(nw.col("__depth").max())) if person else rows
    return list(zip(rows, people, strict=True))


def person_shares(table: Table, classes: Classes, person: str) -> NDArray[np.float64]:
    """Each class's people, of whom one who is in n classes counts as 1/n."""
    pairs = with_class(table, classes).frame.select(CLASS, nw.col(person).alias(_PERSON)).unique()
    shared = pairs.with_columns((1 / nw.len().over(_PERSON)).alias(SHARE))
    return table.reduce(shared.group_by(CLASS).agg(nw.col(SHARE).sum())).sort(CLASS)[SHARE].to_numpy()


def class_owners(table: Table, classes: Classes, person: str) -> NDArray[np.int64]:
    """A number for the one person in each class, or -1 where there are several."""
    named = with_class(table, classes).frame.select(CLASS, coded(table, person, None).value.alias(_PERSON))
    first = table.reduce(named.group_by(CLASS).agg(nw.col(_PERSON).min())).sort(CLASS)[_PERSON]
    return np.where(classes.people == 1, first.rank("dense").to_numpy().astype(np.int64), -1)


def with_shares(table: Table, person: str) -> Table:
    """Add `SHARE`, the part of its person that each row is. Summed over any rows, it never passes their people.

    `person_shares` comes closer to the true count, but changes when classes merge, so no solver could rest on it.
    """
    owned = table.frame.with_columns(nw.col(person).alias(SHARE))
    return table.with_frame(owned.with_columns((1 / nw.len().over(SHARE)).alias(SHARE)))
