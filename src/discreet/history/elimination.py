"""Search the span of several files' classes for sums that leave few people over, by sparse Gaussian elimination.

Each step cancels the largest atoms that are left, so the sums that remain touch ever fewer people. Once every atom of
k people has gone, they span all the sums that leave fewer than k over. Finding the sparsest of those is NP-hard; going
on in the same order is the usual greedy search, and for two files it is Kruskal's.
"""

from collections.abc import Iterator

import numpy as np
from scipy.sparse import coo_array, csc_array, eye_array, hstack

from discreet.history.memberships import ROUNDING, Memberships, positive
from discreet.model.arrays import Floats, Integers
from discreet.model.progress import tick

MOST_COVER = 8
"""Times k. So many people on one side of a sum hide the other side, whatever their values."""
_MOST_FILL, _ALWAYS_ROOM = 3, 100_000
"""Once the matrix has grown this many times, and past this many entries, the densest sums are given up."""


def sparse_sums(people: Memberships, k: int, *, of_classes: bool) -> Iterator[csc_array]:
    """Sums of whole files and then, if asked, of classes. Each column holds the classes' coefficients."""
    count = len(people.file)
    files = csc_array((np.ones(count), (np.arange(count), people.file)))
    for start in [files] * (len(people.files) > 2) + [eye_array(count, format="csc")] * of_classes:
        # Cancelling newcomers and leavers last finds the differences that leave many of one and few of the other.
        is_shared = positive(people.rows @ start).sum(axis=1) > 1
        for weights in (people.sizes * is_shared, people.sizes):
            if found := list(_eliminate(people, start, weights, k)):
                yield hstack(found, format="csc")


def _eliminate(people: Memberships, sums: csc_array, weights: Floats, k: int) -> Iterator[csc_array]:
    totals = csc_array(people.rows @ sums)
    room = max(_MOST_FILL * totals.nnz, _ALWAYS_ROOM)
    while True:
        tick()
        entries = np.diff(totals.indptr)
        order = np.argsort(entries, kind="stable")
        kept = np.sort(order[(entries[order].cumsum() <= room) & (weights @ abs(totals) > 0)[order]])
        if len(kept) < 2:
            return
        step = _step(totals := totals[:, kept], *_pivots(totals, weights, k))
        totals, sums = _rounded(totals @ step), _rounded(sums[:, kept] @ step)
        lighter = np.minimum(people.sizes @ positive(totals), people.sizes @ positive(-totals))
        if (is_new := (np.diff(step.indptr) > 1) & (lighter < MOST_COVER * k)).any():
            yield sums[:, is_new]


def _pivots(totals: csc_array, weights: Floats, k: int) -> tuple[Integers, Integers]:
    """Heavy atoms, each with the lightest sum in which it is heaviest. No chosen sum holds another's atom."""
    probe = np.random.default_rng(0).random(totals.shape[1])
    alike = np.unique(np.abs(totals @ probe).round(9), return_inverse=True)[1]
    together = np.bincount(alike, weights)[alike]  # atoms that no sum parts any more weigh as one
    by_weight = np.argsort(together, kind="stable")
    heaviest = np.maximum.reduceat(np.argsort(by_weight)[totals.indices], totals.indptr[:-1])
    columns = np.lexsort((weights @ abs(totals), -heaviest))
    columns = columns[np.sort(np.unique(heaviest[columns], return_index=True)[1])]
    atoms = by_weight[heaviest[columns]]
    is_heavy = together[atoms] >= min(k, together[atoms[0]] / 2)
    atoms, columns = atoms[is_heavy], columns[is_heavy]
    one, other = totals[:, columns].tocsr()[atoms].nonzero()
    clashes = np.maximum(one, other)[one != other]
    return np.delete(atoms, clashes), np.delete(columns, clashes)


def _step(totals: csc_array, atoms: Integers, columns: Integers) -> csc_array:
    """The matrix that drops the pivots' sums, and takes from each other sum the multiples that cancel their atoms."""
    count, rows = totals.shape[1], totals.tocsr()[atoms]
    found = rows.tocoo()
    multiples = found.data / rows[:, columns].diagonal()[found.row]
    step = eye_array(count) - coo_array((multiples, (columns[found.row], found.col)), (count, count))
    return csc_array(step)[:, np.delete(np.arange(count), columns)]


def _rounded(matrix: csc_array) -> csc_array:
    matrix.data[np.abs(matrix.data) <= ROUNDING] = 0
    matrix.eliminate_zeros()
    return matrix
