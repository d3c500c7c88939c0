"""How a column gets from one row to the next: it stays, it rises with time, it moves a little, or it is drawn anew.

Drawn anew in every row, a car's value would change every year. So the kind of step is drawn first.
"""

from dataclasses import dataclass
from typing import Literal, Self

import numpy as np
import polars as pl

from discreet.model.arrays import Flags, Floats, Integers
from discreet.model.holders import highest_of_each
from discreet.model.outliers import rounded_limit, winsorised
from discreet.synthesis.columns.grid import Grid, find_grid
from discreet.synthesis.columns.raw import RawColumn, from_numbers, to_numbers
from discreet.synthesis.people import People

SAME, AGED, CHANGED = range(3)

# These three were chosen on invented portfolios. Either side of each gives sound rows; one side fits with less.
STICKY = 0.1
"""Cohen's kappa of a value with the one before, above which "the same again" is a step of its own."""
_STICKY_BESIDE_A_SPIKE = 0.6
"""The same for a column that mostly holds one value, such as a count of claims, where most repeats are luck."""
_NEAR = 0.5
"""A number moves, rather than being drawn anew, if its usual change is under this share of that between strangers."""
_FINE_GRID = 500
_RATIO_DECIMALS = 4


@dataclass(frozen=True, repr=False)
class Switch:
    """A step is `SAME`, `AGED` or `CHANGED`. Only a changed value is drawn."""

    steps: tuple[int, ...]
    """Those that enough people take, the commonest first."""

    @property
    def is_fixed(self) -> bool:
        return len(self.steps) == 1

    @property
    def settles_every_row(self) -> bool:
        return CHANGED not in self.steps

    def observe(self, before: pl.Series, after: pl.Series, elapsed: Floats) -> pl.Series:
        steps = _steps(before, after, elapsed if AGED in self.steps else None)
        return pl.Series(np.where(np.isin(steps, self.steps), steps, self.steps[0]))

    def follow(self, before: pl.Series, step: pl.Series | None, elapsed: Floats) -> tuple[Flags, pl.Series]:
        """The rows whose value the step settles, and those values."""
        steps = np.full(len(before), self.steps[0]) if step is None else step.to_numpy()
        if AGED in self.steps:
            aged = to_numbers(before).to_numpy() + elapsed * (steps == AGED)
            before = from_numbers(before.name, aged.round(9), before.dtype)
        return steps != CHANGED, before


@dataclass(frozen=True, repr=False)
class Drift:
    """A step is the change in a number, such as a premium. It is missing where the number is, before or after."""

    scale: Literal["difference", "ratio"]
    grid: Grid
    limits: tuple[float, float]
    settles_every_row: bool
    is_fixed: bool = False

    @classmethod
    def of(cls, raw: RawColumn, old: Floats, new: Floats, people: People) -> Self:
        grid, is_known = find_grid(raw), ~np.isnan(old + new)
        bottom, top = (highest_of_each(np.fmax(s * old, s * new), people.person, people.fewest) for s in (-1, 1))
        low, high = grid.value(np.rint(grid.place(np.array([-rounded_limit(bottom), rounded_limit(top)]))))
        is_positive = people.are_few(np.minimum(old, new) <= 0)
        old, change = old[is_known], winsorised(np.abs(new - old), people.person)[is_known]
        is_amount, is_large = is_positive and np.median(grid.place(old)) > _FINE_GRID, old > np.median(old)
        grows = is_large.any() and change[is_large].mean() > 1.25 * change[~is_large].mean()
        return cls("ratio" if is_amount and grows else "difference", grid, (low, high), people.are_few(~is_known))

    def change(self, old: Floats, new: Floats) -> Floats:
        if self.scale == "difference":
            return np.rint(self.grid.place(new) - self.grid.place(old))
        with np.errstate(all="ignore"):
            return np.round(new / old, _RATIO_DECIMALS)

    def observe(self, before: pl.Series, after: pl.Series, elapsed: Floats) -> pl.Series:
        change = self.change(to_numbers(before).to_numpy(), to_numbers(after).to_numpy())
        return pl.Series(np.where(np.isfinite(change), change, np.nan), nan_to_null=True)

    def follow(self, before: pl.Series, step: pl.Series | None, elapsed: Floats) -> tuple[Flags, pl.Series]:
        assert step is not None
        old, change = to_numbers(before).to_numpy(), step.to_numpy()
        places = self.grid.place(old) + change if self.scale == "difference" else self.grid.place(old * change)
        new = self.grid.value(np.rint(places)).clip(np.fmin(self.limits[0], old), np.fmax(self.limits[1], old))
        new = np.where((change == (self.scale == "ratio")) | np.isnan(change), old, new)
        return ~np.isnan(old + change), from_numbers(before.name, new, before.dtype)


Transition = Switch | Drift


def find_transition(before: pl.Series, after: pl.Series, elapsed: Floats | None, people: People) -> Transition | None:
    """None if the column is best drawn anew in each row. `elapsed` is None where rows have no order in time."""
    raw = RawColumn.of(after, people)
    is_number = raw.kind == "number" and elapsed is not None
    steps = _steps(before, after, elapsed if is_number else None)
    if (steps == AGED).sum() < (steps == CHANGED).sum():
        steps[steps == AGED] = CHANGED  # a change of one that only happens to match the time
    shares = np.bincount(steps, minlength=3) / len(steps)
    taken = [int(step) for step in np.argsort(-shares, kind="stable") if people.among(steps == step) >= people.fewest]
    if taken and (CHANGED not in taken or AGED in taken):
        return Switch(tuple(taken))
    levels = np.bincount(raw.codes) / len(steps)
    by_chance = float(levels @ levels)
    is_sticky = shares[SAME] - by_chance > (1 - by_chance) * (
        _STICKY_BESIDE_A_SPIKE if levels.max() > 0.5 and raw.kind != "category" else STICKY
    )
    if is_number and levels.max() < 0.9:
        old, new = to_numbers(before).to_numpy(), raw.values
        moved = (steps == CHANGED) & ~np.isnan(old + new)
        if people.among(moved) >= people.fewest:
            strangers = np.abs(new[moved] - np.roll(old[moved], moved.sum() // 2))
            if np.median(np.abs(new - old)[moved]) < _NEAR * np.median(strangers):
                return Drift.of(raw, old, new, people)
    return Switch(tuple(taken)) if is_sticky and len(taken) > 1 else None


def _steps(before: pl.Series, after: pl.Series, elapsed: Floats | None) -> Integers:
    steps = np.where(before.eq_missing(after).to_numpy(), SAME, CHANGED)
    if elapsed is not None:
        steps[np.isclose((to_numbers(after) - to_numbers(before)).to_numpy(), elapsed) & (elapsed != 0)] = AGED
    return steps
