"""Which columns point straight at a person, judged from their values. A name can only support or excuse them."""

from collections.abc import Collection, Sequence
from typing import Literal, NamedTuple

import polars as pl

from discreet.model.recodings import FEWEST_PEOPLE_TO_NAME
from discreet.tables import names, shapes
from discreet.tables.agreement import Sample
from discreet.tables.keys import MOSTLY_DISTINCT, could_be_a_key, find_repeating_keys
from discreet.tables.people import person_codes
from discreet.tables.probing import spread_rows
from discreet.tables.quoted_identifiers import quotes
from discreet.tables.sample import sample_people
from discreet.tables.table import Table

_SAMPLE_ROWS, _SAMPLE_CELLS = 100_000, 4_000_000
_FEWEST_VALUES = 10
_NEARLY_ALL = 0.9
_ALL_BUT_PLACEHOLDERS = 0.98
"""Beside common values, rare ones must be this distinct. The long tail of an ordinary column has many ties."""


class Identifier(NamedTuple):
    kind: Literal["identifier", "free text"]
    reason: str
    """Completes "... is left out because": it quotes no cell."""


def sample_to_screen(table: Table, person: str | None) -> pl.DataFrame:
    """A code looks more distinct in a smaller sample, so a draft and the check of a release take the same size."""
    return sample_people(table, min(_SAMPLE_ROWS, _SAMPLE_CELLS // len(table.columns)), person=person, seed=0)


def find_identifiers(
    rows: pl.DataFrame, *, person: str | None = None, shared: Collection[str] = (), declared: Collection[str] = ()
) -> dict[str, Identifier]:
    """Direct identifiers and free text, in the table's order. Near-unique amounts and dates are neither.

    The `shared` columns were declared to be nobody's key, so they are found only if most people have their own value.
    Others may quote those that are found, or `declared` to be identifiers.
    """
    people = pl.Series("person", person_codes(rows, person))
    keys = find_repeating_keys(Sample(spread_rows(rows)))
    known = {key.column: Identifier("identifier", key.reason) for key in keys if key.column not in shared}
    known |= dict.fromkeys(declared, Identifier("identifier", "it is declared to be one"))
    if person:
        known[person] = Identifier("identifier", "it says whose row it is")
    found = {each.name: known.get(each.name) or _classify(each, people, each.name in shared) for each in rows}
    codes = (shapes.as_codes(rows[name]) for name, each in found.items() if each and each.kind == "identifier")
    quotable = [each for each in codes if each is not None]
    found |= {each.name: _quoting(each, quotable) for each in rows if not found[each.name]}
    return {name: identifier for name, identifier in found.items() if identifier}


def _quoting(column: pl.Series, identifiers: Sequence[pl.Series]) -> Identifier | None:
    if not identifiers or column.n_unique() < _FEWEST_VALUES or (codes := shapes.as_codes(column)) is None:
        return None
    quoted = (each.name for each in identifiers if quotes(codes, each))
    return next((Identifier("identifier", f"it holds values of {name}") for name in quoted), None)


def _classify(column: pl.Series, people: pl.Series, is_shared: bool) -> Identifier | None:
    if column.n_unique() < _FEWEST_VALUES or (codes := shapes.as_codes(column)) is None:
        return None
    is_text, name = codes.dtype == pl.String, column.name
    if not is_text and names.suggests(name, names.AMOUNT) and not names.is_named_as_key(name):
        return None
    held = pl.DataFrame({"value": codes, "person": people}).drop_nulls()
    if not people.is_sorted() or people[-1] + 1 < len(people):
        held = held.unique(maintain_order=True)
    holders = held["value"].alias("value").value_counts(name="people").sort("value")
    if is_shared and 2 * len(holders) <= len(held):
        return None
    # A placeholder such as "unknown" or 0 may fill most rows, so the rare values are judged on their own.
    rare = holders.filter(pl.col("people") < FEWEST_PEOPLE_TO_NAME)
    if len(rare) < _FEWEST_VALUES:
        return None
    if len(rare) < _NEARLY_ALL * len(holders):  # an ordinary column, into which a few of these may have strayed
        what = is_text and shapes.what_it_holds(rare["value"], shapes.PERSONAL)
        return Identifier("identifier", f"some of its values are {what}") if what else None
    is_alone = len(holders) - len(rare) <= 2
    if is_text and (found := _classify_text(rare, is_alone=is_alone)):
        return found
    if not is_text and is_alone and (reason := _why_numbers_identify(rare, held["value"])):
        return Identifier("identifier", reason)
    is_named = names.suggests(name, names.PERSON_KEY, names.POLICY_KEY, names.HOUSEHOLD_KEY) and could_be_a_key(column)
    return Identifier("identifier", "its name and values are those of a key") if is_named else None


def _classify_text(rare: pl.DataFrame, *, is_alone: bool) -> Identifier | None:
    values = rare["value"]
    if shapes.share_like(values, shapes.MEASUREMENT) >= _NEARLY_ALL:
        return None
    if what := shapes.what_it_holds(values, shapes.PERSONAL | shapes.TRACEABLE):
        return Identifier("identifier", f"it holds {what}")
    distinct = len(rare) / rare["people"].sum()
    if distinct >= 0.25 and shapes.share_like(values, shapes.NAME) >= 0.8:
        return Identifier("identifier", "it holds what look like personal names")
    if distinct >= 0.5 and shapes.share_like(values, shapes.SENTENCE) >= 0.5:
        return Identifier("free text", "it holds free text")
    if distinct >= (MOSTLY_DISTINCT if is_alone else _ALL_BUT_PLACEHOLDERS):
        return Identifier("identifier", "most people have a value of their own")
    if is_alone and shapes.repeats_evenly(rare["people"].to_numpy()):
        return Identifier("identifier", "each value marks the same small number of rows")
    return None


def _why_numbers_identify(rare: pl.DataFrame, in_row_order: pl.Series) -> str | None:
    values, people = rare["value"], int(rare["people"].sum())
    if shapes.share_like(values, shapes.COMPACT_DATE) >= _NEARLY_ALL:
        return None
    if shapes.are_running_numbers(values, people):
        return "it holds running numbers"
    is_run = len(values) >= 100 and shapes.steps_of_one(values) >= 0.99 * (len(values) - 1)
    if is_run and (in_row_order.is_sorted() or shapes.repeats_evenly(rare["people"].to_numpy())):
        return "it numbers small groups of rows"
    if len(values) >= _NEARLY_ALL * people and shapes.are_long_numbers(values):
        return "nearly every person has a long number of their own"
    return None
