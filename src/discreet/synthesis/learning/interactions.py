"""Pairs of predictors that matter together. A tree looks at one at a time, and so misses a pair with no main effect."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from discreet.model.arrays import Floats, Integers, mid_ranks
from discreet.synthesis.bins import Bins, equal_groups, size_ranks
from discreet.synthesis.columns.variable import Encoded, Variable

_GROUPS = 5
INTERACTION_BINS = _GROUPS**2
_ROWS_READ = 20_000
_LEVELS_TRIED = 3
_STANDARD_ERRORS = 4.5
MOST_AT_ONCE = 2


class Interaction(NamedTuple):
    """Two features, each in a few groups, as one category."""

    features: tuple[int, int]
    groups: tuple[Bins, Bins]

    def fill(self, bins: Bins, features: Bins) -> None:
        one, other = (group[features[index]] for index, group in zip(self.features, self.groups, strict=True))
        bins[:] = one * np.uint16(_GROUPS) + other


class InteractionFeature(NamedTuple):
    """A feature's first rows as a slope, or for a category as its commonest levels; and its coarse groups."""

    values: NDArray[np.float32]
    groups: Bins

    @classmethod
    def of(cls, column: Variable, rows: Encoded) -> "InteractionFeature":
        bins = rows.bins[:_ROWS_READ]
        counts = np.bincount(bins, minlength=column.bin_count)
        if column.is_category:
            groups = size_ranks(counts).clip(max=_GROUPS - 1)
            tables = groups == np.arange(min(int(np.count_nonzero(counts)) - 1, _LEVELS_TRIED))[:, None]
        else:
            groups, tables = equal_groups(counts, _GROUPS), mid_ranks(counts)[None]
        centred = tables - (tables * counts).sum(axis=1, keepdims=True) / len(bins)
        return cls(centred.astype(np.float32).take(bins, axis=1), groups.astype(np.uint16))


def find_interactions(contrasts: list[InteractionFeature], rows: Integers, residual: Floats) -> list[Interaction]:
    """The pairs whose product goes with what an additive score left unexplained in these rows."""
    feature = np.repeat(np.arange(len(contrasts)), [len(contrast.values) for contrast in contrasts])
    known = np.searchsorted(rows, _ROWS_READ)
    values = np.concatenate([contrast.values for contrast in contrasts])
    values = values if known == values.shape[1] else values.take(rows[:known], axis=1)
    weighted = values * residual[:known].astype(np.float32)
    products = weighted @ values.T
    variances = np.square(weighted, out=weighted) @ np.square(values, out=values).T
    strength = np.abs(products) / np.sqrt(variances + 1e-12) * (feature[:, None] < feature)
    interactions: list[Interaction] = []
    while len(interactions) < MOST_AT_ONCE and strength.max(initial=0) > _STANDARD_ERRORS:
        one, other = (int(feature[index]) for index in np.unravel_index(strength.argmax(), strength.shape))
        interactions.append(Interaction((one, other), (contrasts[one].groups, contrasts[other].groups)))
        strength[np.ix_(feature == one, feature == other)] = 0
    return interactions
