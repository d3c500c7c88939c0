"""Sums that a reader gets from slices of one column that follow from each other.

Incurred less paid less fees is the reserve, whether those are columns or rows. It is made a column of its own.
"""

from collections.abc import Sequence
from dataclasses import replace
from itertools import compress

import numpy as np

from discreet.dataset.dataset import Dataset
from discreet.model.arrays import Flags, Floats
from discreet.model.conditions import Condition
from discreet.model.wording import listed
from discreet.spec.statistics import TableRequest
from discreet.tables.classes import CLASS
from discreet.tables.differences import ColumnDifference, with_shared_sum, with_weighted_sum
from discreet.tables.sample import sample_people
from discreet.tabulation.earlier import IMPLIED
from discreet.tabulation.history import TableHistory
from discreet.tabulation.implied.slice_relations import SliceRelation
from discreet.tabulation.implied.slice_search import FoundSlices, SliceSearch, find_slices, slice_searches
from discreet.tabulation.implied.slicings import KeyedRows, column_of
from discreet.tabulation.options import RelatedSlices, TabulationOptions

_TRIED_ROWS = 50_000


def with_related_slices(
    dataset: Dataset, options: TabulationOptions, asked: Sequence[TableRequest], history: TableHistory
) -> tuple[Dataset, TabulationOptions]:
    """With a table, never written, of what each relation leaves in the lines of those `asked` for."""
    for search in slice_searches(dataset, options, asked, history):
        table = dataset.table.select(dict.fromkeys([search.person, *search.columns, *map(column_of, search.keys)]))
        tried = table.with_rows(sample_people(table, _TRIED_ROWS, person=search.person, seed=0))
        if find_slices(search, KeyedRows.of(dataset.with_table(tried), search.keys), options):
            rows = KeyedRows.of(dataset, search.keys)
            for found in find_slices(search, rows, options):
                for relation in found.relations:
                    rows, options = _with_relation(search, rows, options, found, relation)
            dataset = dataset.with_table(rows.table.with_same_rows(rows.table.frame.drop(CLASS)))
    return dataset, options


def _with_relation(
    search: SliceSearch, rows: KeyedRows, options: TabulationOptions, found: FoundSlices, relation: SliceRelation
) -> tuple[KeyedRows, TabulationOptions]:
    (by, line, place, _), (terms, weights, tolerance), table = found, relation, rows.table
    is_term, others = np.isin(place, terms), place.max() + 1 + np.arange(len(search.others))
    is_today, is_used = is_term & rows.counted(by, search.today), np.isin(others, terms)
    asked = next((other for other in compress(search.others, is_used) if search.others[other]), None)
    if not (is_today.any() or asked):
        return rows, options
    own, name = f"__sliced{len(options.differences)}", f"{IMPLIED}{search.summed} by {listed(by)}"
    while name in options.differences:
        name += " again"

    def shared(column: str, multiples: Floats | Flags, fixed: Floats | float = 0) -> str:
        nonlocal table
        weights = np.c_[multiples, fixed * is_term].astype(np.float64)
        columns = search.columns[: weights.shape[1] - 1]
        table = with_shared_sum(table, own + column, columns, search.person, line, weights)
        return own + column

    def marked(column: str, classes: Flags) -> str:
        nonlocal table
        table = with_weighted_sum(table, own + column, [search.summed], np.c_[0.0 * classes, 1.0 * classes])
        return own + column

    whole = shared("whole", place == terms[0])
    multiples = np.c_[weights[line, place] * is_term, weights[:, others][line] * is_used]
    parts = {name: tolerance._replace(weights={whole: 1, shared("expected", multiples, weights[line, -1]): -1})}
    if asked and not is_today.any():  # only that column's cells are left to hide
        options = replace(options, parts={**options.parts, asked: [*options.parts.get(asked, ()), name]})
        cells = dict.fromkeys((each.by, each.where) for each in search.others[asked])
    else:
        for at in np.unique(place[is_term & ~is_today]):
            parts[f"{name}, term {at}"] = ColumnDifference({shared(f"term{at}", place == at): 1}, 0, 0)
        lead = place == place[is_today].min()
        sliced = RelatedSlices(search.summed, by, [*parts], whole, marked("terms", is_today), marked("lead", lead))
        options = replace(options, sliced=[*options.sliced, sliced])
        cells = dict.fromkeys(_lines_of(each, by) for each in search.today)
    implied = [TableRequest(sum=(part,), by=dimensions, where=where) for part in parts for dimensions, where in cells]
    options = replace(options, tables=[*options.tables, *implied], differences={**options.differences, **parts})
    return rows._replace(table=table), options


def _lines_of(table: TableRequest, by: Sequence[str]) -> tuple[tuple[str, ...], tuple[str, ...]]:
    """Its dimensions and conditions, but for those on the columns that cut the slices."""
    where = tuple(each for each in table.where if Condition.parse(each).column not in by)
    return tuple(name for name in table.by if name not in by), where
