"""Predictors, laid out as each learner wants them."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from discreet.model.arrays import Floats, Integers
from discreet.model.kernels import kernel
from discreet.synthesis.bins import Bins
from discreet.synthesis.columns.variable import Encoded, Variable
from discreet.synthesis.learning.interactions import INTERACTION_BINS, Interaction
from discreet.synthesis.learning.scores import SCORE_BINS, AdditiveScore, ScoreProblem
from discreet.synthesis.learning.splits import Examples
from discreet.synthesis.people import People

_SCORE_PRICES = {True: 0.35, False: 0.15}
"""Of a split's. A shrunken effect fits less luck than a split, and one on a rank serves all of a column's cells."""


class Features(NamedTuple):
    room: Bins
    """A row for each feature, and then spare ones. Those of the interactions and scores that were added last hold."""
    sizes: list[int]
    is_category: list[bool]
    sentinels: Mapping[int, int] = {}
    """For a feature that has one, the bin that is out of order with the others."""

    @classmethod
    def of(cls, columns: Sequence[Variable], table: Mapping[str, Encoded], rows: int, spare: int) -> "Features":
        room = np.empty((len(columns) + spare, rows), np.uint16)
        for row, column in zip(room, columns, strict=False):
            row[:] = table[column.name].bins
        sentinels = {at: index for at, column in enumerate(columns) if (index := column.sentinel_bin) is not None}
        return cls(room, [each.bin_count for each in columns], [each.is_category for each in columns], sentinels)

    @property
    def bins(self) -> Bins:
        return self.room[: len(self.sizes)]

    def adding(self, interactions: Sequence[Interaction], scores: Sequence[AdditiveScore] = ()) -> "Features":
        derived: list[Interaction | AdditiveScore] = [*interactions, *scores]
        for row, feature in enumerate(derived, len(self.sizes)):
            feature.fill(self.room[row], self.room)
        sizes = [INTERACTION_BINS] * len(interactions) + [SCORE_BINS] * len(scores)
        kinds = [True] * len(interactions) + [False] * len(scores)
        return self._replace(sizes=self.sizes + sizes, is_category=self.is_category + kinds)

    def examples(self, rows: Integers, people: People, prices: Floats) -> Examples:
        """These rows for a tree, with an outcome yet to be filled in."""
        bins, place = np.empty((len(rows), len(self.sizes)), np.uint16), np.full(len(people.person), -1)
        place[rows] = np.arange(len(rows))
        _turn(self.bins, place, bins)
        return Examples(
            bins=bins,
            starts=np.cumsum([0, *self.sizes]),
            is_category=np.array(self.is_category, np.bool_),
            outcome=np.empty(len(rows)),
            weight=people.weight[rows],
            person=people.person[rows],
            is_plain=people.is_plain,
            min_leaf=people.fewest,
            prices=prices,
        )

    def problem(self, rows: Integers, outcome: Floats, is_binary: bool, people: People) -> ScoreProblem:
        """These rows for a score."""
        return ScoreProblem(
            bins=self.bins.take(rows, axis=1),
            starts=np.cumsum([0, *self.sizes]),
            is_category=np.array(self.is_category),
            sentinel=np.array([self.sentinels.get(at, -1) for at in range(len(self.sizes))]),
            outcome=outcome,
            is_binary=is_binary,
            share=people.share[rows],
            min_leaf=people.fewest,
            evidence=1.5 + _SCORE_PRICES[is_binary] * (people.price - 1) + people.smoothing,
        )


@kernel
def _turn(by_feature: Bins, place: Integers, by_example: Bins) -> None:
    """Copy each row that has a `place`."""
    for row in range(len(place)):
        example = place[row]
        if example >= 0:
            for feature in range(len(by_feature)):
                by_example[example, feature] = by_feature[feature, row]
