"""Bounds, bands and caps, read from a noisy histogram whose edges are public. Nothing here sees a true figure."""

import math
from typing import NamedTuple

import numpy as np

from discreet.dp.noise import Noise, Sampler
from discreet.dp.usability import CappingLoss, Excess
from discreet.model.arrays import Floats, Integers

_FALSE_ALARM = 0.002
"""The chance that noise makes any empty bin of a histogram look occupied."""
_LENIENT, _STRICT = 0.02, 1e-6
"""Two other such chances. Where they lead to different choices, the noise would make the choice."""
_WINDOW, _WINDOW_SCALES = 4, 4.5
"""A sum of four Laplace draws is as rare as one draw when it is about 4.5 scales larger."""
_ONE_IN_FORTY = math.log(20)
_MOST_BANDS, _SCALES_A_BAND = 5, 30
_ROUND = [float(f"{digits}e{power}") for power in range(-7, 14) for digits in (10, 12, 15, 20, 25, 30, 40, 50, 60, 80)]
_DOUBLINGS: Floats = np.ldexp(1.0, np.arange(-20, 48))

OCTAVES = np.concatenate([-_DOUBLINGS[::-1], [-1e-30, 0], _DOUBLINGS])
"""Edges that double on either side of a bin for zero."""
ROUND_NUMBERS = np.unique([0, *_ROUND[30:180], *(-each for each in _ROUND[30:180]), *range(1900, 2060, 10)])
"""With every decade, since years would otherwise share one bin."""


class NoisyHistogram(NamedTuple):
    edges: Floats
    """The upper edge of each bin. The last also takes whatever is above it."""
    people: Floats
    scale: float
    """Of the Laplace noise, in people."""
    false_alarm: float = _FALSE_ALARM

    @classmethod
    def draw(
        cls, exact: tuple[Floats, Integers], edges: Floats, one: int, noise: Noise, sampler: Sampler
    ) -> "NoisyHistogram":
        """`exact` has values and their weights, in which a person weighs at most `one`."""
        weights = np.zeros(len(edges), np.int64)
        np.add.at(weights, np.searchsorted(edges[:-1], exact[0]), exact[1])
        return cls(edges, sampler(weights, noise) / one, noise.scale / one)

    @property
    def threshold(self) -> float:
        """The people that a bin must show to count as occupied by itself."""
        return self.scale * math.log(len(self.people) / self.false_alarm)

    def occupied(self) -> Integers:
        """The bins that clearly hold people: alone, as the fullest of a few neighbours, or just above such a bin."""
        least = self.threshold
        found = self.people > least
        for start in np.flatnonzero(
            np.convolve(self.people, np.ones(_WINDOW), "valid") > least + _WINDOW_SCALES * self.scale
        ):
            found[start + self.people[start : start + _WINDOW].argmax()] = True
        for index in np.flatnonzero(self.people[1:] > 4 * self.scale):
            found[index + 1] |= found[index]
        return np.flatnonzero(found)

    def has_doubtful_end(self) -> bool:
        """Whether a bin past the last that surely holds people may hold some, or only noise."""
        maybe, sure = (self._replace(false_alarm=chance).occupied() for chance in (_LENIENT, _STRICT))
        return bool(maybe.max(initial=-1) > sure.max(initial=-1))


class FittedTail(NamedTuple):
    """How many people lie above each edge, on one side of zero. Past `edges[last]` they are too few to show."""

    edges: Floats
    above: Floats
    last: int

    def clamp(self, beyond: float) -> float:
        """A round bound that leaves about `beyond` people outside."""
        octave = np.interp(-math.log(beyond), -np.log(self.above[self.last :]), np.log2(self.edges[self.last :]))
        return _ROUND[min(len(_ROUND) - 1, int(np.searchsorted(_ROUND, 2**octave)))]

    def excess(self, bound: float) -> Excess:
        unseen = self._layer(max(bound, self.edges[self.last]))[0] / self._layer(self.edges[0] / 100)[0]
        layer, people = self._layer(bound)
        return Excess(layer / people, unseen)

    def _layer(self, start: float) -> tuple[float, float]:
        """The total of all that lies above `start`, and the people who have some of it."""
        logs = np.linspace(math.log(start), math.log(max(start, self.edges[-1])), 400)
        people = np.exp(np.interp(logs, np.log(self.edges), np.log(self.above)))
        return float(people[:-1] @ np.diff(np.exp(logs))), float(people[0])


def fit_tails(octaves: NoisyHistogram) -> dict[int, FittedTail]:
    """By the sign of each side of zero that shows people."""
    return {side: tail for side, histogram in _sides(octaves).items() if (tail := _fit_tail(histogram))}


def bounds_in_doubt(octaves: NoisyHistogram) -> bool:
    """Whether the noise may decide how far out a bound lies."""
    return any(histogram.has_doubtful_end() for histogram in _sides(octaves).values())


def find_mean(octaves: NoisyHistogram) -> float | None:
    """The mean size of the values, to a power of two."""
    bins = octaves.occupied()
    total = float(octaves.people[bins] @ np.abs(octaves.edges[bins]))
    return float(2.0 ** round(math.log2(0.7 * total / octaves.people[bins].sum()))) if total > 1e-20 else None


