"""Leave out the people who asked to be erased or who objected, and look up the releases that hold somebody."""

from collections.abc import Collection
from typing import Literal, NamedTuple

import numpy as np

from discreet.dataset.dataset import Dataset
from discreet.dataset.unit import grouped_by
from discreet.history.earlier import Entered, entered_releases
from discreet.history.people import InputHistory
from discreet.history.rosters import kept_roster, rosters_holding
from discreet.model.errors import InputError, Option, Remedy
from discreet.model.names import comparable_name
from discreet.model.wording import counted
from discreet.register.register import Register
from discreet.tables.options import alike
from discreet.tables.people import with_grouping
from discreet.tables.rosters import LeftOut
from discreet.tables.table import Table

Presence = Literal["in its rows", "in its input", "not known"]
_EARLIER_KEY = "__earlier_key"


class Appearances(NamedTuple):
    found: list[tuple[Entered, Presence]]
    columns: tuple[str, ...]
    """Those by which the population's releases know their people."""


def without_erased(register: Register, dataset: Dataset, population: str) -> tuple[Dataset, str]:
    """The dataset less the erased people of its population, and a note of that; the same dataset if it holds none."""
    history = InputHistory(register, dataset, population)
    with register.read_only():
        if not register.people.erasures() or not (erased := _erased(register, names := _names_of(history))):
            return dataset, ""
        left_out, known_by = LeftOut(history.key, erased), _person_columns(register, names)
    if not (person := dataset.unit.person):
        raise InputError(
            "The register lists people of this population who must be left out, and no column says who is who.",
            Remedy("Name the column by which they were listed, with {}.", Option("person", "COLUMN")),
        )
    left = dataset.without(_under_any_key(left_out, dataset.table, person, known_by))
    if not (found := dataset.people - left.people):
        return dataset, f'Nobody whom the register lists for erasure or objection is in "{person}".'
    if not left.people:
        raise InputError("Everybody in this table is listed in the register for erasure or objection.")
    return left, f"Left out, for an erasure or an objection: {counted(found, 'person', 'people')}."


def holds_erased(entered: Entered) -> bool:
    """Whether its input held somebody who has been erased since."""
    register, roster = entered.register, entered.footprint.roster
    related = (each for each in entered_releases(register) if each.id in (entered.id, *entered.footprint.same_people))
    erased = _erased(register, {comparable_name(each.release.entry.population) for each in related})
    return bool(roster and erased and np.isin(np.array(erased, np.uint64), kept_roster(register, roster)).any())


def releases_holding(register: Register, population: str, hashes: Collection[int]) -> Appearances:
    """Those of this population, under whatever name or none, that hold the person or that cannot be searched."""
    holding = set[str]().union(*(rosters_holding(register, each) for each in hashes))
    entered, name = entered_releases(register), comparable_name(population)
    named = {each.id for each in entered if comparable_name(each.release.entry.population) == name}
    related = named.union(*(each.footprint.same_people for each in entered if each.id in named))
    found: list[tuple[Entered, Presence]] = []
    for each in entered:
        entry, footprint = each.release.entry, each.footprint
        is_ours = each.id in related or not named.isdisjoint(footprint.same_people)
        if footprint.roster is None:
            found += [(each, "not known")] if is_ours else []
        elif footprint.roster in holding and (is_ours or not entry.population):
            # Somebody who was held back from a k-anonymous file is in its input alone.
            is_shown = footprint.kind == "true records" and (
                footprint.contents is None or footprint.contents.people in holding
            )
            found.append((each, "in its rows" if is_shown else "in its input"))
    return Appearances(found, _person_columns(register, {name}))


def _person_columns(register: Register, names: Collection[str]) -> tuple[str, ...]:
    """Those by which the releases of these populations know their people."""
    ours = (each for each in entered_releases(register) if comparable_name(each.release.entry.population) in names)
    return tuple(dict.fromkeys(filter(None, (each.footprint.person for each in ours))))


def _under_any_key(left_out: LeftOut, table: Table, person: str, known_by: Collection[str]) -> LeftOut:
    """Somebody who was erased by their policy's number stays out when the client's number becomes the person."""
    hashes = set(left_out.hashes)
    for key in known_by:
        parts = [alike(part, table.columns)[:1] for part in grouped_by(key, table.columns) or [key]]
        if all(parts) and (columns := [name for (name,) in parts]) != [person]:
            hashes.update(left_out.holders(with_grouping(table, _EARLIER_KEY, columns), _EARLIER_KEY, person))
    return LeftOut(left_out.key, sorted(hashes))


def _names_of(history: InputHistory) -> set[str]:
    """Another name for the same people, or none, does not bring back those who were erased."""
    register, names = history.register, {comparable_name(history.population)}
    if others := {comparable_name(each.population) for each in register.people.erasures()} - names:
        for each in entered_releases(register):
            if (name := comparable_name(each.release.entry.population)) in others and history.holds_these_people(each):
                names.add(name)
    return names


def _erased(register: Register, names: Collection[str]) -> list[int]:
    erasures = (each for each in register.people.erasures() if comparable_name(each.population) in names)
    return sorted({person for each in erasures for person in each.hashes})
