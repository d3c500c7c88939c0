"""Who must be held back so that a rare value cannot be followed where nobody's path is known.

A rare value that leaves one class and arrives in another shows a mover, whom the reader knows and we do not. So no
class may gain a holder. Others are held back at the same rate, by a secret hash, which keeps the value's share.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from discreet.history.alignment import all_but_one, counts_in_each, lookalike_views, under_shared_labels
from discreet.history.contents import MISSING, Contents, Hashes, follows_people, paired, paired_by_person
from discreet.history.memberships import mixed
from discreet.history.paths import HOLDERS_AMONG_K
from discreet.history.values import lasting_columns
from discreet.model.arrays import Flags, Floats, Integers, distinct

_FEW_SHARED = 0.1
"""Files that share so few identifiers may be of the same people, under reissued ones."""
_FRESH = 0.9
"""The dispersion of counts between two files is 1 for a value that is drawn afresh, and 0 for one that never moves."""
_FEWEST_COUNTS = 20
"""With fewer, the dispersion tells too little, and the value is taken to last."""


class Arrivals(NamedTuple):
    column: str
    holds: Flags
    """For each row of the later file, whether its value is rare."""
    arrived: Flags
    """Whether an earlier file also lacks a row like it."""


def exposed_by_arrival(earlier: Sequence[Contents], later: Contents, k: int) -> Hashes:
    """People to hold back from `later`; none if no class gained a rare value."""
    if not (found := list(arrivals(earlier, later, k))):
        return later.person[:0]
    holds, arrived = np.any([each.holds for each in found], axis=0), np.any([each.arrived for each in found], axis=0)
    share = max(0, arrived.sum() - np.sqrt(holds.sum())) / holds.sum()  # a loss within the count's own error may stand
    others = np.setdiff1d(later.person, later.person[holds])
    return np.union1d(later.person[arrived], others[np.argsort(mixed(others))[: round(share * len(others))]])


def arrivals(earlier: Sequence[Contents], later: Contents, k: int) -> Iterator[Arrivals]:
    """For each earlier file, each sensitive column in which a rare value that may last has arrived in some class."""
    for name in later.sensitive:
        holds = _is_rare(later, name, k)
        for file in earlier if holds.any() else ():
            if name in file.labels and _is_rare(file, name, k).any() and _lasts_unfollowed(file, later, name, holds):
                arrived = holds.copy()
                if set(later.keys) <= set(file.labels):
                    arrived[paired(*(each.values([*later.keys, name]) for each in (file, later))).later] = False
                if arrived.any():
                    yield Arrivals(name, holds, arrived)


def _is_rare(file: Contents, name: str, k: int) -> Flags:
    labels, which = np.unique(file.labels[name], return_inverse=True)
    rows = np.bincount(which[file.cell], minlength=len(labels))
    return np.asarray(((rows * k < HOLDERS_AMONG_K * len(file)) & (labels != MISSING))[which[file.cell]])


def _lasts_unfollowed(earlier: Contents, later: Contents, name: str, holds: Flags) -> bool:
    """Whether the column may last, though no identifier shows whose values do."""
    if follows_people(earlier, later):
        pairs = paired_by_person(earlier, later)
        if len(pairs.later) >= _FEW_SHARED * min(len(earlier), len(later)) and (
            name in lasting_columns(earlier, later, pairs)
            or all(name not in view.sensitive for view in lookalike_views(earlier, later))
        ):
            return False
    earlier, later = under_shared_labels(earlier, [later]), under_shared_labels(later, [earlier])
    keys = [key for key in later.keys if key in earlier.labels]
    label, terms = _changes(earlier, later, keys, name, holds)
    if len(terms) < _FEWEST_COUNTS or _highest_mean(terms) < _FRESH:
        return True
    cells = np.bincount(label)
    if (np.bincount(label, terms) < cells - 4 * np.sqrt(cells * terms.var())).any():  # one value among the rest
        return True
    coarser = (_changes(earlier, later, some, name, holds)[1] for some in all_but_one(keys))
    return any(len(each) >= _FEWEST_COUNTS and _highest_mean(each) < _FRESH / 2 for each in coarser)


def _changes(earlier: Contents, later: Contents, keys: list[str], name: str, holds: Flags) -> tuple[Integers, Floats]:
    """For each rare value in each class of both files: the value's number, and its count's squared change.

    The change is over its variance if the value were drawn afresh, which is hypergeometric.
    """
    classes, values = ([file.values(columns) for file in (earlier, later)] for columns in (keys, [name]))
    first, counts = counts_in_each([file.values([*keys, name]) for file in (earlier, later)])
    value, of_rows = np.concatenate(values)[first], np.concatenate(classes)
    sizes = counts_in_each(classes)[1][np.searchsorted(distinct(of_rows), of_rows[first])]
    is_judged = np.isin(value, values[1][holds]) & (sizes > 0).all(axis=1)
    counts, sizes = counts[is_judged], sizes[is_judged]
    both, everybody = counts.sum(axis=1), sizes.sum(axis=1)
    part = sizes[:, 1] / everybody
    variance = both * part * (1 - part) * (everybody - both) / (everybody - 1)
    return np.unique(value[is_judged], return_inverse=True)[1], (counts[:, 1] - both * part) ** 2 / variance.clip(1e-9)


def _highest_mean(terms: Floats) -> float:
    """Two standard errors above their mean."""
    return float(terms.mean() + 2 * terms.std() / np.sqrt(len(terms)))
