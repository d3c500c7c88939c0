"""Which sensitive values two files can give away: those that last from one to the other, and that most people lack."""

from collections.abc import Iterable

import numpy as np
import polars as pl

from discreet.history.contents import Contents, Hashes, Pairs, comparable
from discreet.model.arrays import Flags
from discreet.model.recodings import FEWEST_PEOPLE_TO_NAME

NEARLY_ALL = 0.8
"""A reader who would be right this often about a person's value has learnt it."""
_FEWEST_TO_LAST, _RARE = 5, 0.05
"""A value that is this rare does not stay with so many of its holders by luck."""


def is_uncommon(values: Hashes) -> Flags:
    """For each row, whether at most half of the rows hold its value."""
    _, which, holders = np.unique(values, return_inverse=True, return_counts=True)
    return 2 * holders[which] <= len(values)


def telling_values(values: Hashes) -> Hashes:
    """0 for the usual value, if there is one. Then anything else tells alike, as any amount of arrears does."""
    uncommon = is_uncommon(values)
    return values if uncommon.all() else uncommon.astype(np.uint64)


def rarest_share(file: Contents, columns: Iterable[str]) -> float:
    """Of the rows that hold the rarest label of any of these columns."""
    return float(min(np.unique(file.values([name]), return_counts=True)[1].min() for name in columns) / len(file))


def steady_keys(earlier: Contents, later: Contents, pairs: Pairs) -> list[str]:
    """The keys whose label nearly always stays with a person."""
    shared = comparable(earlier, later, later.keys)
    same = (earlier.values([key])[pairs.earlier] == later.values([key])[pairs.later] for key in shared)
    return [key for key, stays in zip(shared, same, strict=True) if stays.mean() >= NEARLY_ALL]


def lasting_columns(earlier: Contents, later: Contents, pairs: Pairs) -> list[str]:
    """The sensitive columns in which some value mostly stays with its holders, as a diagnosis does.

    A value that is drawn afresh each year, as a year's claims nearly are, hides each difference among everybody.
    """
    shared = [name for name in later.sensitive if name in earlier.labels]
    return [name for name in shared if _may_last(earlier, later, pairs, name)]


def _may_last(earlier: Contents, later: Contents, pairs: Pairs, name: str) -> bool:
    """Amounts that too few people share are judged by their fifths. What cannot be judged is taken to last."""
    lasts = _lasts(earlier.values([name])[pairs.earlier], later.values([name])[pairs.later])
    if lasts is None and name in earlier.fifths and name in later.fifths:
        before, after = (file.fifths[name][file.cell[rows]] for file, rows in zip((earlier, later), pairs, strict=True))
        lasts = _lasts(before, after)
    return lasts is not False


def _lasts(before: Hashes, after: Hashes) -> bool | None:
    """Whether an earlier value closes half the gap between an uncommon later value's chance and certainty.

    None if most values have too few holders to tell.
    """
    moves = pl.DataFrame({"before": before, "after": after}).group_by(pl.all()).len()
    holders, chance = pl.col("len").sum().over("before"), pl.col("len").sum().over("after") / len(after)
    is_judged = (holders >= FEWEST_PEOPLE_TO_NAME) | ((pl.col("len") >= _FEWEST_TO_LAST) & (chance < _RARE))
    stays = (chance <= 0.5) & (2 * pl.col("len") / holders >= 1 + chance)
    judged = moves.with_columns(stays=stays).filter(is_judged)
    return judged["stays"].any() or (False if 2 * int(judged["len"].sum()) > len(after) else None)
