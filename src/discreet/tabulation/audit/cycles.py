"""Look for a short cycle of hidden cells, which rise and fall in turn and so leave every shown cell as it is.

Where much is hidden, nearly every target lies on one, and a greedy walk finds it far sooner than a programme would.
"""

import numpy as np
from numpy.random import Generator
from scipy.sparse import csr_array

from discreet.model.arrays import Flags, Floats, Integers
from discreet.model.kernels import kernel, step
from discreet.tabulation.audit.null_space import Rows, as_rows

_TRIES, _LONGEST, _CHOICES = 24, 40, 400
"""Walks for each aim, atoms in a walk, and atoms weighed for a step. A box in five dimensions has 32 corners."""


def short_cycles(
    shown: csr_array, room: Floats, is_known: Flags, aims: csr_array, wanted: Floats, held: csr_array, draws: Generator
) -> csr_array:
    """For each row of `aims`, a change that raises it by `wanted` and leaves its row of `held` alone; or no change.

    No atom falls by more than its `room`. Those that some reader knows are avoided where others will do.
    """
    sums = as_rows(shown), as_rows(csr_array(shown.T))
    atoms, amounts = _cycles(*sums, room, is_known, as_rows(aims), wanted, as_rows(held), draws)
    line, place = np.nonzero(amounts)
    return csr_array((amounts[line, place], (line, atoms[line, place])), shape=aims.shape)


@step
def _row(rows: Rows, number: int) -> Integers:
    return rows[1][rows[0][number] : rows[0][number + 1]]


@step
def _next_atom(
    choices: Integers,
    sign: int,
    cells_of: Rows,
    excess: Integers,
    barred: Integers,
    is_known: Flags,
    room: Floats,
    need: float,
    chance: float,
) -> int:
    """The atom whose move leaves the shown cells least wrong. Ties fall by chance."""
    best, least, first = -1, np.inf, int(chance * len(choices))
    for at in range(min(len(choices), _CHOICES)):
        atom = choices[(first + at) % len(choices)]
        if not barred[atom] and (sign > 0 or room[atom] >= need):
            cost = 0.5 * is_known[atom]
            for cell in _row(cells_of, atom):
                cost += 1 if excess[cell] * sign >= 0 else -1
            if cost < least:
                best, least = atom, cost
    return best


@kernel
def _cycles(
    shown: Rows, cells_of: Rows, room: Floats, is_known: Flags, aims: Rows, wanted: Floats, held: Rows, draws: Generator
) -> tuple[Integers, Floats]:
    atoms, amounts = np.zeros((len(wanted), _LONGEST), np.int64), np.zeros((len(wanted), _LONGEST))
    excess, barred = np.zeros(len(shown[0]) - 1, np.int64), np.zeros(len(room), np.int64)
    for aim in range(len(wanted)):
        own, path, need = _row(aims, aim), atoms[aim], wanted[aim]
        for atom in _row(held, aim):
            barred[atom] += 1
        for _ in range(_TRIES if len(own) else 0):
            first = int(draws.random() * len(own))
            atom, sign, length, wrong = own[first], 1 if aims[2][aims[0][aim] + first] > 0 else -1, 0, 0
            if barred[atom] or (sign < 0 and room[atom] < need):
                continue
            while atom >= 0 and length < _LONGEST:
                path[length], amounts[aim, length] = atom, sign * need
                length += 1
                barred[atom] += 1
                for cell in _row(cells_of, atom):
                    excess[cell] += sign
                # The wrong cell with fewest atoms is mended first, since it leaves least choice.
                wrong, fewest = -1, len(room) + 1
                for at in range(length):
                    for cell in _row(cells_of, path[at]):
                        if excess[cell] and shown[0][cell + 1] - shown[0][cell] < fewest:
                            wrong, fewest = cell, shown[0][cell + 1] - shown[0][cell]
                if wrong < 0:
                    break
                sign = -1 if excess[wrong] > 0 else 1
                atom = _next_atom(
                    _row(shown, wrong), sign, cells_of, excess, barred, is_known, room, need, draws.random()
                )
            for at in range(length):
                barred[path[at]] -= 1
                for cell in _row(cells_of, path[at]):
                    excess[cell] = 0
            if wrong < 0:
                break
            for at in range(length):
                amounts[aim, at] = 0
        for atom in _row(held, aim):
            barred[atom] -= 1
    return atoms, amounts
