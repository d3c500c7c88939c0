"""The limits and ticks of an axis, chosen before drawing so that a panel's margins are known."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from matplotlib.ticker import MaxNLocator
from numpy.typing import ArrayLike

from discreet.model.arrays import Floats
from discreet.model.wording import exact
from discreet.report.plotting.labels import width_of

TRANSFORMS: dict[str, tuple[Any, Any]] = {"log": (np.log, np.exp), "log1p": (np.log1p, np.expm1)}
_FLOORS = {"log": 0.0, "log1p": -1.0}
_PADDING = 0.05


@dataclass(frozen=True)
class Scale:
    kind: str
    low: float
    high: float
    ticks: Sequence[tuple[float, str]] = ()

    def share(self, values: ArrayLike) -> Floats:
        """How far along the axis each value lies, from 0 to 1."""
        low, high = forward(self.kind, [self.low, self.high])
        return np.asarray((forward(self.kind, values) - low) / (high - low))

    def at(self, shares: ArrayLike) -> Floats:
        low, high = forward(self.kind, [self.low, self.high])
        return backward(self.kind, low + np.asarray(shares) * (high - low))

    def uncrowded(self, length: float) -> Self:
        """With every second tick, or every third and so on, until the labels have room along `length` points."""
        places = length * self.share([at for at, _ in self.ticks])
        widths = np.array([width_of(label) + 6 for _, label in self.ticks])
        for step in range(1, len(self.ticks)):
            if (np.diff(places[::step]) >= (widths[::step][1:] + widths[::step][:-1]) / 2).all():
                return replace(self, ticks=self.ticks[::step])
        return replace(self, ticks=self.ticks[:1])


def forward(kind: str, values: ArrayLike) -> Floats:
    return np.asarray(TRANSFORMS[kind][0](values) if kind in TRANSFORMS else values, dtype=float)


def backward(kind: str, values: ArrayLike) -> Floats:
    return np.asarray(TRANSFORMS[kind][1](values) if kind in TRANSFORMS else values, dtype=float)


def placeable(kind: str, values: Iterable[Any]) -> Floats:
    """NaN for what the axis cannot show: a missing value, an infinity, or zero on a log scale."""
    numbers = np.array(list(values), dtype=float)
    return np.where(np.isfinite(numbers) & (numbers > _FLOORS.get(kind, -np.inf)), numbers, np.nan)


def scale_for(kind: str, values: Iterable[Any], *, ticks: int, grounded: bool = False) -> Scale:
    """An axis that holds `values`. Bars need it `grounded`: from zero, or on a log scale from below the least."""
    numbers = placeable(kind, values)
    numbers = numbers[~np.isnan(numbers)]
    least, most = (numbers.min(), numbers.max()) if len(numbers) else (1.0, 1.0)
    if grounded:
        least, most = (least / 2, most) if kind == "log" else (min(least, 0), max(most, 0))
    low, high = forward(kind, [least, most])
    padding = _PADDING * (high - low)
    if math.isclose(low, high):
        padding = abs(high) / 2 or 1
    below, above = not (grounded and least >= 0), not (grounded and least < most == 0)
    low, high = backward(kind, [low - padding * below, high + padding * above])
    whole = kind != "percent" and bool((numbers % 1 == 0).all())
    places = _powers(low, high, ticks) if kind in TRANSFORMS else []
    if len(places) < 2:
        places = list(MaxNLocator(ticks, steps=[1, 2, 5, 10], integer=whole).tick_values(low, high))
    return Scale(kind, low, high, labelled(kind, [at for at in places if low <= at <= high]))


def labelled(kind: str, places: Sequence[float]) -> list[tuple[float, str]]:
    if kind == "percent":
        return [(at, f"{_short(100 * at)}%") for at in places]
    years = all(1900 <= at <= 2100 for at in places)
    return [(at, f"{at:g}" if years else _short(at)) for at in places]


def _powers(low: float, high: float, most: int) -> list[float]:
    exponents = range(math.floor(math.log10(low)) if low > 0 else 0, math.ceil(math.log10(max(high, 1))) + 1)
    for multiples in ((1, 2, 5), (1, 3), (1,)):
        places = [0.0] + [multiple * 10.0**exponent for exponent in exponents for multiple in multiples]
        places = [at for at in places if low <= at <= high]
        if len(places) <= most + 1:
            break
    return places[:: max(1, math.ceil(len(places) / (most + 2)))]


def _short(value: float) -> str:
    value = float(f"{value:.10g}") + 0.0
    if value and not 1e-5 <= abs(value) < 1e12:
        return f"{value:.4g}"
    for size, unit in ((1e9, "bn"), (1e6, "m")):
        if abs(value) >= size:
            return f"{value / size:.10g}{unit}"
    return f"{value:,.0f}" if value.is_integer() else exact(value)
