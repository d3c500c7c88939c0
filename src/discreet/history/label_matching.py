"""Merge two files' labels until they match, as a reader does who wants to subtract one file from the other."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import polars as pl
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from discreet.history.contents import POOL, Contents, Hashes, combined
from discreet.history.dispersion import counts_in_each
from discreet.history.memberships import mixed
from discreet.model.arrays import Flags

_TIMES_THE_USUAL = 4
"""A label that gained or lost so many times the median change may have taken over another's people."""


def under_shared_labels(file: Contents, others: Sequence[Contents]) -> Contents:
    """`file`, with the labels that none of the `others` has pooled."""
    theirs = {name: [other.labels[name] for other in others if name in other.labels] for name in file.labels}
    shared = {
        name: np.where(np.isin(labels, np.concatenate(theirs[name])), labels, POOL) if theirs[name] else labels
        for name, labels in file.labels.items()
    }
    return replace(file, labels=shared)


def under_matched_labels(file: Contents, other: Contents) -> Contents:
    """The same, but bands are merged only up to the next edge that both files have."""
    labels = dict(under_shared_labels(file, [other]).labels)
    for name in file.band_ends.keys() & other.band_ends.keys():
        ends = file.band_ends[name]
        stretch = np.searchsorted(np.intersect1d(ends, other.band_ends[name]), ends).astype(np.uint64)
        labels[name] = np.where((labels[name] == POOL) & ~np.isnan(ends), combined([~stretch]), labels[name])
    return replace(file, labels=labels)


def sums_of_several(file: Contents, merged: Hashes) -> Hashes:
    """Of the rows' `merged` classes, those that hold more than one of the file's own."""
    sums, parts = np.unique(merged[np.unique(file.classes, return_index=True)[1]], return_counts=True)
    return sums[parts > 1]


def is_in_ones(file: Contents, key: str) -> bool:
    """Whether a key of numbers mostly shows each whole one, as exact ages do."""
    steps = np.diff(np.unique(file.band_ends[key]))
    return bool(2 * (steps == 1).sum() > len(steps))


def with_transfers_pooled(earlier: Contents, later: Contents, key: str) -> tuple[Contents, Contents] | None:
    """With one label for those that gained and lost far the most, as when a region is merged into its neighbour."""
    values = [file.labels[key][file.cell] for file in (earlier, later)]
    first, counts = counts_in_each(values)
    change = counts[:, 1] - counts[:, 0]
    is_far = 2 * abs(change) > max(abs(change).max(), 2 * _TIMES_THE_USUAL * max(1, np.median(abs(change))))
    if not change[is_far].min(initial=0) < 0 < change[is_far].max(initial=0):
        return None
    far = np.concatenate(values)[first[is_far]]
    one, other = (
        replace(file, labels={**file.labels, key: np.where(np.isin(file.labels[key], far), POOL, file.labels[key])})
        for file in (earlier, later)
    )
    return one, other


def under_corresponding_labels(
    earlier: Contents, later: Contents, name: str, periods: Sequence[tuple[Flags, Flags]]
) -> tuple[Contents, Contents] | None:
    """With one label for old and new ones that stand for each other. None unless some of the column's have gone.

    People who have one row in a period that both files hold show which those are.
    """
    if not periods or name not in earlier.labels or np.isin(earlier.labels[name], later.labels[name]).all():
        return None
    files, seen = (earlier, later), []
    labels = np.union1d(earlier.labels[name], later.labels[name])
    codes = [np.searchsorted(labels, file.labels[name]) for file in files]
    for period in periods:
        before, after = (
            pl.DataFrame({"person": file.person[rows], side: each[file.cell[rows]]}).unique("person", keep="none")
            for file, rows, each, side in zip(files, period, codes, ("old", "new"), strict=True)
        )
        seen.append(before.join(after, on="person"))
    links = pl.concat(seen).group_by("old", "new").len()
    links = links.filter(2 * pl.col("len") > pl.min_horizontal(pl.col("len").sum().over(end) for end in ("old", "new")))
    graph = coo_array((links["len"], (links["old"], links["new"])), (len(labels), len(labels)))
    kinds = mixed(connected_components(graph, directed=False)[1].astype(np.uint64) + labels[-1])
    one, other = (
        replace(file, labels={**file.labels, name: kinds[each]}) for file, each in zip(files, codes, strict=True)
    )
    return one, other
