"""Columns whose value settles another's: a subregion its region and its density, a model its make."""

from collections.abc import Mapping
from typing import NamedTuple, Self

import numpy as np

from discreet.model.arrays import Flags, Integers, stable_order, turns
from discreet.synthesis.columns.raw import RawColumn
from discreet.synthesis.columns.variable import Encoded, Variable
from discreet.synthesis.people import People
from discreet.synthesis.structure.patterns import FEWEST_EXPECTED, Pattern

_ROWS_READ, _CELLS_READ = 50_000, 3_000_000
_PAIRS = 1_000
_SLACK = 0.03
"""Two makes may share the name of a model."""
_PAIRS_A_PERSON = 2
"""So many pairs may always differ, or one person's exception would decide."""


class Dependency(NamedTuple):
    """`child` is best drawn straight after `parent`."""

    parent: str
    child: str
    is_determined: bool

    @property
    def pattern(self) -> Pattern:
        if self.is_determined:
            return Pattern("determined", self[:2], f"{self.child} follows from {self.parent}.")
        return Pattern("nested", self[:2], f"Each {self.child} lies within one {self.parent}.")


class AllowedPairs(NamedTuple):
    """For the parent's cell i, the child may take `cells[starts[i]:starts[i + 1]]`."""

    parent: str
    starts: Integers
    cells: Integers

    @classmethod
    def of(cls, parent: Variable, child: Variable, table: Mapping[str, Encoded], people: People) -> Self:
        """A pair is kept only if enough people hold it. Spans and pooled labels say too little to be ruled out."""
        width, theirs, own = child.encoding.size + 1, table[parent.name].cells, table[child.name].cells
        is_vague, is_span = np.isnan(np.append(parent.cell_values, np.nan)), np.isnan(np.append(child.cell_values, 0))
        pairs, pair = np.unique(theirs * width + own, return_inverse=True)
        is_firm = (people.holding(pair, len(pairs)) >= people.fewest) & ~is_vague[pairs // width]
        is_firm &= pairs % width < child.encoding.size
        loose = np.flatnonzero(people.holding(np.where(is_firm[pair], width - 1, own), width - 1) >= people.fewest)
        spans = np.flatnonzero(is_span)
        in_spans = people.holding(np.where(is_span[own], theirs, len(is_vague)), len(is_vague)) >= people.fewest
        is_bare = np.bincount(pairs[is_firm] // width, minlength=len(is_vague)) == 0
        anything = next(cells for cells in (loose, spans, np.arange(width - 1)) if len(cells))
        allowed = np.unique(
            np.concatenate(
                [
                    pairs[is_firm],
                    (np.flatnonzero(in_spans)[:, None] * width + spans).ravel(),
                    (np.flatnonzero(is_vague | is_bare & ~in_spans)[:, None] * width + anything).ravel(),
                ]
            )
        )
        return cls(parent.name, np.searchsorted(allowed, np.arange(len(is_vague) + 1) * width), allowed % width)


def find_dependencies(columns: list[RawColumn], people: People) -> list[Dependency]:
    """Each fine column follows its finest parent; what else it settles follows it."""
    columns = sorted(columns, key=lambda column: (-column.variety, column.kind == "category"))
    if len(columns) < 2:
        return []
    rows = min(_ROWS_READ, max(_CELLS_READ // len(columns), _ROWS_READ // 5))
    codes = np.array([np.where(np.isnan(c.values[:rows]), -1, c.codes[:rows]) for c in columns], np.int32)
    by_row = np.ascontiguousarray(codes.T)
    settles = np.array([_settled_by(own, by_row, people.person) for own in codes])
    dependencies: dict[int, Dependency] = {}
    for fine, column in enumerate(columns):
        coarser = [int(index) for index in np.flatnonzero(settles[fine]) if index > fine]
        if coarser and fine not in dependencies:
            parent = coarser[0]
            dependencies[fine] = Dependency(columns[parent].name, column.name, bool(settles[parent, fine]))
            coarser = [index for index in coarser[1:] if not settles[parent, index]]
        for index in coarser:
            dependencies.setdefault(index, Dependency(column.name, columns[index].name, True))
    return list(dependencies.values())


def _settled_by(own: Integers, by_row: Integers, person: Integers) -> Flags:
    """Take pairs of people who share a value, spread over the values, and see on which columns they always agree."""
    order, settled = stable_order(own), np.zeros(by_row.shape[1], np.bool_)
    value, whose = own.take(order), person.take(order)
    places = np.flatnonzero((value[1:] == value[:-1]) & (value[1:] >= 0) & (whose[1:] != whose[:-1]))
    turn = turns(value.take(places))
    if (values := int(np.count_nonzero(turn == 0))) < 3:
        return settled
    places = places[turn < max(_PAIRS // values, 1)]
    places = places[:: 1 + len(places) // (_PAIRS + 1)]
    ones, twins = order[places], order[places + 1]
    # A tenth of the pairs rules out nearly every column.
    glance = _differences(by_row[ones[::10]], by_row[twins[::10]])
    left = np.flatnonzero(glance <= max(_SLACK * len(places), _PAIRS_A_PERSON))
    one, other = (by_row[rows[:, None], left] for rows in (ones, twins))
    differ, by_chance = _differences(one, other), _differences(one, np.roll(other, len(places) // 2, axis=0))
    settled[left] = (by_chance >= 2 * FEWEST_EXPECTED) & (differ <= np.maximum(_SLACK * by_chance, _PAIRS_A_PERSON))
    return settled


def _differences(one: Integers, other: Integers) -> Integers:
    return np.asarray(((one != other) & ((one | other) >= 0)).sum(axis=0, dtype=np.int16))
