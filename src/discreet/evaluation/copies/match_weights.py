"""How much likelier two rows' values are if one was copied from the other than if they are two people's.

These are the match weights of record linkage (Fellegi and Sunter), with each agreement weighed by how few people hold
the value. Between unrelated rows the ratio has a mean of about 1, so a weight of w has a chance of at most exp(-w).
"""

from typing import NamedTuple

import numpy as np
from scipy.special import entr, gammaln

from discreet.evaluation.columns import MISSING, Array, Rows
from discreet.evaluation.comparison import Comparison
from discreet.evaluation.copies.grids import spacing
from discreet.model.kernels import kernel, step

BELOW, UP_TO = 0, 1

# What a copy is assumed to do with each value. These shares set the power only: the real table sets the false alarms.
_KEPT_LABEL, _KEPT_NUMBER, _REPLACED = 0.9, 0.6, 0.1
_NUDGED = 0.3 / 8
"""The other numbers move in rank, by anything from a hair to the whole range: about 8 powers of e."""

_REACHES = (0.0003, 0.001, 0.003, 0.01, 0.02)
"""Shares of the people that may lie between a number and its copy. Any wider, and people of one type match."""

_DETERMINED = 0.5
_STANDARD_ERRORS = 1.9
"""A block of columns that four people fill in must count as one, and a sign test of four pairs reaches 2."""
_COLUMNS_A_PRODUCT = 16
"""The ratios of so many can be multiplied without overflow."""
_ROWS_TURNED = 16
"""So many rows of codes stay in the processor's first cache while their columns are filled in."""
_CELLS_PROBED = 8_000_000
_MOST_PAIRS_PROBED = 2_000


class MatchModel(NamedTuple):
    """A value is coded by two counts: the real people with a lower one, and those with it or a lower one.

    Rows of codes are arrays of rows by those two by columns.
    """

    codes: Array
    """Of each column's distinct values, one column after another."""
    starts: Array
    """Where each column's start."""
    missing: Array
    """For each column, what is added to both counts of a missing value: more than any count."""
    is_category: Array
    one_person: Array
    """For each column, the share that one holder of a value makes up."""
    lone_value: Array
    """For each column, the chance that a new person has a given value that just one real person holds."""
    parents: Array
    """The column that all but determines each, or -1. Agreeing on both is hardly more than agreeing on the parent."""
    children: Array
    """The columns that have a parent, each before its parent."""


def fit_match_model(comparison: Comparison) -> MatchModel:
    columns, real = list(comparison.columns.values()), comparison.real
    holders = [comparison.count_holders(column.codes[real], real, len(column.distinct)) for column in columns]
    totals, codes = np.array([each.sum() for each in holders]), []
    for column, held in zip(columns, holders, strict=True):
        up_to = np.cumsum(held) + (column.distinct == MISSING) * (held.sum() + 1)
        codes.append(np.column_stack([up_to - held, up_to]).astype(np.int32))
    # Good and Turing's estimate, as if one more value were held twice.
    repeats = np.array([2 * ((each == 2).sum() + 1) / max((each == 1).sum(), 1) for each in holders])
    # A small table may have no ties by luck, where its grid shows that they are to be expected.
    for place, column in enumerate(columns):
        if column.kind != "category" and len(values := column.levels.values) > 1:
            repeats[place] = max(repeats[place], np.minimum(np.diff(values).min() / spacing(column), 1).mean())
    model = MatchModel(
        np.concatenate(codes),
        np.cumsum([0, *map(len, codes)]),
        totals.astype(np.int32) + 1,
        np.array([column.kind == "category" for column in columns]),
        1 / totals,
        np.minimum(repeats, 1) / totals,
        np.full(len(columns), -1),
        np.zeros(0, np.int64),
    )
    least_varied = np.argsort([entr(each[each > 0] / each.sum()).sum() for each in holders], kind="stable")
    parents = _find_parents(model, comparison, holders, least_varied[::-1])
    return model._replace(parents=parents, children=least_varied[parents[least_varied] >= 0])


def encode(model: MatchModel, comparison: Comparison, rows: Rows) -> Array:
    own = np.array([column.codes[rows] for column in comparison.columns.values()], np.uint32)
    codes = np.empty((own.shape[1], 2, len(own)), np.int32)
    _turn(model, own, codes)
    return codes


@kernel
def _turn(model: MatchModel, by_column: Array, codes: Array) -> None:
    table, starts = model.codes, model.starts
    for first in range(0, len(codes), _ROWS_TURNED):
        for column in range(len(by_column)):
            for place in range(first, min(first + _ROWS_TURNED, len(codes))):
                row = np.uint64(place)
                at = np.uint64(starts[column] + by_column[column, row])
                codes[row, BELOW, column], codes[row, UP_TO, column] = table[at, BELOW], table[at, UP_TO]


