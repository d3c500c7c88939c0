"""A suggested role for each column: from its values, then its name, then what it gives away about other columns.

It is never `other`, which only a person can vouch for. What cannot be placed is a quasi-identifier, marked for review.
"""

from dataclasses import dataclass, field, replace

import polars as pl

from discreet.dataset.columns import Role
from discreet.dataset.unit import PrivacyUnit
from discreet.release.drafting.coarsening import Coarsening, suggest_coarsening
from discreet.release.drafting.hints import (
    FREE_TEXT,
    HINTS,
    HOUSEHOLD_KEY,
    OTHER_KEY,
    PERSON_KEY,
    POLICY_KEY,
    Hint,
    hints_for,
)
from discreet.risk.proxies import ProxySample
from discreet.tables import names
from discreet.tables.identifiers import Identifier, find_identifiers
from discreet.tables.keys import could_be_a_key
from discreet.tables.options import shared_columns
from discreet.tables.people import person_codes
from discreet.tables.table import Table

_ROLES = ("identifier", "quasi", "sensitive", None)
_KEYS = (HOUSEHOLD_KEY, PERSON_KEY, POLICY_KEY, OTHER_KEY)
_MOST_FOR_A_FLAG = 3
_MANY_CATEGORIES = 50
_MOSTLY = 0.7
_MOST_KEYS = 25
"""Proxies are sought for this many quasi-identifiers, so that time grows only in step with the columns."""
LAST_RANK = len(HINTS) + 2
"""Of a column that tells nobody apart, or that is no fact about a person: no request is built on it."""
_DATED = "a date or a time narrows people down quickly"
_NO_CLUE = "nothing in its name or values says what it is, so somebody may know it"


@dataclass(frozen=True)
class Suggestion:
    name: str
    role: Role | None
    """None leaves the column out of the spec, and so withholds it."""
    reason: str
    special_category: bool = False
    household: bool = False
    proxy_for: str | None = None
    review: bool = False
    """The role is a cautious default, and no guess."""
    rank: int = field(default=len(HINTS), repr=False)
    coarsening: Coarsening = field(default=Coarsening({}), repr=False)


Suggestions = dict[str, Suggestion]


def suggest_roles(table: Table, rows: pl.DataFrame, unit: PrivacyUnit) -> list[Suggestion]:
    """In the order of a spec: by role, and the most protected first. `rows` is a sample of `table`."""
    found = find_identifiers(rows, person=unit.person, shared=shared_columns(table.reading, rows.columns))
    suggestions = {column.name: _role_of(column, _hint(table, column), found.get(column.name), unit) for column in rows}
    if unit.household:
        suggestions |= _household_columns(rows, suggestions, unit.household)
    suggestions |= _proxies(table.with_rows(rows), suggestions, unit.person)
    people = person_codes(rows, unit.person)
    repeated = people if people.max() + 1 < len(people) else None
    for name, each in suggestions.items():
        if each.role in ("quasi", "sensitive") and name != unit.weight:
            suggestions[name] = replace(each, coarsening=suggest_coarsening(table, rows, name, repeated))
    return sorted(suggestions.values(), key=lambda each: (_ROLES.index(each.role), each.rank))


def _hint(table: Table, column: pl.Series) -> Hint | None:
    """A survey's `q17` says nothing, but its variable label may."""
    label = table.notes[column.name].title if column.name in table.notes else ""
    return next((hint for hint in (*hints_for(column.name), *hints_for(label)) if _fits(hint, column)), None)


