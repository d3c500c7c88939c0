"""Who must be held back so that a rare value cannot be followed where nobody's path is known.

A rare value that leaves one class and arrives in another shows a mover, whom the reader knows and we do not. So no
class may gain a holder. Others are held back at the same rate, by a secret hash, which keeps the value's share.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from discreet.history.alignment import FilePair, under_shared_labels
from discreet.history.contents import MISSING, Contents, Hashes, paired
from discreet.history.dispersion import is_drawn_afresh
from discreet.history.memberships import mixed
from discreet.history.paths import HOLDERS_AMONG_K
from discreet.model.arrays import Flags

_FEW_SHARED = 0.1
"""Files that share so few identifiers may be of the same people, under reissued ones."""


class Arrivals(NamedTuple):
    column: str
    holds: Flags
    """For each row of the later file, whether its value is rare."""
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
    """For each earlier file, each sensitive column in which a rare value that may last has arrived in some class."""
    for name in later.sensitive:
        holds = _is_rare(later, name, k)
        for pair in pairs if holds.any() else ():
            file = pair.earlier
            if name in file.labels and _is_rare(file, name, k).any() and _lasts_unfollowed(pair, name, holds):
                arrived = holds.copy()
                if set(later.keys) <= set(file.labels):
                    arrived[paired(*(each.values([*later.keys, name]) for each in (file, later))).later] = False
                if arrived.any():
                    yield Arrivals(name, holds, arrived)


def _is_rare(file: Contents, name: str, k: int) -> Flags:
    labels, which = np.unique(file.labels[name], return_inverse=True)
    rows = np.bincount(which[file.cell], minlength=len(labels))
    return np.asarray(((rows * k < HOLDERS_AMONG_K * len(file)) & (labels != MISSING))[which[file.cell]])


def _lasts_unfollowed(pair: FilePair, name: str, holds: Flags) -> bool:
    """Whether the column may last, though no identifier shows whose values do."""
    earlier, later = pair.earlier, pair.later
    is_followed = pair.follows_people and len(pair.rows.later) >= _FEW_SHARED * min(len(earlier), len(later))
    if is_followed and (name in pair.lasting or all(name not in view.sensitive for view in pair.views)):
        return False
    earlier, later = under_shared_labels(earlier, [later]), under_shared_labels(later, [earlier])
    return not is_drawn_afresh(earlier, later, name, holds)
