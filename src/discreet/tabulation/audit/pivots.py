"""The simplex method on a dense tableau, whose line i says how every row moves when the row `active[i]` rises by 1."""

import numpy as np
from scipy.linalg.blas import dgemm

from discreet.model.arrays import Floats, Integers
from discreet.model.kernels import kernel, step

ZERO = 1e-9
_LEAST_PIVOT = 1e-7
_AT_ONCE = 24
"""Pivots are put off and applied together, as one product of matrices. One by one they would wait on memory."""


def climb(
    tableau: Floats, active: Integers, value: Floats, limits: Floats, gains: Floats, lacking: float, slack: float
) -> float:
    """Raise a sum by `lacking`, and return what is still lacking, or NaN if the steps go round. All changes in place.

    `gains` says what each line adds to the sum, and `limits` how far each row may fall and rise, give or take `slack`.
    """
    edges, times = np.empty((_AT_ONCE, tableau.shape[1])), np.empty((_AT_ONCE, len(tableau)))
    for _ in range(10 + 4 * len(tableau)):
        lengths = np.vecdot(tableau, tableau)
        lacking, made = _pivots(tableau, active, value, limits, gains, lengths, edges, times, lacking, slack)
        if made:
            dgemm(-1.0, edges[:made].T, times[:made].T, 1.0, tableau.T, trans_b=True, overwrite_c=True)
        if made < _AT_ONCE:
            return lacking
    return np.nan


@step
def _room(limits: Floats, value: Floats, row: int, rate: float) -> float:
    return max(limits[1, row] - value[row] if rate > 0 else limits[0, row] + value[row], 0.0)


@step
def _blocking(edge: Floats, limits: Floats, value: Floats, sign: float, most: float, slack: float) -> tuple[int, float]:
    """The row that stops a move along `edge`, and how far that is. Of near ties, the largest pivot (Harris, 1973)."""
    furthest = most
    for row in range(len(edge)):
        room = _room(limits, value, row, sign * edge[row]) + slack
        if room < furthest * abs(edge[row]) and abs(edge[row]) > _LEAST_PIVOT:
            furthest = room / abs(edge[row])
    leaving, largest = -1, _LEAST_PIVOT
    for row in range(len(edge) if furthest < most else 0):
        room = _room(limits, value, row, sign * edge[row])
        if room <= furthest * abs(edge[row]) and abs(edge[row]) > largest:
            leaving, largest, most = row, abs(edge[row]), room / abs(edge[row])
    return leaving, most


@kernel
def _pivots(
    tableau: Floats,
    active: Integers,
    value: Floats,
    limits: Floats,
    gains: Floats,
    lengths: Floats,
    edges: Floats,
    times: Floats,
    lacking: float,
    slack: float,
) -> tuple[float, int]:
    """Follow the steepest edges. The true tableau is `tableau`, less `times` the `edges` of the pivots made so far."""
    lines, rows = tableau.shape
    for made in range(len(edges)):
        entering, best = -1, 0.0
        for line in range(lines):
            gain = gains[line]
            if abs(gain) > ZERO and gain**2 > best * lengths[line] and _room(limits, value, active[line], gain) > slack:
                entering, best = line, gain**2 / lengths[line]
        if entering < 0 or lacking <= 0:
            return lacking, made
        edge, gain = edges[made], gains[entering]
        for row in range(rows):
            edge[row] = tableau[entering, row]
        for earlier in range(made):
            share, other = times[earlier, entering], edges[earlier]
            for row in range(rows):
                edge[row] -= share * other[row]
        leaving, distance = _blocking(edge, limits, value, np.sign(gain), lacking / abs(gain), slack)
        for row in range(rows):
            value[row] += np.sign(gain) * distance * edge[row]
        if leaving < 0:
            return 0.0, made
        lacking, pivot, length = lacking - distance * abs(gain), edge[leaving], np.dot(edge, edge)
        for line in range(lines):
            crossing = tableau[line, leaving]
            for earlier in range(made):
                crossing -= times[earlier, line] * edges[earlier, leaving]
            times[made, line] = share = (crossing - (line == entering)) / pivot
            gains[line] -= share * gain
            lengths[line] = max(lengths[line], share**2 * length)
        active[entering], lengths[entering] = leaving, length / pivot**2
    return lacking, len(edges)
