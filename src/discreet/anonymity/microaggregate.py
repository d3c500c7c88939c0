"""Microaggregation: numbers are replaced by the means of small clusters, none of which one or two people dominate."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import polars as pl

from discreet.anonymity.allocation import Grouping, GroupingProblem
from discreet.anonymity.constraints import ClassConstraints, size_constraint
from discreet.anonymity.options import PrivacyModel
from discreet.anonymity.units import Units
from discreet.model.arrays import Flags, Floats, Integers, turns
from discreet.model.errors import InputError
from discreet.model.recodings import SUPPRESSED, Bands
from discreet.tables.averaging import distinct_points, with_replacement
from discreet.tables.classes import CLASS, renumbered
from discreet.tables.people import person_codes
from discreet.tables.recode import as_text
from discreet.tables.suppression import GROUP, ROWS
from discreet.tables.table import Table

PRESENCE = Bands((math.inf,))
"""One band for every number. Until its means are taken, all that a key shows is whether it is missing."""
FEWEST_IN_A_MEAN = 3
"""Of two people, each could work out the other's value."""

_DIGITS = 7
_MOST_FROM_ONE, _MOST_FROM_TWO = 0.6, 0.85
"""The (n, k) dominance rules of statistics offices, at usual levels."""
_ROUNDS_OF_DILUTION = 3
"""A dominated cluster takes in 1, 2 and then 4 neighbours. More would blur many values for the sake of one."""
_CLUSTERS_IN_A_BLOCK = 4


def average_column(table: Table, column: str, person: str | None, k: int) -> tuple[Table, int]:
    """One column, across the whole table, which stays a column of numbers; and how many values were capped."""
    records = distinct_points(table, [column, *filter(None, [person])]).drop_nulls(column)
    if records.is_empty():
        return table, 0
    alike = np.zeros(len(records), np.int64)
    units, numbers, first = (
        _units(records, person, alike),
        _numbers(records, [column]),
        records[column].is_first_distinct(),
    )
    clusters = _clusters(alike, numbers, units, size_constraint(max(k, FEWEST_IN_A_MEAN), 1))
    means, capped = _means(clusters, numbers[:, 0], units)
    replaced = pl.Series(means[clusters]).filter(first)
    return with_replacement(table, records.filter(first).select(column), column, replaced), capped


def average_keys(problem: GroupingProblem, done: Grouping, columns: Sequence[str], model: PrivacyModel) -> Grouping:
    """Split each group into clusters of near records, so that the means cost no further suppression."""
    records = distinct_points(done.grouped(), [GROUP, *columns, CLASS, *filter(None, [problem.person])])
    units = _units(records, problem.person, records[CLASS].to_numpy().astype(np.int64))
    groups = records[GROUP].to_numpy().astype(np.int64)
    shown = done.labels.select(pl.col(name).ne(SUPPRESSED).fill_null(False) for name in columns).to_numpy()[groups]
    numbers = np.where(shown, _numbers(records, columns), 0)
    clusters = _clusters(groups, numbers, units, problem.constraints(model))
    first, sizes = np.unique(clusters, return_index=True)[1], np.bincount(clusters, units.rows).astype(np.int64)
    labels, bits, capped = done.labels[groups[first]], done.bits.copy(), 0
    for name, column, is_shown in zip(columns, numbers.T, shown[first].T, strict=True):
        means, lowered = _means(clusters, column, units)
        texts = pl.Series(map(as_text, means.tolist()), dtype=pl.String)
        labels = labels.with_columns(texts.zip_with(pl.Series(is_shown), labels[name]).alias(name))
        bits[labels.columns.index(name)] += _bits_explained(column, means[clusters], units.rows * is_shown[clusters])
        capped += lowered
    points = records.select(GROUP, *(pl.col(name) for name in columns))
    distinct = points.select(pl.struct(pl.all()).is_first_distinct()).to_series()
    numbered = pl.Series(clusters, dtype=pl.Int32).filter(distinct)
    table = with_replacement(done.grouped(), points.filter(distinct), GROUP, numbered)
    return replace(done, labels=labels, sizes=sizes, grouped=lambda: table, bits=bits, capped=capped)


