"""Histogram trees in which every leaf holds a minimum number of distinct people."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from discreet.model.arrays import Floats, Integers
from discreet.model.kernels import kernel
from discreet.synthesis.bins import Bins
from discreet.synthesis.learning.splits import ROWS, TOTAL, WEIGHT, Examples, Scratch, best_split, weigh_people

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


@kernel
def _choose_split(examples: Examples, scratch: Scratch, rows: Integers, weight: float, total: float) -> int:
    """The feature to split on, or -1."""
    histogram, bins, starts = scratch.histogram, examples.bins, examples.starts
    for index in range(len(histogram)):
        histogram[index, ROWS] = histogram[index, WEIGHT] = histogram[index, TOTAL] = 0.0
    for row in rows:
        row_weight = examples.weight[row]
        row_total = row_weight * examples.outcome[row]
        for feature in range(bins.shape[1]):
            slot = np.uint64(starts[feature] + bins[row, feature])
            histogram[slot, ROWS] += 1.0
            histogram[slot, WEIGHT] += row_weight
            histogram[slot, TOTAL] += row_total
    for feature in range(bins.shape[1]):
        scratch.barred[feature] = False
    fewest = examples.min_leaf
    for _ in range(_TRIES):
        feature, gain, price = best_split(examples, scratch, (float(len(rows)), weight, total), fewest)
        if feature < 0 or examples.is_plain:
            return feature
        people, design_effect = weigh_people(examples, scratch, rows, feature, total / weight)
        if people < examples.min_leaf:
            fewest *= 2
        elif gain < price * design_effect:
            scratch.barred[feature] = True
        else:
            return feature
    return -1


@kernel
def grow_tree(examples: Examples, scratch: Scratch, forest: Forest, root: int, rows: Integers) -> None:
    """Grow a tree from the node `root` on `rows`, which it reorders."""
    stack, depth = scratch.stack, 1
    stack[0, 0], stack[0, 1], stack[0, 2] = root, 0, len(rows)
    while depth:
        depth -= 1
        node, start, end = stack[depth, 0], stack[depth, 1], stack[depth, 2]
        weight, total, is_pure = 0.0, 0.0, True
        for row in rows[start:end]:
            weight += examples.weight[row]
            total += examples.weight[row] * examples.outcome[row]
            is_pure &= examples.outcome[row] == examples.outcome[rows[start]]
        forest.mean[node], feature = total / weight, -1
        if not is_pure and end - start >= 2 * examples.min_leaf:
            feature = _choose_split(examples, scratch, rows[start:end], weight, total)
        forest.nodes[node, FEATURE] = feature
        if feature < 0:
            continue
        width, cut = examples.starts[feature + 1] - examples.starts[feature], 0
        if examples.is_category[feature]:
            cut = ~forest.used[1]
            for index in range(width):
                forest.sets[forest.used[1] + (index >> 3)] |= scratch.goes_right[index] << (index & 7)
            forest.used[1] += width // 8 + 1
        else:
            while not scratch.goes_right[cut]:
                cut += 1
        middle = start
        for place in range(start, end):
            row = rows[place]
            rows[place], rows[middle] = rows[middle], row
            middle += not scratch.goes_right[examples.bins[row, feature]]
        left = forest.used[0]
        forest.nodes[node, CUT], forest.nodes[node, LEFT], forest.used[0] = cut, left, left + 2
        stack[depth, 0], stack[depth, 1], stack[depth, 2] = left, start, middle
        stack[depth + 1, 0], stack[depth + 1, 1], stack[depth + 1, 2] = left + 1, middle, end
        depth += 2


@kernel
def leaf_of(nodes: Integers, sets: NDArray[np.uint8], node: int, bins: Bins, row: int) -> int:
    while nodes[node, FEATURE] >= 0:
        index, cut = np.int64(bins[row, nodes[node, FEATURE]]), nodes[node, CUT]
        right = index >= cut if cut >= 0 else (sets[~cut + (index >> 3)] >> (index & 7)) & 1 == 1
        node = nodes[node, LEFT] + right
    return node


@kernel
def find_leaves(forest: Forest, root: int, bins: Bins, leaves: Integers) -> None:
    for row in range(len(leaves)):
        leaves[row] = leaf_of(forest.nodes, forest.sets, root, bins, row)
