"""The periods that two files both hold. Such a period may have been restated."""

from collections.abc import Sequence
from itertools import product

import numpy as np
from scipy.sparse import block_array, coo_array, csr_array
from scipy.sparse.csgraph import connected_components

from discreet.history.contents import Contents, Hashes, combined
from discreet.history.memberships import mixed
from discreet.history.pairing import comparable, paired, shared_keys
from discreet.history.periods import varied_keys
from discreet.history.values import frequencies, is_uncommon
from discreet.model.arrays import Flags, Floats, Integers

SharedRows = tuple[Flags, Flags]
"""Of the earlier file and of the later."""

_FEW_ROWS = 0.1
"""Under this share, rows with labels that the other file lacks are taken for chance, and not for other periods."""
_STANDARD_ERRORS = 3
_FEWEST_VALUES = 10
_MOST_LABELS = 1000


def shared_periods(earlier: Contents, later: Contents) -> list[SharedRows]:
    """Each that its rows show to be the same, whatever its labels say; and, as one, all that have the same label.

    Failing those, the whole of each file, if most of their rows are the same.
    """
    olds, news = varied_keys(earlier), varied_keys(later)
    secrets = comparable(earlier, later, later.sensitive)
    names: Sequence[str | None] = secrets
    choices = product(olds, news, names or [None])
    found = next(filter(None, (_by_values(earlier, old, later, new, name) for old, new, name in choices)), [])
    for key in (key for key in shared_keys(earlier, later) if key in (*olds, *news)):
        before, after = earlier.labels[key], later.labels[key]
        shared = np.isin(before, after[later.cell])[earlier.cell], np.isin(after, before[earlier.cell])[later.cell]
        if 0 < min(each.mean() for each in shared) < 1 - _FEW_ROWS:
            return found if any(all(map(np.array_equal, shared, each)) for each in found) else [shared, *found]
    files, has_events = (earlier, later), earlier.people < len(earlier) or later.people < len(later)
    if has_events and not found and any(is_restated(files, (earlier.person, later.person), name) for name in secrets):
        return [(np.ones(len(earlier), np.bool_), np.ones(len(later), np.bool_))]
    return found


def in_any(periods: Sequence[SharedRows]) -> SharedRows:
    before, after = (np.any(each, axis=0) for each in zip(*periods, strict=True))
    return before, after


def in_other_periods(earlier: Contents, later: Contents, shared: Sequence[SharedRows]) -> tuple[Contents, Contents]:
    """Less the `shared` rows of one file, which would make every value recur. `earlier` is empty if all are shared."""
    if not shared:
        return earlier, later
    before, after = in_any(shared)
    return (earlier.where(~before), later) if after.all() else (earlier, later.where(~after))


def _by_values(earlier: Contents, old: str, later: Contents, new: str, name: str | None) -> list[SharedRows]:
    """A month lies in a year if its people's uncommon values recur there far more often than between other periods."""
    labels = [np.unique(file.values([key]), return_inverse=True)[1] for file, key in ((earlier, old), (later, new))]
    if max(each.max() for each in labels) >= _MOST_LABELS:
        return []
    again, possible = _recurrences((earlier, later), labels, name)
    shares = np.where(possible >= _FEWEST_VALUES, again / possible.clip(1), 0)
    chance = np.quantile(shares, 0.25)
    is_clear = again - chance * possible > _STANDARD_ERRORS * np.sqrt((1 - chance) * possible)
    links = coo_array(is_clear & (2 * shares > 1 + chance))
    part = connected_components(block_array([[None, links], [links.T, None]]), directed=False)[1]
    ours, theirs = np.split(part, [links.shape[0]])
    found = [(ours[labels[0]] == each, theirs[labels[1]] == each) for each in np.intersect1d(ours, theirs)]
    return [(before, after) for before, after in found if not (before.all() and after.all())]


def _recurrences(files: Sequence[Contents], labels: Sequence[Integers], name: str | None) -> tuple[Floats, Floats]:
    """By earlier and later label: how many uncommon values their people hold under both, and how many they could."""
    people = np.concatenate([file.person for file in files])
    values = np.concatenate([_values(file, label, name) for file, label in zip(files, labels, strict=True)])
    person = np.unique(people, return_inverse=True)[1]
    _, first, item = np.unique(combined([people, values]), return_index=True, return_inverse=True)
    is_telling, owner = is_uncommon(values)[first], _incidence(np.arange(len(first)), person[first], person.max() + 1)
    held, present = [], []
    for label, rows in zip(labels, np.split(np.arange(len(people)), [len(files[0])]), strict=True):
        held.append(_incidence(label, item[rows], len(first)) * is_telling)
        present.append(_incidence(label, person[rows], owner.shape[1]))
    possible = (held[0] @ owner @ present[1].T).toarray(), (present[0] @ (held[1] @ owner).T).toarray()
    return (held[0] @ held[1].T).toarray(), np.minimum(*possible)


def _values(file: Contents, label: Integers, name: str | None) -> Hashes:
    """Where no column has kept its labels, a person's number of rows in the period stands in for a value."""
    if name:
        return file.values([name])
    return frequencies(combined([file.person, label.astype(np.uint64)])).astype(np.uint64)


def _incidence(rows: Integers, columns: Integers, width: int) -> csr_array:
    return csr_array(csr_array((np.ones(len(rows)), (rows, columns)), (rows.max() + 1, width)) > 0, dtype=np.float64)


def is_restated(files: tuple[Contents, Contents], owners: tuple[Hashes, Hashes], name: str) -> bool:
    """Whether an owner's values recur so often as to close half the gap between chance and certainty.

    Chance is what they give when each owner's rows are dealt out afresh between the two files.
    """
    owner, values = np.concatenate(owners), np.concatenate([file.values([name]) for file in files])
    dealt = np.empty_like(values)
    dealt[np.argsort(owner, kind="stable")] = values[np.lexsort((mixed(np.arange(len(owner), dtype=np.uint64)), owner))]
    found, expected = (
        len(paired(*np.split(combined([owner, each]), [len(files[0])])).later) for each in (values, dealt)
    )
    gap = len(paired(*owners).later) - expected
    return bool(found - expected > max(gap / 2, _STANDARD_ERRORS * np.sqrt(gap)))
