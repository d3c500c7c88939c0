"""Sums that a reader gets from slices of one column that follow from each other.

Incurred less paid less fees is the reserve, whether those are columns or rows. It is made a column of its own.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import chain, combinations, compress
from typing import NamedTuple

import numpy as np
import polars as pl

from discreet.dataset.dataset import Dataset
from discreet.model.arrays import Flags, Floats, Integers
from discreet.model.conditions import Condition
from discreet.model.wording import listed
from discreet.spec.statistics import TableRequest
from discreet.tables.classes import CLASS
from discreet.tables.differences import ColumnDifference, with_shared_sum, with_weighted_sum
from discreet.tables.sample import sample_people
from discreet.tabulation.earlier import IMPLIED, measure_name
from discreet.tabulation.history import TableHistory
from discreet.tabulation.options import RelatedSlices, TabulationOptions, summands_of
from discreet.tabulation.slice_relations import SliceRelation, slice_relations
from discreet.tabulation.slicings import Key, KeyedRows, column_of, keys_of, sliced_amounts, varies

Dimensions = Sequence[tuple[str, ...]]
"""Each is a column, or several of which each subdivides the last."""
_TRIED_ROWS, _FITTED_ROWS = 50_000, 1_000_000


class _SliceSearch(NamedTuple):
    """For relations among the slices of the `summed` column, which today's tables and `earlier` ones cut."""

    summed: str
    others: Mapping[str, Sequence[TableRequest]]
    """Further columns that are added up, and may be terms: each with today's tables of it."""
    person: str
    today: Sequence[TableRequest]
    earlier: Sequence[TableRequest]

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


class _Found(NamedTuple):
    by: tuple[str, ...]
    line: Integers
    place: Integers
    """For each class: its `line`, and the `place` of its slice among the relations' weights, or -1."""
    relations: Sequence[SliceRelation]


def with_related_slices(
    dataset: Dataset, options: TabulationOptions, asked: Sequence[TableRequest], history: TableHistory
) -> tuple[Dataset, TabulationOptions]:
    """With a table, never written, of what each relation leaves in the lines of those `asked` for."""
    for search in _searches(dataset, options, asked, history):
        table = dataset.table.select(
            dict.fromkeys([search.person, search.summed, *search.others, *map(column_of, search.keys)])
        )
        tried = table.with_rows(sample_people(table, _TRIED_ROWS, person=search.person, seed=0))
        if _find(search, KeyedRows.of(dataset.with_table(tried), search.keys), options):
            rows = KeyedRows.of(dataset, search.keys)
            for found in _find(search, rows, options):
                for relation in found.relations:
                    rows, options = _with_relation(search, rows, options, found, relation)
            dataset = dataset.with_table(rows.table.with_same_rows(rows.table.frame.drop(CLASS)))
    return dataset, options


def _searches(
    dataset: Dataset, options: TabulationOptions, asked: Sequence[TableRequest], history: TableHistory
) -> Iterator[_SliceSearch]:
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
        if person and is_asked and (search := _SliceSearch(name, others, person, today, earlier)).keys:
            yield search


def _find(search: _SliceSearch, rows: KeyedRows, options: TabulationOptions) -> list[_Found]:
    """The relations among the slices of each dimension that varies among a person's rows.

    Unless one has three terms, each two dimensions are tried together as well.
    """
    sample = rows.sample(search.person, [search.summed, *search.others], _FITTED_ROWS)
    chains = sorted((tuple(own) for each in search.today for own in options.hierarchies(each)), key=len)
    chain_of = {name: each for each in chains for name in each}
    dimensions = dict.fromkeys(chain_of.get(name, (name,)) for name in map(column_of, rows.keys))
    varied = [each for each in dimensions if varies(sample, rows.numbered(rows.keys_on(each)))]
    found: list[_Found] = []
    for count in (1, 2):
        if all(len(relation.terms) == 2 for each in found for relation in each.relations):
            tried = ((by, [each for each in varied if each not in by]) for by in combinations(varied, count))
            found += filter(None, (_in_finest_lines(search, rows, sample, *each) for each in tried))
    return found


def _in_finest_lines(
    search: _SliceSearch, rows: KeyedRows, sample: pl.DataFrame, sliced: Dimensions, others: Dimensions
) -> _Found | None:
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
            return _Found(by, line, place[number], relations)
    return None


def _with_relation(
    search: _SliceSearch, rows: KeyedRows, options: TabulationOptions, found: _Found, relation: SliceRelation
) -> tuple[KeyedRows, TabulationOptions]:
    (by, line, place, _), (terms, weights, tolerance), table = found, relation, rows.table
    is_term, columns = np.isin(place, terms), np.arange(-1 - len(search.others), -1) % weights.shape[1]
    is_today, is_used = is_term & rows.counted(by, search.today), np.isin(columns, terms)
    asked = next((other for other in compress(search.others, is_used) if search.others[other]), None)
    if not (is_today.any() or asked):
        return rows, options
    own, name = f"__sliced{len(options.differences)}", f"{IMPLIED}{search.summed} by {listed(by)}"
    while name in options.differences:
        name += " again"

    def shared(column: str, multiples: Floats | Flags, fixed: Floats | float = 0) -> str:
        nonlocal table
        weights = np.c_[multiples, fixed * is_term].astype(np.float64)
        summed = [search.summed, *search.others][: weights.shape[1] - 1]
        table = with_shared_sum(table, own + column, summed, search.person, line, weights)
        return own + column

    def marked(column: str, classes: Flags) -> str:
        nonlocal table
        table = with_weighted_sum(table, own + column, [search.summed], np.c_[0.0 * classes, 1.0 * classes])
        return own + column

    whole = shared("whole", place == terms[0])
    multiples = np.c_[weights[line, place] * is_term, weights[:, columns][line] * is_used]
    parts = {name: tolerance._replace(weights={whole: 1, shared("expected", multiples, weights[line, -1]): -1})}
    if asked and not is_today.any():  # only that column's cells are left to hide
        own_parts = [*options.parts.get(asked, ()), name]
        tables, options = search.others[asked], replace(options, parts={**options.parts, asked: own_parts})
    else:
        for at in np.unique(place[is_term & ~is_today]):
            parts[f"{name}, term {at}"] = ColumnDifference({shared(f"term{at}", place == at): 1}, 0, 0)
        lead = place == place[is_today].min()
        sliced = RelatedSlices(search.summed, by, [*parts], whole, marked("terms", is_today), marked("lead", lead))
        tables, options = search.today, replace(options, sliced=[*options.sliced, sliced])
    cells = dict.fromkeys(_lines_of(each, by if is_today.any() else ()) for each in tables)
    implied = [TableRequest(sum=(part,), by=dimensions, where=where) for part in parts for dimensions, where in cells]
    options = replace(options, tables=[*options.tables, *implied], differences={**options.differences, **parts})
    return rows._replace(table=table), options


def _lines_of(table: TableRequest, by: Sequence[str]) -> tuple[tuple[str, ...], tuple[str, ...]]:
    """Its dimensions and conditions, but for those on the columns that cut the slices."""
    where = tuple(each for each in table.where if Condition.parse(each).column not in by)
    return tuple(name for name in table.by if name not in by), where
