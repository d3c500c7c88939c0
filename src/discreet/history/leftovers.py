"""The rows that a sum of classes leaves over, as classes of their own, in which a count could show whose a value is.

A course of treatment that is made void takes out nine rows with one code. Others who go with it add one row each.
"""

from collections.abc import Sequence

import numpy as np
from scipy.sparse import csc_array, hstack

from discreet.history.contents import Contents, Hashes
from discreet.history.cover import first_worth
from discreet.history.memberships import Memberships
from discreet.history.row_counts import exposed_by_row_counts


def exposed_by_leftovers(files: Sequence[Contents], columns: Sequence[str], sums: csc_array) -> Hashes:
    """To hold back from the first file, once for each row: such rows that came, or else as many again as went.

    In these files a `person` is somebody's rows with one value, and their `household` is that somebody.
    """
    items = Memberships.of(files, [])
    sums = sums[:, abs(items.later_rows @ sums).sum(axis=0) > 0]
    sides = hstack([sums, -sums], format="csc")
    left = (items.rows @ sides)[items.atom].tocoo()
    if not len(entry := np.repeat(np.arange(left.nnz), left.data.clip(0).astype(np.int64))):
        return items.person[:0]
    item, side = left.row[entry], left.col[entry]
    row = np.unique(np.concatenate([file.person for file in files]), return_index=True)[1][item]
    owner = np.concatenate([file.household for file in files if file.household is not None])[row]
    labels = {
        "side": side.astype(np.uint64),
        "value": np.concatenate([file.values(columns) for file in files])[row],
    }
    found = np.isin(
        owner, exposed_by_row_counts(Contents(owner, np.arange(len(row)), labels, ["side"], ["value"], None))
    )
    if not found.any():
        return items.person[:0]
    later_rows = (items.later_rows @ sides).tocsr()
    came = found & (later_rows[items.atom[item], side] > 0)
    if came.any():
        rows = np.zeros(len(items.person), np.int64)
        np.maximum.at(rows, item[came], left.data[entry[came]].astype(np.int64))
        return items.person.repeat(rows)
    short = np.unique(side[found])
    others, which = (later_rows[:, short] < 0)[items.atom].nonzero()
    wanted = np.bincount(side)[short].astype(np.float64)
    return np.unique(items.person[others[first_worth(which, wanted, np.ones(len(others)), [items.lots[others]])]])
