"""Whose each training row is, and how much it counts."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from discreet.model.arrays import Flags, Floats, Integers
from discreet.model.holders import count_holders

_SMALL_TABLE = 5_000
"""Below about this many people, membership attacks begin to see the luck in a column's counts."""
_PRICE_A_PAIR, _MOST_PARTNERS = 0.8, 36
"""For 2,500 people, 19 columns pay 6 nats, about what suits unseen people best, and 35 columns the highest price."""
_HIGHEST_PRICE = 18
"""A correlation of 0.35 among 300 people can still pay it."""
_MARGINAL_VALUES, _MARGINAL_SHARE = 2, 0.01
"""How many values, or else what share of the people, may be expected to lie exactly at a threshold."""


def caution_for(people: int) -> float:
    """1 for a large table, and more for a small one."""
    return 1 + max(math.log(_SMALL_TABLE / people), 0)


@dataclass(frozen=True, repr=False)
class People:
    person: Integers
    """Each row's person, numbered from 0."""
    weight: Floats
    fewest: int
    """How many distinct people must stand behind anything that the output shows."""
    columns: int = 0
    """How many are learnt from them."""
    smoothing: float = 0.0
    """Added to the price of each split and each effect."""

    @classmethod
    def capped(cls, person: Integers, weight: Floats, fewest: int) -> Self:
        """Cap each person's total weight at the `fewest`-th heaviest, so that no output mirrors one owner's fleet."""
        totals = np.bincount(person, weight)
        most = np.partition(totals, -fewest)[-fewest]
        weight = weight * (most / totals.clip(min=most))[person]
        return cls(person, weight / weight.mean(), fewest)

    @cached_property
    def count(self) -> int:
        return int(self.person.max()) + 1

    @cached_property
    def is_plain(self) -> bool:
        """Each row is a person of its own, and weighs 1."""
        return self.count == len(self.person) and bool((self.weight == 1).all())

    @cached_property
    def caution(self) -> float:
        """How much harder than in a large table each column's own counts are smoothed."""
        return caution_for(self.count)

    @cached_property
    def price(self) -> float:
        """The evidence, in nats, that a parameter needs beyond luck. The strongest associations pay it first.

        Each parameter fits the people in the table a little better than others, and that adds up to a sign of who they
        are. The possible parameters grow as the square of the columns, and so does the price.
        """
        pairs = self.columns * min(self.columns, _MOST_PARTNERS)
        return min(max(_PRICE_A_PAIR * pairs / math.sqrt(self.count), 1), _HIGHEST_PRICE)

    @cached_property
    def share(self) -> Floats:
        return 1 / np.bincount(self.person)[self.person]

    def threshold(self, holders: Integers, least: float = 0) -> int:
        """The holders that a value needs to be shown: `fewest` or `least`, or more if many values have so many.

        A value with just enough is shown only because each of its holders is in the table. So the threshold rises until
        few people are in that position.
        """
        threshold = math.ceil(max(self.fewest, least))
        while True:
            reach = math.isqrt(threshold)
            near = holders[np.abs(holders - threshold) <= reach]
            if min(len(near) / _MARGINAL_VALUES, near.sum() / (_MARGINAL_SHARE * self.count)) <= 2 * reach + 1:
                return threshold
            threshold += reach

    def among(self, rows: Flags) -> int:
        return int(np.count_nonzero(np.bincount(self.person[rows])))

    def are_few(self, rows: Flags) -> bool:
        """Whether too few people have these rows for the output to show them."""
        return (int(np.count_nonzero(rows)) if self.count == len(rows) else self.among(rows)) < self.fewest

    def holding(self, codes: Integers, size: int) -> Integers:
        """The distinct people who hold each code under `size`. A row with the code `size` holds none."""
        return count_holders(codes, self.person if self.count < len(self.person) else None, size)