def _bits_explained(numbers: Floats, means: Floats, rows: Integers) -> float:
    """Half the log of the variance over the squared error, as for a normal variable."""
    spread = rows @ (numbers - rows @ numbers / max(rows.sum(), 1)) ** 2
    error = float(rows @ (numbers - means) ** 2)
    return 0.5 * math.log2(max(1, float(spread) / (error or 1e-300)))


def _numbers(records: pl.DataFrame, columns: Sequence[str]) -> Floats:
    numbers = np.column_stack([records[name].cast(pl.Float64).fill_null(0).to_numpy() for name in columns])
    for name in np.array(columns)[np.isinf(numbers).any(axis=0)]:
        raise InputError(f'"{name}" holds an infinite number, which has no mean. Correct it, or leave it empty.')
    return numbers


def _units(records: pl.DataFrame, person: str | None, source: Integers) -> Units:
    units = Units.of_rows(source, records[ROWS].to_numpy())
    if person is None:
        return units
    people = person_codes(records, person)
    mass = units.rows / np.bincount(people, units.rows)[people]
    return units._replace(people=np.ones_like(units.rows), person=people, mass=mass)


def _means(clusters: Integers, numbers: Floats, units: Units) -> tuple[Floats, int]:
    """A mean times its count is a total. Where that would give a value away, all are capped at the third person's."""
    third = _largest_three(clusters, np.abs(numbers), units, summed=False)[:, 2]
    cap = np.where(_dominated(clusters, numbers, units), third, np.inf)[clusters]
    means = np.bincount(clusters, numbers.clip(-cap, cap) * units.rows) / np.bincount(clusters, units.rows)
    return pl.Series(means).round_sig_figs(_DIGITS).to_numpy(), int(units.rows @ (np.abs(numbers) > cap))


def _dominated(clusters: Integers, numbers: Floats, units: Units) -> Flags:
    amounts = np.abs(numbers) * units.rows
    largest, totals = (
        _largest_three(clusters, amounts / units.people, units, summed=True),
        np.bincount(clusters, amounts),
    )
    dominated: Flags = (largest[:, 0] > _MOST_FROM_ONE * totals) | (
        largest[:, :2].sum(axis=1) > _MOST_FROM_TWO * totals
    )
    return dominated


def _largest_three(clusters: Integers, amounts: Floats, units: Units, *, summed: bool) -> Floats:
    """By cluster, those of its three largest people: their sums, or else their single largest amounts."""
    held = pl.DataFrame({"cluster": clusters, "person": units.person, "amount": amounts, "people": units.people})
    each = held.group_by("cluster", "person").agg(pl.sum("amount") if summed else pl.max("amount"), pl.max("people"))
    each = each.sort("cluster", "amount", descending=[False, True])
    owner, amount = (np.repeat(each[name].to_numpy(), each["people"].clip(0, 3)) for name in ("cluster", "amount"))
    largest, place = np.zeros((clusters.max() + 1, 3)), turns(owner)
    largest[owner[place < 3], place[place < 3]] = amount[place < 3]
    return largest


def _clusters(groups: Integers, numbers: Floats, units: Units, constraints: ClassConstraints) -> Integers:
    """Order each block of near records on the column in which it spreads most, and cut where the error is least."""
    from discreet.anonymity.least_squares import best_cuts

    spread = numbers.std(axis=0)
    scaled = (numbers - numbers.mean(axis=0)) / np.where(spread > 0, spread, 1)
    blocks = _blocks(groups, scaled, units, constraints.k) if numbers.shape[1] > 1 else renumbered(groups)
    along = scaled[np.arange(len(groups)), _widest(blocks, scaled, units.rows)[blocks]]
    order = np.lexsort((*numbers.T, along, blocks))
    opens = np.diff(blocks[order], prepend=-1) != 0
    may_cut = opens | (numbers[order] != numbers[np.roll(order, 1)]).any(axis=1)
    cuts = best_cuts(scaled[order], may_cut, np.flatnonzero(np.r_[opens, True]), units.at(order), constraints.k)
    return _merged(cuts, groups[order], numbers[order], units.at(order), constraints)[np.argsort(order)]