def find_bands(histogram: NoisyHistogram) -> list[float]:
    """Round edges that share the people about equally, among as many bands as the noise can bear."""
    if len(bins := histogram.occupied()) == 0:
        return [0.0]
    below = histogram.people[bins].cumsum()
    count = int(np.clip(below[-1] / (_SCALES_A_BAND * histogram.scale), 2, _MOST_BANDS))
    inner = below[:-1] if len(bins) > 1 else below
    chosen = {int(np.abs(inner - below[-1] * step / count).argmin()) for step in range(1, count)}
    return [float(histogram.edges[bins[index]]) for index in sorted(chosen)]


def cap_edges(limit: float | None, *, whole: bool) -> Floats:
    """Edges that double, of which a declared `limit` is one. Rows are `whole`; weights are not."""
    edges = (limit or 1) * 2.0 ** np.arange(-14, 15 if whole else 31)
    return np.unique(np.floor(edges[edges >= 1])) if whole else edges


def find_cap(histogram: NoisyHistogram, limit: float | None, *, whole: bool) -> tuple[float, CappingLoss]:
    """The `limit`, or else the lowest edge with clearly nobody above it; and what capping at it takes from a total."""
    edges, bins = histogram.edges, histogram.occupied()
    last = int(bins[-1]) if len(bins) else int(np.searchsorted(edges, limit or 1))
    limit = limit or float(edges[min(last, len(edges) - 2)])
    middles = (np.append(0, edges[:-1]) + whole + edges) / 2
    people, excess = histogram.people[bins], np.maximum(edges - limit, 0)
    kept = max(float(people @ np.minimum(middles[bins], limit)), histogram.scale * limit)
    likely, most = people @ np.maximum(middles[bins] - limit, 0), people @ excess[bins]
    if last + 1 < len(edges):
        most += max(0, histogram.people[last + 1] + _ONE_IN_FORTY * histogram.scale) * excess[last + 1]
    return limit, CappingLoss(float(likely) / kept, float(most) / kept)


def cap_in_doubt(histogram: NoisyHistogram, limit: float | None, *, whole: bool) -> bool:
    """Whether the noise may decide how far out the cap lies, or that it takes too much for the figures to be used."""
    is_sure = histogram.people > histogram._replace(false_alarm=_STRICT).threshold
    sure = histogram._replace(people=np.where(is_sure, histogram.people, 0))
    lost, surely_lost = (find_cap(each, limit, whole=whole)[1] for each in (histogram, sure))
    return histogram.has_doubtful_end() or (lost.is_large and not surely_lost.is_large)


def tail_shapes(steps: Floats, people: Floats, variance: float, widths: Floats | float = 1) -> tuple[Floats, Floats]:
    """Curves through noisy counts, one in each line, and the likelihood of each. `steps` are in octaves.

    Their logarithm is quadratic, which spans Pareto and lognormal tails and sharp ends.
    """
    slopes, curves = (each.reshape(-1, 1) for each in np.meshgrid(np.arange(-2, 8, 0.2), np.linspace(0, 2, 21) ** 2))
    shapes = widths * np.exp(-slopes * steps - curves * steps**2)
    # Beside the noise, counts vary by chance, and a tail departs from the shape by about a tenth.
    variances = variance + np.abs(people) + (0.1 * people) ** 2
    heights = (shapes * people / variances).sum(axis=1) / (shapes**2 / variances).sum(axis=1)
    fits = shapes * heights.clip(0)[:, None]
    misfit = ((fits - people) ** 2 / variances).sum(axis=1)
    return fits, np.exp((misfit.min() - misfit) / 2)


def _sides(octaves: NoisyHistogram) -> dict[int, NoisyHistogram]:
    """The bins on each side of zero, from the inside out."""
    count = len(_DOUBLINGS)
    sides = {-1: octaves.people[:count][::-1], 1: octaves.people[-count:]}
    return {side: NoisyHistogram(_DOUBLINGS, people, octaves.scale) for side, people in sides.items()}


def _fit_tail(octaves: NoisyHistogram) -> FittedTail | None:
    """The best clamp has too few people above it for the noise to show. The mean curve gives a doubtful tail more."""
    if len(bins := octaves.occupied()) == 0:
        return None
    last = int(bins[-1])
    steps = np.arange(max(0, last - 2), min(len(octaves.people), last + 9)) - last
    fits, likelihoods = tail_shapes(steps.astype(np.float64), octaves.people[last + steps], 2 * octaves.scale**2)
    expected = np.average(fits, axis=0, weights=likelihoods)[steps > 0]
    first, seen = int(bins[0]), np.where(np.isin(np.arange(last + 1), bins), octaves.people[: last + 1], 0).clip(0)
    above = np.concatenate([seen[first:], expected, [1e-9 * octaves.scale]])[::-1].cumsum()[::-1]
    return FittedTail(octaves.edges[first] * 2.0 ** np.arange(-1, len(above) - 1), above, last - first + 1)
