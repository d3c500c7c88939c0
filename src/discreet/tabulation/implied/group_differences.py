"""What is left of a column when each group of a table has its own terms for it, or the amounts drift from those."""

from collections.abc import Collection, Sequence

import numpy as np
import polars as pl

from discreet.dataset.dataset import Dataset
from discreet.model.arrays import Floats, Integers
from discreet.model.conditions import Condition
from discreet.model.recodings import ONE_LABEL
from discreet.tables.classes import CLASS, Classes, count_classes, with_class
from discreet.tables.contributions import people_far_apart, root_sums_of_squares, with_tests, without_small_amounts
from discreet.tables.differences import ColumnDifference, with_weighted_sum
from discreet.tables.sample import sample_people, shuffled
from discreet.tables.table import Table
from discreet.tabulation.atoms import refuse_size
from discreet.tabulation.fitting.group_fits import GroupedRows
from discreet.tabulation.fitting.group_relations import Rival, group_relations
from discreet.tabulation.fitting.linear import is_amount, usable
from discreet.tabulation.fitting.rates import OUTSTANDING, SMALL_CHANGE
from discreet.tabulation.options import TabulationOptions

_SAMPLED_ROWS = 1_000_000


def group_differences(
    dataset: Dataset,
    options: TabulationOptions,
    columns: Sequence[str],
    recalled: Collection[str],
    known: Sequence[ColumnDifference],
) -> tuple[Table, list[ColumnDifference]]:
    """The table with a column for what each relation expects, and those that add to the `known` ones.

    Each of today's `columns` is fitted to the later ones, and to those `recalled` from earlier tables. Its relation to
    one such column alone is left to `rescaled`, which also sees who has gone.
    """
    table, classes, groupings = _classes(dataset, options)
    rows = shuffled(sample_people(table.select([CLASS, *columns, *recalled]), _SAMPLED_ROWS, person=None, seed=0))
    amounts = {each.name: usable(each.to_numpy()) for each in rows.drop(CLASS).cast(pl.Float64)}
    amounts = {name: each for name, each in amounts.items() if is_amount(each)}
    groups, found = [GroupedRows.of(each[rows[CLASS].to_numpy()]) for each in groupings], list[ColumnDifference]()
    for place, whole in ((place, name) for place, name in enumerate(amounts) if name not in recalled):
        others = list(amounts)[place + 1 :]
        related = (each for each in known if {whole} <= each.weights.keys() <= {*rows.columns} and not each.per)
        rivals = [Rival(left_by(each, whole, rows), len(each.weights) - 2) for each in related]
        for each in group_relations(amounts[whole], [amounts[name] for name in others], groups, rivals):
            parts = [others[part] for part in each.parts]
            if not parts or {*parts} - {*recalled} or (len(parts) > 1 and not each.drift):
                weights = np.pad(each.weights, ((0, len(classes)), (0, 0)))[groupings[each.grouping]]
                table = with_weighted_sum(table, expected := f"__expected{len(found)}", [whole, *parts], weights)
                left = ColumnDifference({whole: 1, expected: -1}, 0, each.rounding, drift=each.drift)
                made_of = (*parts, *[None] * bool(weights[:, -1].any()))
                found.append(left._replace(slack=each.slack / (2 - each.slack), made_of=made_of))
    return table.with_same_rows(table.frame.drop(CLASS)), found


def beyond_drift(dataset: Dataset, classes: Classes, name: str, relation: ColumnDifference, k: int) -> Table:
    """With 0 in the column of what a `relation` leaves, for each amount that the drift of its class would hide.

    A class keeps them all if k of its people have changes that are too large for any drift.
    """
    table, weights = dataset.table, list(filter(None, [dataset.unit.weight]))
    has_few = people_far_apart(table, classes, list(relation.weights), SMALL_CHANGE, dataset.repeated_person) < k
    drift = relation.drift * root_sums_of_squares(table, classes, [next(iter(relation.weights)), *weights])
    return without_small_amounts(table, classes, [name, *weights], OUTSTANDING * drift * has_few)


def _classes(dataset: Dataset, options: TabulationOptions) -> tuple[Table, Classes, list[Integers]]:
    """With each row's class; and each class's group among all, by each column or condition, and in each table."""
    conditions = dict.fromkeys(each for request in options.tables for each in request.where)
    tests = {each: f"__where{place}" for place, each in enumerate(conditions)}
    table = with_tests(dataset.table, {name: Condition.parse(each) for each, name in tests.items()})
    keys = dataset.recodings(options.by) | dict.fromkeys(tests.values())
    classes = count_classes(table, keys or {table.columns[0]: ONE_LABEL})
    refuse_size(len(classes))
    cells = [(*request.by, *map(tests.__getitem__, request.where)) for request in options.tables]
    chosen = dict.fromkeys(tuple(name in each for name in classes.keys) for each in [(), *zip(keys), *cells])
    groupings = [np.unique(classes.codes * each, axis=0, return_inverse=True)[1] for each in chosen]
    return with_class(table, classes), classes, sorted(groupings, key=lambda each: each.max(initial=0))


def left_by(difference: ColumnDifference, whole: str, rows: pl.DataFrame) -> Floats:
    """What it leaves in each row, in units of the `whole` column."""
    terms = usable(rows[list(difference.weights)].cast(pl.Float64).to_numpy())
    return np.asarray((terms @ list(difference.weights.values()) - difference.usual) / difference.weights[whole])
