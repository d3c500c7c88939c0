"""Cells that would tell a sensitive value of a whole group, though they may hold many people."""

from collections.abc import Iterator

import numpy as np
from scipy.sparse import csr_array

from discreet.model.arrays import Flags, Integers
from discreet.tabulation.layout import Layer
from discreet.tabulation.options import CellRules
from discreet.tabulation.rules import CellFacts, Contributors, Targets


def telling_groups(
    layer: Layer, dimension: int, people: Integers, rules: CellRules
) -> Iterator[tuple[Integers, Flags]]:
    """Cells whose group, their total along the dimension, is small; or is, if that is sensitive, all in one of them.

    One person who differs knows that the rest are alike. The empty cells are among those found, as they tell as much.
    """
    total = layer.table.totals_along(dimension)
    is_part, group = total != np.arange(len(total)), people[total]
    yield total, is_part & (group > 0) & (group < rules.k)
    if dimension in layer.sensitive:
        yield total, is_part & np.isin(total, total[is_part & (people > 0) & (people >= group - 1)])


def telling_condition(
    layer: Layer, cells: csr_array, rest: csr_array, targets: Targets, people: Contributors, rules: CellRules
) -> Flags:
    """The cells that would tell who meets a sensitive condition, to a reader who knows the size of their group.

    `rest` is the part of each group that does not meet it. Protection intervals are set in place.
    """
    meet, others, group = (people.facts(each, 1).people for each in (cells, rest, cells + rest))
    uncommon = meet if 2 * meet[-1] <= group[-1] else others
    telling = (group > 0) & ((group < rules.k) | (uncommon >= np.maximum(group - 1, 1)))
    leaves_few = layer.counts_rows & (others > 0) & (others < rules.k) & ~telling
    targets.up[leaves_few] = targets.down[leaves_few] = people.least_doubt(rules)
    targets.either[leaves_few] = people.is_count
    return np.asarray(telling | leaves_few)


def shared_values(layer: Layer, facts: CellFacts, targets: Targets, people: Contributors, rules: CellRules) -> Flags:
    """The cells that would tell a group's sensitive value. Their protection intervals are widened in place."""
    shared = np.zeros(layer.table.size, np.bool_)
    for dimension in layer.sensitive:
        for total, telling in telling_groups(layer, dimension, facts.people, rules):
            shared |= telling
            targets.up[telling] = np.maximum(targets.up, rules.p_percent / 100 * facts.size[total])[telling]
        # A reader who sees the whole group hidden may guess why, and must then not be able to tell which value it is.
        lines = np.unravel_index(np.arange(layer.table.size), layer.table.shape)[dimension]
        overall = np.moveaxis(facts.people.reshape(layer.table.shape), dimension, -1).reshape(-1, lines.max() + 1)[-1]
        is_whole = shared & (facts.people >= np.maximum(facts.people[total] - 1, rules.k)) & (lines < lines.max())
        is_whole &= 2 * overall[lines] <= overall[-1]
        least = targets.sums @ (people.people > 0) if people.is_count else 0
        targets.down[is_whole] = np.maximum(targets.down, facts.size - least)[is_whole]
    return shared
