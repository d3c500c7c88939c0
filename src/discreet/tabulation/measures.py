"""Reduce the rows, and state one problem for each thing that the tables add up."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array, vstack

from discreet.dataset.dataset import Dataset
from discreet.history.contents import hashed_labels
from discreet.history.people import PERSON
from discreet.model.arrays import Flags, Floats
from discreet.model.conditions import Condition
from discreet.model.errors import InputError
from discreet.spec.statistics import TableRequest
from discreet.tables.contributions import (
    MOST_LISTED,
    equal_contributions,
    flagged_row_counts,
    is_flag_of_people,
    largest_contributions,
    listed_contributions,
)
from discreet.tables.differences import with_differences
from discreet.tables.rosters import with_person_hash
from discreet.tables.sample import held_if_small
from discreet.tabulation.atoms import TableAtoms
from discreet.tabulation.earlier import Extract, Published, measure_name
from discreet.tabulation.history import TableHistory
from discreet.tabulation.implied.group_differences import beyond_drift
from discreet.tabulation.layout import CrossTable, Layer
from discreet.tabulation.odd_people import PersonAmounts
from discreet.tabulation.options import Summand, TabulationOptions, summands_of
from discreet.tabulation.problem import SHARED, SuppressionProblem, state_problem
from discreet.tabulation.rules import Targets

_ROW = "__row_hash"


@dataclass(frozen=True, repr=False, eq=False)
class Measure:
    """Rows, or one column, wherever the tables add it up. Its cells are protected together."""

    extract: Extract
    layers: Sequence[Layer]
    places: Mapping[tuple[int, Summand], slice]
    """For each table, by its number, and each of its sums: where the cells stand among the problem's."""
    problem: SuppressionProblem
    extents: csr_array
    """Each cell as a sum of today's atoms, with those in which the amount is missing."""
    earlier: Sequence[str]
    """The releases that it is protected against, in words."""

    @property
    def tables(self) -> list[CrossTable]:
        return [layer.table for layer in self.layers]

    @property
    def atom_values(self) -> Floats:
        return np.asarray(self.problem.of_today @ self.problem.contributors.value)

    @property
    def cells(self) -> csr_array:
        """As sums of today's atoms."""
        return vstack([layer.table.sums(layer.counted) for layer in self.layers], format="csr")

    def published(self, hidden: Flags, requests: Sequence[TableRequest]) -> Published:
        cells = self.cells
        marginals = [layer.table.marginal * len(self.layers) + index for index, layer in enumerate(self.layers)]
        own = self.problem.own._replace(sums=cells[self.problem.unsafe])
        unions = self.problem.unions._replace(sums=self.problem.unions.sums @ cells)
        pattern = ~hidden, self.problem.reasons[SHARED]
        targets, asked = Targets.distinct([own, unions]), [requests[index] for index, _ in self.places]
        return Published(*self.extract, cells, np.concatenate(marginals), *pattern, targets, asked)


class Reduction(NamedTuple):
    atoms: TableAtoms
    tables: Sequence[CrossTable]
    measures: Mapping[str | None, Measure]
    """By the column added up."""