def _find_parents(model: MatchModel, comparison: Comparison, holders: list[Array], most_varied: Array) -> Array:
    """A column is determined if rows that are neighbours in its parent get most of the weight that copies would."""
    count, people, columns = len(holders), comparison.people, list(comparison.columns.values())
    probes = int(np.clip(_CELLS_PROBED // count**2, 100, _MOST_PAIRS_PROBED))
    parents, strength = np.full(count, -1), np.full(count, _DETERMINED)
    codes = encode(model, comparison, sample := comparison.sampled(comparison.real))

    def weight(rows: Array, others: Array) -> Array:
        return np.asarray(np.log(column_ratios(model, rows, others, False)))

    for place, parent in enumerate(most_varied[:-1]):
        # A value that most people hold, such as no claim, would drown what the others show.
        column, held = columns[parent], holders[parent]
        rows = np.flatnonzero(column.look_up(held < held.sum() / 2, sample))[: 50 * probes]
        rows = rows[np.argsort(column.codes[rows], kind="stable")]
        pairs = np.flatnonzero(people[rows[1:]] != people[rows[:-1]])
        if not len(pairs):
            continue
        pairs = pairs[:: 1 + len(pairs) // probes]
        strangers = (rows[pairs] + len(codes) // 2) % len(codes)
        own, neighbours, strangers = (codes.take(each, axis=0) for each in (rows[pairs], rows[pairs + 1], strangers))
        unrelated = weight(own, strangers)
        gains = weight(own, neighbours) - unrelated
        is_sure = gains.sum(axis=0) > _STANDARD_ERRORS * np.sqrt((gains**2).sum(axis=0))
        part = is_sure * gains.sum(axis=0) / np.maximum((weight(own, own) - unrelated).sum(axis=0), 1e-9)
        children = most_varied[place + 1 :]
        children = children[part[children] > strength[children]]
        parents[children], strength[children] = parent, part[children]
    return parents


@step
def _fill_ratios(model: MatchModel, row: Array, real: Array, is_real: bool, ratios: Array) -> None:
    _, _, missing, is_category, one_person, lone_value, parents, children = model
    for column in range(len(ratios)):  # with no branch, so that the processor takes several columns at once
        below, other_below = row[BELOW, column], real[BELOW, column]
        up_to, other_up_to = row[UP_TO, column], real[UP_TO, column]
        is_equal = (below == other_below) & (up_to == other_up_to)
        is_label, share, lone = is_category[column], one_person[column], lone_value[column]
        is_far = is_label | (max(below, other_below) >= missing[column])
        # A real row is judged as a synthetic one is: by the other people.
        people = np.int32(max(up_to, other_up_to) - min(below, other_below) - is_real)
        kept, nudged = _KEPT_LABEL if is_label else _KEPT_NUMBER, 0.0 if is_far else _NUDGED
        chance = lone if is_equal & (people < 2) else max(people, 1) * share
        ratio = _REPLACED + (kept if is_equal else nudged) / chance
        ratios[column] = 1.0 if is_equal & (ratio < 1) else ratio
    for column in children:
        if ratios[column] > 1:
            ratios[column] = max(1.0, ratios[column] / max(1.0, ratios[parents[column]]))


@kernel
def column_ratios(model: MatchModel, rows: Array, real: Array, are_real: bool) -> Array:
    """For each pair of a row and a real row, given as codes, each column's likelihood ratio."""
    ratios = np.empty((len(rows), rows.shape[2]))
    for pair in range(len(rows)):
        _fill_ratios(model, rows[pair], real[pair], are_real, ratios[pair])
    return ratios


def nearness(model: MatchModel, rows: Array, real: Array, are_real: bool) -> Array:
    """For each pair, minus the log of the chance that two people are this near in this many columns.

    A match weight pays in every column for not knowing what was done to it. This pays once, for the reach that suits
    the pair best, so it finds a copy in which every number was jittered or rounded.
    """
    held, is_equal = real[:, UP_TO] - real[:, BELOW], (rows == real).all(axis=1)
    spanned = np.maximum(rows[:, UP_TO], real[:, UP_TO]) - np.minimum(rows[:, BELOW], real[:, BELOW])
    is_far = model.is_category | (np.maximum(rows[:, BELOW], real[:, BELOW]) >= model.missing)
    between = np.where(is_equal, 0, np.where(is_far, 1, (spanned - held - are_real) * model.one_person))
    is_new = rows[:, UP_TO] - rows[:, BELOW] <= are_real
    # A number that nobody else holds is next to the values on both sides of it.
    share = np.maximum(held - are_real * is_equal, 1) * (1 + is_new) * model.one_person
    # Blanks come in blocks, and a label that nobody else holds may be made up: neither says anything.
    is_compared = (rows[:, BELOW] < model.missing) & ~(is_new & model.is_category)
    compared = is_compared.sum(axis=1)
    best, log_factorial = np.full(len(rows), -np.inf), gammaln(np.arange(len(model.parents) + 1) + 1)
    for reach in _REACHES:
        is_near = is_compared & (between <= reach)
        gains = -np.log(np.minimum(share + 2 * reach * ~is_far, 1)) * is_near
        gains = (gains - gains[:, model.parents] * (model.parents >= 0)).clip(0)
        near = is_near.sum(axis=1)
        choices = log_factorial[compared] - log_factorial[near] - log_factorial[compared - near]
        best = np.maximum(best, gains.sum(axis=1) - choices)
    return best


@step
def _log_product(ratios: Array) -> float:
    total, product = 0.0, 1.0
    for first in range(0, len(ratios), _COLUMNS_A_PRODUCT):
        part = 1.0
        for column in range(first, min(first + _COLUMNS_A_PRODUCT, len(ratios))):
            part *= ratios[np.uint64(column)]
        product *= part
        if not 1e-90 < product < 1e90:
            total, product = total + np.log(product), 1.0
    return float(total + np.log(product))


@kernel
def keep_best_matches(
    model: MatchModel, codes: tuple[Array, Array], real_rows: int, others: Array, best: tuple[Array, Array]
) -> None:
    """Weigh each row against the real rows in its column of `others`, and keep its best weight and its place there.

    `codes` are those of the rows, of which the first `real_rows` are real, and those of some real rows. Any number in
    `others` that is not of one of those is skipped.
    """
    asked, real = codes
    weights, turns = best
    ratios = np.empty(asked.shape[2])
    for row in range(len(asked)):
        for turn in range(len(others)):
            other = others[turn, row]
            if 0 <= other < len(real):
                _fill_ratios(model, asked[row], real[other], row < real_rows, ratios)
                weight = _log_product(ratios)
                if weight > weights[row]:
                    weights[row], turns[row] = weight, turn
