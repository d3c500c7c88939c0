"""Reduce rows to what each person contributes to each class, or to each class's total and largest contributors."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import narwhals.stable.v2 as nw
import numpy as np
import polars as pl
from numpy.typing import NDArray

from discreet.model.arrays import Flags, Floats, Integers, turns
from discreet.model.conditions import Condition
from discreet.model.errors import InputError
from discreet.model.recodings import FEWEST_PEOPLE_TO_NAME
from discreet.tables.classes import CLASS, Classes, with_class
from discreet.tables.conditions import meets
from discreet.tables.engines.base import Frame
from discreet.tables.table import Table

MOST_LISTED = 4_000_000
"""Under the limit on what a cluster hands its driver."""

_LARGEST = 1e18
"""Linear programmes take 1e20 for infinity."""

_AMOUNT, _FLOOR, _PEOPLE, _PERSON = "__amount", "__floor", "__people", "__person"
_ROW, _SIGN, _TOP = "__row", "__sign", "__top"


class Contributions(NamedTuple):
    """Each entry is one person's or, where `people` is over 1, that of several who are in no other class."""

    person: NDArray[np.int64]
    row: NDArray[np.int64]
    """Equal for the same row in another pass. Empty where rows were added together."""
    atom: Integers
    """The class."""
    amount: Floats
    people: Integers


def with_tests(table: Table, conditions: Mapping[str, Condition]) -> Table:
    """Add a column for each condition: whether the row meets it."""
    tests = {name: meets(table, condition).fill_null(False) for name, condition in conditions.items()}
    return table.with_frame(table.frame.with_columns(**tests)) if tests else table


def listed_contributions(
    table: Table, classes: Classes, factors: Sequence[str], person: str, row: str
) -> Contributions:
    """An entry for each row. Its amount is the product of `factors`; `person` and `row` are columns of hashes."""
    frame = _with_amount(table, classes, factors).select(CLASS, _AMOUNT, **{_PERSON: nw.col(person), _ROW: nw.col(row)})
    found = table.reduce(frame).sort(_ROW, _PERSON)
    ones = np.ones(len(found), np.int32)
    people, rows = (found[name].to_numpy() for name in (_PERSON, _ROW))
    return Contributions(people, rows, found[CLASS].to_numpy(), _amounts(found, factors), ones)


def largest_contributions(
    table: Table, classes: Classes, factors: Sequence[str], person: str | None, largest: int
) -> Contributions:
    """The `largest` people of each class, and all who are in several classes. The engine adds up the rest."""
    (frame, spread), size = _by_person(table, classes, factors, person), nw.col(_AMOUNT).abs()
    floors = pl.DataFrame({CLASS: np.arange(len(classes), dtype=np.int32), _FLOOR: np.inf})
    for _ in range(largest):
        under = table.engine.join_small(frame, floors, [CLASS]).filter(size < nw.col(_FLOOR))
        floors = table.reduce(under.with_columns(size.alias(_FLOOR)).group_by(CLASS).agg(nw.col(_FLOOR).max()))
    # A class whose different amounts ran out has no floor, and each of them is among its largest.
    marked = table.engine.join_small(frame, floors, [CLASS]).with_columns(
        nw.when(size >= nw.col(_FLOOR).fill_null(0)).then(nw.col(_AMOUNT)).alias(_TOP),
        ((nw.col(_AMOUNT) > 0).cast(nw.Int8) - (nw.col(_AMOUNT) < 0).cast(nw.Int8)).alias(_SIGN),
    )
    sums = marked.group_by(CLASS, _TOP, _SIGN).agg(nw.col(_AMOUNT).sum(), nw.len().alias(_PEOPLE))
    groups = table.reduce(sums).sort(CLASS, _TOP, _SIGN)
    people, each = groups[_PEOPLE].to_numpy().astype(np.int64), groups[_TOP].fill_null(0).to_numpy()
    singly = np.where(groups[_TOP].is_null().to_numpy(), 0, np.minimum(people, largest))
    group = np.repeat(np.arange(len(groups)), singly + (people > singly))
    is_rest = turns(group) == singly[group]
    amount = np.where(is_rest, (_amounts(groups, factors) - singly * each)[group], each[group])
    atom = groups[CLASS].to_numpy()[group]
    return _joined(spread, factors, atom, amount, np.where(is_rest, (people - singly)[group], 1))


def equal_contributions(table: Table, classes: Classes, factors: Sequence[str], person: str | None) -> Contributions:
    """One entry for those of a class who have the same amount, with that amount; and all who are in several classes.

    A class with too many different amounts to list has one entry, whose amount is NaN.
    """
    frame, spread = _by_person(table, classes, factors, person)
    different = table.reduce(frame.group_by(CLASS).agg(nw.col(_AMOUNT).n_unique().alias(_TOP)))
    is_listed = nw.col(_TOP) <= MOST_LISTED // len(classes)
    frame = table.engine.join_small(frame, different, [CLASS]).with_columns(
        nw.when(is_listed).then(nw.col(_AMOUNT)).alias(_AMOUNT)
    )
    groups = table.reduce(frame.group_by(CLASS, _AMOUNT).agg(nw.len().alias(_PEOPLE))).sort(CLASS, _AMOUNT)
    return _joined(spread, factors, *(groups[name].to_numpy() for name in (CLASS, _AMOUNT, _PEOPLE)))


