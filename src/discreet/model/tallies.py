"""Whole-number sums by group, in which one person has a known weight. `tables.tallies` takes them."""

import math
from dataclasses import dataclass, field
from functools import cached_property
from itertools import pairwise
from typing import Literal

from discreet.model.conditions import Condition
from discreet.model.recodings import Bands
from discreet.model.rounding import round_steps

MOST_STEPS = 1_000_000
"""No row adds more than this to the sum of an amount."""

AMOUNT_SUMS = ("present", "total", "above", "below")
"""The rows that have an amount, the sum of those within its bounds, and the rows beyond each bound."""

_USUAL_POINTS = 1_024


@dataclass(frozen=True)
class Axis:
    """A column's groups: bands, or listed values. A tally adds one last group, for the rows that are in none."""

    column: str
    values: tuple[str, ...] | None = field(default=None, hash=False)
    edges: tuple[float, ...] = ()

    @cached_property
    def labels(self) -> tuple[str, ...]:
        return Bands(self.edges).labels if self.edges else self.values or ()

    @property
    def size(self) -> int:
        return len(self.labels)

    @property
    def is_known(self) -> bool:
        return bool(self.edges) or self.values is not None


@dataclass(frozen=True)
class QuantileGrid:
    """Round numbers that span a column's bounds. A value stands on the nearest point."""

    column: str
    low: float
    high: float
    step: float

    @staticmethod
    def usual_step(low: float, high: float) -> float:
        least = (high - low) / (_USUAL_POINTS - 3)
        return next(step for step in round_steps(least) if step >= least)

    @property
    def start(self) -> float:
        return math.floor(self.low / self.step) * self.step

    @property
    def base(self) -> int:
        """A point's number has two digits in this base."""
        return math.ceil(math.sqrt((self.high - self.start) / self.step + 2))


@dataclass(frozen=True)
class GridDigit:
    """One digit of each row's point, as an axis."""

    grid: QuantileGrid
    place: Literal["coarse", "fine"]

    @property
    def column(self) -> str:
        return self.grid.column

    @property
    def size(self) -> int:
        return self.grid.base


@dataclass(frozen=True)
class Amount:
    """A column clamped to its bounds, or a condition as 0 or 1, in whole steps from an origin.

    `origin` is the lower bound, zero or the middle. With `edges`, each row is measured within its own band.
    """

    source: str | Condition
    low: float
    high: float
    origin: Literal["low", "zero", "middle"] = "low"
    edges: tuple[float, ...] = ()

    @property
    def magnitude(self) -> float:
        return max(abs(self.low), abs(self.high))

    @cached_property
    def steps(self) -> int:
        """The most that one row can add or take away."""
        return MOST_STEPS if self.edges else min(MOST_STEPS, math.ceil(round(self._reach / self._step, 6)))

    @property
    def limits(self) -> tuple[int, int]:
        """From the middle, they are `steps` apart, which also covers changing a value where n is public."""
        least = {"low": 0, "zero": -self.steps, "middle": -(self.steps // 2)}[self.origin]
        return least, self.steps if self.origin == "zero" else least + self.steps

    @cached_property
    def spans(self) -> tuple[tuple[float, float], ...]:
        """For each band, the origin, and the distance that `steps` cover."""
        if self.edges:
            ends = (self.low, *(min(max(edge, self.low), self.high) for edge in self.edges), self.high)
            return tuple((start, _whole_steps(end - start)) for start, end in pairwise(ends))
        origin = {"low": self.low, "zero": 0.0, "middle": (self.low + self.high) / 2}[self.origin]
        return ((origin, self.steps * self._step),)

    @property
    def ends(self) -> tuple[float, float]:
        """Where the lower and the upper bound lie from the origin, as shares of the distance that `steps` cover."""
        origin, width = self.spans[0]
        return (0.0, 1.0) if self.edges else ((self.low - origin) / width, (self.high - origin) / width)

    @property
    def _reach(self) -> float:
        return self.magnitude if self.origin == "zero" else self.high - self.low

    @property
    def _step(self) -> float:
        """A power of ten, so that whole numbers and pence are not rounded."""
        return 10.0 ** math.ceil(math.log10(self._reach / MOST_STEPS))


def _whole_steps(width: float) -> float:
    """A hair more than the width, so that a whole number is a whole number of steps."""
    return MOST_STEPS / (MOST_STEPS // width) if 0 < width < MOST_STEPS / 100 else width


@dataclass(frozen=True)
class Tally:
    """For each cell: the rows; then the `AMOUNT_SUMS` of each amount."""

    where: tuple[Condition, ...] = ()
    axes: tuple[Axis | GridDigit, ...] = ()
    amounts: tuple[Amount, ...] = ()
    people: bool = False
    """A person has one row in each cell that they appear in."""

    @property
    def amount(self) -> Amount | None:
        """Of a tally that has at most one."""
        return self.amounts[0] if self.amounts else None

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple(axis.size + 1 for axis in self.axes)


@dataclass(frozen=True)
class ContributionBound:
    """Whose privacy is protected. With no `person`, each row is one.

    A person with more than `max_rows` rows keeps them all, each at a lower weight, so that together they weigh no more
    than `max_rows`. That needs neither an order nor a random choice.
    """

    person: str | None = None
    max_rows: int | None = 1
    weight: str | None = None
    max_weight: float | None = 1.0
    """A row counts for its sampling weight's share of this, and never for more than one. None lifts either limit."""
    may_repeat: bool = True
    """False only once the table at hand is known to have one row for each person. No weight depends on it."""

    @property
    def repeated_person(self) -> str | None:
        return self.person if self.may_repeat else None

    @property
    def full_weight(self) -> int:
        """The most that a row weighs. It divides by every number up to 10, and is finer for a sampling weight."""
        if self.weight and self.max_weight:
            return 25_200
        return 2_520 if self.person and self.max_rows else 1

    @property
    def one_row(self) -> float:
        """What one row of the population weighs."""
        return self.full_weight / (self.max_weight or 1)

    def most_rows(self, tally: Tally) -> int:
        if self.max_rows is None:
            raise ValueError("An uncapped person has no limit.")
        return min(self.max_rows, math.prod(tally.shape)) if tally.people else self.max_rows
