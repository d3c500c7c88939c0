"""Search for sums of classes, over any number of files, in which nearly every row cancels against one like it.

Two rows are alike if they are one person's and have one value. No label is read, so it does not matter how periods are
named or cut. The search is matching pursuit (Mallat and Zhang, 1993), from each class in turn.
"""

import numpy as np
from scipy.sparse import csc_array, eye_array

from discreet.history.memberships import Memberships, positive
from discreet.model.arrays import Flags
from discreet.model.progress import tick

_MOST_TERMS = 24
_FEWEST_CANCELLED, _MOSTLY = 6, 2 / 3
"""So many uncommon values, and such a share of those in a sum, do not cancel by chance."""


def cancelling_sums(items: Memberships, is_restated: Flags) -> csc_array:
    """Those that leave something over, a column each. `items` has each person's each value as one of its people.

    Classes that are known to be restated need show no more than that they overlap.
    """
    sums = _pursued(items)
    # A sum is found from each of its classes.
    sums = sums[
        :,
        np.sort(
            np.unique(abs(np.random.default_rng(0).random(len(items.file)) @ sums).round(12), return_index=True)[1]
        ),
    ]
    is_later, used = items.file == 0, abs(sums)
    sums = sums[:, (is_later @ used > 0) & (~is_later @ used > 0)]
    touched, left, uncommon = positive(items.rows @ abs(sums)), positive(abs(items.rows @ sums)), items.holders.sum(1)
    cancelled = uncommon @ touched - uncommon @ left
    is_clear = cancelled >= np.maximum(_FEWEST_CANCELLED, _MOSTLY * (uncommon @ touched))
    return sums[:, (is_clear | (~is_restated @ abs(sums) == 0)) & (left.sum(axis=0) > 0)]


def _pursued(items: Memberships) -> csc_array:
    """Each class, with those added or taken away that shrink the sum of squares most. The first is of another file."""
    gram = csc_array(items.rows.T @ (items.rows * items.sizes[:, None]))
    squares, sums, active = gram.diagonal(), eye_array(len(items.file), format="csc"), np.arange(len(items.file))
    for term in range(_MOST_TERMS):
        tick()
        shared = gram @ sums[:, active]
        shared = (shared - shared * abs(sums[:, active])).tocoo()
        start, gain = active[shared.col], 2 * abs(shared.data) - squares[shared.row]
        best = np.flatnonzero((gain > 0) & ((items.file[shared.row] != items.file[start]) | (term > 0)))
        best = best[np.argsort(-gain[best], kind="stable")]
        active, first = np.unique(start[best], return_index=True)
        if not len(best := best[first]):
            break
        sums = sums - csc_array((np.sign(shared.data[best]), (shared.row[best], active)), sums.shape)
    return sums
