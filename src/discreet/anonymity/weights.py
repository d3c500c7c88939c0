"""The sampling weight as it is written: one number for each class."""

import numpy as np

from discreet.anonymity.allocation import Grouping
from discreet.model.arrays import Floats
from discreet.tables.classes import count_classes
from discreet.tables.suppression import GROUP

_EQUAL = 1e-9


def mean_weights(done: Grouping, weight: str) -> Floats:
    groups = count_classes(done.grouped(), {GROUP: None}, totals=[weight])
    return np.asarray(np.bincount(groups.lookup.to_series(), groups.totals[weight] / groups.rows, len(done.sizes)))


def noisy_weights(done: Grouping, weight: str, person: str | None, seed: int) -> Floats:
    """The means, with each group's total moved by about the gap between its heaviest and its lightest person.

    That is as much as two people could move it by exchanging their values. Rounding would hide less: a reader who knows
    the design can tell on which side of an edge each possible total falls. The total of all groups is kept.
    """
    cells = count_classes(done.grouped(), {GROUP: None, weight: None}, person=person, totals=[weight])
    group, totals = cells.lookup.to_series().to_numpy(), cells.totals[weight]
    held, firsts = np.unique(group, return_index=True)
    total, people = (np.add.reduceat(each, firsts) for each in (totals, cells.people))
    heaviest, lightest = (end.reduceat(totals / cells.people, firsts) for end in (np.maximum, np.minimum))
    gaps = (heaviest - lightest) * people / total.clip(1e-300)  # weights may be 0
    usual = np.median(gaps[gaps > _EQUAL]) if (gaps > _EQUAL).any() else 0
    spread = gaps.clip(usual) / people  # less noise than usual would itself tell who is heaviest
    noisy = total * np.random.default_rng(seed).lognormal(-(spread**2) / 2, spread)
    means = noisy * total.sum() / noisy.sum() / np.add.reduceat(cells.rows, firsts)
    return np.asarray(np.bincount(held, means, len(done.sizes)))
