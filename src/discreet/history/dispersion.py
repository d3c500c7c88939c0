"""What the changes in two files' counts say, where people cannot be followed. A value that lasts changes little."""

from collections.abc import Sequence
from itertools import combinations

import numpy as np
from scipy.special import chdtr, chdtri

from discreet.history.contents import Contents, Hashes
from discreet.history.pairing import shared_keys
from discreet.model.arrays import Flags, Floats, Integers, distinct

_LARGEST_TERM = 4
"""So that a few great changes, such as a batch of newcomers, do not decide."""
_MEAN_OF_CLIPPED, _MEDIAN_OF_SQUARED_NORMAL = 0.921, 0.455
"""Both are of a chi-squared term with one degree of freedom."""
_FRESH = 0.9
"""The dispersion is 1 for a value that is drawn afresh, and 0 for one that never moves."""
_FEWEST_COUNTS = 20
"""With fewer, the dispersion tells too little, and the value is taken to last."""
_FEWEST_OF_ONE_VALUE, _BY_CHANCE = 5, 1e-3
"""One value may last among many that do not. It shows in so many counts, if they change too little for chance."""
_SUSPECT = 0.05
"""The chance below which counts on fewer keys, that change half as much as a new draw's, are taken to last."""
_STEADY = 0.75
"""Well under `_FRESH`, so that a value which lasts shows in classes whose sizes have this dispersion."""


def dispersion(went: Hashes, came: Hashes) -> float:
    """The mean squared change in a value's count, over its variance if the two were independent."""
    return float(_squared_changes(went, came).clip(max=_LARGEST_TERM).mean()) if len(went) and len(came) else 1


def drift(before: Hashes, after: Hashes) -> float:
    """The variance of the change in a value's count, for each row that holds it. A few great changes do not move it."""
    return 2 * float(np.median(_squared_changes(before, after))) / _MEDIAN_OF_SQUARED_NORMAL


def steadiness(before: Hashes, after: Hashes) -> float:
    """The evidence that classes hold the same people: it grows with each whose size changed less than by chance."""
    return float((_STEADY - _squared_changes(before, after).clip(max=_LARGEST_TERM)).sum())


def is_drawn_afresh(earlier: Contents, later: Contents, name: str, holds: Flags) -> bool:
    """Whether the values in the rows `holds` of `later` change as a new draw would, in classes and above them."""
    keys = shared_keys(earlier, later)
    if not any(holds_same_people(earlier, later, some) for some in (keys, *all_but_one(keys))):
        return False  # the classes hold other people now, as when keys count years, and so any value would seem fresh
    label, terms = _changes(earlier, later, keys, name, holds)
    if len(terms) < _FEWEST_COUNTS or _highest_mean(terms) < _FRESH:
        return False
    cells = np.bincount(label)
    if ((cells >= _FEWEST_OF_ONE_VALUE) & (chdtr(cells, np.bincount(label, terms)) < _BY_CHANCE)).any():
        return False
    coarser = (_changes(earlier, later, some, name, holds)[1] for some in all_but_one(keys))
    return not any(2 * each.sum() < len(each) and chdtr(len(each), each.sum()) < _SUSPECT for each in coarser)


def newcomer_share(earlier: Contents, later: Contents, name: str, holds: Flags) -> float:
    """A low estimate of the share of a class that is new, from the counts of values that change least."""
    keys, bounds = shared_keys(earlier, later), [(np.inf, 0.0)]
    for some in (keys, *without_counts_of_years(later, keys)):
        if len(terms := _changes(earlier, later, some, name, holds)[1]):
            total = terms.clip(max=_LARGEST_TERM * np.median(terms) / _MEDIAN_OF_SQUARED_NORMAL).sum()
            bounds.append((total / chdtri(len(terms), 1 - _SUSPECT), total / chdtri(len(terms), _SUSPECT)))
    return float(min(bounds)[1] + min(0, len(later) - len(earlier)) / (len(later) + len(earlier)))


