"""The people in one input, as the register knows them, and the earlier releases that hold them."""

from collections.abc import Callable, Collection
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl

from discreet.dataset.dataset import Dataset
from discreet.history.earlier import Entered, people_key, record_level_releases
from discreet.history.footprint import Footprint, keep_arrays, kept_arrays
from discreet.history.rosters import keep_roster
from discreet.history.sketch import shows_same_people, take_sketch
from discreet.model.arrays import distinct
from discreet.model.names import comparable_name
from discreet.register.register import Register
from discreet.register.releases import Entry, Event
from discreet.tables.rosters import leading_rows, person_hashes, with_person_hash

PERSON = "__person_hash"

MOST_PEOPLE = 50_000_000
"""Rows past which no roster is kept, since it is sorted in memory."""
_SKETCHED_ROWS, _SEARCHED_CELLS = 20_000, 10_000_000


@dataclass(frozen=True, repr=False, eq=False)
class InputHistory:
    register: Register
    dataset: Dataset
    population: str
    """Empty where a single step was not told."""
    version_1_fingerprints: Callable[[], Collection[str]] = tuple

    @property
    def key(self) -> int:
        return people_key(self.register)

    @property
    def basis(self) -> str:
        """What a person's hash is made from: their key's column or, if that is empty, their whole row."""
        return (self.dataset.unit.person or "").casefold()

    def with_hashes(self) -> Dataset:
        """The dataset, with each row's person in the column `PERSON`."""
        table = with_person_hash(self.dataset.table, self.dataset.unit.person, self.key, PERSON)
        return replace(self.dataset, table=table)

    def earlier(self) -> list[Entered]:
        """The record-level releases of these people, oldest first."""
        return [each for each in record_level_releases(self.register) if self.holds_these_people(each)]

    def is_same_input(self, other: Entered) -> bool:
        known = other.release.entry.input_hash
        if not (other.footprint.sketch or known == self.dataset.fingerprint):
            return known in self.version_1_fingerprints()
        return known == self.dataset.fingerprint

    def related(self, footprint: Footprint) -> Footprint:
        """The footprint, with the earlier releases of these people."""
        earlier = self.earlier()
        same_input = tuple(each.id for each in earlier if self.is_same_input(each))
        return replace(footprint, same_input=same_input, same_people=tuple(each.id for each in earlier))

    def keep_people(self) -> dict[str, Any]:
        """Store the sketch and the roster, once. It can take long, so call it before any transaction."""
        return {"sketch": self._sketch, "roster": self.roster, "person": self.dataset.unit.person}

    def enter(self, entry: Entry, event: Event, footprint: Footprint) -> None:
        """Add a release to the register, with who was in it."""
        kept = self.keep_people()
        with self.register.transaction():
            self.register.releases.add(entry, event)
            self.register.footprints.add(entry.id, replace(footprint, **kept).to_json())

    @cached_property
    def _sketch(self) -> str:
        return keep_arrays(self.register, take_sketch(leading_rows(self.dataset.table, _SKETCHED_ROWS), self.key))

    @cached_property
    def roster(self) -> str | None:
        """Without a person's key there is nothing by which anybody could be looked up."""
        if not (person := self.dataset.unit.person) or self.dataset.table.row_count > MOST_PEOPLE:
            return None
        hashes = person_hashes(self.dataset.table, person, self.key)
        return keep_roster(self.register, distinct(hashes.astype(np.uint64)))

    def holds_these_people(self, other: Entered) -> bool:
        name = comparable_name(self.population)
        if name and name == comparable_name(other.release.entry.population):
            return True
        if (sketch := other.footprint.sketch) is None:
            return self.is_same_input(other)
        if sketch not in self._recognised:
            arrays = kept_arrays(self.register, sketch)
            self._recognised[sketch] = shows_same_people(arrays, self._searched_rows, self.key)
        return self._recognised[sketch] or self.is_same_input(other)

    @cached_property
    def _recognised(self) -> dict[str, bool]:
        return {}

    @cached_property
    def _searched_rows(self) -> pl.DataFrame:
        return leading_rows(self.dataset.table, _SEARCHED_CELLS // len(self.dataset.table.columns))
