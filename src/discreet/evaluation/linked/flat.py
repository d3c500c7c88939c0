"""The tests of whole people, for one flat table in which synthetic people have several rows."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from discreet.dataset.linked_rows import Columns
from discreet.dataset.nesting import nest
from discreet.dataset.times import find_time
from discreet.evaluation.columns import MISSING
from discreet.evaluation.comparison import Comparison, size
from discreet.evaluation.judging import Test
from discreet.evaluation.linked.attacks import Round, attack_histories
from discreet.evaluation.linked.persistence import measure_persistence
from discreet.evaluation.options import EvaluationOptions

_TICKS_IN_A_YEAR = 1e12


def history_tests(release: Comparison, folds: Sequence[Comparison], options: EvaluationOptions) -> list[Test]:
    """None if each synthetic row is a person of its own, since no history is then released."""
    if release.count_people(release.synthetic) == size(release.synthetic):
        return []
    time = find_time(_columns(release, release.train), release.people[release.train])

    def as_round(comparison: Comparison) -> Round:
        tables = comparison.train, comparison.holdout, comparison.synthetic
        return Round._make(nest(_columns(comparison, rows), comparison.people[rows], time) for rows in tables)

    released = as_round(release)
    rounds = [released if fold is release else as_round(fold) for fold in folds]
    return [
        measure_persistence(released.members, released.synthetic, options),
        *attack_histories(released, rounds, options),
    ]


def _columns(comparison: Comparison, rows: slice) -> Columns:
    columns = {}
    for name, column in comparison.columns.items():
        known = np.where(column.distinct == MISSING, np.nan, column.distinct)
        values = pl.Series(column.look_up(known, rows), nan_to_null=True)
        if column.kind == "category":
            values = values.cast(pl.Int64).cast(pl.String)
        elif column.kind == "date":
            values = (values * _TICKS_IN_A_YEAR).cast(pl.Int64).cast(pl.Datetime)
        columns[name] = values
    return columns