def _merged(cuts: Flags, groups: Integers, numbers: Floats, units: Units, constraints: ClassConstraints) -> Integers:
    """Each cluster that is unsafe or dominated takes in ever more neighbours, towards the middle of its group."""
    from discreet.anonymity.judging import SAFE, judge_each

    turn = 0
    while True:
        clusters, starts = cuts.cumsum() - 1, np.flatnonzero(cuts)
        order = np.lexsort((units.person, clusters))
        failing = judge_each(order, np.r_[starts, len(cuts)], units, constraints) != SAFE
        for column in numbers.T if turn < _ROUNDS_OF_DILUTION else ():
            failing |= _dominated(clusters, column, units)
        first, end = (np.searchsorted(groups[starts], groups[starts], side) for side in ("left", "right"))
        place = np.flatnonzero(failing & (end - first > 1))
        if not len(place):
            return np.asarray(clusters)
        goes_up = 2 * place < first[place] + end[place] - 1
        low = np.where(goes_up, place, np.maximum(place - 2**turn, first[place]))
        high = np.where(goes_up, np.minimum(place + 2**turn, end[place] - 1), place)
        joined = (
            np.bincount(low + 1, minlength=len(starts) + 1) - np.bincount(high + 1, minlength=len(starts) + 1)
        ).cumsum()
        cuts[starts[joined[:-1] > 0]], turn = False, turn + 1


def _blocks(groups: Integers, scaled: Floats, units: Units, k: int) -> Integers:
    """Cut each group in two on its widest column, and so on until a few clusters would fill each block."""
    ranks = np.column_stack([np.unique(column, return_inverse=True)[1] for column in scaled.T])
    blocks, active = renumbered(groups), np.arange(len(groups))
    while len(active):
        within, upper = renumbered(blocks[active]), np.zeros(len(groups), np.int64)
        column = _widest(within, scaled[active], units.rows[active])[within]
        upper[active] = _upper_part(within, ranks[active, column], scaled[active, column], units.people[active], k)
        blocks, active = renumbered(2 * blocks + upper), active[(np.bincount(within, upper[active]) > 0)[within]]
    return blocks


def _widest(clusters: Integers, scaled: Floats, rows: Integers) -> Integers:
    sizes = np.bincount(clusters, rows)
    gaps = (column - (np.bincount(clusters, column * rows) / sizes)[clusters] for column in scaled.T)
    widest: Integers = np.argmax([np.bincount(clusters, rows * gap**2).round(9) for gap in gaps], axis=0)
    return widest


def _upper_part(blocks: Integers, ranks: Integers, numbers: Floats, people: Integers, k: int) -> Flags:
    """Cut between two values where that removes most squared error, and leaves k people on each side."""
    span = int(ranks.max()) + 1
    points, point = np.unique(blocks * span + ranks, return_inverse=True)
    owner = points // span

    def sides(amounts: Floats | Integers) -> tuple[Floats, Floats]:
        held, totals = np.bincount(point, amounts), np.bincount(blocks, amounts)
        below = held.cumsum() - held - (totals.cumsum() - totals)[owner]
        return below, totals[owner] - below

    (few, many), (low, high) = sides(people), sides(numbers * people)
    allowed = (few >= k) & (many >= k) & (few + many >= _CLUSTERS_IN_A_BLOCK * k)
    explained = np.where(allowed, low**2 / few.clip(1) + high**2 / many.clip(1), -1).round(9)
    best = np.lexsort((-explained, owner))[np.searchsorted(owner, np.arange(owner[-1] + 1))]
    upper: Flags = point >= np.where(allowed[best], best, len(points))[blocks]
    return upper
