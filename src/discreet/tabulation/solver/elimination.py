"""Show cells one by one, and hide each that would let a reader solve for a target.

This is suppression by Gaussian elimination (Langsrud, Sparse computation of statistical tables, 2024), on the null
space: the ways in which atoms can change while every shown cell stays as it is. A sum's fingerprint is its product with
two random such changes. It is zero if the sum is known, and two fingerprints have the same slope if either sum gives
the other. A match by chance only hides a cell more, and one that rounding conceals is left to the audit.
"""

import numpy as np
from scipy.sparse import csr_array

from discreet.model.arrays import Flags, Floats, Integers
from discreet.model.kernels import kernel, step

_ZERO, _FAINT = 1e-10, 1e-7
"""What counts as nothing in a change, and in a fingerprint, which adds up many."""
_SLOPES, _BUCKETS, _KNOWN = 2**31, 2**20, -1
_STABLE = 0.1
"""A pivot is at least this share of the largest that was on offer."""

Sparse = tuple[Integers, Integers, Floats]
Change = tuple[Integers, Floats]
"""The atoms that it moves, in order, and by how much."""


def hidden_by_elimination(cells: csr_array, given: int, targets: csr_array, owner: Integers, alone: Flags) -> Flags:
    """`cells` are in the order in which to show them, and the first `given` are shown whatever follows.

    An `alone` target is known to its `owner`, who must not be able to solve for one that is not theirs.
    """

    def parts(sums: csr_array) -> Sparse:
        return sums.indptr.astype(np.int64), sums.indices.astype(np.int64), sums.data.astype(np.float64)

    draws = np.random.default_rng(0).normal(size=(cells.shape[1], 2)) @ np.array([1, 1j])
    return _eliminate(parts(cells), given, parts(csr_array(targets.T)), draws, targets @ draws, owner * 1, alone)


@step
def _slope(fingerprint: complex) -> int:
    first, second = abs(fingerprint.real), abs(fingerprint.imag)
    if first + second < _FAINT:
        return _KNOWN
    return 2 * int(first / (first + second) * _SLOPES) + int(fingerprint.real * fingerprint.imag < 0)


@step
def _added(one: Change, other: Change, times: float, number: int, holders: list[list[int]]) -> Change:
    """`one` plus `times` the `other`. `holders` learns of each atom gained."""
    (ours, amounts), (theirs, others) = one, other
    atoms, total = np.empty(len(ours) + len(theirs), np.int64), np.empty(len(ours) + len(theirs))
    at = to = size = 0
    while at < len(ours) or to < len(theirs):
        if to == len(theirs) or (at < len(ours) and ours[at] < theirs[to]):
            atom, amount = ours[at], amounts[at]
            at += 1
        else:
            atom, amount = theirs[to], others[to] * times
            to += 1
            if at < len(ours) and ours[at] == atom:
                amount += amounts[at]
                at += 1
            else:
                holders[atom].append(number)
        atoms[size], total[size] = atom, amount
        size += abs(amount) > _ZERO
    return atoms[:size], total[:size]


@step
def _effect(change: Change, cell: Integers, in_cell: Floats) -> float:
    atoms, amounts = change
    total = 0.0
    if 16 * len(cell) < len(atoms):
        for atom in cell:
            at = np.searchsorted(atoms, atom)
            total += amounts[at] * in_cell[atom] if at < len(atoms) and atoms[at] == atom else 0.0
    else:
        for at in range(len(atoms)):
            total += amounts[at] * in_cell[atoms[at]]
    return total


@step
def _discloses(
    moved: list[int], before: Integers, after: Integers, owner: Integers, alone: Flags, tally: Integers
) -> bool:
    """`tally` counts the slopes `after` by their last bits: of all targets, and of those that are alone."""
    for one in moved:
        if after[one] == _KNOWN != before[one]:
            return True
    for one in moved:
        if tally[int(not alone[one]), after[one] % _BUCKETS] > alone[one]:
            for other in range(len(after)):
                is_new = after[other] == after[one] and before[other] != before[one]
                if is_new and owner[one] != owner[other] and (alone[one] or alone[other]):
                    return True
    return False


