"""A cell is drawn by binary splits of the cells, until one is left. Each split has a tree of its own.

A tree with one leaf for all the cells would tie each fine value to the few rows of its leaf. Here a fine choice
depends on the predictors only if there is evidence that it does.
"""

from bisect import bisect_left
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from discreet.model.arrays import Floats, Integers
from discreet.model.kernels import kernel, step
from discreet.synthesis.bins import Bins
from discreet.synthesis.learning.leaf_slopes import LeafSlopes, SlopeFeature, odds_ratio, shifted_chance
from discreet.synthesis.learning.splits import Examples, Scratch, fill_from_running, running_histograms
from discreet.synthesis.learning.trees import FEATURE, Forest, LeafBins, find_leaves, grow_tree

LOW, MIDDLE, HIGH, BELOW, ABOVE = range(5)
_SPIKE = 0.25
_SHARED_SPLITS = 127
"""The first seven levels of binary splits share one pass over the rows, at the price of a histogram each."""


class AllowedCells(NamedTuple):
    """The cells that each row may take: `cells[first:last]`, in rising order."""

    cells: Integers
    first: Integers
    last: Integers

    @classmethod
    def every(cls, size: int, rows: int) -> "AllowedCells":
        return cls(np.arange(size), np.zeros(rows, np.int64), np.full(rows, size))

    def of(self, rows: Integers) -> "AllowedCells":
        return AllowedCells(self.cells, self.first[rows], self.last[rows])


class _Choices(NamedTuple):
    options: AllowedCells
    starts: Integers
    """Where each cell's examples start."""
    rows: Integers
    """Room to list those of one split."""
    running: Integers
    marks: Integers
    """For each of the first splits, which of the `running` histograms end at its low, middle and high cell."""


class Decisions(NamedTuple):
    binary_splits: Integers
    """Each parts cells LOW to MIDDLE from MIDDLE to HIGH, and names the split of each part. The first covers all."""
    forest: Forest
    """Node i is the root of binary split i; a leaf holds the chance of the upper part."""
    slopes: LeafSlopes

    def draw(self, bins: Bins, options: AllowedCells, uniform: Floats) -> Integers:
        """`bins` has a row for each feature."""
        places = np.empty((5, len(uniform)), np.int64)
        places[0], places[1] = options.first, options.last
        _draw(self, bins, options.cells, uniform.copy(), places)
        return np.asarray(options.cells.take(places[0]))


def find_spike(sizes: Integers, sentinel: int | None = None) -> int | None:
    """The largest cell, if it is at one end and holds much of the column; or else the `sentinel`."""
    largest = int(sizes.argmax())
    return largest if largest in (0, len(sizes) - 1) and sizes[largest] > _SPIKE * sizes.sum() else sentinel


def split_cells(sizes: Integers, sentinel: int | None = None) -> Integers:
    """Halve by number of rows. A spike at one end, such as no claim, is set apart first."""
    below = [0, *np.cumsum(sizes + 1).tolist()]
    ranges = [(0, len(sizes))] if len(sizes) > 1 else []
    binary_splits: list[list[int]] = []
    for low, high in ranges:
        half = (below[low] + below[high]) / 2
        middle = bisect_left(below, half, low + 1, high - 1)
        middle -= middle > low + 1 and half - below[middle - 1] < below[middle] - half
        if not binary_splits and (spike := find_spike(sizes, sentinel)) is not None:
            middle = max(spike, 1)
        split = [low, middle, high]
        for part in ((low, middle), (middle, high)):
            split.append(len(ranges))
            if part[1] - part[0] > 1:
                ranges.append(part)
        binary_splits.append(split)
    return np.array(binary_splits, np.int64).reshape(-1, 5)


def fit_decisions(
    examples: Examples,
    sizes: Integers,
    options: AllowedCells,
    scores: Sequence[SlopeFeature] = (),
    sentinel: int | None = None,
) -> Decisions:
    """`examples` are in the order of their cells, and `sizes` says how many each cell has."""
    binary_splits, starts = split_cells(sizes, sentinel), np.concatenate([[0], np.cumsum(sizes)])
    rows = int((starts[binary_splits[:, HIGH]] - starts[binary_splits[:, LOW]]).sum())
    forest = Forest.with_room(examples, len(binary_splits), rows)
    slopes, kept = LeafSlopes.of(scores, binary_splits[:, :BELOW], sizes), LeafBins.with_room(rows if scores else 0)
    ends, marks = np.unique(starts[binary_splits[:_SHARED_SPLITS, :BELOW]], return_inverse=True)
    choices = _Choices(options, starts, np.empty(starts[-1], np.int64), running_histograms(examples, ends), marks)
    _fit(Decisions(binary_splits, forest, slopes), examples, Scratch.fitting(examples), choices, kept)
    forest = forest.trimmed()
    return Decisions(binary_splits, forest, slopes.fitted(forest, kept))


