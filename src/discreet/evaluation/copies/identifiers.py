"""Real people's identifiers in the release, in any column. One is enough."""

import math
from collections.abc import Collection, Iterator, Sequence

import numpy as np
import polars as pl

from discreet.evaluation.intervals import normal_bounds, permutation_chance
from discreet.evaluation.judging import MeasuredGap
from discreet.evaluation.real_tables import RealTables
from discreet.evaluation.released import is_counter
from discreet.model.arrays import Flags, Integers
from discreet.model.holders import FEWEST_PEOPLE_TO_NAME, holders_of

_SHORTEST_ELSEWHERE = 6
"""A shorter code may turn up in another column with another meaning."""
_AS_OFTEN = 0.01
"""Members are matched as often as others unless the permutation test says otherwise at this level."""


def copied_identifiers(
    real: RealTables, people: Integers, names: Collection[str], copies: Sequence[tuple[pl.DataFrame, Flags]]
) -> list[MeasuredGap]:
    """For each identifier, the members' values that the copies hold. With each copy come its held-out rows.

    Invented values can equal real ones by chance, as random numbers in the same range do. That is accepted only where
    it is seen: the values of people who were held out must turn up as often.
    """
    gaps = []
    for name in names:
        identifier = real.column(name)
        if not (columns := dict.fromkeys(column for copy, _ in copies for column in _searched(copy, identifier))):
            continue
        values = _comparable(identifier)
        holders = holders_of(values, people)
        rare = holders.filter(pl.col("people") < FEWEST_PEOPLE_TO_NAME)
        for column in columns:
            outcomes = [_found(rare, values, held, _released(copy[column], real, name, rare)) for copy, held in copies]
            copied = sum(count for count, _, _ in outcomes)
            if copied or column == name:
                count = 0 if copied and _is_chance(outcomes) else copied
                subject = name if column == name else f"{name} (in {column})"
                exact, limits = normal_bounds(count, 0), (0, math.inf)
                gaps.append(
                    MeasuredGap(
                        subject, copied, copied - count, exact, limits, columns=[column], unit="count", two_sided=False
                    )
                )
    return gaps


def _searched(copy: pl.DataFrame, identifier: pl.Series) -> Iterator[str]:
    for column in copy:
        if not is_counter(column) if column.name == identifier.name else _is_text(identifier) and _is_text(column):
            yield column.name


def _released(column: pl.Series, real: RealTables, identifier: str, rare: pl.DataFrame) -> pl.Series:
    values = column.unique().drop_nulls()
    if column.name == identifier:
        return _comparable(values)
    values = values.cast(pl.String).str.strip_chars()
    values = _comparable(values.filter((values.str.len_chars() >= _SHORTEST_ELSEWHERE) & values.str.contains(r"\D")))
    if not rare["value"].is_in(values.implode()).any():  # which saves reading the real column
        return values
    return values.filter(~values.is_in(_comparable(real.column(column.name).unique()).implode()))


def _found(rare: pl.DataFrame, values: pl.Series, held_out: Flags, released: pl.Series) -> tuple[int, Flags, Flags]:
    """The members' values that are released, and whether each of one member's, and of one other person's, is."""
    is_released = rare["value"].is_in(released.implode()).to_numpy()
    is_members = rare["value"].is_in(values.filter(~held_out).implode()).to_numpy()
    is_lone = rare["people"].to_numpy() == 1
    return int((is_released & is_members).sum()), is_released[is_lone & is_members], is_released[is_lone & ~is_members]


def _is_chance(outcomes: Sequence[tuple[int, Flags, Flags]]) -> bool:
    members, others = (np.concatenate([each[side] for each in outcomes]) for side in (1, 2))
    return bool(others.any()) and (others.mean() >= members.mean() or permutation_chance(members, others) > _AS_OFTEN)


def _is_text(column: pl.Series) -> bool:
    return column.dtype in (pl.String, pl.Categorical, pl.Enum)


def _comparable(column: pl.Series) -> pl.Series:
    """As text, without what a trip through a file or a light disguise changes: case, spaces, hyphens, leading zeros."""
    text = column.cast(pl.String).str.replace_all(r"[\s-]", "").str.to_lowercase()
    return text.str.replace(r"^0*(\d+)(\.0)?$", "$1").replace("", None)
