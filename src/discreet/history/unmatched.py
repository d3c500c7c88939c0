"""Classes that a reader may be able to match with an earlier file's, where we can neither do so nor follow anybody.

If two towns have new names, the reader knows which is which, and subtracts each by itself. We see only their sum. So
such a class is released only if it is large enough to expect k/2 newcomers. It may have fewer all the same, and
`counterparts` hides those.
"""

from collections.abc import Iterator, Sequence
from functools import reduce
from typing import NamedTuple

import numpy as np

from discreet.anonymity.anonymiser import Anonymiser
from discreet.history.alignment import FilePair
from discreet.history.contents import Contents, Hashes
from discreet.history.counterparts import hiding_newcomers
from discreet.history.dispersion import holds_same_people, newcomer_share, without_counts_of_years
from discreet.history.label_matching import is_in_ones, sums_of_several
from discreet.history.pairing import shared_keys
from discreet.history.values import is_uncommon, lasts
from discreet.model.arrays import Flags
from discreet.model.recodings import Bands, Recoding


class Unmatched(NamedTuple):
    pair: FilePair
    lasting: list[str]
    rows: Flags
    """Those of the later file that are in such classes."""
    too_small: Flags
    """Those whose class cannot expect enough newcomers."""


def exposed_by_other_labels(pairs: Sequence[FilePair], later: Contents, k: int, thinned: Hashes) -> Hashes:
    """Everybody in the small classes, and some in the others. The `thinned` are held back anyway."""
    found, gone = np.zeros(len(later), np.bool_), np.isin(later.person, thinned)
    for each in _unmatched(pairs, k):
        found |= each.too_small
        found |= each.rows & hiding_newcomers(each.pair.earlier, later, each.lasting, gone | found, k)
    return np.unique(later.person[found])


def matching_bands(pairs: Sequence[FilePair], solved: Anonymiser) -> dict[str, Recoding]:
    """For each key whose bands cut across earlier ones: the earlier edges, but none that a declaration lacks."""
    files = [each.pair.earlier for each in _unmatched(pairs, solved.model.k) if each.too_small.any()]
    found: dict[str, Recoding] = {}
    for key, own in solved.keys.items():
        ends = [file.band_ends[name] for file in files if (name := key.casefold()) in file.band_ends]
        if ends and isinstance(own, Bands):
            edges = reduce(np.intersect1d, ends, ends[0] if key in solved.chosen else np.array(own.edges))
            edges = edges[np.isfinite(edges)]
            if len(edges) and not np.isin(own.edges, edges).all():
                found[key] = Bands(tuple(edges.tolist()))
    return found


def _unmatched(pairs: Sequence[FilePair], k: int) -> Iterator[Unmatched]:
    for pair in pairs:
        if not pair.may_hide_exchange or _is_followed(pair):
            continue
        later, (one, other) = pair.later, pair.matched
        keys = shared_keys(one, later)
        before, after = one.values(keys), other.values(keys)
        both = np.intersect1d(sums_of_several(pair.earlier, before), sums_of_several(later, after))
        if (rows := np.isin(after, both) | _counts_years(one, other, keys)).any():
            lasting = sorted({name for view in pair.views for name in view.sensitive})
            share = min(newcomer_share(one, other, name, is_uncommon(other.values([name]))) for name in lasting)
            yield Unmatched(pair, lasting, rows, rows & (2 * share * later.class_people[later.classes] < k))


def _counts_years(earlier: Contents, later: Contents, keys: list[str]) -> bool:
    """Whether the classes hold other people now, but not once ages and the like are left out.

    Where one file has bands and the other every whole number, the reader can shift those to fit, whatever we see.
    """
    if any(is_in_ones(earlier, key) != is_in_ones(later, key) for key in earlier.band_ends.keys() & later.band_ends):
        return True
    return not holds_same_people(earlier, later, keys) and any(
        holds_same_people(earlier, later, some) for some in without_counts_of_years(later, keys)
    )


def _is_followed(pair: FilePair) -> bool:
    """Whether people keep their identifiers, as is shown by some column that lasts with them."""
    shared = (name for name in pair.later.labels if name in pair.earlier.labels)
    return pair.shares_identifiers and any(lasts(pair.earlier, name, pair.later, name, pair.rows) for name in shared)
