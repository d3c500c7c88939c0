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
from discreet.history.dispersion import holds_same_people, newcomer_share, without_counts_of_years
from discreet.history.pairing import shared_keys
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
        if ends and isinstance(own, Bands):
            edges = reduce(np.intersect1d, ends, ends[0] if key in solved.chosen else np.array(own.edges))
            edges = edges[np.isfinite(edges)]
            if len(edges) and not np.isin(own.edges, edges).all():
                found[key] = Bands(tuple(edges.tolist()))
    return found


def _unmatched(pairs: Sequence[FilePair], k: int) -> Iterator[tuple[FilePair, Flags]]:
    """With the later file's rows in those classes that are too small to expect enough newcomers."""
    for pair in pairs:
        if not pair.may_hide_exchange or _is_followed(pair):
            continue
        later, (one, other) = pair.later, pair.matched
        keys = shared_keys(one, later)
        both = np.intersect1d(_sums_of_several(pair.earlier, one, keys), _sums_of_several(later, other, keys))
        is_unmatched = np.isin(other.values(keys), both) | _counts_years(one, other, keys)
        if is_unmatched.any():
            lasting = {name for view in pair.views for name in view.sensitive}
            share = min(newcomer_share(one, other, name, is_uncommon(other.values([name]))) for name in lasting)
            if (rows := is_unmatched & (2 * share * later.class_people[later.classes] < k)).any():
                yield pair, rows


def _counts_years(earlier: Contents, later: Contents, keys: list[str]) -> bool:
    """Whether the classes hold other people now, but not once ages and the like are left out.

    Where one file has bands and the other every whole number, the reader can shift those to fit, whatever we see.
    """
    if any(_is_in_ones(earlier, key) != _is_in_ones(later, key) for key in earlier.band_ends.keys() & later.band_ends):
        return True
    return not holds_same_people(earlier, later, keys) and any(
        holds_same_people(earlier, later, some) for some in without_counts_of_years(later, keys)
    )


def _is_in_ones(file: Contents, key: str) -> bool:
    steps = np.diff(np.unique(file.band_ends[key]))
    return bool(2 * (steps == 1).sum() > len(steps))


def _sums_of_several(file: Contents, merged: Contents, keys: list[str]) -> Hashes:
    """The classes of `merged` on the shared `keys` that hold more than one of `file`'s, on all its keys."""
    first = np.unique(file.classes, return_index=True)[1]
    sums, parts = np.unique(merged.values(keys)[first], return_counts=True)
    return sums[parts > 1]


def _is_followed(pair: FilePair) -> bool:
    """Whether people keep their identifiers, as is shown by some column that lasts with them."""
    shared = (name for name in pair.later.labels if name in pair.earlier.labels)
    return pair.shares_identifiers and any(lasts(pair.earlier, name, pair.later, name, pair.rows) for name in shared)
