"""Hide the few newcomers of a class whose labels differ from those of the earlier class that it continues.

A class with few newcomers has nearly the counts that it had, and they give its counterpart away: to the reader, and to
us. Only where labels were merged or split can we not find it.
"""

from dataclasses import replace

import numpy as np
from scipy.spatial import KDTree

from discreet.history.contents import BLANK, MISSING, POOL, Contents, Hashes, combined
from discreet.history.dispersion import steadiness
from discreet.history.label_matching import is_in_ones, sums_of_several, under_shared_labels
from discreet.history.memberships import mixed
from discreet.history.pairing import paired, shared_keys
from discreet.history.paths import HOLDERS_AMONG_K
from discreet.history.thinning import turns
from discreet.history.values import frequencies
from discreet.model.arrays import Flags, Integers

_MOST_YEARS = 5
"""Between two files. After more, a class is hardly the same people."""
_NEAREST = 2
"""Where several people left a class, another may be nearer by chance."""
_LOST_HOLDERS = 4
"""A value that is expected to lose so many holders loses none one time in 55. Only then can a newcomer's be gained."""


def hiding_newcomers(earlier: Contents, later: Contents, lasting: list[str], gone: Flags, k: int) -> Flags:
    """The later rows to hold back, beside those that are `gone` anyway. Rare values are left to `arrivals`.

    A class loses any gain of under k/2 rows over its counterpart. If that cannot be found, it loses people at random.
    """
    files = earlier, later = _shifted(earlier, later)
    keys, found = shared_keys(earlier, later), np.zeros(len(later), np.bool_)
    merged = under_shared_labels(earlier, [later]), under_shared_labels(later, [earlier])
    parts = [file.values(keys) for file in merged]
    several = np.intersect1d(sums_of_several(earlier, parts[0]), sums_of_several(later, parts[1]))
    is_unknown = np.isin(parts[1], several) & _may_be_regrouped(earlier, later)
    classes = [
        np.where(np.isin(part, several), file.values(file.keys), part) for file, part in zip(files, parts, strict=True)
    ]
    for name in lasting:
        values = [file.values([name]) for file in merged]
        holders = frequencies(values[1])
        is_common = holders * k >= HOLDERS_AMONG_K * len(later)
        found |= is_unknown & (turns(later) * holders[is_common].min(initial=len(later)) <= _LOST_HOLDERS * len(later))
        kinds = np.union1d(values[1][is_common], [POOL])
        codes = [np.searchsorted(kinds, np.where(np.isin(each, kinds), each, POOL)) for each in values]
        cells, most = _most_rows(parts, classes, codes, k)
        rows = np.flatnonzero(~(gone | found | is_unknown))
        rows = rows[np.argsort(mixed(later.person[rows]))]
        allowed = paired(cells[rows].astype(np.uint64), np.repeat(np.arange(len(most), dtype=np.uint64), most))
        found[np.delete(rows, allowed.earlier)] = True
    return found


def _shifted(earlier: Contents, later: Contents) -> tuple[Contents, Contents]:
    """With each key of numbers moved on by the years under which the classes' sizes agree best, as an age is."""
    labelled = [key for key in shared_keys(earlier, later) if key not in later.band_ends]

    def agreement(files: tuple[Contents, Contents], key: str) -> float:
        return steadiness(*(file.values([*labelled, key]) for file in files))

    for key in sorted(earlier.band_ends.keys() & later.band_ends.keys()):
        years = sorted(range(-_MOST_YEARS, _MOST_YEARS + 1), key=abs)
        choices = [_on_common_edges(earlier, later, key, each) for each in years]
        earlier, later = choices[int(np.argmax([agreement(files, key) for files in choices]))]
    return earlier, later


def _on_common_edges(earlier: Contents, later: Contents, key: str, years: int) -> tuple[Contents, Contents]:
    """Whole numbers stay apart even so, since they may be codes that were reissued."""
    ends = earlier.band_ends[key] + years, later.band_ends[key]
    edges = np.union1d(*ends) if is_in_ones(earlier, key) and is_in_ones(later, key) else np.intersect1d(*ends)

    def relabelled(file: Contents, stretch: Integers) -> Contents:
        labels = np.where(np.isnan(file.band_ends[key]), file.labels[key], combined([~stretch.astype(np.uint64)]))
        return replace(file, labels={**file.labels, key: labels})

    return relabelled(earlier, np.searchsorted(edges, ends[0])), relabelled(later, np.searchsorted(edges, ends[1]))


def _may_be_regrouped(earlier: Contents, later: Contents) -> bool:
    """Whether labels went and another number of them came. Local recoding does that whatever the input."""
    went, came = _own_labels(earlier, later), _own_labels(later, earlier)
    return bool(went and came) and went != came and not (earlier.is_local or later.is_local)


def _own_labels(file: Contents, other: Contents) -> list[int]:
    """How many labels the other file lacks, for each key that has some."""
    own = ({*np.unique(file.labels[key])} - {*np.unique(other.labels.get(key, BLANK))} for key in file.keys)
    return sorted(filter(None, (len(labels - {BLANK, MISSING, POOL}) for labels in own)))


def _most_rows(parts: list[Hashes], classes: list[Hashes], codes: list[Integers], k: int) -> tuple[Integers, Integers]:
    """Each later row's cell, which is a value in a class, and the most rows that each cell may keep.

    The lists hold the earlier and the later file's rows. A class can continue only one in the same part.
    """
    kinds, every_part, apart = max(map(np.max, codes)) + 1, np.union1d(*parts), sum(map(len, parts))
    points = []
    for part, labels, code in zip(parts, classes, codes, strict=True):
        _, first, number = np.unique(labels, return_index=True, return_inverse=True)
        counts = np.bincount(cells := number * kinds + code, minlength=len(first) * kinds).reshape(-1, kinds)
        points.append(np.c_[apart * np.searchsorted(every_part, part[first]), counts])
    nearest = KDTree(points[0]).query(points[1], range(1, min(_NEAREST, len(points[0])) + 1), p=1)[1]
    theirs, ours = points[0][nearest], points[1][:, None]
    is_near = (theirs[..., 0] == ours[..., 0]) & (2 * (ours - theirs).clip(0).sum(axis=2) < k)
    return cells, np.where(is_near[..., None], theirs, ours).min(axis=1)[:, 1:].ravel()
