"""The rows that a sum of classes leaves over, as classes of their own, in which a count could show whose a value is.

A course of treatment that is made void takes out nine rows with one code. So each other code loses nine rows too.
"""

from collections.abc import Sequence

import numpy as np
import polars as pl
from scipy.sparse import csc_array, hstack

from discreet.history.contents import Contents, Hashes
from discreet.history.memberships import Memberships
from discreet.history.row_counts import exposed_by_row_counts
from discreet.model.arrays import Integers


def exposed_by_leftovers(files: Sequence[Contents], columns: Sequence[str], sums: csc_array) -> Hashes:
    """To hold back from the first file, once for each row: such rows that came, or else others beside those that went.

    In these files a `person` is somebody's rows with one value, and their `household` is that somebody.
    """
    items = Memberships.of(files, [])
    sums = sums[:, abs(items.later_rows @ sums).sum(axis=0) > 0]
    sides = hstack([sums, -sums], format="csc")
    left = (items.rows @ sides)[items.atom].tocoo()
    if not len(entry := np.repeat(np.arange(left.nnz), left.data.clip(0).astype(np.int64))):
        return items.person[:0]
    item, side = left.row[entry], left.col[entry]
    row = np.unique(np.concatenate([file.person for file in files]), return_index=True)[1]
    value = np.concatenate([file.values(columns) for file in files])[row]
    owner = np.concatenate([file.household for file in files if file.household is not None])[row[item]]
    labels = {"side": side.astype(np.uint64), "value": value[item]}
    found = np.isin(
        owner, exposed_by_row_counts(Contents(owner, np.arange(len(item)), labels, ["side"], ["value"], None))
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
    offered = pl.DataFrame({"side": short[which], "value": value[others], "lot": items.lots[others], "item": others})
    return np.unique(items.person[_levelling(pl.DataFrame({"side": side, "value": value[item]}), offered)])


def _levelling(gone: pl.DataFrame, offered: pl.DataFrame) -> Integers:
    """Items that bring each value up to its side's greatest loss, if it has enough; failing that, as many as went."""
    lost, turn, cell = pl.col("lost").fill_null(0), pl.col("lot").rank("ordinal"), ["side", "value"]
    losses = gone.group_by(cell).len("lost")
    sides = losses.group_by("side").agg(most=lost.max(), total=lost.sum())
    offered = offered.join(sides, on="side").join(losses, on=cell, how="left")
    levels = pl.col("most").is_between(lost + turn.over(cell), lost + pl.len().over(cell))
    chosen = pl.when(pl.col("levels").any()).then("levels").otherwise(turn <= pl.col("total")).over("side")
    return offered.with_columns(levels=levels).filter(chosen)["item"].to_numpy()
