"""The best way to part a node's rows, from histograms. The outcome lies in [0, 1]; gains are in nats."""

import math
from typing import NamedTuple

import numpy as np

from discreet.model.arrays import Flags, Floats, Integers
from discreet.model.kernels import kernel, step
from discreet.synthesis.bins import Bins

ROWS, WEIGHT, TOTAL = 0, 1, 2
_WEIGHT_BITS, _UNIT = 40, 2.0**16
"""A histogram holds a count of rows and their weight in one integer, so that a row costs one addition a feature."""
_GAIN_A_LEVEL, _GAIN_SPREAD = 0.33, 0.7
"""What sorting m levels by a random outcome gains by chance, in nats.

Cut at their mean, normal means explain 2 / pi of a chi-squared, so the gain averages m / pi, or 0.32 a level, and its
standard deviation is near 0.5 sqrt(m). The price is that mean and about one and a half standard deviations.
"""


class Examples(NamedTuple):
    bins: Bins
    """A row for each example and a column for each feature."""
    starts: Integers
    """Where each feature's bins start in a histogram, and then where the last one ends."""
    is_category: Flags
    outcome: Floats
    weight: Floats
    person: Integers
    is_plain: bool
    """Each example is a person of its own and weighs 1."""
    min_leaf: int
    prices: Floats
    """The gain that a split on each feature must show beyond the luck of its cuts; minus infinity asks for none."""


class Scratch(NamedTuple):
    histograms: Integers
    """One for each node on the stack: two numbers a bin, for the outcomes 0 and 1, and then two for the whole node."""
    groups: Floats
    """The rows, weight and total of each group of bins that a split keeps together."""
    order: Integers
    goes_right: Flags
    barred: Flags
    seen: Integers
    sums: Floats
    stack: Integers

    @classmethod
    def fitting(cls, examples: Examples) -> "Scratch":
        widest, people = int(np.diff(examples.starts).max(initial=0)) + 1, int(examples.person.max(initial=0)) + 1
        deepest = len(examples.outcome).bit_length() + 2  # the smaller child is grown first
        return cls(
            histograms=np.empty((deepest, 2 * examples.starts[-1] + 2), np.int64),
            groups=np.zeros((widest, 3)),
            order=np.zeros(widest, np.int64),
            goes_right=np.zeros(widest, np.bool_),
            barred=np.zeros(len(examples.is_category), np.bool_),
            seen=np.zeros(people, np.int64),
            sums=np.zeros(people),
            stack=np.empty((deepest, 3), np.int64),
        )


@step
def _whole_weight(weight: float) -> int:
    return max(int(weight * _UNIT + 0.5), 1)


@kernel
def running_histograms(examples: Examples, ends: Integers) -> Integers:
    """For each of the rising `ends`, a histogram of the examples before it, with one number a bin."""
    bins, starts = examples.bins, examples.starts
    running = np.zeros((len(ends), starts[-1] + 1), np.int64)
    for at in range(1, len(ends)):
        histogram = running[at]
        for place in range(len(histogram)):
            histogram[place] = running[at - 1, place]
        for row in range(np.uint64(ends[at - 1]), np.uint64(ends[at])):
            entry = _whole_weight(examples.weight[row]) + (1 << _WEIGHT_BITS)
            histogram[-1] += entry
            for feature in range(bins.shape[1]):
                histogram[np.uint64(starts[feature] + bins[row, feature])] += entry
    return running


@step
def fill_from_running(histogram: Integers, low: Integers, middle: Integers, high: Integers) -> None:
    """From three running histograms, where the outcome is 0 up to the middle one and then 1."""
    for place in range(len(low)):
        histogram[2 * place], histogram[2 * place + 1] = middle[place] - low[place], high[place] - middle[place]


@step
def fill_histogram(histogram: Integers, examples: Examples, rows: Integers) -> None:
    bins, starts = examples.bins, examples.starts
    for place in range(len(histogram)):
        histogram[place] = 0
    for row in rows:
        outcome, weight = examples.outcome[row], _whole_weight(examples.weight[row])
        side, entry = int(outcome >= 1), weight + (1 << _WEIGHT_BITS)
        histogram[len(histogram) - 2 + side] += entry
        for feature in range(bins.shape[1]):
            histogram[np.uint64(2 * (starts[feature] + bins[row, feature]) + side)] += entry
        if 0 < outcome < 1:
            part = int(weight * outcome)
            for feature in range(len(starts)):
                place = 2 * (starts[feature] + (bins[row, feature] if feature < bins.shape[1] else 0))
                histogram[place] -= part
                histogram[place + 1] += part


@step
def read_bin(histogram: Integers, index: int) -> tuple[float, float, float]:
    """Its rows, their weight, and their weighted total of the outcome."""
    upper, mask = histogram[np.uint64(2 * index + 1)], (1 << _WEIGHT_BITS) - 1
    both = histogram[np.uint64(2 * index)] + upper
    return float(both >> _WEIGHT_BITS), (both & mask) * (1 / _UNIT), (upper & mask) * (1 / _UNIT)


@step
def _log_likelihood(weight: float, total: float) -> float:
    if not 0 < total < weight:
        return 0.0
    return total * math.log(total / weight) + (weight - total) * math.log(1 - total / weight)


