"""Histogram trees in which every leaf holds a minimum number of distinct people."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from discreet.model.arrays import Floats, Integers
from discreet.model.kernels import kernel, step
from discreet.synthesis.bins import Bins
from discreet.synthesis.learning.splits import Examples, Scratch, best_split, fill_histogram, read_bin, weigh_people

FEATURE, CUT, LEFT = 0, 1, 2
_TRIES = 6


class Forest(NamedTuple):
    nodes: Integers
    """Each node's feature (-1 in a leaf), cut and left child; the right child follows the left.

    Bins from the cut upwards go right. A negative cut is ~(where a category's bits start in `sets`).
    """
    mean: Floats
    sets: NDArray[np.uint8]
    used: Integers
    """How many nodes, and how many bytes of `sets`."""

    @classmethod
    def with_room(cls, examples: Examples, trees: int, rows: int) -> "Forest":
        """Room for `trees` trees that share `rows` rows between them. Roots come first."""
        splits = rows // examples.min_leaf
        widest = int(np.diff(examples.starts)[examples.is_category].max(initial=0))
        nodes = np.empty((trees + 2 * splits, 3), np.int32)
        return cls(nodes, np.empty(len(nodes)), np.zeros(splits * (widest // 8 + 1), np.uint8), np.array([trees, 0]))

    def trimmed(self) -> "Forest":
        nodes, size = self.used
        return Forest(self.nodes[:nodes].copy(), self.mean[:nodes].copy(), self.sets[:size].copy(), self.used)


class LeafBins(NamedTuple):
    """One feature's histogram in each leaf, for what is fitted within the leaves."""

    places: Integers
    """The root, the leaf and the bin of each entry."""
    sums: Floats
    """Its weight, and its weighted total of the outcome."""
    used: Integers

    @classmethod
    def with_room(cls, rows: int) -> "LeafBins":
        return cls(np.empty((rows, 3), np.int32), np.empty((rows, 2)), np.zeros(1, np.int64))


@step
def _choose_split(examples: Examples, scratch: Scratch, histogram: Integers, rows: Integers, mean: float) -> int:
    """The feature to split on, or -1."""
    for feature in range(len(scratch.barred)):
        scratch.barred[feature] = False
    fewest = examples.min_leaf
    for _ in range(_TRIES):
        feature, gain, price = best_split(examples, scratch, histogram, fewest)
        if feature < 0 or examples.is_plain:
            return feature
        people, design_effect = weigh_people(examples, scratch, rows, feature, mean)
        if people < examples.min_leaf:
            fewest *= 2
        elif gain < price * design_effect:
            scratch.barred[feature] = True
        else:
            return feature
    return -1


@step
def _is_pure(outcome: Floats, rows: Integers) -> bool:
    place = 1
    while place < len(rows) and outcome[rows[place]] == outcome[rows[0]]:
        place += 1
    return place >= len(rows)


@step
def _keep_cut(examples: Examples, scratch: Scratch, forest: Forest, feature: int) -> int:
    width, cut = examples.starts[feature + 1] - examples.starts[feature], 0
    if not examples.is_category[feature]:
        while not scratch.goes_right[cut]:
            cut += 1
        return cut
    cut = ~int(forest.used[1])
    for index in range(width):
        forest.sets[forest.used[1] + (index >> 3)] |= scratch.goes_right[index] << (index & 7)
    forest.used[1] += width // 8 + 1
    return cut


@step
def _keep_bins(kept: LeafBins, histogram: Integers, first: int, last: int, root: int, leaf: int) -> None:
    for index in range(first, last):
        rows, weight, total = read_bin(histogram, index)
        if rows:
            entry = kept.used[0]
            kept.places[entry, 0], kept.places[entry, 1], kept.places[entry, 2] = root, leaf, index - first
            kept.sums[entry, 0], kept.sums[entry, 1], kept.used[0] = weight, total, entry + 1


@kernel
def grow_tree(
    examples: Examples,
    scratch: Scratch,
    forest: Forest,
    root: int,
    rows: Integers,
    kept: LeafBins,
    watched: int,
    is_filled: bool,
) -> None:
    """Grow a tree from the node `root` on `rows`, which it reorders. The `watched` feature, unless -1, is `kept`.

    If the first of the scratch's histograms `is_filled`, it is that of these rows.
    """
    stack, histograms, starts, depth = scratch.stack, scratch.histograms, examples.starts, 1
    stack[0, 0], stack[0, 1], stack[0, 2] = root, 0, len(rows)
    if not is_filled:
        fill_histogram(histograms[0], examples, rows)
    while depth:
        depth -= 1
        node, start, end, histogram = stack[depth, 0], stack[depth, 1], stack[depth, 2], histograms[depth]
        _, weight, total = read_bin(histogram, starts[-1])
        forest.mean[node], feature = total / weight, -1
        if end - start >= 2 * examples.min_leaf and not _is_pure(examples.outcome, rows[start:end]):
            feature = _choose_split(examples, scratch, histogram, rows[start:end], total / weight)
        forest.nodes[node, FEATURE] = feature
        if feature < 0:
            if watched >= 0:
                _keep_bins(kept, histogram, starts[watched], starts[watched + 1], root, node)
            continue
        left, middle = forest.used[0], start
        forest.nodes[node, CUT] = _keep_cut(examples, scratch, forest, feature)
        forest.nodes[node, LEFT], forest.used[0] = left, left + 2
        for place in range(start, end):
            row = rows[place]
            rows[place], rows[middle] = rows[middle], row
            middle += not scratch.goes_right[examples.bins[row, feature]]
        # The larger child takes over this histogram, less that of the smaller.
        at_left, at_right = depth + (2 * middle < start + end), depth + (2 * middle >= start + end)
        stack[at_left, 0], stack[at_left, 1], stack[at_left, 2] = left, start, middle
        stack[at_right, 0], stack[at_right, 1], stack[at_right, 2] = left + 1, middle, end
        smaller = histograms[depth + 1]
        fill_histogram(smaller, examples, rows[stack[depth + 1, 1] : stack[depth + 1, 2]])
        for place in range(len(histogram)):
            histogram[place] -= smaller[place]
        depth += 2


@kernel
def find_leaves(forest: Forest, bins: Bins, node_of: Integers, rows: Integers) -> None:
    """Take each of `rows`, which it uses up, from its node to a leaf. `bins` has a row for each feature.

    All go down a level at a time, so that no row waits for the one before it.
    """
    nodes, sets, count = forest.nodes, forest.sets, 0
    for row in rows:
        rows[count] = row
        count += nodes[node_of[row], FEATURE] >= 0
    while count:
        waiting, count = count, 0
        for place in range(waiting):
            row = np.uint64(rows[place])
            node = np.uint64(node_of[row])
            index, cut = np.int64(bins[np.uint64(nodes[node, FEATURE]), row]), nodes[node, CUT]
            right = index >= cut if cut >= 0 else (sets[~cut + (index >> 3)] >> (index & 7)) & 1 == 1
            node_of[row] = child = nodes[node, LEFT] + right
            rows[np.uint64(count)] = rows[place]
            count += nodes[np.uint64(child), FEATURE] >= 0
