"""Stretches of rare values. Each holds many people, and no edge or limit is one person's value."""

import math
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from discreet.model.arrays import Floats, Integers
from discreet.model.holders import highest_of_each
from discreet.model.outliers import rounded_limit
from discreet.synthesis.columns.tails import excess_at, fit_tail, hazard_at

_MOST_SPANS = 250
_FENCE = 8
"""A tail's values count as no further from its edge than this many times their median."""

# The mean of the density proportional to exp(rate * x) on [0, 1], to look a rate up from a mean.
_RATES = np.linspace(-12, 12, 240)
_MEANS = 1 / -np.expm1(-_RATES) - 1 / _RATES


class Span(NamedTuple):
    """Whole places from `low` to `high`, with a density that grows as exp(`rate` * the share of the way up).

    If it has a `scale` it is a Pareto tail instead, which falls away from `low`, or for a negative scale from `high`.
    """

    low: float
    high: float
    rate: float = 0.0
    shape: float = 0.0
    scale: float = 0.0


def cut_spans(places: Floats, person: Integers, fewest: int) -> list[Span]:
    """Cover these rows' places; with nothing, if fewer than `fewest` people hold them."""
    is_each_own = (person[1:] > person[:-1]).all()
    own = np.sort(places if is_each_own else places[np.unique(person, return_index=True)[1]])  # a place for each person
    if len(own) < fewest:
        return []
    edges = _edges(own, fewest)
    tops, bottoms = own[::-1][:fewest], -own[:fewest]
    if not is_each_own:
        tops, bottoms = highest_of_each(places, person, fewest), highest_of_each(-places, person, fewest)
    (top, top_cap), (bottom, bottom_cap) = _limit(tops), _limit(bottoms)
    low, high = math.ceil(-bottom), max(math.floor(top), math.ceil(-bottom))
    starts = [low, *(edge for edge in edges if low < edge <= high), high + 1]
    spans = [Span(start, end - 1) for start, end in pairwise(starts)]
    parts = [0, *own.searchsorted(np.array(starts[1:-1], np.float64)), len(own)]
    for index in {0, len(spans) - 1}:
        mean = own[parts[index] : parts[index + 1]].clip(-bottom_cap, top_cap).mean()
        first, last, *_ = spans[index]
        spans[index] = Span(first, last, float(np.interp((mean - first + 0.5) / (last - first + 1), _MEANS, _RATES)))
    return spans


def with_tail(span: Span, side: int, places: Floats, person: Integers, fewest: int, bound: float) -> Span:
    """The outermost span, above for a `side` of 1 and below for -1, with a Pareto tail up to `bound` if one fits."""
    threshold = span.low if side > 0 else -span.high
    if not (tail := fit_tail(side * places, person, threshold, fewest)):
        return span
    end = max(min(math.floor(threshold + tail.reach), side * bound), threshold)
    low, high = sorted((side * threshold, side * end))
    return Span(low, high, 0.0, tail.shape, side * tail.scale)


def draw_places(spans: Floats, low: Floats, high: Floats, uniform: Floats) -> Floats:
    """A place from `low` to `high` for each row. `spans` has a row for each field of `Span`."""
    share, (_, _, rate, _, scale) = uniform.copy(), spans
    rows = np.flatnonzero(rate)
    share[rows] = np.log1p(uniform[rows] * np.expm1(rate[rows])) / rate[rows]
    rows = np.flatnonzero(scale)
    first, last, _, shape, scale = spans[:, rows]
    is_upper, width = scale > 0, (high - low + 1)[rows]
    # Beyond any point, a Pareto tail is one of the same shape and a larger scale.
    scale = np.abs(scale) + shape * np.where(is_upper, low[rows] - first, last - high[rows])
    hazard = -np.log1p(uniform[rows] * np.expm1(-hazard_at(width, shape, scale)))
    outward = excess_at(hazard, shape, scale) / width
    share[rows] = np.where(is_upper, outward, 1 - outward)
    return np.minimum(low + np.floor(share * (high - low + 1)), high)


def _edges(own: Floats, fewest: int) -> list[int]:
    """Spans are narrow in the tails, where the density changes fastest, and at least `fewest` people apart."""
    usual = max(fewest, len(own) / _MOST_SPANS, math.sqrt(len(own)))
    edges: list[int] = []
    passed = 0
    while True:
        rank = passed + int(max(1.5 * fewest, min(usual, passed, (len(own) - passed) / 2)))
        if rank > len(own) - fewest:
            return edges
        around = own[rank - fewest // 2 : rank + fewest // 2].tolist()
        edge = math.ceil(math.fsum(around) / len(around))
        if own[passed + fewest - 1] >= edge:
            edge = int(own[passed + fewest - 1]) + 1  # a run of ties: step over it
        passed = int(own.searchsorted(float(edge)))
        if not rank - 2 * usual < passed <= len(own) - fewest:
            return edges
        edges.append(edge)


def _limit(extremes: Floats) -> tuple[float, float]:
    """The limit of a tail, and the most that a value may count in its mean. Neither uses the highest person."""
    fence = extremes[-1] + _FENCE * (extremes[len(extremes) // 2] - extremes[-1])
    fenced = np.minimum(extremes, fence)
    return rounded_limit(fenced), float(fenced[1])
