"""Who must be held back so that a rare value cannot be followed where nobody's path is known.

A rare value that leaves one class and arrives in another shows a mover, whom the reader knows and we do not. So no
class may gain a holder. Others are held back at the same rate, by a secret hash, which keeps the value's share.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from discreet.history.alignment import FilePair
from discreet.history.contents import MISSING, Contents, Hashes
from discreet.history.dispersion import is_drawn_afresh
from discreet.history.memberships import mixed
from discreet.history.pairing import paired
from discreet.history.paths import HOLDERS_AMONG_K
from discreet.history.values import frequencies, is_uncommon
from discreet.model.arrays import Flags


class Arrivals(NamedTuple):
    columns: list[str]
    holds: Flags
    """For each row of the later file, whether its values in these columns are rare."""
    arrived: Flags
    """Whether an earlier file also lacks a row like it."""


def exposed_by_arrival(pairs: Sequence[FilePair], later: Contents, k: int) -> Hashes:
    """People to hold back from `later`; none if no class gained a rare value."""
    if not (found := list(arrivals(pairs, later, k))):
        return later.person[:0]
    holds, arrived = np.any([each.holds for each in found], axis=0), np.any([each.arrived for each in found], axis=0)
    share = max(0, arrived.sum() - np.sqrt(holds.sum())) / holds.sum()  # a loss within the count's own error may stand
    others = np.setdiff1d(later.person, later.person[holds])
    return np.union1d(later.person[arrived], others[np.argsort(mixed(others))[: round(share * len(others))]])


def arrivals(pairs: Sequence[FilePair], later: Contents, k: int) -> Iterator[Arrivals]:
    """For each earlier file, the rare values that may last and have arrived in some class: alone, and combined."""
    for pair in pairs:
        file, shared = pair.earlier, [name for name in later.sensitive if name in pair.earlier.labels]
        if not shared or not _is_rare(later, shared, k).any():
            continue  # nor is any part of a combination rare then
        choices = [[name] for name in shared if _lasts_unfollowed(pair, name, _is_rare(later, [name], k))]
        lasting = [name for name in shared if _lasts_unfollowed(pair, name, is_uncommon(later.values([name])))]
        for columns in choices + [lasting] * (len(lasting) > 1):
            arrived = (holds := _is_rare(later, columns, k)) & _is_rare(file, columns, k).any()
            if arrived.any() and set(later.keys) <= set(file.labels):
                arrived[paired(*(each.values([*later.keys, *columns]) for each in (file, later))).later] = False
            if arrived.any():
                yield Arrivals(columns, holds, arrived)


def _is_rare(file: Contents, columns: list[str], k: int) -> Flags:
    rows = frequencies(file.values(columns))
    is_missing = np.all([file.labels[name] == MISSING for name in columns], axis=0)[file.cell]
    return np.asarray((rows * k < HOLDERS_AMONG_K * len(file)) & ~is_missing)


def _lasts_unfollowed(pair: FilePair, name: str, holds: Flags) -> bool:
    """Whether the column may last, though no identifier shows whose values do."""
    if not holds.any():
        return False
    if pair.shares_identifiers and (name in pair.lasting or all(name not in view.sensitive for view in pair.views)):
        return False
    return not is_drawn_afresh(*pair.matched, name, holds)
