"""Each person's first rows side by side, as one wide row, in which a copy shows even if every number was moved."""

import math
from collections.abc import Sequence

import numpy as np

from discreet.dataset.linked_rows import LinkedRows
from discreet.evaluation.columns import MISSING, AlignedColumn, Array
from discreet.evaluation.comparison import Comparison, stacked
from discreet.evaluation.copies.rows import MatchSearch
from discreet.evaluation.judging import Test
from discreet.evaluation.linked.tokens import stack_tables
from discreet.evaluation.options import EvaluationOptions
from discreet.evaluation.privacy.controls import real_rows_mixed_in
from discreet.evaluation.privacy.outcomes import AttackContext
from discreet.model.arrays import Flags, turns
from discreet.model.checks import Claim

_MOST_ROWS, _MOST_COLUMNS = 6, 150
_FEWEST_WITH_A_ROW = 0.03
"""A later row gets no columns if a smaller share of the people have one."""


def altered_histories(sides: Sequence[LinkedRows], options: EvaluationOptions) -> Test:
    """`sides` are the members, the others and the synthetic people."""
    context = AttackContext(_side_by_side(sides), options)
    measured = MatchSearch.of(context).near_matches()
    return Test(
        "Altered histories",
        "singling out",
        measured,
        claim=Claim(
            "no history is too like a real person's to be chance", "a history is too like a real person's to be chance"
        ),
        counts_matches=True,
        sentence="Members whom a synthetic history matches {subject}: {value}, where chance gives up to {reference}.",
        remedy="Draw every person afresh. Never pass a real history through, even with its dates and amounts moved.",
        if_empty="There are too few people to see how nearly their histories match each other.",
        control=MatchSearch.of(real_rows_mixed_in(context)).near_matches() if measured else None,
    )


def _side_by_side(sides: Sequence[LinkedRows]) -> Comparison:
    tables, columns = stack_tables(sides[:2], sides[2]), {}
    depth = min(_MOST_ROWS, math.ceil(_MOST_COLUMNS / sum(len(table.columns) for table in tables.values())))
    starts = np.cumsum([0, *(side.people for side in sides)])
    for name, table in tables.items():
        person = np.concatenate([side.person(name) + start for side, start in zip(sides, starts, strict=False)])
        turn = turns(person)
        places = [np.flatnonzero(turn == place) for place in range(depth)]
        for label, column in table.columns.items():
            news = _what_is_new(column, turn > 0)
            for place, rows in enumerate(each for each in places if len(each) >= _FEWEST_WITH_A_ROW * starts[3]):
                values = np.full(starts[3], MISSING)
                values[person[rows]] = news[rows]
                columns[f"{label} {place}"] = AlignedColumn.of(label, column.kind, values, starts[2])
    return Comparison(columns, {}, np.arange(starts[3]), *stacked(*(side.people for side in sides)))


def _what_is_new(column: AlignedColumn, is_later: Flags) -> Array:
    """What follows from the row before must not count again. So a repeat is blank, and a slow number is its step."""
    values = column.values()
    if column.kind != "category":
        known = np.where(values == MISSING, np.nan, values)
        steps = np.diff(known, prepend=np.nan)
        has_step = is_later & ~np.isnan(steps)
        if has_step.any() and np.median(np.abs(steps[has_step])) < np.nanmedian(np.abs(known - np.nanmedian(known))):
            return np.where(has_step, steps.round(9) + 0.0, np.where(is_later, MISSING, values))
    return np.where(is_later & (values == np.roll(values, 1)), MISSING, values)
