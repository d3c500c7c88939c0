"""Which of a request's dimensions and conditions cut its summed columns into slices that follow from each other."""

from collections.abc import Mapping, Sequence
from itertools import chain, combinations
from typing import NamedTuple, Self

import polars as pl

from discreet.dataset.dataset import Dataset
from discreet.model.arrays import Integers
from discreet.model.conditions import Condition
from discreet.spec.statistics import TableRequest
from discreet.tabulation.earlier import measure_name
from discreet.tabulation.history import TableHistory
from discreet.tabulation.implied.slice_relations import SliceRelation, slice_relations
from discreet.tabulation.implied.slicings import Key, KeyedRows, Term, column_of, keys_of, sliced_amounts, varies
from discreet.tabulation.options import TabulationOptions, summands_of

Dimensions = Sequence[tuple[str, ...]]
"""Each is a column, or several of which each subdivides the last."""
_FITTED_ROWS = 1_000_000


class SliceSearch(NamedTuple):
    """For relations among the slices that today's tables and `earlier` ones cut. Both are by the column added up."""

    person: str
    today: Mapping[str, Sequence[TableRequest]]
    earlier: Mapping[str, Sequence[TableRequest]]

    @classmethod
    def of(cls, dataset: Dataset, asked: Sequence[TableRequest], history: TableHistory) -> Self | None:
        """None unless people have several rows. Earlier tables count as far as today's input has their columns."""
        table, person = dataset.table, dataset.repeated_person
        today, earlier = dict[str, Sequence[TableRequest]](), dict[str, Sequence[TableRequest]]()
        for name in (each for each in table.columns if person and each != person and table.is_numeric(each)):
            own = [each for each in asked if any(part.column == name for part in summands_of(each))]
            releases = filter(None, history.summed.get(measure_name(name, dataset.unit.weight), ()))
            before = [
                each.model_copy(update={"by": tuple(by for by in each.by if by in table.columns)})
                for release in releases
                for each in release.asked
                if all(Condition.parse(where).column in table.columns for where in each.where)
            ]
            if own or before:
                today[name], earlier[name] = own, before
        search = cls(person or "", today, earlier)
        return search if any(today.values()) and search.keys else None

    @property
    def keys(self) -> list[Key]:
        """An earlier table's dimension counts only if it is `compared`, or some table has a condition on it."""
        keys = dict.fromkeys(key for name in self.today for each in self.tables(name) for key in keys_of(each))
        wanted = {
            *(name for each in self.compared for name in each.by),
            *(k.column for k in keys if isinstance(k, Condition)),
        }
        return [key for key in keys if column_of(key) in wanted - {self.person}]

    @property
    def compared(self) -> list[TableRequest]:
        """Today's, and the earlier ones that had other conditions or added up another column."""
        found = []
        for name, today in self.today.items():
            wheres = {(), *(each.where for each in today)} if today else set()
            found += [*today, *(each for each in self.earlier[name] if each.where not in wheres)]
        return found

    def tables(self, column: str) -> list[TableRequest]:
        return [*self.today[column], *self.earlier[column]]


class FoundSlices(NamedTuple):
    by: tuple[str, ...]
    line: Integers
    """For each class."""
    terms: Sequence[Term]
    relations: Sequence[SliceRelation]


def find_slices(search: SliceSearch, rows: KeyedRows, options: TabulationOptions) -> list[FoundSlices]:
    """The relations among the slices of each dimension that varies among a person's rows.

    Unless one has three terms, each two dimensions are tried together as well.
    """
    sample = rows.sample(search.person, list(search.today), _FITTED_ROWS)
    today = chain(*search.today.values())
    chains = sorted((tuple(own) for each in today for own in options.hierarchies(each)), key=len)
    chain_of = {name: each for each in chains for name in each}
    dimensions = dict.fromkeys(chain_of.get(name, (name,)) for name in map(column_of, rows.keys))
    varied = [each for each in dimensions if varies(sample, rows.numbered(rows.keys_on(each)))]
    found: list[FoundSlices] = []
    for count in (1, 2):
        if all(len(relation.terms) == 2 for each in found for relation in each.relations):
            for by in combinations(varied, count):
                found += _in_finest_lines(search, rows, sample, by, [each for each in varied if each not in by])
    return found


def _in_finest_lines(
    search: SliceSearch, rows: KeyedRows, sample: pl.DataFrame, sliced: Dimensions, others: Dimensions
) -> list[FoundSlices]:
    """A relation may hold only in a total over `others`, as over the dates on which a claim was paid."""
    by, keys = tuple(chain(*sliced)), {key for each in search.compared for key in keys_of(each)}
    slicings = [rows.slicing(name, by, search.tables(name)) for name in search.today]
    for summed_over in dict.fromkeys([(), *others, tuple(chain(*others))]):
        line = rows.numbered(keys.difference(rows.keys_on([*by, *summed_over])))
        wide = sliced_amounts(sample, line, slicings)
        tried = (FoundSlices(by, line, each.terms, list(slice_relations(each, len(line)))) for each in wide)
        if found := [each for each in tried if each.relations]:
            return found
    return []
