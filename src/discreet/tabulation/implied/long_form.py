"""Sums that a reader gets from slices of summed columns that follow from each other.

Incurred less paid less fees is the reserve, whether those are columns or rows. A balance, less the last
and the premiums, is the withdrawals. What such a relation leaves is made a column of its own.
"""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import islice

import numpy as np

from discreet.dataset.dataset import Dataset
from discreet.model.arrays import Floats
from discreet.model.conditions import Condition
from discreet.model.wording import listed
from discreet.spec.statistics import TableRequest
from discreet.tables.classes import CLASS
from discreet.tables.differences import ColumnDifference, with_shared_sum, with_weighted_sum
from discreet.tables.sample import sample_people
from discreet.tabulation.earlier import IMPLIED
from discreet.tabulation.history import TableHistory
from discreet.tabulation.implied.slice_relations import SliceRelation
from discreet.tabulation.implied.slice_search import FoundSlices, SliceSearch, find_slices
from discreet.tabulation.implied.slicings import KeyedRows, Term, column_of
from discreet.tabulation.options import RelatedSlices, TabulationOptions

_TRIED_ROWS = 50_000


def with_related_slices(
    dataset: Dataset, options: TabulationOptions, asked: Sequence[TableRequest], history: TableHistory
) -> tuple[Dataset, TabulationOptions]:
    """With a table, never written, of what each relation leaves in the lines of those `asked` for."""
    if not (search := SliceSearch.of(dataset, asked, history)):
        return dataset, options
    table = dataset.table.select(dict.fromkeys([search.person, *search.today, *map(column_of, search.keys)]))
    if table.row_count > _TRIED_ROWS:
        tried = table.with_rows(sample_people(table, _TRIED_ROWS, person=search.person, seed=0))
        if not find_slices(search, KeyedRows.of(dataset.with_table(tried), search.keys), options):
            return dataset, options
    rows = KeyedRows.of(dataset, search.keys)
    for found in (every := find_slices(search, rows, options)):
        today = {name: rows.counted(found.by, tables) for name, tables in search.today.items()}
        asked_for = {at for at, each in enumerate(found.terms) if (each.classes & today[each.column]).any()}
        for relation, lead in _with_leads(found.relations, asked_for):
            rows, options = _with_relation(search, rows, options, found, asked_for, relation, lead)
    return dataset.with_table(rows.table.with_same_rows(rows.table.frame.drop(CLASS))) if every else dataset, options


def _with_leads(relations: Sequence[SliceRelation], asked: set[int]) -> Iterator[tuple[SliceRelation, int]]:
    """Each with the term that is hidden for its sake: the largest that is `asked` for, and stands for no other.

    Two quarters' withdrawals would cancel the balance between them if that were all that either hid.
    """
    taken: dict[int, set[int]] = {}
    for relation in relations:
        own = {*relation.terms}
        leads = [each for each in relation.terms[np.argsort(-relation.sizes, kind="stable")] if each in asked]
        free = (each for each in leads if (other := taken.setdefault(each, own)) <= own or own <= other)
        yield from ((relation, each) for each in list(islice(free, 1)) or leads)


def _with_relation(
    search: SliceSearch,
    rows: KeyedRows,
    options: TabulationOptions,
    found: FoundSlices,
    asked: set[int],
    relation: SliceRelation,
    lead: int,
) -> tuple[KeyedRows, TabulationOptions]:
    by, line, table, summed = found.by, found.line, rows.table, found.terms[lead].column
    terms = {at: found.terms[at] for at in relation.terms}
    own, name = f"__sliced{len(options.sliced)}", f"{IMPLIED}{summed} by {listed(by)}"
    while name in options.differences:
        name += " again"

    def shared(column: str, multiples: Mapping[int, Floats | float], fixed: Floats | float = 0) -> str:
        """Add a column for the sum of these terms, and give its name."""
        nonlocal table
        weights = dict.fromkeys((each.column for each in terms.values()), np.zeros(len(line)))
        for at, multiple in multiples.items():
            weights[terms[at].column] = weights[terms[at].column] + multiple * terms[at].classes
        fixed = fixed * np.any([each.classes for each in terms.values()], axis=0)
        table = with_shared_sum(table, own + column, [*weights], search.person, line, np.c_[*weights.values(), fixed])
        return own + column

    def marked(column: str, some: Sequence[Term]) -> str:
        nonlocal table
        weights = np.c_[np.zeros(len(line)), np.any([each.classes for each in some], axis=0)]
        table = with_weighted_sum(table, own + column, [some[0].column], weights)
        return own + column

    whole = shared("whole", {relation.terms[0]: 1})
    expected = shared("expected", {at: relation.weights[line, at] for at in terms}, relation.weights[line, -1])
    parts, today = {name: relation.tolerance._replace(weights={whole: 1, expected: -1})}, defaultdict(list)
    for at, term in terms.items():
        if at in asked:
            today[term.column].append(term)
        else:
            parts[f"{name}, term {at}"] = ColumnDifference({shared(f"term{at}", {at: 1}): 1}, 0, 0)
    marks = {column: marked(f"terms{place}", some) for place, (column, some) in enumerate(today.items())}
    sliced = RelatedSlices(summed, by, [*parts], marks, marked("lead", [terms[lead]]))
    cells = dict.fromkeys(_lines_of(each, by) for each in search.today[summed])
    implied = [TableRequest(sum=(part,), by=dimensions, where=where) for part in parts for dimensions, where in cells]
    return rows._replace(table=table), replace(
        options,
        tables=[*options.tables, *implied],
        differences={**options.differences, **parts},
        sliced=[*options.sliced, sliced],
    )


def _lines_of(table: TableRequest, by: Sequence[str]) -> tuple[tuple[str, ...], tuple[str, ...]]:
    """Its dimensions and conditions, but for those on the columns that cut the slices."""
    where = tuple(each for each in table.where if Condition.parse(each).column not in by)
    return tuple(name for name in table.by if name not in by), where
