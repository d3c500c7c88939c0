"""An axis: its limits, and the finest round ticks whose labels have room."""

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import count, product
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from discreet.model.arrays import Floats
from discreet.model.wording import exact
from discreet.report.plotting.labels import LINE, width_of

LOGARITHMIC: dict[str, tuple[Callable[[Any], Any], Callable[[Any], Any]]] = {
    "log": (np.log, np.exp),
    "log1p": (np.log1p, np.expm1),
}
"""Each such scale's function, and its inverse."""
_LINEAR = (np.asarray, np.asarray)
_FLOORS = {"log": 0.0, "log1p": -1.0}
_MARGIN = 0.05
_LARGEST_LOG = 700


@dataclass(frozen=True)
class ChartAxis:
    scale: str
    start: float
    end: float
    ticks: Sequence[float] = ()
    labels: Sequence[str] = ()

    @classmethod
    def around(cls, scale: str, numbers: Floats, *, grounded: bool = False) -> Self:
        """A `grounded` one starts from zero, or on a log scale from below the least."""
        ground = numbers.min() / 2 if scale == "log" else 0.0
        if grounded:
            numbers = np.append(numbers if numbers.any() else 1, ground)
        forward, back = LOGARITHMIC.get(scale, _LINEAR)
        low, high = forward([numbers.min(), numbers.max()])
        margin = _MARGIN * (high - low) or (1 if scale in LOGARITHMIC else _MARGIN * (abs(low) or 1))
        ends = np.array([low - margin, high + margin])
        start, end = back(ends.clip(-_LARGEST_LOG, _LARGEST_LOG) if scale in LOGARITHMIC else ends).tolist()
        return cls(scale, ground if grounded and ground == numbers.min() else start, end)

    def share(self, values: ArrayLike) -> Floats:
        """How far along the axis each value lies, from 0 to 1."""
        forward, _ = LOGARITHMIC.get(self.scale, _LINEAR)
        start, end = forward([self.start, self.end])
        return np.asarray((forward(values) - start) / (end - start), dtype=float)

    def ticked(self, length: float, *, across: bool, whole: bool, preferred: Sequence[float] = ()) -> Self:
        """With ticks along `length` points: the `preferred` ones if they fit."""
        most = max(round(length / (75 if across else 36)), 4)
        for offered in (preferred, *self._offers(most, whole)):
            places = [at for at in offered if self.start <= at <= self.end]
            labels = _labels(self.scale, places)
            sizes = np.array([6 + (width_of(label) if across else LINE) for label in labels])
            # The last label hangs over the end, and takes that much from the axis.
            gaps = np.diff(self.share(places)) * (length - sizes.max(initial=0) / 2)
            enough = len(places) > 0 if offered is preferred else 2 <= len(places) <= most + 2
            if enough and (gaps >= (sizes[1:] + sizes[:-1]) / 2).all():
                return replace(self, ticks=places, labels=labels)
        finest = [at for at in next(self._even_offers(most, whole)) if self.start <= at <= self.end]
        ends = finest[:: max(len(finest) - 1, 2)]  # or the first of two that are too close
        return replace(self, ticks=ends, labels=_labels(self.scale, ends))

    def _offers(self, most: int, whole: bool) -> Iterator[list[float]]:
        """Sets of round numbers, finest first."""
        if (
            self.scale in LOGARITHMIC
            and (least := self.start if self.scale == "log" else max(self.start, 1)) < self.end
        ):
            powers = range(math.floor(math.log10(least)), math.ceil(math.log10(self.end)))
            strides = (1, 2, math.ceil(len(powers) / most), math.ceil(len(powers) / 2))
            for multiples, stride in (((1, 2, 5), 1), ((1, 3), 1), *(((1,), stride) for stride in strides)):
                rounded = (each * 10.0**power for power, each in product(powers, multiples) if power % stride == 0)
                yield [0, *(at for at in rounded if at >= least)]
        yield from self._even_offers(most, whole)

    def _even_offers(self, most: int, whole: bool) -> Iterator[list[float]]:
        span = self.end - self.start
        finest = max(span / (most + 1), float(whole and span >= 2 and self.scale != "percent"))
        for power in count(math.floor(math.log10(finest))):
            for step in (each * 10.0**power for each in (1, 2, 5) if each * 10.0**power >= finest):
                yield [step * n for n in range(math.ceil(self.start / step), math.floor(self.end / step) + 1)]
                if step > span / 2:
                    return


def placeable(scale: str, values: Iterable[Any]) -> Floats:
    """NaN for what the axis cannot show: a missing value, an infinity, or zero on a log scale."""
    numbers = np.array(list(values), dtype=float)
    return np.where(np.isfinite(numbers) & (numbers > _FLOORS.get(scale, -np.inf)), numbers, np.nan)


def _labels(scale: str, places: Sequence[float]) -> list[str]:
    if scale == "percent":
        return [f"{_short(100 * at)}%" for at in places]
    years = all(1900 <= at <= 2100 for at in places)
    return [f"{at:g}" if years else _short(at) for at in places]


def _short(value: float) -> str:
    value = float(f"{value:.10g}") + 0.0
    if value and not 1e-5 <= abs(value) < 1e12:
        return f"{value:.4g}"
    for size, unit in ((1e9, "bn"), (1e6, "m")):
        if abs(value) >= size:
            return f"{value / size:.10g}{unit}"
    return f"{value:,.0f}" if value.is_integer() else exact(value)