def is_flag_of_people(table: Table, factors: Sequence[str], person: str) -> bool:
    """Whether the amounts take few values, and most holders have theirs on each of several rows. A sum counts those."""
    amount, top = nw.col(_AMOUNT), nw.col(_TOP)
    frame = table.frame.with_columns(_product(factors).abs().alias(_AMOUNT)).group_by(person)
    people = frame.agg(amount.min().alias(_FLOOR), amount.max().alias(_TOP), nw.len().alias(_ROW))
    is_steady = (nw.col(_FLOOR) == top).cast(nw.Float64)
    holders = people.filter(nw.col(_ROW) > 1, top > 0).select(is_steady.mean(), top.n_unique())
    steady, values = table.reduce(holders).row(0)
    return bool(0 < values < FEWEST_PEOPLE_TO_NAME and steady > 0.5)


def flagged_row_counts(
    table: Table, classes: Classes, factors: Sequence[str], person: str
) -> tuple[Contributions, Flags]:
    """The `equal_contributions` of rows, and which entries are those of people with any but the usual amount."""
    frame = table.frame.with_columns(_product(factors).alias(_AMOUNT))
    usual = frame.group_by(_AMOUNT).agg(nw.len().alias(_ROW)).sort(_ROW, _AMOUNT, descending=True).head(1)
    has_any = frame.with_columns((nw.col(_AMOUNT) != table.reduce(usual)[_AMOUNT][0]).cast(nw.Int8).alias(_SIGN))
    signed = has_any.with_columns((2 * nw.col(_SIGN).max().over(person) - 1).alias(_SIGN))
    entries = equal_contributions(table.with_same_rows(signed), classes, [_SIGN], person)
    return entries._replace(amount=abs(entries.amount)), entries.amount > 0


def root_sums_of_squares(table: Table, classes: Classes, factors: Sequence[str]) -> Floats:
    """Of each class's amounts."""
    frame = _with_amount(table, classes, factors).with_columns(nw.col(_AMOUNT) ** 2)
    return table.reduce(frame.group_by(CLASS).agg(nw.col(_AMOUNT).sum())).sort(CLASS)[_AMOUNT].sqrt().to_numpy()


def people_far_apart(
    table: Table, classes: Classes, columns: Sequence[str], share: float, person: str | None
) -> Integers:
    """In each class, those who have amounts in both `columns` that differ by over this share of the larger."""
    one, other = (_product([name]) for name in columns)
    is_far = (one * other != 0) & ((one - other).abs() > share * nw.max_horizontal(one.abs(), other.abs()))
    counted = (nw.col(person).n_unique() if person else nw.len()).alias(_PEOPLE)
    found = table.reduce(with_class(table, classes).frame.filter(is_far).group_by(CLASS).agg(counted))
    return np.bincount(found[CLASS], found[_PEOPLE], len(classes)).astype(np.int64)


def without_small_amounts(table: Table, classes: Classes, factors: Sequence[str], floors: Floats) -> Table:
    """With 0 for the first of the `factors` in each row whose amount is no larger than the floor of its class."""
    frame = table.engine.look_up(_with_amount(table, classes, factors), pl.DataFrame({_FLOOR: floors}), CLASS)
    kept = nw.when(nw.col(_AMOUNT).abs() > nw.col(_FLOOR)).then(nw.col(factors[0])).otherwise(0.0)
    return table.with_same_rows(frame.with_columns(kept.alias(factors[0])).select(table.columns))


def _by_person(
    table: Table, classes: Classes, factors: Sequence[str], person: str | None
) -> tuple[Frame, pl.DataFrame]:
    """The class and amount of each person who is in one class; and, in memory, the entries of all the others."""
    frame = _with_amount(table, classes, factors)
    spread = pl.DataFrame(schema={_PERSON: pl.Int64, CLASS: pl.Int32, _AMOUNT: pl.Float64})
    if person:
        frame = frame.group_by(person, CLASS).agg(nw.col(_AMOUNT).sum())
        frame = frame.with_columns(nw.len().over(person).alias(_PEOPLE))
        spread = table.reduce(frame.filter(nw.col(_PEOPLE) > 1).head(MOST_LISTED + 1))
        if len(spread) > MOST_LISTED:
            raise InputError(
                f"People who are in several cells make over {MOST_LISTED:,} entries, and each must be followed.",
                "Tabulate by columns that are the same in all of a person's rows, or give fewer rows.",
            )
        spread = spread.with_columns(pl.col(person).rank("dense").cast(pl.Int64).alias(_PERSON)).sort(_PERSON, CLASS)
        frame = frame.filter(nw.col(_PEOPLE) == 1)
    return frame.select(CLASS, _AMOUNT), spread


def _joined(
    spread: pl.DataFrame, factors: Sequence[str], atom: Integers, amount: Floats, people: Integers
) -> Contributions:
    return Contributions(
        person=np.r_[spread[_PERSON].to_numpy(), -1 - np.arange(len(atom))],
        row=np.zeros(0, np.int64),
        atom=np.r_[spread[CLASS].to_numpy(), atom],
        amount=np.r_[_amounts(spread, factors), amount],
        people=np.r_[np.ones(len(spread), np.int64), people],
    )


def _with_amount(table: Table, classes: Classes, factors: Sequence[str]) -> Frame:
    return with_class(table, classes).frame.with_columns(_product(factors).alias(_AMOUNT))


def _product(factors: Sequence[str]) -> nw.Expr:
    amount = nw.lit(1.0, nw.Float64)
    for name in factors:
        amount = amount * nw.col(name).cast(nw.Float64).fill_null(0)
    return amount


def _amounts(found: pl.DataFrame, factors: Sequence[str]) -> Floats:
    amounts = found[_AMOUNT].to_numpy()
    if not (np.abs(amounts) < _LARGEST).all():
        raise InputError(f'"{factors[0]}" holds an amount that is infinite, or too large to add up.', where=factors[0])
    return amounts
