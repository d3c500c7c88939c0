"""Which of a request's dimensions and conditions cut a summed column into slices that follow from each other."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import chain, combinations
from typing import NamedTuple

import numpy as np
import polars as pl

from discreet.dataset.dataset import Dataset
from discreet.model.arrays import Integers
from discreet.model.conditions import Condition
from discreet.spec.statistics import TableRequest
from discreet.tabulation.earlier import measure_name
from discreet.tabulation.history import TableHistory
from discreet.tabulation.implied.slice_relations import SliceRelation, slice_relations
from discreet.tabulation.implied.slicings import Key, KeyedRows, column_of, keys_of, sliced_amounts, varies
from discreet.tabulation.options import TabulationOptions, summands_of

Dimensions = Sequence[tuple[str, ...]]
"""Each is a column, or several of which each subdivides the last."""
_FITTED_ROWS = 1_000_000


class SliceSearch(NamedTuple):
    """For relations among the slices of the `summed` column, which today's tables and `earlier` ones cut."""

    summed: str
    others: Mapping[str, Sequence[TableRequest]]
    """Further columns that are added up, and may be terms: each with today's tables of it."""
    person: str
    today: Sequence[TableRequest]
    earlier: Sequence[TableRequest]

    @property
    def columns(self) -> list[str]:
        return [self.summed, *self.others]

    @property
    def keys(self) -> list[Key]:
        """An earlier table's dimension counts only if it is `compared`, or some table has a condition on it."""
        keys = dict.fromkeys(key for each in (*self.today, *self.earlier) for key in keys_of(each))
        wanted = {
            *(name for each in self.compared for name in each.by),
            *(k.column for k in keys if isinstance(k, Condition)),
        }
        return [key for key in keys if column_of(key) in wanted - {self.person}]

    @property
    def compared(self) -> list[TableRequest]:
        """Today's, and the earlier ones that had other conditions. All the earlier ones if today has none."""
        today = {(), *(each.where for each in self.today)} if self.today else set()
        return [*self.today, *(each for each in self.earlier if each.where not in today)]


class FoundSlices(NamedTuple):
    by: tuple[str, ...]
    line: Integers
    place: Integers
    """For each class: its `line`, and the `place` of its slice among the relations' weights, or -1."""
    relations: Sequence[SliceRelation]


def slice_searches(
    dataset: Dataset, options: TabulationOptions, asked: Sequence[TableRequest], history: TableHistory
) -> Iterator[SliceSearch]:
    """Earlier tables count as far as today's input has their columns."""
    table, person, weight = dataset.table, dataset.repeated_person, dataset.unit.weight
    tables = {
        name: [each for each in asked if any(part.column == name for part in summands_of(each))]
        for name in table.columns
        if name != person and table.is_numeric(name)
    }
    tables = {name: each for name, each in tables.items() if each or measure_name(name, weight) in history.summed}
    for name, today in tables.items():
        releases = filter(None, history.summed.get(measure_name(name, weight), ()))
        earlier = [
            each.model_copy(update={"by": tuple(by for by in each.by if by in table.columns)})
            for release in releases
            for each in release.asked
            if all(Condition.parse(where).column in table.columns for where in each.where)
        ]
        related = {name}.union(*(each.terms for each in options.differences.values() if name in each.terms))
        others = {other: each for other, each in tables.items() if other not in related}
        is_asked = today or any(others.values())
        if person and is_asked and (search := SliceSearch(name, others, person, today, earlier)).keys:
            yield search


def find_slices(search: SliceSearch, rows: KeyedRows, options: TabulationOptions) -> list[FoundSlices]:
    """The relations among the slices of each dimension that varies among a person's rows.

    Unless one has three terms, each two dimensions are tried together as well.
    """
    sample = rows.sample(search.person, search.columns, _FITTED_ROWS)
    chains = sorted((tuple(own) for each in search.today for own in options.hierarchies(each)), key=len)
    chain_of = {name: each for each in chains for name in each}
    dimensions = dict.fromkeys(chain_of.get(name, (name,)) for name in map(column_of, rows.keys))
    varied = [each for each in dimensions if varies(sample, rows.numbered(rows.keys_on(each)))]
    found: list[FoundSlices] = []
    for count in (1, 2):
        if all(len(relation.terms) == 2 for each in found for relation in each.relations):
            tried = ((by, [each for each in varied if each not in by]) for by in combinations(varied, count))
            found += filter(None, (_in_finest_lines(search, rows, sample, *each) for each in tried))
    return found


def _in_finest_lines(
    search: SliceSearch, rows: KeyedRows, sample: pl.DataFrame, sliced: Dimensions, others: Dimensions
) -> FoundSlices | None:
    """A relation may hold only in a total over `others`, as over the dates on which a claim was paid."""
    by, keys = tuple(chain(*sliced)), {key for each in search.compared for key in keys_of(each)}
    number = np.where(rows.counted(by, [*search.today, *search.earlier]), rows.numbered(rows.keys_on(by)), -1)
    detail = rows.detail(by, search.compared)
    for summed_over in dict.fromkeys([(), *others, tuple(chain(*others))]):
        line = rows.numbered(keys.difference(rows.keys_on([*by, *summed_over])))
        wide = sliced_amounts(sample, line, number, detail)
        if wide and (relations := list(slice_relations(wide, len(line)))):
            place = np.full(len(number) + 1, -1)
            place[wide.slices] = np.arange(len(wide.slices))
            return FoundSlices(by, line, place[number], relations)
    return None
