"""Order between columns: an end that is never before its start, and a band that follows its number."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import replace
from itertools import pairwise

import numpy as np

from discreet.model.arrays import Floats, Integers, distinct, stable_order, turns
from discreet.model.rounding import round_numbers
from discreet.synthesis.bins import Bins
from discreet.synthesis.columns.raw import RawColumn, start_of_day
from discreet.synthesis.columns.variable import Encoded, Variable
from discreet.synthesis.people import People
from discreet.synthesis.rules import Clause, Rule
from discreet.synthesis.structure.patterns import MOST_EXCEPTIONS, Pattern, is_rule

_ROWS_READ = 2_000
_GLANCE = 128
"""So few rows already rule out nearly every pair."""
_MOST_BANDS = 30


def find_orderings(columns: list[RawColumn], people: People) -> Iterator[tuple[Rule, Pattern]]:
    columns = [column for column in columns if column.kind != "category" and column.variety > 2]
    yield from _orderings(columns, people, by_day=False)
    dates = [column for column in columns if column.kind == "date"]
    if len({column.has_whole_days for column in dates}) > 1:
        yield from _orderings([replace(each, values=start_of_day(each.values)) for each in dates], people, by_day=True)


def _orderings(columns: list[RawColumn], people: People, *, by_day: bool) -> Iterator[tuple[Rule, Pattern]]:
    """A date and a moment are compared `by_day`, and no other pair is."""
    values = np.array([column.values[:_ROWS_READ] for column in columns])
    strangers = np.roll(values, values.shape[-1] // 2, axis=-1)
    kinds, share = np.array([column.kind for column in columns]), people.share[:_ROWS_READ]
    for low, own in zip(columns, values, strict=True):
        glance = (own[:_GLANCE] > values[:, :_GLANCE]) @ share[:_GLANCE]
        left = np.flatnonzero((glance <= _GLANCE // 16) & (kinds == low.kind))
        broken, by_chance = ((own > others[left]) @ share for others in (values, strangers))
        for other in left[(broken <= MOST_EXCEPTIONS) & (by_chance > 10 * broken)]:
            if (high := columns[other]) is low or by_day != (low.has_whole_days != high.has_whole_days):
                continue
            # Rows in which both are equal, such as two zeros, would make any small number look bounded by a large one.
            apart = (low.values < high.values) | (low.values > high.values)
            expected = people.share[apart] @ (low.values[apart] > np.roll(high.values[apart], apart.sum() // 2))
            exceptions = people.share[low.values > high.values].sum()
            if is_rule(exceptions, float(expected)) and expected > people.share @ apart / 100:
                is_strict = people.are_few(low.values == high.values)
                words = "before" if low.kind in ("date", "time") else "below"
                pattern = Pattern("ordered", (low.name, high.name), f"{high.name} is never {words} {low.name}.")
                yield Rule((Clause(high.name, ">" if is_strict else ">=", other=low.name, by_day=by_day),)), pattern


def find_bands(
    columns: list[Variable], table: Mapping[str, Encoded], people: People
) -> Iterator[tuple[list[Rule], Pattern]]:
    bands = [column for column in columns if 1 < column.encoding.size <= _MOST_BANDS]
    rows = stable_order(turns(people.person))[:_ROWS_READ]  # as few of each person as will do
    labels, sizes = np.array([table[b.name].bins[rows] for b in bands]), np.array([b.encoding.size for b in bands])
    for number in columns:
        if number.is_category or not bands:
            continue
        values = table[number.name].values[rows]
        order = np.argsort(values)[: np.count_nonzero(~np.isnan(values))]
        # An exception, in the order of the numbers, changes the band twice.
        left = np.flatnonzero(_changes(labels.take(order[:_GLANCE], axis=1), sizes) < sizes + _GLANCE // 16)
        changes = _changes(labels[left].take(order, axis=1), sizes[left])
        for band in (bands[index] for index in left[(changes > 0) & (changes < sizes[left] + 2 * MOST_EXCEPTIONS)]):
            if band is not number and (rules := _band_rules(band, number.name, table, people)):
                yield rules, Pattern("banded", (band.name, number.name), f"{band.name} is a band of {number.name}.")


def _changes(labels: Bins, sizes: Integers) -> Integers:
    """How often each row of `labels` goes from one value to another. Missing is no value."""
    before, after = labels[:, :-1], labels[:, 1:]
    return np.asarray(np.count_nonzero((before != after) & (np.maximum(before, after) < sizes[:, None]), axis=1))


def _band_rules(band: Variable, number: str, table: Mapping[str, Encoded], people: People) -> list[Rule]:
    values, labels = table[number].values, table[band.name].values
    held = [(np.sort(values[(labels == label) & ~np.isnan(values)]), label) for label in band.cell_values]
    held = sorted((each for each in held if len(each[0])), key=lambda each: each[0][len(each[0]) // 2])
    rules = []
    for index, ((lower, _), (upper, _)) in enumerate(pairwise(held), 1):
        if not (is_lower := _below_the_cut(number, lower, upper)):
            return []
        for clause, side in ((is_lower, held[:index]), (replace(~is_lower, if_missing=True), held[index:])):
            rules.append(Rule((clause, Clause(band.name, "not in", tuple(label for _, label in side)))))
    broken = people.share[~np.all([rule.holds(table) for rule in rules], axis=0)].sum() if rules else np.inf
    outside_the_largest = sum(sizes := [len(each) for each, _ in held]) - max(sizes, default=0)
    return rules if is_rule(broken, outside_the_largest * people.share.mean()) else []


def _below_the_cut(number: str, lower: Floats, upper: Floats) -> Clause | None:
    """The cut that misplaces fewest of two bands' rising values: a round one, rather than somebody's value."""
    values = distinct(np.concatenate([lower, upper]))
    misplaced = np.searchsorted(upper, values, side="right") - np.searchsorted(lower, values, side="right")
    if (at := int(misplaced.argmin())) == len(values) - 1:
        return None
    low, high = float(values[at]), float(values[at + 1])
    cut = next(round_numbers(low, math.nextafter(high, math.inf), (low + high) / 2, (10,)), low)
    return Clause(number, "<" if cut == high else "<=", (cut,))