@step
def _group_bins(histogram: Integers, first: int, rest: int, scratch: Scratch, fewest: int) -> int:
    """List the occupied of the `rest` bins from `first` in the order to cut them: as they stand, if `fewest` is 0.

    Else they are categories, in the order of their mean outcome. Those with under `fewest` rows share the last group,
    so that no small group's outcome picks its side.
    """
    groups, order, count, least = scratch.groups, scratch.order, 0, max(fewest, 1)
    rest_rows = rest_weight = rest_total = 0.0
    for index in range(rest):  # with no branch, since which bins are filled cannot be foreseen
        rows, weight, total = read_bin(histogram, first + index)
        groups[index, ROWS], groups[index, WEIGHT], groups[index, TOTAL], order[count] = rows, weight, total, index
        is_small = rows < least
        rest_rows += rows * is_small
        rest_weight += weight * is_small
        rest_total += total * is_small
        count += not is_small
    groups[rest, ROWS], groups[rest, WEIGHT], groups[rest, TOTAL] = rest_rows, rest_weight, rest_total
    if groups[rest, ROWS] > 0:
        order[count] = rest
        count += 1
    gap = count // 2 if fewest else 0
    while gap:  # Shell's sort: NumPy's takes seconds to compile
        for end in range(gap, count):
            moved, place = order[end], end
            mean = groups[moved, TOTAL] / groups[moved, WEIGHT]
            while place >= gap and groups[order[place - gap], TOTAL] > mean * groups[order[place - gap], WEIGHT]:
                order[place] = order[place - gap]
                place -= gap
            order[place] = moved
        gap = (gap + 1) // 3
    return count


@step
def best_split(examples: Examples, scratch: Scratch, histogram: Integers, fewest: int) -> tuple[int, float, float]:
    """The feature (-1 if none pays its price), its gain and its price. Fills `scratch.goes_right` for its bins."""
    rows, weight, total = read_bin(histogram, examples.starts[-1])
    unsplit = _log_likelihood(weight, total)
    groups, order = scratch.groups, scratch.order
    best, best_gain, best_price, best_margin = -1, 0.0, 0.0, 1e-9
    for feature in range(len(examples.prices)):
        if scratch.barred[feature]:
            continue
        first, width = examples.starts[feature], examples.starts[feature + 1] - examples.starts[feature]
        is_category = examples.is_category[feature]
        count = _group_bins(histogram, first, width, scratch, max(examples.min_leaf // 2, 1) * is_category)
        cut, spread, cut_weight, cut_total = 0, 0.0, 0.0, 0.0
        left_rows = left_weight = left_total = 0.0
        for place in range(count - 1):
            left_rows += groups[order[place], ROWS]
            left_weight += groups[order[place], WEIGHT]
            left_total += groups[order[place], TOTAL]
            if fewest <= left_rows <= rows - fewest:
                excess = left_total * weight - total * left_weight
                between = excess * excess / (left_weight * (weight - left_weight))
                if between > spread:
                    cut, spread, cut_weight, cut_total = place + 1, between, left_weight, left_total
        if cut == 0:
            continue
        gain = _log_likelihood(cut_weight, cut_total) + _log_likelihood(weight - cut_weight, total - cut_total)
        gain -= unsplit
        luck = 0.5 * math.log(count - 1.0)  # what the best of so many ordered cuts gains by chance
        if is_category:
            luck = _GAIN_A_LEVEL * (count - 2) + _GAIN_SPREAD * math.sqrt(count - 2.0)
        price = max(examples.prices[feature] + luck, 0.0)
        if gain * rows / weight - price <= best_margin:
            continue
        best, best_gain, best_price, best_margin = feature, gain, price, gain * rows / weight - price
        rest_goes_right = cut_weight < weight / 2
        for place in range(count):
            if order[place] == width:
                rest_goes_right = place >= cut
        middle = (order[cut - 1] + order[cut]) // 2
        for index in range(width):
            scratch.goes_right[index] = rest_goes_right if is_category else index > middle
        for place in range(count):
            scratch.goes_right[order[place]] = place >= cut
    return best, best_gain, best_price


@kernel
def weigh_people(examples: Examples, scratch: Scratch, rows: Integers, feature: int, mean: float) -> tuple[int, float]:
    """The distinct people on the smaller side of the split, and its design effect (Kish, 1965).

    One person's rows repeat each other and heavy weights count as many, so the gain is worth that much less.
    """
    right_weight = weight = 0.0
    for row in rows:
        weight += examples.weight[row]
        right_weight += examples.weight[row] * scratch.goes_right[examples.bins[row, feature]]
    independent = clustered = 0.0
    for row in rows:
        side = scratch.goes_right[examples.bins[row, feature]]
        score = (examples.outcome[row] - mean) * (side - right_weight / weight)
        independent += examples.weight[row] * score * score
        scratch.sums[examples.person[row]] += examples.weight[row] * score
        scratch.seen[examples.person[row]] |= 1 + side
    left = right = 0
    for row in rows:
        person = examples.person[row]
        left += scratch.seen[person] & 1
        right += scratch.seen[person] >> 1
        clustered += scratch.sums[person] * scratch.sums[person]
        scratch.seen[person], scratch.sums[person] = 0, 0.0
    return min(left, right), max(clustered / independent, weight / len(rows))