def _role_of(column: pl.Series, hint: Hint | None, found: Identifier | None, unit: PrivacyUnit) -> Suggestion:
    name, distinct = column.name, column.n_unique() - column.has_nulls()
    if name in (unit.person, unit.household):
        whose = "whose row it is" if name == unit.person else "which household a row belongs to"
        return Suggestion(name, "identifier", f"it says {whose}", rank=-1)
    if name == unit.weight:
        return Suggestion(
            name, "quasi", "its name suggests a sampling weight, which can show a stratum", rank=LAST_RANK
        )
    if hint == FREE_TEXT or (found and found.kind == "free text"):
        return Suggestion(name, None, "it looks like free text, which can name anybody")
    if found:
        return Suggestion(name, "identifier", found.reason)
    if distinct + column.has_nulls() == 1:
        return Suggestion(name, "quasi", "it is the same in every row here, but need not be next time", rank=LAST_RANK)
    # The day of an accident or an operation is known to many, whatever else about it is secret.
    if hint and hint.role == "sensitive" and (column.dtype.is_temporal() or names.suggests(name, r"date|time")):
        return Suggestion(name, "quasi", _DATED, hint.special_category)
    if hint:
        return Suggestion(
            name, hint.role, f"its name suggests {hint.what}", hint.special_category, rank=HINTS.index(hint)
        )
    if column.dtype.is_temporal() or (distinct > _MOST_FOR_A_FLAG and _are_years(column)):
        return Suggestion(name, "quasi", _DATED)
    if column.dtype.is_numeric() and distinct > 2 and _is_mostly_zero(column):
        return Suggestion(name, "sensitive", "it is mostly zero, like a count or a cost of claims")
    if not column.dtype.is_numeric() and distinct > _MANY_CATEGORIES:
        return Suggestion(name, "quasi", "it sorts people into many small groups")
    return Suggestion(name, "quasi", _NO_CLUE, review=True, rank=len(HINTS) + 1)


def _are_years(column: pl.Series) -> bool:
    return column.dtype.is_integer() and column.cast(pl.Float64).is_between(1900, 2100).all()


def _is_mostly_zero(column: pl.Series) -> bool:
    return bool((column >= 0).all() and (column == 0).sum() > _MOSTLY * column.count())


def _fits(hint: Hint, column: pl.Series) -> bool:
    """Whether the values bear the name out: `has_email` holds no address, and `claims_no` is a count."""
    if hint in _KEYS:
        return could_be_a_key(column)
    if hint == FREE_TEXT:
        return column.dtype == pl.String and column.n_unique() > _MANY_CATEGORIES
    return hint.role != "identifier" or column.drop_nulls().n_unique() > _MOST_FOR_A_FLAG


def _household_columns(rows: pl.DataFrame, suggestions: Suggestions, household: str) -> Suggestions:
    """Columns on which the members of every household agree."""
    households = rows[household].n_unique()
    changed = {}
    for name, each in suggestions.items():
        if each.review:
            each = replace(each, reason="it describes a home, which the neighbours know", review=False)
        if each.role in ("quasi", "sensitive") and pl.DataFrame([rows[household], rows[name]]).n_unique() == households:
            changed[name] = replace(each, household=True)
    return changed if households < len(rows) else {}


def _proxies(sample: Table, suggestions: Suggestions, person: str | None) -> Suggestions:
    """A column that gives a quasi-identifier away, or that follows from one, can be matched on too."""
    ranked = sorted(suggestions.values(), key=lambda each: each.rank)
    quasi = [each.name for each in ranked if each.role == "quasi" and not each.review and each.rank != LAST_RANK]
    columns = quasi + [each.name for each in ranked if each.review]
    keys, unplaced = dict.fromkeys(quasi[:_MOST_KEYS]), dict.fromkeys(columns[len(quasi) :])
    finder = ProxySample(sample, person)
    proxies = finder.find(keys, dict.fromkeys(columns)) + finder.find(unplaced, keys)
    changed: Suggestions = {}
    for proxy in proxies:
        # Of two columns that go together, the less protected is called the proxy.
        key, name = sorted([proxy.key, proxy.column], key=columns.index)
        tie = f'it goes closely with "{key}"'
        reason = f"{suggestions[name].reason}, and {tie}" if name in quasi else tie
        changed.setdefault(name, replace(suggestions[name], reason=reason, proxy_for=key, review=False))
    return changed
