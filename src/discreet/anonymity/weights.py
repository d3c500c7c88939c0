"""The sampling weight as it is written: one number for each class."""

import numpy as np

from discreet.anonymity.allocation import Grouping
from discreet.anonymity.tie_tree import TreeGrower, ValueBins
from discreet.anonymity.ties import known_attributes, one_row_each
from discreet.model.arrays import Floats
from discreet.model.recodings import FEWEST_PEOPLE_TO_NAME
from discreet.tables.classes import Keys, count_classes
from discreet.tables.leaves import attribute_values, with_leaves
from discreet.tables.suppression import GROUP
from discreet.tables.table import Table

_EQUAL, _TINY = 1e-9, 1e-300
_STRATUM = "__stratum"
_PARTS = 10


def mean_weights(done: Grouping, weight: str) -> Floats:
    groups = count_classes(done.grouped(), {GROUP: None}, totals=[weight])
    return np.asarray(np.bincount(groups.lookup.to_series(), groups.totals[weight] / groups.rows, len(done.sizes)))


def noisy_weights(done: Grouping, sample: Table, known: Keys, weight: str, person: str | None, seed: int) -> Floats:
    """Estimates of the means, on which each person's own weight has a like influence, and noise as large as that.

    A weight is taken as its stratum's mean, which the reader may know, times a ratio, which may be a secret. A group's
    total is its people's means, times their mean ratio. That is moved by about the gap between its highest and lowest
    ratio, as much as two people could move it by exchanging their values. Rounding would hide less: a reader who knows
    the design can tell on which side of an edge each possible total falls. The total of all groups is kept.
    """
    rows = _with_strata(done.grouped(), one_row_each(sample, person), known, weight)
    cells = count_classes(rows, dict.fromkeys([GROUP, _STRATUM, weight]), person=person, totals=[weight])
    group, stratum, totals = cells.lookup.to_series().to_numpy(), cells.codes[:, 1], cells.totals[weight]
    expected = cells.rows * np.bincount(stratum, totals)[stratum] / np.bincount(stratum, cells.rows)[stratum]
    ratios = totals / expected.clip(_TINY)  # weights may be 0
    # People who are too few for a stratum of their own must not stand out either.
    ratios = ratios.clip(max=max(1, np.sort(ratios.repeat(cells.people))[-FEWEST_PEOPLE_TO_NAME:][0]))
    held, firsts = np.unique(group, return_index=True)
    people, size = (np.add.reduceat(each, firsts) for each in (cells.people, cells.rows))
    ratio = np.add.reduceat(ratios * cells.people, firsts) / people
    gaps = (np.maximum.reduceat(ratios, firsts) - np.minimum.reduceat(ratios, firsts)) / ratio.clip(_TINY)
    usual = np.median(gaps[gaps > _EQUAL]) if (gaps > _EQUAL).any() else 0
    spread = gaps.clip(usual) / people  # less noise than usual would itself tell who is heaviest
    noisy = np.add.reduceat(expected, firsts) * ratio * np.random.default_rng(seed).lognormal(-(spread**2) / 2, spread)
    return np.asarray(np.bincount(held, noisy * totals.sum() / noisy.sum() / size, len(done.sizes)))


def _with_strata(table: Table, sample: Table, known: Keys, weight: str) -> Table:
    """The design's strata, as far as a decision tree can learn them from what the reader knows."""
    attributes, weights = list(known_attributes(sample, known)), attribute_values(sample, [(weight, None)]).to_series()
    bins = ValueBins.of(weights, _PARTS)
    tree = TreeGrower(attribute_values(sample, attributes)).grow(bins.of_values(weights), bins.size)
    return with_leaves(table, _STRATUM, attributes, tree.root)
