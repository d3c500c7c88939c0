"""Which sensitive values two files can give away: those that last from one to the other, and that most people lack."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from discreet.history.contents import Contents, Hashes
from discreet.history.pairing import Pairs, comparable
from discreet.model.arrays import Flags, Integers
from discreet.model.recodings import FEWEST_PEOPLE_TO_NAME

NEARLY_ALL = 0.8
"""A reader who would be right this often about a person's value has learnt it."""
_FEWEST_TO_LAST, _RARE = 5, 0.05
"""A value that is this rare does not stay with so many of its holders by luck."""
_MANY_PAIRS = 200
_FEW_LABELS = 10
"""With so few, five holders of each can show that none lasts, though not that one does."""


def frequencies(values: Hashes) -> Integers:
    """For each row, how many rows hold its value."""
    _, which, holders = np.unique(values, return_inverse=True, return_counts=True)
    return holders[which]


def is_uncommon(values: Hashes) -> Flags:
    """For each row, whether at most half of the rows hold its value."""
    return 2 * frequencies(values) <= len(values)


def telling_values(values: Hashes) -> Hashes:
    """0 for the usual value, if there is one. Then anything else tells alike, as any amount of arrears does."""
    uncommon = is_uncommon(values)
    return values if uncommon.all() else uncommon.astype(np.uint64)


def rarest_share(file: Contents, columns: Sequence[str]) -> float:
    """Of the rows that hold the rarest combination of these columns' labels."""
    return float(np.unique(file.values(columns), return_counts=True)[1].min() / len(file))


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
    return [name for name in shared if lasts(earlier, name, later, name, pairs) is not False]


def lasts(earlier: Contents, old: str, later: Contents, new: str, pairs: Pairs) -> bool | None:
    """Whether a person's value in either column gives away that in the other. None if that cannot be judged.

    Amounts that too few people share are judged by their fifths.
    """
    before, after = earlier.values([old])[pairs.earlier], later.values([new])[pairs.later]
    if (found := _predicts(before, after)) is None and old in earlier.fifths and new in later.fifths:
        before, after = earlier.fifths[old][earlier.cell[pairs.earlier]], later.fifths[new][later.cell[pairs.later]]
        found = _predicts(before, after)
    elif found is None and new not in later.fifths and _agree_by_chance(before, after):
        found = False
    return found or _predicts(after, before) or found


def _agree_by_chance(before: Hashes, after: Hashes) -> bool:
    """Whether the same labels are used, and many pairs show all together that they stay no more than chance has it."""
    labels, which = np.unique(np.r_[before, after], return_inverse=True)
    old, new = (np.bincount(each, minlength=len(labels)) for each in np.split(which, 2))
    if len(after) < _MANY_PAIRS or 2 * new[old > 0].sum() <= len(after):
        return False
    is_rare = old < FEWEST_PEOPLE_TO_NAME
    stayed, expected = is_rare[which[: len(before)]] @ (before == after).astype(int), old * is_rare @ new / len(after)
    return bool(stayed < expected + max(_FEWEST_TO_LAST, 3 * np.sqrt(expected)))


def _predicts(before: Hashes, after: Hashes) -> bool | None:
    """Whether an earlier value closes half the gap between an uncommon later value's chance and certainty.

    None if most values have too few holders to tell.
    """
    moves = pl.DataFrame({"before": before, "after": after}).group_by(pl.all()).len()
    holders, chance = pl.col("len").sum().over("before"), pl.col("len").sum().over("after") / len(after)
    is_judged = (holders >= FEWEST_PEOPLE_TO_NAME) | ((pl.col("len") >= _FEWEST_TO_LAST) & (chance < _RARE))
    stays = (chance <= 0.5) & (2 * pl.col("len") / holders >= 1 + chance)
    moves = moves.with_columns(stays=stays, is_judged=is_judged, is_seen=holders >= _FEWEST_TO_LAST)
    judged, seen = moves.filter("is_judged"), moves.filter("is_seen")
    if moves["before"].n_unique() <= _FEW_LABELS and not seen["stays"].any():
        judged = seen
    return judged["stays"].any() or (False if 2 * int(judged["len"].sum()) > len(after) else None)
