"""Classes that a reader may be able to match with an earlier file's, where we can neither do so nor follow anybody.

If two towns have new names, the reader knows which is which, and subtracts each by itself. We see only their sum. So
such a class is released only if it is large enough to expect k/2 newcomers.
"""

from collections.abc import Iterator, Sequence
from functools import reduce

import numpy as np

from discreet.anonymity.anonymiser import Anonymiser
from discreet.history.alignment import FilePair
from discreet.history.contents import Contents, Hashes
from discreet.history.dispersion import all_but_one, holds_same_people, newcomer_share
from discreet.history.values import is_uncommon, lasts
from discreet.model.arrays import Flags
from discreet.model.recodings import Bands, Recoding


def exposed_by_other_labels(pairs: Sequence[FilePair], later: Contents, k: int) -> Hashes:
    """Everybody in such classes, since any of them may be the only newcomer."""
    return np.unique(np.concatenate([later.person[:0], *(later.person[rows] for _, rows in _unmatched(pairs, k))]))


def matching_bands(pairs: Sequence[FilePair], solved: Anonymiser) -> dict[str, Recoding]:
    """For each key whose bands cut across earlier ones: the earlier edges, but none that a declaration lacks."""
    files, found = [pair.earlier for pair, _ in _unmatched(pairs, solved.model.k)], dict[str, Recoding]()
    for key, own in solved.keys.items():
        ends = [file.band_ends[name] for file in files if (name := key.casefold()) in file.band_ends]
        is_free = own is None or key in solved.chosen
        if ends and solved.table.is_numeric(key) and key not in solved.roles.microaggregate:
            declared = [] if is_free else [np.array(own.edges if isinstance(own, Bands) else [])]
            edges = reduce(np.intersect1d, [*ends, *declared], ends[0])
            if (bands := Bands(tuple(edges[np.isfinite(edges)].tolist()))).edges and bands != own:
                found[key] = bands
    return found


def _unmatched(pairs: Sequence[FilePair], k: int) -> Iterator[tuple[FilePair, Flags]]:
    """With the later file's rows in those classes that are too small to expect enough newcomers."""
    for pair in pairs:
        if not pair.may_hide_exchange or _is_followed(pair):
            continue
        later, (one, other) = pair.later, pair.matched
        keys = [key for key in later.keys if key in one.labels]
        both = np.intersect1d(_sums_of_several(pair.earlier, one, keys), _sums_of_several(later, other, keys))
        is_unmatched = np.isin(other.values(keys), both) | _counts_years(one, other, keys)
        if is_unmatched.any():
            lasting = {name for view in pair.views for name in view.sensitive}
            share = min(newcomer_share(one, other, name, is_uncommon(other.values([name]))) for name in lasting)
            if (rows := is_unmatched & (2 * share * later.class_people[later.classes] < k)).any():
                yield pair, rows


def _counts_years(earlier: Contents, later: Contents, keys: list[str]) -> bool:
    """Whether the classes hold other people now, but not once one key is left out, as with an exact age."""
    return not holds_same_people(earlier, later, keys) and any(
        holds_same_people(earlier, later, some) for some in all_but_one(keys)
    )


def _sums_of_several(file: Contents, merged: Contents, keys: list[str]) -> Hashes:
    """The classes of `merged` that hold more than one of `file`."""
    first = np.unique(file.values(keys), return_index=True)[1]
    sums, parts = np.unique(merged.values(keys)[first], return_counts=True)
    return sums[parts > 1]


def _is_followed(pair: FilePair) -> bool:
    """Whether people keep their identifiers, as is shown by some column that lasts with them."""
    shared = (name for name in pair.later.labels if name in pair.earlier.labels)
    return pair.shares_identifiers and any(lasts(pair.earlier, name, pair.later, name, pair.rows) for name in shared)
