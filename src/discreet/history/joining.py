"""Joining two files, and who must be held back from the later so that the join shows nobody's value."""

import numpy as np
import polars as pl

from discreet.history.alignment import FilePair
from discreet.history.contents import Contents, Hashes, combined
from discreet.history.pairing import Pairs, comparable
from discreet.history.values import is_uncommon
from discreet.model.arrays import Flags, Integers


def exposed_by_joining(pair: FilePair, k: int) -> Hashes:
    """People to hold back from the later file; none if the join is safe. Holding them back may call for more."""
    earlier, later = pair.earlier, pair.later
    matched = _one_to_one(earlier, later)
    is_reissued = len(matched.later) and pair.follows_people and pair.views
    if later.basis is None or later.basis != earlier.basis or is_reissued:
        return np.unique(later.person[matched.later])
    pairs = pair.rows
    both = combined([earlier.classes[pairs.earlier].astype(np.uint64), later.classes[pairs.later].astype(np.uint64)])
    people = pl.DataFrame({"both": both, "person": later.person[pairs.later]}).select(
        pl.col("person").n_unique().over("both")
    )
    few = Pairs(*(side[people.to_series().to_numpy() < k] for side in pairs))
    rightly = matched.later[earlier.person[matched.earlier] == later.person[matched.later]]
    exposed = [np.intersect1d(rightly, few.later)]
    for name in pair.lasting:
        exposed.append(few.later[_only_value_in_common(earlier, later, name, pairs, few)])
    return np.unique(later.person[np.concatenate(exposed)])


def _one_to_one(earlier: Contents, later: Contents) -> Pairs:
    """The rows that are alone in each file on the columns that both hold, where each file then adds to the other."""
    shared = comparable(earlier, later, later.labels)
    if len(shared) in (len(earlier.labels), len(later.labels)):
        return Pairs(np.empty(0, np.int64), np.empty(0, np.int64))

    def alone(file: Contents) -> tuple[Hashes, Integers]:
        values, rows, counts = np.unique(file.values(shared), return_index=True, return_counts=True)
        return values[counts == 1], rows[counts == 1]

    (before, first), (after, second) = alone(earlier), alone(later)
    _, one, other = np.intersect1d(before, after, assume_unique=True, return_indices=True)
    return Pairs(first[one], second[other])


def _only_value_in_common(earlier: Contents, later: Contents, name: str, pairs: Pairs, few: Pairs) -> Flags:
    """For each of `few`, whether that person's two classes have one value in common, and it is an uncommon one.

    This is the composition attack of Ganta, Kasiviswanathan and Smith (2008).
    """
    before, after = earlier.values([name]), later.values([name])
    seen = pl.DataFrame({"before": before[pairs.earlier], "after": after[pairs.later]}).unique()
    if comparable(earlier, later, [name]):
        seen = seen.select("before", after="before").unique()
    first = pl.DataFrame({"first": earlier.classes, "before": before}).unique().join(seen, on="before")
    second = pl.DataFrame({"second": later.classes, "after": after}).unique()
    rows = pl.DataFrame({"first": earlier.classes[few.earlier], "second": later.classes[few.later]})
    common = rows.unique().join(first, on="first").join(second, on=["second", "after"])
    counts = common.group_by("first", "second").agg(pl.col("after").n_unique())
    single = rows.join(counts, on=["first", "second"], how="left", maintain_order="left")["after"].fill_null(0) == 1
    return np.asarray(single.to_numpy() & is_uncommon(after)[few.later])
