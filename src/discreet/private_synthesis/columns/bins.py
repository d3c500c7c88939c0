"""A column's bins: the finest groups of its values that are ever counted. They come from public or noisy figures."""

import math
from dataclasses import dataclass, field
from typing import Literal

import numpy as np
import polars as pl

from discreet.model.arrays import Floats, Integers
from discreet.private_synthesis.arrays import StoredFloats
from discreet.private_synthesis.options import PublicDomain
from discreet.private_synthesis.real_rows import RealRows

ANY_PRECISION = 1e-8
"""The step of numbers that are multiples of nothing round."""

_MOST_SINGLE_VALUES = 400
"""Up to this many values each get a bin, so that a year's days do."""
_GROWTH = 0.4
"""Away from zero, a bin is at most about exp(0.4), or 1.5, times as wide as the one before."""


def _no_floats() -> Floats:
    return np.zeros(0)


@dataclass(frozen=True, repr=False, eq=False)
class Bins:
    """Labels, or ranges of numbers in rising order. One more bin, the last, is for missing values."""

    name: str
    kind: Literal["text", "number", "date"]
    labels: tuple[str, ...] = ()
    has_other: bool = False
    """The last label stands for all that were not found. Otherwise a value that is not listed counts as missing."""
    lows: StoredFloats = field(default_factory=_no_floats)
    highs: StoredFloats = field(default_factory=_no_floats)
    spans: StoredFloats = field(default_factory=_no_floats)
    """Each range's width, on a scale where most are near 1. Zero marks a value that stands by itself."""
    step: float = 0.0
    bounds: tuple[float, float] | None = None
    special: tuple[float, ...] = ()
    bands: tuple[float, ...] = ()
    points: dict[int, float] = field(default_factory=dict)
    """The one value that is drawn for each of these ranges."""

    @property
    def size(self) -> int:
        return len(self.labels) + len(self.lows) + 1

    def of_rows(self, real: RealRows) -> Integers:
        if self.kind == "text":
            labels, missing = real.labels(self.name), self.size - 1
            places = pl.Series(range(missing), dtype=pl.Int64)
            found = labels.replace_strict(pl.Series(self.labels), places, default=missing - self.has_other)
            return np.where(labels.is_null().to_numpy(), missing, found.to_numpy())
        return self.of_numbers(self.numbers_of(real))

    def of_numbers(self, values: Floats) -> Integers:
        return np.where(np.isnan(values), self.size - 1, np.searchsorted(self.lows[1:], self.clamped(values), "right"))

    def within_ranges(self, real: RealRows) -> Floats:
        """Each row's number, and NaN where its bin says all there is to say of it."""
        values = self.numbers_of(real)
        is_open = np.append(self.lows < self.highs, False)[self.of_numbers(values)]
        return np.where(is_open, self.clamped(values) if self.step > ANY_PRECISION else values, np.nan)

    def numbers_of(self, real: RealRows) -> Floats:
        return real.days(self.name) if self.kind == "date" else real.numbers(self.name)

    def clamped(self, values: Floats) -> Floats:
        if self.bounds is None:
            return values.clip(self.lows[0], self.lows[-1])
        return np.where(np.isin(values, self.special), values, on_grid(values.clip(*self.bounds), self.step))

    def numbers(self, bins: Integers, positions: Floats) -> Floats:
        """For each bin, the value that lies this far through it, from 0 to 1."""
        ends = np.array([np.append(self.lows, np.nan), np.append(self.highs, np.nan)])
        ends[:, list(self.points)] = list(self.points.values())
        lows, highs = ends[:, bins]
        if not self.step:
            return np.asarray(lows)
        drawn = on_grid(lows + np.floor(positions * np.rint((highs - lows) / self.step + 1)) * self.step, self.step)
        return np.where(lows == highs, lows, drawn)

    def typed(self, numbers: Floats) -> pl.Series:
        values = pl.Series(self.name, numbers, nan_to_null=True)
        if self.kind == "date":
            return values.cast(pl.Int32).cast(pl.Date)
        return values if self.step % 1 or (self.lows % 1).any() else values.cast(pl.Int64)

    def labelled(self, bins: Integers) -> pl.Series:
        labels = pl.Series(self.name, [*self.labels, None], pl.String)
        return (labels == "true" if set(self.labels) <= {"true", "false"} else labels).gather(bins)


