"""Leave out the people who asked to be erased or who objected, and look up the releases that hold somebody."""

from collections.abc import Collection, Iterable
from datetime import datetime
from typing import Literal, NamedTuple

import numpy as np

from discreet.dataset.dataset import Dataset
from discreet.dataset.unit import grouped_by
from discreet.history.earlier import Entered, entered_releases
from discreet.history.people import InputHistory
from discreet.history.rosters import kept_roster, rosters_holding
from discreet.model.arrays import distinct
from discreet.model.errors import InputError, Option, Remedy
from discreet.model.names import comparable_name
from discreet.model.wording import counted
from discreet.register.people import Erasure
from discreet.register.register import Register
from discreet.tables.options import alike
from discreet.tables.people import with_grouping
from discreet.tables.rosters import LeftOut, person_hashes
from discreet.tables.table import Table

Presence = Literal["in its rows", "in its input", "not known"]
_EARLIER_KEY = "__earlier_key"
_LISTED = "The register lists people of this population who must be left out"


class Appearances(NamedTuple):
    found: list[tuple[Entered, Presence]]
    columns: tuple[str, ...]
    """Those by which the population's releases know their people."""


def without_erased(register: Register, dataset: Dataset, population: str) -> tuple[Dataset, str]:
    """The dataset less the erased people of its population, and a note of that; the same dataset if it holds none."""
    history = InputHistory(register, dataset, population)
    with register.read_only():
        if not register.people.erasures() or not (erasures := _erasures(register, names := _names_of(history))):
            return dataset, ""
        if not (person := dataset.unit.person):
            raise InputError(
                f"{_LISTED}, and no column says who is who.",
                Remedy("Name the column by which they were listed, with {}.", Option("person", "COLUMN")),
            )
        left_out, releases = LeftOut(history.key, _hashes(erasures)), _keyed_releases(register, names)
        _check_recognised(history, person, erasures, releases)
    left = dataset.without(_under_any_key(left_out, dataset.table, person, _keys_of(releases)))
    if not (found := dataset.people - left.people):
        return dataset, f'Nobody whom the register lists for erasure or objection is in "{person}".'
    if not left.people:
        raise InputError("Everybody in this table is listed in the register for erasure or objection.")
    return left, f"Left out, for an erasure or an objection: {counted(found, 'person', 'people')}."


def holds_erased(entered: Entered) -> bool:
    """Whether its input held somebody who has been erased since."""
    register, roster = entered.register, entered.footprint.roster
    related = (each for each in entered_releases(register) if each.id in (entered.id, *entered.footprint.same_people))
    erased = _hashes(_erasures(register, {comparable_name(each.release.entry.population) for each in related}))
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
    return Appearances(found, _keys_of(_keyed_releases(register, {name})))


def _keyed_releases(register: Register, names: Collection[str]) -> list[Entered]:
    """Those of these populations that know their people by a key, oldest first."""
    ours = (each for each in entered_releases(register) if comparable_name(each.release.entry.population) in names)
    return [each for each in ours if each.footprint.person]


def _keys_of(releases: Iterable[Entered]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(filter(None, (each.footprint.person for each in releases))))


def _columns_of(key: str, table: Table) -> list[str]:
    """None, if the table lacks any part of the key."""
    parts = [alike(part, table.columns)[:1] for part in grouped_by(key, table.columns) or [key]]
    return [name for (name,) in parts] if all(parts) else []


def _check_recognised(history: InputHistory, person: str, erasures: list[Erasure], releases: list[Entered]) -> None:
    """Raise if somebody was listed by a key that this table no longer has, even under another name.

    Their key is that of the releases that hold them or, if none does, of the last one before they were listed.
    """
    table = history.dataset.table
    if not (lost := {key for key in _keys_of(releases) if not _columns_of(key, table)}):
        return
    ours, erased = distinct(person_hashes(table, person, history.key).astype(np.uint64)), _hashes(erasures)
    holding: dict[str, set[int]] = {}
    for each in releases:
        if roster := each.footprint.roster:
            theirs = kept_roster(history.register, roster)
            holding[each.id] = set(np.intersect1d(theirs, np.array(erased, np.uint64)).tolist())
            if 2 * np.isin(ours, theirs).sum() > min(len(ours), len(theirs)):
                lost.discard(each.footprint.person)
    for erasure in erasures:
        holders = [each for each in releases if not holding.get(each.id, set()).isdisjoint(erasure.hashes)]
        before = [each for each in releases if each.release.events[0].at < datetime.fromisoformat(erasure.at)]
        if (keys := _keys_of(holders or before[-1:] or releases[:1])) and lost.issuperset(keys):
            raise InputError(
                f'{_LISTED}. It knows them by "{keys[-1]}", which this table lacks.',
                "Add that column. Leave it empty for people who never had such a key.",
            )


def _under_any_key(left_out: LeftOut, table: Table, person: str, known_by: Collection[str]) -> LeftOut:
    """Somebody who was erased by their policy's number stays out when the client's number becomes the person."""
    hashes = set(left_out.hashes)
    for key in known_by:
        if (columns := _columns_of(key, table)) not in ([], [person]):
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


def _erasures(register: Register, names: Collection[str]) -> list[Erasure]:
    return [each for each in register.people.erasures() if comparable_name(each.population) in names]


def _hashes(erasures: Iterable[Erasure]) -> list[int]:
    return sorted({person for each in erasures for person in each.hashes})