@step
def _first_from(cells: Integers, first: int, last: int, cell: int) -> int:
    """The first place from `first` to `last` that holds `cell` or a later one."""
    if cells[last - 1] - cells[first] == last - 1 - first:
        return min(max(first + cell - cells[first], first), last)
    while first < last:
        middle = (first + last) >> 1
        if cells[middle] < cell:
            first = middle + 1
        else:
            last = middle
    return first


@step
def _choosing(split: Integers, examples: Examples, choices: _Choices) -> Integers:
    """Set the outcome of a split's rows, and list those with options on both sides. Others say nothing of a chance."""
    (cells, firsts, lasts), starts, count = choices.options, choices.starts, 0
    low, middle, high = split[LOW], split[MIDDLE], split[HIGH]
    first, last, has_choice = -1, -1, False
    for row in range(starts[low], starts[high]):
        examples.outcome[row] = row >= starts[middle]
        if firsts[row] != first or lasts[row] != last:
            first, last = firsts[row], lasts[row]
            place = _first_from(cells, first, last, middle)
            has_choice = first < place < last and cells[place - 1] >= low and cells[place] < high
        choices.rows[count] = row
        count += has_choice
    return choices.rows[:count]


@step
def _has_enough_people(examples: Examples, seen: Integers, rows: Integers) -> bool:
    people = read = 0
    while read < len(rows) and people < examples.min_leaf:
        people += seen[examples.person[rows[read]]] == 0
        seen[examples.person[rows[read]]], read = 1, read + 1
    for row in rows[:read]:
        seen[examples.person[row]] = 0
    return people >= examples.min_leaf


@kernel
def _fit(decisions: Decisions, examples: Examples, scratch: Scratch, choices: _Choices, kept: LeafBins) -> None:
    forest, slopes, running, marks = decisions.forest, decisions.slopes, choices.running, choices.marks
    for index in range(len(decisions.binary_splits)):
        split = decisions.binary_splits[index]
        rows = _choosing(split, examples, choices)
        start, end = choices.starts[split[LOW]], choices.starts[split[HIGH]]
        lower = _first_from(rows, 0, len(rows), choices.starts[split[MIDDLE]]) if len(rows) else 0
        has_people = _has_enough_people(examples, scratch.seen, rows)
        if has_people and min(lower, len(rows) - lower) >= examples.min_leaf // 2:
            is_shared = index < len(marks) and len(rows) == end - start
            if is_shared:
                low, middle, high = marks[index, LOW], marks[index, MIDDLE], marks[index, HIGH]
                fill_from_running(scratch.histograms[0], running[low], running[middle], running[high])
            watched = slopes.feature[index] if slopes.slope[index] else -1
            grow_tree(examples, scratch, forest, index, rows, kept, watched, is_shared)
            continue
        # A tree would point at the few rows on the small side. If few choose at all, everybody's shares serve.
        weight = upper_weight = 1e-300
        for place in range(len(rows) if has_people else end - start):
            row = rows[place] if has_people else start + place
            weight += examples.weight[row]
            upper_weight += examples.weight[row] * examples.outcome[row]
        forest.nodes[index, FEATURE], forest.mean[index], slopes.slope[index] = -1, upper_weight / weight, 0.0


@kernel
def _draw(decisions: Decisions, bins: Bins, cells: Integers, left: Floats, places: Integers) -> None:
    """Narrow each row's first and last place, a binary split at a time. Each stretches what is `left` of a uniform."""
    binary_splits, mean = decisions.binary_splits, decisions.forest.mean
    feature, score, level, slope, centre = decisions.slopes[:5]
    firsts, lasts, leaves, rows, walking = places[0], places[1], places[2], places[3], places[4]
    splits, count = np.zeros(len(left), np.uint32), 0
    for row in range(len(left)):
        rows[count], walking[count], leaves[row] = row, row, 0
        count += lasts[row] - firsts[row] > 1
    while count:
        find_leaves(decisions.forest, bins, leaves, walking[:count])
        waiting, count = count, 0
        for turn in range(waiting):
            at = np.uint64(rows[turn])
            first, last, index, leaf = firsts[at], lasts[at], splits[at], np.uint64(leaves[at])
            place, chance = _first_from(cells, first, last, binary_splits[index, MIDDLE]), mean[leaf]
            if slope[index]:
                lead = level[np.uint64(score[index]), bins[np.uint64(feature[index]), at]] - centre[leaf]
                chance = shifted_chance(chance, odds_ratio(slope[index] * lead))
            if not first < place < last:
                chance = 1.0 * (place == first)
            # Sums in place of branches, since the side cannot be foreseen.
            upper = int((left[at] < chance) | (chance >= 1))
            left[at] = (left[at] - chance * (1 - upper)) / (upper * chance + (1 - upper) * (1 - chance))
            firsts[at], lasts[at] = first + upper * (place - first), place + upper * (last - place)
            splits[at] = leaves[at] = binary_splits[index, np.uint64(BELOW + upper)]
            rows[np.uint64(count)] = walking[np.uint64(count)] = rows[turn]
            count += lasts[at] - firsts[at] > 1
