"""Every way in which the atoms can change while the shown cells stay as they are, by sparse row reduction."""

import heapq

import numpy as np
from scipy.sparse import csr_array

from discreet.model.arrays import Flags, Floats, Integers
from discreet.model.kernels import kernel, step

Rows = tuple[Integers, Integers, Floats]
"""A sparse matrix: where each row starts, and each entry's column and value."""

_ZERO = 1e-9
_STABLE = 0.3
"""A pivot is at least this share of its row's largest entry."""


def as_rows(matrix: csr_array) -> Rows:
    return matrix.indptr.astype(np.int64), matrix.indices.astype(np.int64), matrix.data.astype(np.float64)


def null_space(shown: csr_array, is_open: Flags, room: Floats) -> tuple[csr_array, Integers]:
    """A column for each free atom, with what every atom must do when that one rises by 1; and the free atoms.

    Those with most `room` are made to follow the others, so that a column can go far before it meets a bound.
    """
    equations = shown[:, is_open]
    lengths, atoms = np.diff(equations.indptr), np.flatnonzero(is_open)
    equations = equations[np.argsort(lengths, kind="stable")[(lengths == 0).sum() :]]
    pivots, reduced = _echelon(as_rows(equations), room[atoms])
    free = np.setdiff1d(np.arange(len(atoms)), pivots)
    order = np.r_[free, pivots[::-1]]
    starts, columns, values = _solved(reduced, np.argsort(order), len(free))
    rows = np.repeat(atoms[order], np.diff(starts))
    return csr_array((values, (rows, columns)), shape=(len(is_open), len(free))), atoms[free]


@step
def _with_room(columns: Integers, values: Floats, needed: int) -> tuple[Integers, Floats]:
    if needed <= len(columns):
        return columns, values
    return np.concatenate((columns, np.empty(needed, np.int64))), np.concatenate((values, np.empty(needed)))


@kernel
def _echelon(equations: Rows, room: Floats) -> tuple[Integers, Rows]:
    """For each equation that says something new: an atom, and that atom as a sum of those not yet chosen."""
    given, atoms, amounts = equations
    count, rank = len(room), 0
    work, seen, touched = np.zeros(count), np.full(count, -1), np.empty(count, np.int64)
    pivots, row_of, starts = np.empty(count, np.int64), np.full(count, -1), np.zeros(count + 1, np.int64)
    columns, values, uses = np.empty(0, np.int64), np.empty(0), np.ones(count)
    for equation in range(len(given) - 1):
        size, waiting, times = 0, [0][:0], 1.0
        some, weights = atoms[given[equation] : given[equation + 1]], amounts[given[equation] : given[equation + 1]]
        while True:
            for at in range(len(some)):
                atom = some[at]
                if seen[atom] != equation:
                    seen[atom], work[atom] = equation, 0.0
                    if row_of[atom] >= 0:
                        heapq.heappush(waiting, row_of[atom])
                    else:
                        touched[size] = atom
                        size += 1
                work[atom] += times * weights[at]
            while waiting and abs(work[pivots[waiting[0]]]) <= _ZERO:
                heapq.heappop(waiting)
            if not waiting:
                break
            row = heapq.heappop(waiting)
            times = work[pivots[row]]
            some, weights = columns[starts[row] : starts[row + 1]], values[starts[row] : starts[row + 1]]
        largest, best, pivot = _ZERO, -1.0, -1
        for atom in touched[:size]:
            largest = max(largest, abs(work[atom]))
        for atom in touched[:size]:
            appeal = abs(work[atom]) * room[atom] / uses[atom]
            if abs(work[atom]) > max(_STABLE * largest, _ZERO) and appeal > best:
                best, pivot = appeal, atom
        if pivot < 0:
            continue
        end = starts[rank]
        columns, values = _with_room(columns, values, end + size)
        for atom in touched[:size]:
            if atom != pivot and abs(work[atom]) > _ZERO:
                columns[end], values[end] = atom, -work[atom] / work[pivot]
                uses[atom] += 1
                end += 1
        pivots[rank], row_of[pivot], starts[rank + 1] = pivot, rank, end
        rank += 1
    return pivots[:rank], (starts[: rank + 1], columns, values)


@kernel
def _solved(reduced: Rows, place: Integers, free: int) -> Rows:
    """Each atom, at its `place`, as a sum of the free ones. Those come first, and then the pivots from the last."""
    given, atoms, amounts = reduced
    starts, columns, values = np.arange(len(place) + 1), np.arange(free), np.ones(free)
    work, seen, touched = np.zeros(free), np.full(free, -1), np.empty(free, np.int64)
    for own in range(free, len(place)):
        row, size, end = len(place) - 1 - own, 0, starts[own]
        for entry in range(given[row], given[row + 1]):
            for at in range(starts[place[atoms[entry]]], starts[place[atoms[entry]] + 1]):
                column = columns[at]
                if seen[column] != own:
                    seen[column], work[column], touched[size] = own, 0.0, column
                    size += 1
                work[column] += amounts[entry] * values[at]
        columns, values = _with_room(columns, values, end + size)
        for column in touched[:size]:
            if abs(work[column]) > _ZERO:
                columns[end], values[end] = column, work[column]
                end += 1
        starts[own + 1] = end
    return starts, columns[: starts[-1]], values[: starts[-1]]
