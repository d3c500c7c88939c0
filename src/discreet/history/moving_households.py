"""Households that came to a class or left it, and whose size shows in the change of a value that they share."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import polars as pl

from discreet.history.alignment import FilePair
from discreet.history.contents import Contents, Hashes, shared_keys
from discreet.history.memberships import mixed
from discreet.history.paths import FEWEST_ON_A_PATH
from discreet.history.row_counts import exposed_by_row_counts


def exposed_by_moving_households(pairs: Sequence[FilePair], later: Contents) -> Hashes:
    """Those who came wait. Those who left cannot be put back, so households of their class and size go with them."""
    for pair in pairs:
        if later.household is None or not (pair.follows_people and pair.lasting):
            continue
        earlier, keys = pair.earlier, shared_keys(pair.earlier, later)
        before, after = (file.of_people(keys) for file in (earlier, later))
        came, went = later.where(~np.isin(after, before)), earlier.where(~np.isin(before, after))
        if len(waiting := _exposed(came, pair.lasting)):
            return waiting
        gone, stayed = went.where(np.isin(went.person, _exposed(went, pair.lasting))), np.isin(after, before)
        if len(gone) and len(companions := _companions(gone, later.where(stayed), keys)):
            return companions
    return later.person[:0]


def _exposed(movers: Contents, lasting: list[str]) -> Hashes:
    if movers.household is None:
        return movers.person[:0]
    homes = exposed_by_row_counts(replace(movers, person=movers.household, household=None, sensitive=lasting))
    return np.unique(movers.person[np.isin(movers.household, homes)])


def _companions(gone: Contents, stayed: Contents, keys: list[str]) -> Hashes:
    """For each household, those nearest to it in its number of rows in the class, by a secret hash."""
    wanted, offered = (
        pl.DataFrame({"home": file.household, "class": file.values(keys)}).group_by(pl.all()).len()
        for file in (gone, stayed)
    )
    offered = offered.with_columns(lot=mixed(offered["home"].to_numpy()))
    near = wanted.select("class", size="len").unique().join(offered, on="class")
    near = near.sort((pl.col("len").cast(pl.Int64) - pl.col("size")).abs(), "lot")
    chosen = near.group_by("class", "size").head(FEWEST_ON_A_PATH - 1)
    return np.unique(stayed.person[pl.Series(stayed.household).is_in(chosen["home"].implode()).to_numpy()])
