"""What to ask for in the draft's recipients, so that each has a fair chance of passing its checks."""

from collections.abc import Sequence
from typing import Any

import polars as pl

from discreet.model.recodings import FEWEST_PEOPLE_TO_NAME
from discreet.release.drafting.hints import AGE, FAMILY, SEX, hints_for
from discreet.release.drafting.roles import LAST_RANK, Suggestion

_PEOPLE_A_CLASS = 150
"""On average. Classes are uneven, so this leaves few of them under the usual k."""
_MOST_KEYS = 4
_FEW_GROUPS = 2
_MOST_KNOWN = 6


def likely_known(columns: Sequence[Suggestion]) -> list[str]:
    return [each.name for each in _distinct_quasi(columns)][:_MOST_KNOWN]


def coarse_keys(columns: Sequence[Suggestion], people: int) -> list[str]:
    """The most protected quasi-identifiers that still leave large classes under their bands."""
    keys: list[str] = []
    classes = 1
    for each in _distinct_quasi(columns):
        levels = each.coarsening.levels
        if (
            levels
            and levels > 1
            and len(keys) < _MOST_KEYS
            and (not keys or classes * levels * _PEOPLE_A_CLASS <= people)
        ):
            keys.append(each.name)
            classes *= levels
    return keys


def one_subject(columns: Sequence[Suggestion]) -> list[str]:
    """Something to study beside the keys: a sensitive column with enough groups to keep the classes diverse."""
    sensitive = [each for each in columns if each.role == "sensitive" and (each.coarsening.levels or 0) > _FEW_GROUPS]
    return [each.name for each in sensitive[:1]]


def first_tables(columns: Sequence[Suggestion], rows: pl.DataFrame) -> list[dict[str, Any]]:
    """Counts by a sex and by an age. The recipient sees which tables were asked for, so the names alone choose them.

    One more row therefore gives the same tables, or none, or ones that are refused before any charge.
    """
    named = {hints[0]: each for each in sorted(columns, key=_by_name, reverse=True) if (hints := hints_for(each.name))}
    group, age = named.get(SEX) or named.get(FAMILY), named.get(AGE)
    if any(each and each.role != "quasi" for each in (group, age)):
        return []
    tables: list[dict[str, Any]] = [{"by": [group.name], "count": True}] if group else []
    if age:
        tables.append({"by": [age.name], "count": True} if _holds_words(rows[age.name]) else {"histogram": age.name})
    return tables if len(tables) > 1 else [*tables, {"count": True}]


def _by_name(column: Suggestion) -> tuple[int, str]:
    return len(column.name), column.name


def _holds_words(column: pl.Series) -> bool:
    """A histogram is refused unless half of the cells are numbers, and no one row leads from here to there."""
    filled = column.drop_nulls().cast(pl.String)
    numbers = filled.cast(pl.Float64, strict=False).count()
    return len(filled) >= FEWEST_PEOPLE_TO_NAME and numbers < len(filled) / 3


def _distinct_quasi(columns: Sequence[Suggestion]) -> list[Suggestion]:
    """One of each kind comes first, such as a sex, an age and a place, before a second driver's sex and age."""
    quasi = [each for each in columns if each.role == "quasi" and not each.proxy_for and each.rank != LAST_RANK]
    ranks = [each.rank for each in quasi]
    turns = {each.name: ranks[:place].count(each.rank) for place, each in enumerate(quasi)}
    return sorted(quasi, key=lambda each: (each.review, turns[each.name]))
