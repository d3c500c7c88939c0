"""One value that brings another with it: no cost without a claim, or an amount and its date missing together."""

from collections.abc import Collection, Iterator, Mapping
from functools import cache

import numpy as np

from discreet.model.arrays import Floats
from discreet.model.recodings import FEWEST_PEOPLE_TO_NAME
from discreet.synthesis.columns.variable import Encoded, Variable
from discreet.synthesis.people import People
from discreet.synthesis.rules import Clause, Rule, is_missing
from discreet.synthesis.structure.patterns import FEWEST_EXPECTED, MOST_EXCEPTIONS, Pattern, is_rule

_VALUES_TRIED = 4
_LEAST_SHARE = 0.02
_PRODUCTS = 2_000_000_000


def find_implications(
    columns: list[Variable], table: Mapping[str, Encoded], people: People, settled: Collection[frozenset[str]]
) -> Iterator[tuple[Rule, Pattern]]:
    """`settled` holds the pairs of columns whose values are already tied together in another way."""
    marks = [mark for column in columns for mark in _indicators(column, table[column.name], people)]
    if not marks:
        return
    rows = min(max(_PRODUCTS // len(marks) ** 2, 4_000), 50_000)
    first = {column.name: Encoded._make(each[:rows] for each in table[column.name]) for column in columns}
    # A missing value contradicts no other value, so it breaks only a rule about being missing.
    contraries = [~_lenient(mark) for mark in marks]
    holds, breaks = (cache(lambda index, of=clauses: of[index].holds(table)) for clauses in (marks, contraries))
    named = {column.name: column for column in columns}
    for cause, effect in _candidates(marks, contraries, first, people.share):
        when, then = marks[cause], marks[effect]
        pair, is_presence = frozenset((when.column, then.column)), not then.values
        if len(pair) == 1 or (pair in settled and not is_presence):
            continue
        if when.operator == "not in" and (then.operator == "not in" or not is_presence):
            continue  # a rule about being missing says the same, or most of it
        is_known = is_presence | ~np.isnan(table[then.column].values)
        expected = people.share[holds(cause) & is_known].sum() * breaks(effect)[is_known].mean()
        if is_rule(people.share[holds(cause) & breaks(effect)].sum(), expected):
            text = f"{_words(then, named[then.column])} wherever {_words(when, named[when.column])}."
            yield Rule((_lenient(then), ~when)), Pattern("implied", (when.column, then.column), text)


def _words(mark: Clause, column: Variable) -> str:
    if not mark.values:
        return f"{mark.column} is {'missing' if mark.operator == 'in' else 'given'}"
    shown = str(column.encoding.series("", np.array(mark.values))[0]).removesuffix(".0")
    return f"{mark.column} is {shown or 'blank'}"


def _indicators(column: Variable, rows: Encoded, people: People) -> Iterator[Clause]:
    fewest, absent = max(people.fewest, FEWEST_PEOPLE_TO_NAME), np.isnan(rows.values)
    if absent.any() and min(people.among(absent), people.among(~absent)) >= fewest:
        yield from (is_missing(column.name), ~is_missing(column.name))
    values = column.cell_values
    holders = people.holding(rows.cells, len(values)) * ~np.isnan(values)
    for cell in np.argsort(-holders, kind="stable")[:_VALUES_TRIED]:
        if len(values) > 1 and holders[cell] >= max(fewest, _LEAST_SHARE * people.count):
            yield Clause(column.name, "in", (values[cell],), if_missing=False)


def _lenient(clause: Clause) -> Clause:
    return Clause(clause.column, "in", clause.values) if clause.values else clause


def _candidates(
    marks: list[Clause], contraries: list[Clause], first: Mapping[str, Encoded], share: Floats
) -> list[list[int]]:
    """Pairs that the `first` rows do not refute. `share` has the part of its person that each of all the rows is."""
    holds, breaks = (np.array([each.holds(first) for each in clauses], np.float32) for clauses in (marks, contraries))
    holds *= share[: holds.shape[1]]
    expected = np.outer(holds.sum(axis=1), breaks.mean(axis=1))
    is_likely = holds @ breaks.T <= np.minimum(2 + expected / 4, MOST_EXCEPTIONS + expected / 50)
    return list(np.argwhere(is_likely & (expected * len(share) / holds.shape[1] >= FEWEST_EXPECTED / 4)).tolist())