def reduce_rows(dataset: Dataset, options: TabulationOptions, history: TableHistory | None) -> Reduction:
    """Each row is listed only if there is a `history` to keep it for, and if there are few enough."""
    person, table = dataset.repeated_person, dataset.table
    lister = history.people if history and table.row_count <= MOST_LISTED else None
    if lister:
        table = with_person_hash(table, dataset.unit.person, lister.key, PERSON)
        table = with_person_hash(table, None, lister.key, _ROW) if person else table
    table = with_differences(table, options.differences)
    _check_columns(dataset.with_table(table), options)
    used = [*options.columns, *dataset.unit.columns, PERSON, _ROW]
    used += (name for each in options.differences.values() if each.drift for name in each.weights)
    table = table.select(name for name in table.columns if name in used).pinned()
    table = held_if_small(table, dataset.table.row_count) if options.differences else table
    atoms = TableAtoms.of(dataset.with_table(table), options)
    tables = [CrossTable.of(atoms, options.hierarchies(request)) for request in options.tables]
    asked = [(index, part) for index, request in enumerate(options.tables) for part in summands_of(request)]

    def measure(column: str | None) -> Measure:
        factors, rows, classes = list(filter(None, [column, dataset.unit.weight])), atoms.table, atoms.classes
        if column and (relation := options.differences.get(column)) and relation.drift:
            rows = beyond_drift(dataset.with_table(rows), classes, column, relation, options.rules.k)
        if lister:
            entries = listed_contributions(rows, classes, factors, PERSON, _ROW if person else PERSON)
            labels = {n.casefold(): hashed_labels(atoms.labels[n], lister.key)[atoms.codes[n]] for n in options.by}
        else:
            entries, labels = largest_contributions(rows, classes, factors, person, options.rules.largest), {}
        today = Extract(
            measure_name(column, dataset.unit.weight), lister.basis if lister else "", entries, labels, atoms.group
        )
        earlier = history.of_measure(today, options.rules) if history else {}
        layers, extents, places, start = [], [], dict[tuple[int, Summand], slice](), 0
        known: dict[tuple[tuple[str, ...], bytes], slice] = {}
        for index, part in (each for each in asked if each[1].column == column):
            layer = _layer(dataset, atoms, options.tables[index], tables[index], part)
            if (key := (options.tables[index].by, layer.counted.tobytes() + layer.eligible.tobytes())) not in known:
                known[key] = slice(start, start := start + layer.table.size)
                layers.append(layer)
                extents.append(layer.table.sums(atoms.meeting(map(Condition.parse, options.tables[index].where))))
            places[index, part] = known[key]
        is_sensitive = bool(column and column in dataset.columns and dataset.columns[column].is_sensitive)
        published = [each for release in earlier.values() for each in release]
        amounts = []
        if any(layer.is_telling for layer in layers):
            own = entries if lister else equal_contributions(rows, classes, factors, person)
            amounts.append(PersonAmounts(own, are_rows=not column, is_knowable=_is_knowable(dataset, options, column)))
        if is_sensitive and person and is_flag_of_people(rows, factors, person):
            row_counts, has_flag = flagged_row_counts(rows, classes, factors, person)
            amounts.append(PersonAmounts(row_counts, are_rows=True, is_knowable=True, has_flag=has_flag))
        problem = state_problem(layers, today, published, amounts, options.rules, is_sensitive=is_sensitive)
        return Measure(today, layers, places, problem, vstack(extents, format="csr"), list(earlier))

    return Reduction(atoms, tables, {column: measure(column) for column in dict.fromkeys(p.column for _, p in asked)})


def _is_knowable(dataset: Dataset, options: TabulationOptions, column: str | None) -> bool:
    """Whether a reader may know each person's amount: of rows, or of input columns that are not sensitive."""
    names = options.differences[column].terms if column and column in options.differences else [column]
    return all(name in dataset.columns and not dataset.columns[name].is_sensitive for name in filter(None, names))


def _layer(dataset: Dataset, atoms: TableAtoms, request: TableRequest, table: CrossTable, part: Summand) -> Layer:
    asked = map(Condition.parse, request.where)
    telling = {each for each in asked if dataset.columns[each.column].is_sensitive}
    sensitive = [
        place
        for place, dimension in enumerate(table.dimensions)
        if any(dataset.columns[name].is_sensitive for name in dimension.labels.columns)
    ]
    eligible = atoms.meeting(each for each in part.where if each not in telling)
    return Layer(table, atoms.meeting(part.where), eligible, sensitive, counts_rows=part.column is None)


def _check_columns(dataset: Dataset, options: TabulationOptions) -> None:
    table = dataset.table
    for name in options.columns:
        if name in (dataset.unit.person, dataset.unit.household):
            raise InputError(f'"{name}" says whose each row is, so no table can use it.', where=name)
    for part in (part for request in options.tables for part in summands_of(request)):
        if part.column and not (table.is_numeric(part.column) or table.types[part.column] == "boolean"):
            raise InputError(f'"{part.column}" does not hold numbers, so it cannot be added up.', where=part.column)
