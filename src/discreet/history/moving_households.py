"""Households that came to a class or left it, and whose size shows in the change of a value that they share."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import polars as pl

from discreet.history.alignment import FilePair
from discreet.history.contents import Contents, Hashes, combined
from discreet.history.memberships import mixed
from discreet.history.pairing import shared_keys
from discreet.history.paths import FEWEST_ON_A_PATH
from discreet.history.row_counts import exposed_by_row_counts


def exposed_by_moving_households(pairs: Sequence[FilePair], later: Contents) -> Hashes:
    """Those who came wait. Those who left cannot be put back, so households of their class and size go with them."""
    for pair in pairs:
        if later.household is None or not (lasting := _lasting(pair)):
            continue
        earlier, keys = pair.earlier, shared_keys(pair.earlier, later)
        before, after = (_places(file, keys, pair.follows_people) for file in (earlier, later))
        came, went = later.where(~np.isin(after, before)), earlier.where(~np.isin(before, after))
        if len(waiting := _exposed(came, lasting)):
            return waiting
        gone, stayed = went.where(np.isin(went.person, _exposed(went, lasting))), np.isin(after, before)
        if len(gone) and len(companions := _companions(gone, later.where(stayed), keys)):
            return companions
    return later.person[:0]


def _lasting(pair: FilePair) -> list[str]:
    if pair.follows_people:
        return pair.lasting
    return [name for name in pair.later.sensitive if any(name in view.sensitive for view in pair.views)]


def _places(file: Contents, keys: list[str], by_person: bool) -> Hashes:
    """Who is in which class. Where people cannot be followed, their households' numbers may still last."""
    return combined([file.person if by_person or file.household is None else file.household, file.values(keys)])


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
