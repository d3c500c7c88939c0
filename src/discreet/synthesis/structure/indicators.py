"""Groups of yes-or-no columns of which no row has two set, as when a category is one-hot encoded."""

from collections.abc import Iterator, Mapping

import numpy as np
import polars as pl

from discreet.model.wording import listed
from discreet.synthesis.columns.raw import RawColumn
from discreet.synthesis.columns.variable import Encoded, Variable
from discreet.synthesis.people import People
from discreet.synthesis.rules import Clause, NoneOf, Rule
from discreet.synthesis.structure.patterns import MOST_EXCEPTIONS, Pattern, is_rule

_ROWS_READ = 50_000
_FEWEST_COLUMNS = 3
"""Two are kept apart by an implication."""
_MOST_NAMED = 4


def find_one_hot_groups(
    raw: list[RawColumn], columns: Mapping[str, Variable], table: Mapping[str, Encoded], people: People
) -> Iterator[tuple[list[Rule], Pattern]]:
    """`raw` is in the table's order, in which a group stands side by side, and `columns` in visit order."""
    flags = [column for column in raw if _is_flag(column)]
    if len(flags) < _FEWEST_COLUMNS:
        return
    is_set = np.array([column.codes[:_ROWS_READ] == _set_code(column) for column in flags])
    share = people.share[:_ROWS_READ]
    counts, both = is_set @ share, (is_set * share.astype(np.float32)) @ is_set.T.astype(np.float32)
    is_apart = both <= np.minimum(np.minimum.outer(counts, counts) // 10, MOST_EXCEPTIONS)
    waiting = list(range(len(flags)))
    while waiting:
        group = [waiting.pop(0)]
        for other in np.array(waiting, np.int64)[is_apart[group[0], waiting]].tolist():
            if is_apart[other, group].all() and both[other, group].sum() <= min(counts[other] // 10, MOST_EXCEPTIONS):
                group.append(other)
        if len(group) < _FEWEST_COLUMNS:
            continue
        set_in_row, chances = is_set[group].sum(axis=0), (counts[group] / share.sum()).clip(max=1 - 1e-9)
        none = float(np.prod(1 - chances))
        several = 1 - none * (1 + (chances / (1 - chances)).sum())
        if not is_rule(share[set_in_row > 1].sum(), several * share.sum()):
            continue
        waiting = [index for index in waiting if index not in group]
        is_filled = np.all([~np.isnan(flags[index].values[:_ROWS_READ]) for index in group], axis=0)
        is_complete = is_rule(share[is_filled & (set_in_row == 0)].sum(), none * share[is_filled].sum())
        members = {flags[index].name: flags[index] for index in group}
        clauses = [_is_set(members[name], columns[name], table[name]) for name in columns if name in members]
        if rules := _rules([clause for clause in clauses if clause], is_complete=is_complete):
            names = list(members)
            shown = (
                listed(names) if len(names) <= _MOST_NAMED else f"the {len(names)} columns {names[0]} to {names[-1]}"
            )
            text = f"{'Exactly' if is_complete else 'At most'} one of {shown} is set."
            yield rules, Pattern("one-hot", tuple(names), text)


def _is_flag(column: RawColumn) -> bool:
    """It has two values, apart from those of a few people."""
    return len(column.distinct) >= 2 >= column.variety


def _set_code(column: RawColumn) -> int:
    """1 or true; of two labels, the rarer."""
    usual, rarer = np.argsort(-column.holders, kind="stable")[:2].tolist()
    return int(rarer if column.kind == "category" and column.dtype != pl.Boolean else max(usual, rarer))


def _is_set(column: RawColumn, variable: Variable, rows: Encoded) -> Clause | None:
    """None if too few people hold either value for it to be drawn."""
    value = float(rows.values[np.argmax(column.codes == _set_code(column))])
    can_vary = variable.encoding.size == 2 and value in variable.cell_values
    return Clause(column.name, "in", (value,), if_missing=False) if can_vary else None


def _rules(clauses: list[Clause], *, is_complete: bool) -> list[Rule]:
    rules = [Rule((~clause, NoneOf(tuple(clauses[:index])))) for index, clause in enumerate(clauses) if index]
    if is_complete and rules:
        rules.append(Rule(tuple(Clause(clause.column, "in", clause.values) for clause in clauses)))
    return rules