def on_grid(values: Floats | float, step: float) -> Floats:
    """The nearest multiples of `step`, each as the decimal that would be written for it."""
    decimals = next((count for count in range(15) if round(step, count) == step), 15)
    return np.asarray(np.round(np.rint(np.divide(values, step)) * step, decimals) + 0.0)


def listed_numbers(name: str, numbers: tuple[float, ...], *, is_date: bool = False) -> Bins:
    """A number that is not listed counts as the next one below it, or else the lowest."""
    values = np.array(sorted(numbers), np.float64)
    return Bins(name, "date" if is_date else "number", lows=values, highs=values, spans=np.zeros(len(values)))


def ranged_bins(name: str, domain: PublicDomain, count: int, focus: tuple[float, float] | None = None) -> Bins:
    """About `count` even ranges with round edges, and finer ones near zero. `domain` has bounds and a precision.

    With a `focus`, half of those ranges lie within it, and the others widen away from it.
    """
    assert domain.bounds
    assert domain.precision
    step = domain.precision
    first = math.ceil(round(domain.bounds[0] / step, 6))
    end = max(first, math.floor(round(domain.bounds[1] / step, 6))) + 1
    inside = {round(value / step) for value in domain.special if first <= value / step < end - 0.5}
    if end - first <= _MOST_SINGLE_VALUES:
        edges = np.arange(first, end + 1, dtype=np.float64)
        spans, apart = np.ones(end - first), inside
    else:
        apart = inside | {round(value / step) for value in domain.common} | {first, end - 1}
        apart |= {0} if first <= 0 < end and not domain.is_date else set()
        bands = [math.floor(round(edge / step, 6)) + 1 for edge in domain.bands]
        low, high = (focus[0] / step, focus[1] / step) if focus else (first, end)
        smallest = math.inf if domain.is_date else max(2, 1e-4 * max(-low, high))

        def position(steps: Floats) -> Floats:
            across = (steps - low) / (high - low)
            across = np.arctan(2 * across - 1) / np.pi if focus else across
            return np.asarray(count * across + np.arcsinh(steps / smallest) / _GROWTH)

        fine = np.geomspace(1, max(-first, end), 2000)
        around = low + (high - low) * np.linspace(-10, 11, 2000 if focus else 0)
        fine = np.unique(np.concatenate([np.linspace(first, end, 2000), around, fine, -fine]).clip(first, end))
        along = position(fine)
        even = np.asarray(np.interp(np.arange(float(along[0]), float(along[-1])), along, fine))
        halves = np.diff(np.append(even, end)) / 2
        rounded = [roundest(edge - half, edge + half) for edge, half in zip(even, halves, strict=True)]
        edges = np.unique(np.array([*rounded, *bands, *apart, *(each + 1 for each in apart)], float).clip(first, end))
        spans = np.diff(position(edges))
    spans[np.isin(edges[:-1], list(apart))] = 0
    outside = np.array([value for value in domain.special if not first <= value / step < end - 0.5], np.float64)
    lows, highs = (np.append(on_grid(ends * step, step), outside) for ends in (edges[:-1], edges[1:] - 1))
    order = np.argsort(lows)
    return Bins(
        name,
        "date" if domain.is_date else "number",
        lows=lows[order],
        highs=highs[order],
        spans=np.append(spans, np.zeros(len(outside)))[order],
        step=step,
        bounds=(float(lows[0]), float(highs[len(spans) - 1])),
        special=(*outside.tolist(), *on_grid(np.array(sorted(inside)) * step, step).tolist()),
        bands=domain.bands,
    )


def roundest(low: float, high: float) -> float:
    """The whole number from `low` to `high` that ends in the most zeros, or else in 5."""
    units = (digit * 10**power for power in range(18, -1, -1) for digit in (5, 1))
    return float(next((found for unit in units if (found := math.ceil(low / unit) * unit) <= high), round(low)))
