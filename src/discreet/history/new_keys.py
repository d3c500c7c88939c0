"""Newcomers who may be leavers under a new `person` key, and whose values are so rare that they would show it.

The reader knows who moved, whatever their number is now. We see a leaver and a newcomer, each in a crowd.
"""

from collections.abc import Sequence

import numpy as np
import polars as pl

from discreet.history.alignment import FilePair
from discreet.history.contents import BLANK, POOL, Contents, Hashes, combined
from discreet.history.pairing import Pairs, shared_keys
from discreet.history.values import frequencies, steady_keys
from discreet.model.arrays import Flags

_BY_CHANCE = 2
"""A value that left one class and came to another points to a mover, unless so many such pairs are expected anyway."""
_FEW_NEWCOMERS = 0.1
"""Past this share, the rest would be too few in their classes, and a mere suspicion would keep all newcomers out."""
_FEW_LOOKALIKES = 0.2
"""Of the newcomers. With a tenth replaced each year, that is 2% of the people."""
_CORRECTIONS = 0.01
"""So few changes of a label for each newcomer may be mended errors, and do not show that movers keep their key."""
_USUAL_STEP = 0.02
"""The share of a band that must go on to another for that to be usual. A year takes 5% out of a band of twenty."""


def exposed_by_new_keys(pairs: Sequence[FilePair], later: Contents) -> Hashes:
    """All who hold a telling value that left with anybody, if they are few."""
    found = [later.person[:0]]
    for pair in _followed(pairs):
        went, came = _strangers(pair.earlier, [later], pair), _strangers(later, [pair.earlier], pair)
        matches = came.join(went.group_by("value").agg(crowd_left=pl.col("crowd").min()), on="value")
        if len(people := matches.filter(_is_telling())["person"].to_numpy()) <= _FEW_NEWCOMERS * len(came):
            found.append(people)
    return np.unique(np.concatenate(found))


def exposed_by_unseen_moves(pairs: Sequence[FilePair], whole: Contents, k: int) -> Hashes:
    """Those who are also like such a leaver but for one column, if that costs little or nobody is seen to move there.

    Then either nobody does, or a move brings a new key. Only the `whole` file tells, since lone movers are held back.
    """
    followed, found = _followed(pairs), [whole.person[:0]]
    files = [pair.earlier for pair in followed]
    is_cheap: dict[str, bool] = {}  # the latest file decides: suspects of older ones add up, and must not come back
    for place, pair in reversed(list(enumerate(followed))):
        if not pair.shares_identifiers:  # all were reissued, which `arrivals` allows for
            continue
        went, came = _strangers(pair.earlier, [*files[place + 1 :], whole], pair), _strangers(whole, files, pair)
        went, holders = (each.filter(pl.col("share") * k * k < _BY_CHANCE) for each in (went, came))
        for key in shared_keys(pair.earlier, whole) if len(went) and len(holders) else ():
            has_movers = _has_movers(pair, key)
            if len(np.unique(whole.labels[key])) == 1 or (has_movers and key in whole.band_ends):  # ageing is no move
                continue
            people = _suspects(_alike_but_for(key, pair, went, holders), came, k)
            if is_cheap.setdefault(key, len(people) <= _FEW_LOOKALIKES * came["person"].n_unique()) or not has_movers:
                found.append(people)
    return np.unique(np.concatenate(found))


def _suspects(matches: pl.DataFrame, came: pl.DataFrame, k: int) -> Hashes:
    """The people of the telling `matches`. Each leaves a smaller crowd for the others who `came`."""
    found, crowds = came["person"].to_numpy()[:0], pl.col("crowd", "crowd_left").clip(k)
    while len(people := matches.with_columns(crowds).filter(_is_telling())["person"].to_numpy()):
        found, came = np.union1d(found, people), came.filter(~np.isin(came["person"].to_numpy(), people))
        matches = matches.drop("crowd").join(came.select("row", crowd=pl.len().over("class")), on="row")
    return found


def _followed(pairs: Sequence[FilePair]) -> list[FilePair]:
    return [pair for pair in pairs if pair.follows_people and pair.lasting]


def _strangers(file: Contents, others: Sequence[Contents], pair: FilePair) -> pl.DataFrame:
    """The rows of the people whom all the `others` lack, with their value's share and their number in their class.

    A passing value has an infinite share, since it points to nobody however rare it is.
    """
    rows = pl.DataFrame({"person": file.person, "class": file.classes, "value": file.values(pair.lasting)})
    share = pl.when(pl.Series(pair.is_passing(file))).then(np.inf).otherwise(pl.len().over("value") / pl.len())
    rows = rows.with_row_index("row").with_columns(share=share)
    is_known = np.isin(file.person, np.concatenate([each.person for each in others]))
    return rows.filter(~is_known).with_columns(crowd=pl.len().over("class"))


def _is_telling() -> pl.Expr:
    return pl.col("share") * pl.col("crowd") * pl.col("crowd_left") < _BY_CHANCE


def _has_movers(pair: FilePair, key: str) -> bool:
    """Whether more than a very few went from one label to another that both files have."""
    earlier, later = pair.earlier, pair.later
    before, after = _labels(pair, key, pair.rows)
    labels = np.setdiff1d(np.intersect1d(earlier.labels[key], later.labels[key]), [BLANK, POOL])
    movers = ((before != after) & np.isin(before, labels) & np.isin(after, labels)).sum()
    return bool(movers > _CORRECTIONS * (len(later) - len(pair.rows.later)))


def _alike_but_for(key: str, pair: FilePair, went: pl.DataFrame, came: pl.DataFrame) -> pl.DataFrame:
    """Each row that `came`, beside each that `went` with its values, another label in `key`, and no other difference.

    Labels that often change are not compared, and a number may have taken a step that is usual, as an age does.
    """
    earlier, later = pair.earlier, pair.later
    numbers = [each for each in later.keys if each != key and each in later.band_ends and each in earlier.labels]
    alike = [each for each in steady_keys(earlier, later, pair.rows) if each not in (key, *numbers)]
    went, came = (
        rows.with_columns(looks=file.values([*pair.lasting, *alike])[rows["row"]])
        for rows, file in ((went.unique(["class", "value"]), earlier), (came, later))
    )
    matches = came.join(went.select("looks", row_left="row", crowd_left="crowd"), on="looks")
    rows = Pairs(matches["row_left"].to_numpy(), matches["row"].to_numpy())
    steps = (_is_usual_step(pair, each, rows) for each in numbers)
    return matches.filter(np.all([np.not_equal(*_labels(pair, key, rows)), *steps], axis=0))


def _is_usual_step(pair: FilePair, key: str, rows: Pairs) -> Flags:
    before, after = _labels(pair, key, pair.rows)
    taken = combined([before, after])
    return np.isin(combined(_labels(pair, key, rows)), taken[frequencies(taken) >= _USUAL_STEP * frequencies(before)])


def _labels(pair: FilePair, key: str, rows: Pairs) -> tuple[Hashes, Hashes]:
    earlier, later = pair.earlier, pair.later
    return earlier.labels[key][earlier.cell[rows.earlier]], later.labels[key][later.cell[rows.later]]