def holds_same_people(earlier: Contents, later: Contents, keys: list[str]) -> bool:
    """Whether the sizes of the classes on these keys changed significantly less than those of a new sample would."""
    sizes = counts_in_each([file.values(keys) for file in (earlier, later)])[1]
    before, after = sizes[(sizes > 0).all(axis=1)].T
    if len(both := before + after) < 2:
        return False
    part = np.median(after / both)
    terms = ((after - both * part) ** 2 / (both * part * (1 - part))).clip(max=_LARGEST_TERM) / _MEAN_OF_CLIPPED
    return bool(terms.mean() < _STEADY and chdtr(len(terms), terms.sum()) < _SUSPECT)


def all_but_one(keys: list[str]) -> list[list[str]]:
    """The keys less each in turn, since one that changes every year hides who stayed."""
    return list(map(list, combinations(keys, len(keys) - 1))) if len(keys) > 1 else []


def without_counts_of_years(file: Contents, keys: list[str]) -> list[list[str]]:
    """The keys less each in turn, and less all the numbers, any of which may be an age."""
    labelled = [key for key in keys if key not in file.band_ends]
    return all_but_one(keys) + [labelled] * (0 < len(labelled) < len(keys) - 1)


def counts_in_each(files: Sequence[Hashes]) -> tuple[Integers, Floats]:
    """Where each distinct value first stands among them all, and how often each file holds it."""
    _, first, which = np.unique(np.concatenate(files), return_index=True, return_inverse=True)
    parts = np.split(which, np.cumsum(list(map(len, files)))[:-1])
    return first, np.column_stack([np.bincount(part, minlength=len(first)) for part in parts]).astype(np.float64)


def _squared_changes(before: Hashes, after: Hashes) -> Floats:
    """Of each value's count, over the sum of its two counts."""
    one, other = counts_in_each([before, after])[1].T
    return np.asarray((one - other) ** 2 / (one + other))


def _changes(earlier: Contents, later: Contents, keys: list[str], name: str, holds: Flags) -> tuple[Integers, Floats]:
    """For each of those values in each class of both files: the value's number, and its count's squared change.

    The change is over its variance if the value were drawn afresh, which is hypergeometric.
    """
    classes, values = ([file.values(columns) for file in (earlier, later)] for columns in (keys, [name]))
    first, counts = counts_in_each([file.values([*keys, name]) for file in (earlier, later)])
    value, of_rows = np.concatenate(values)[first], np.concatenate(classes)
    every_size = counts_in_each(classes)[1]
    sizes = every_size[np.searchsorted(distinct(of_rows), of_rows[first])]
    is_judged = np.isin(value, values[1][holds]) & (sizes > 0).all(axis=1)
    # l-diversity blanks the classes that lack a value, and so leaves no count of zero.
    if is_in_all := is_judged.sum() == (counts[is_judged] > 0).all(axis=1).sum() == (every_size > 0).all(axis=1).sum():
        is_judged &= counts.sum(axis=1) > 3  # fewer can be split in only one way
    counts, sizes = counts[is_judged], sizes[is_judged]
    both, everybody = counts.sum(axis=1), sizes.sum(axis=1)
    part = sizes[:, 1] / everybody
    variance = both * part * (1 - part) * (everybody - both) / (everybody - 1)
    if is_in_all:
        none, every = (1 - part) ** both, part**both
        variance = (variance - both**2 * (none * part**2 + every * (1 - part) ** 2)) / (1 - none - every)
    terms = ((counts[:, 1] - both * part) ** 2 / variance.clip(1e-9)).clip(max=_LARGEST_TERM) / _MEAN_OF_CLIPPED
    return np.unique(value[is_judged], return_inverse=True)[1], terms


def _highest_mean(terms: Floats) -> float:
    """Two standard errors above their mean."""
    return float(terms.mean() + 2 * terms.std() / np.sqrt(len(terms)))
