"""For each shortfall, hide the cells on the cheapest way to make that change (Kelly, Golden and Assad, 1992)."""

import math
from collections.abc import Sequence
from functools import reduce

import highspy
import numpy as np
from scipy.sparse import csr_array, eye_array, hstack, vstack

from discreet.model.arrays import Flags, Floats
from discreet.model.errors import GuaranteeError
from discreet.model.progress import tick
from discreet.tabulation.layout import CrossTable, by_table, in_line
from discreet.tabulation.problem import SuppressionProblem
from discreet.tabulation.rules import row_hashes
from discreet.tabulation.shortfall import Shortfall

_MOVED = 1e-7
_BOX = 2000
"""The way is first sought among about so many cells, since a programme's time grows with the square of its size."""
_FAR = 0.2
"""The weight of a hidden cell, in choosing the box, for each dimension in which it is off the target's line."""


def with_detours(
    problem: SuppressionProblem, tables: Sequence[CrossTable], hidden: Flags, shortfalls: Sequence[Shortfall]
) -> Flags:
    """Of shortfalls with a cause in common only one is mended, since that mostly mends the others too."""
    hidden, moved = hidden.copy(), np.zeros(len(problem.can_rise), np.bool_)
    for shortfall in sorted(shortfalls, key=lambda each: (-abs(each.change), each.known_sum.nnz)):
        if moved[shortfall.known_sum.indices].any():
            continue
        tick()
        target = problem.targets.sums[[shortfall.target]]
        overlaps = problem.cells @ abs(target).toarray()[0] > 0
        helps = hidden * (problem.size / abs(shortfall.change)).clip(0.1, 1)
        boxes = map(_outside_box, tables, by_table(overlaps, tables), by_table(helps, tables))
        in_box = np.concatenate(list(boxes)) @ problem.cells == 0
        # A cell with hidden ones in all its lines nearly always serves, and among those the search is far shorter.
        is_crossed = np.concatenate([each.all(axis=0) for each in in_line(hidden, tables)])
        crossed = (~is_crossed & (np.diff(problem.cells.indptr) == 1)) @ problem.cells == 0
        tried = in_box & crossed, in_box, np.ones_like(in_box)
        found = (_cheapest(problem, hidden, shortfall, atoms) for atoms in tried)
        if (change := next((each for each in found if each is not None), None)) is None:
            raise GuaranteeError("No way was found to protect an unsafe cell, so nothing was written.")
        hidden |= np.abs(problem.cells @ change) > _MOVED
        moved[shortfall.known_sum.indices] = True
    return hidden


def _outside_box(table: CrossTable, overlaps: Flags, helps: Floats) -> Flags:
    """The finest cells but for a box of them: the target's own lines, and those with most hidden cells near it."""
    axes = range(len(table.shape))
    others = [tuple(other for other in axes if other != axis) for axis in axes]
    finest = [each.depth == each.depth.max() for each in table.dimensions]
    own = [overlaps.reshape(table.shape).any(axis=each) for each in others]
    nearness = reduce(np.multiply.outer, (np.where(each, 1, _FAR) for each in own), np.ones(()))
    side = max(table.shape, default=0)
    while side > 2 and math.prod(min(side, int(each.sum())) for each in finest) > _BOX:
        side -= 1
    chosen = []
    for axis in axes:
        score = (helps.reshape(table.shape) * nearness).sum(axis=others[axis])
        best = np.lexsort((-score, own[axis], ~finest[axis]))[: side - 1]
        chosen.append(own[axis] | np.isin(np.arange(len(score)), best))
    is_finest, is_chosen = (reduce(np.logical_and.outer, each, np.ones((), np.bool_)) for each in (finest, chosen))
    return np.ravel(is_finest & ~is_chosen)


def _cheapest(problem: SuppressionProblem, hidden: Flags, shortfall: Shortfall, allowed: Flags) -> Floats | None:
    """The change to each atom, in units of the shortfall, if there is one that moves only `allowed` atoms.

    The linear programme has a rise and a fall for each of those, and for each distinct sum of them that matters.
    """
    people, atoms = problem.contributors, np.flatnonzero(allowed & problem.can_rise & (shortfall.limits[1] > 0))
    count = len(atoms)
    sums = vstack([eye_array(count), problem.cells[:, atoms], problem.earlier[:, atoms]], format="csr")
    # Of two ways through as many cells, the one that spares the totals is taken.
    held = problem.cells @ people.people
    costs = np.r_[np.zeros(count), ~hidden * (1 + held / (held.max() or 1))]
    costs = np.r_[costs, np.where(problem.earlier_shown, np.inf, 0)]
    spare = np.concatenate([each @ people.size - problem.least(each) for each in (problem.cells, problem.earlier)])
    falls = np.r_[np.minimum(people.size, shortfall.limits[0])[atoms], spare.clip(min=0)] / abs(shortfall.change)
    _, first, alike = np.unique(row_hashes(sums), return_index=True, return_inverse=True)
    cost, fall = np.bincount(alike, costs), np.full(len(first), np.inf)
    np.minimum.at(fall, alike, falls)
    own, sums = alike[:count], sums[first]
    is_sum = (np.diff(sums.indptr) > 0) & ~np.isin(np.arange(len(first)), own)
    matters = is_sum & ((cost > 0) | (abs(sums) @ fall[own] > fall))
    kept, unit = np.r_[own, np.flatnonzero(matters)], eye_array(matters.sum() + 1, matters.sum())
    target = problem.targets.sums[[shortfall.target]][:, atoms]
    ties = csr_array(hstack([vstack([sums[matters], target]), -unit]))
    ties, ends = csr_array(hstack([ties, -ties])), np.r_[np.zeros(matters.sum()), np.sign(shortfall.change)]
    is_fixed = np.tile(np.isinf(cost[kept]), 2)
    most = np.where(is_fixed, 0, np.r_[np.full(len(kept), np.inf), fall[kept]])

    programme = highspy.Highs()
    programme.silent()
    programme.addVars(len(most), np.zeros(len(most)), most)
    programme.changeColsCost(len(most), np.arange(len(most)), np.where(is_fixed, 0, np.tile(cost[kept], 2)))
    programme.addRows(len(ends), ends, ends, ties.nnz, ties.indptr, ties.indices, ties.data)
    programme.run()
    if programme.getModelStatus() != highspy.HighsModelStatus.kOptimal:
        return None
    rise, fall = np.reshape(programme.getSolution().col_value, (2, -1))[:, :count]
    return np.bincount(atoms, rise - fall, len(allowed)).astype(np.float64)
