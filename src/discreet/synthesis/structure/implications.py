"""One value that brings another with it: no cost without a claim, or an amount and its date missing together."""

from collections.abc import Collection, Iterator, Mapping
from typing import NamedTuple

import numpy as np

from discreet.model.arrays import Flags
from discreet.model.recodings import FEWEST_PEOPLE_TO_NAME
from discreet.synthesis.columns.variable import Encoded, Variable
from discreet.synthesis.people import People
from discreet.synthesis.rules import Clause, Rule, is_missing
from discreet.synthesis.structure.patterns import FEWEST_EXPECTED, MOST_EXCEPTIONS, Pattern, is_rule

_VALUES_TRIED = 4
_LEAST_SHARE = 0.02
_PRODUCTS = 2_000_000_000


class _Indicator(NamedTuple):
    clause: Clause
    words: str


def find_implications(
    columns: list[Variable], table: Mapping[str, Encoded], people: People, settled: Collection[frozenset[str]]
) -> Iterator[tuple[Rule, Pattern]]:
    """`settled` holds the pairs of columns whose values are already tied together in another way."""
    marks = [mark for column in columns for mark in _indicators(column, table[column.name], people)]
    if not marks:
        return
    holds = np.array([mark.clause.holds(table) for mark in marks])
    # A missing value contradicts no other value, so it breaks only a rule about being missing.
    breaks = np.array([(~_lenient(mark.clause)).holds(table) for mark in marks])
    for cause, effect in _candidates(holds, breaks):
        when, then = marks[cause], marks[effect]
        pair = frozenset((when.clause.column, then.clause.column))
        is_presence = not then.clause.values
        if len(pair) == 1 or (pair in settled and not is_presence):
            continue
        if when.clause.operator == "not in" and (then.clause.operator == "not in" or not is_presence):
            continue  # a rule about being missing says the same, or most of it
        is_known = is_presence | ~np.isnan(table[then.clause.column].values)
        expected = people.share[holds[cause] & is_known].sum() * breaks[effect][is_known].mean()
        if is_rule(people.share[holds[cause] & breaks[effect]].sum(), expected):
            text = f"{then.clause.column} {then.words} wherever {when.clause.column} {when.words}."
            pattern = Pattern("implied", (when.clause.column, then.clause.column), text)
            yield Rule((_lenient(then.clause), ~when.clause)), pattern


def _indicators(column: Variable, rows: Encoded, people: People) -> Iterator[_Indicator]:
    fewest, absent = max(people.fewest, FEWEST_PEOPLE_TO_NAME), np.isnan(rows.values)
    if absent.any() and min(people.among(absent), people.among(~absent)) >= fewest:
        yield _Indicator(is_missing(column.name), "is missing")
        yield _Indicator(~is_missing(column.name), "is given")
    values = column.cell_values
    holders = people.holding(rows.cells, len(values)) * ~np.isnan(values)
    for cell in np.argsort(-holders, kind="stable")[:_VALUES_TRIED]:
        if len(values) > 1 and holders[cell] >= max(fewest, _LEAST_SHARE * people.count):
            shown = str(column.encoding.series("", values[[cell]])[0]).removesuffix(".0")
            yield _Indicator(Clause(column.name, "in", (values[cell],), if_missing=False), f"is {shown or 'blank'}")


def _lenient(clause: Clause) -> Clause:
    return Clause(clause.column, "in", clause.values) if clause.values else clause


def _candidates(holds: Flags, breaks: Flags) -> list[list[int]]:
    """Pairs that the first rows do not refute."""
    rows = min(holds.shape[1], max(_PRODUCTS // len(holds) ** 2, 4_000), 50_000)
    broken = holds[:, :rows].astype(np.float32) @ breaks[:, :rows].astype(np.float32).T
    expected = np.outer(holds.mean(axis=1), breaks.mean(axis=1))
    is_likely = (broken <= np.minimum(2 + expected * rows / 4, MOST_EXCEPTIONS + expected * rows / 50)) & (
        expected * holds.shape[1] >= FEWEST_EXPECTED / 4
    )
    return list(np.argwhere(is_likely).tolist())