@step
def _set_slope(slopes: Integers, target: int, slope: int, is_alone: bool, tally: Integers) -> None:
    for kind in range(1 + is_alone):
        tally[kind, slopes[target] % _BUCKETS] -= 1
        tally[kind, slope % _BUCKETS] += 1
    slopes[target] = slope


@kernel
def _eliminate(
    cells: Sparse, given: int, targets_of: Sparse, draws: Floats, prints: Floats, owner: Integers, alone: Flags
) -> Flags:
    basis = [(np.full(1, atom), np.ones(1)) for atom in range(len(draws))]
    holders = [[atom] for atom in range(len(draws))]
    after, tally = np.full(len(prints), _KNOWN), np.zeros((2, _BUCKETS), np.int32)
    for target in range(len(prints)):
        _set_slope(after, target, _slope(prints[target]), alone[target], tally)
    slopes, effect = after.copy(), np.zeros(len(prints))
    hidden, in_cell = np.zeros(len(cells[0]) - 1, np.bool_), np.zeros(len(draws))
    seen, seen_target = np.full(len(draws), -1), np.full(len(prints), -1)
    for cell in range(len(hidden)):
        atoms, fingerprint = cells[1][cells[0][cell] : cells[0][cell + 1]], 0j
        weights = cells[2][cells[0][cell] : cells[0][cell + 1]]
        for at in range(len(atoms)):
            fingerprint += draws[atoms[at]] * weights[at]
        if _slope(fingerprint) == _KNOWN:
            continue

        # The changes that this cell would rule out. The shortest goes, and is used to mend the others.
        changing, largest, pivot, pivot_sum = [(0, 0.0)][:0], _FAINT / _STABLE, -1, 0.0
        for at in range(len(atoms)):
            in_cell[atoms[at]] = weights[at]
        for atom in atoms:
            for number in holders[atom]:
                if seen[number] != cell:
                    seen[number], total = cell, _effect(basis[number], atoms, in_cell)
                    if abs(total) > _ZERO:
                        changing.append((number, total))
                        largest = max(largest, abs(total))
        for atom in atoms:
            in_cell[atom] = 0
        for number, total in changing:
            if abs(total) >= _STABLE * largest and (pivot < 0 or len(basis[number][0]) < len(basis[pivot][0])):
                pivot, pivot_sum = number, total
        if pivot < 0:
            continue
        (changed, amounts), shift = basis[pivot], -fingerprint / pivot_sum

        moved = [0][:0]
        for at in range(len(changed)):
            for entry in range(targets_of[0][changed[at]], targets_of[0][changed[at] + 1]):
                target = targets_of[1][entry]
                if seen_target[target] != cell:
                    seen_target[target], effect[target] = cell, 0.0
                    moved.append(target)
                effect[target] += targets_of[2][entry] * amounts[at]
        moved = [target for target in moved if abs(effect[target]) > _ZERO]
        for target in moved:
            _set_slope(after, target, _slope(prints[target] + shift * effect[target]), alone[target], tally)
        if cell >= given and _discloses(moved, slopes, after, owner, alone, tally):
            hidden[cell] = True
            for target in moved:
                _set_slope(after, target, slopes[target], alone[target], tally)
            continue

        for target in moved:
            prints[target], slopes[target] = prints[target] + shift * effect[target], after[target]
        for at in range(len(changed)):
            draws[changed[at]] += shift * amounts[at]
        for number, total in changing:
            if number != pivot:
                basis[number] = _added(basis[number], basis[pivot], -total / pivot_sum, number, holders)
        basis[pivot] = changed[:0].copy(), amounts[:0].copy()
    return hidden
