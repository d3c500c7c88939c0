"""Plain sequential CART (Nowok, Raab and Dibben, 2016): each value is copied from a real row in the same leaf.

It leaks on purpose. The evaluation uses it to prove that its attacks can find a leak.
"""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
import polars as pl

from discreet.model.arrays import Floats, Integers, mid_ranks
from discreet.model.kernels import in_threads
from discreet.synthesis.bins import Bins, equal_groups, size_ranks
from discreet.synthesis.columns.raw import RawColumn
from discreet.synthesis.learning.features import Features
from discreet.synthesis.learning.splits import Scratch
from discreet.synthesis.learning.trees import Forest, LeafBins, find_leaves, grow_tree
from discreet.synthesis.options import SynthesisOptions
from discreet.synthesis.people import People
from discreet.synthesis.plan import order_columns
from discreet.synthesis.structure.order import MOST_PREDICTORS

_MOST_BINS = 64
_MOST_LEVELS = 512


class _Tree(NamedTuple):
    column: str
    predictors: list[str]
    forest: Forest
    donors: Integers
    """The real rows, leaf by leaf."""
    weight_before: Floats
    """The weight of the donors before each one, and then of them all."""
    starts: Integers
    """Where each node's donors start."""


@dataclass(frozen=True, repr=False)
class DonorModel:
    rows: pl.DataFrame
    bins: dict[str, Bins]
    trees: list[_Tree]

    @classmethod
    def fit(cls, rows: pl.DataFrame, people: People, options: SynthesisOptions) -> Self:
        raw = {column.name: column for column in in_threads(lambda column: RawColumn.of(column, people), rows)}
        bins = {name: _bins(column) for name, column in raw.items()}
        order = order_columns(raw, options, options.read_rules(raw))

        def fit_tree(index: int) -> _Tree:
            names = list(options.predictors.get(order[index], order[max(index - MOST_PREDICTORS, 0) : index]))
            sizes, kinds = [int(bins[n].max()) + 1 for n in names], [raw[n].kind == "category" for n in names]
            return _fit_tree(
                raw[order[index]], names, Features(_stacked([bins[n] for n in names], len(rows)), sizes, kinds), people
            )

        return cls(rows, bins, in_threads(fit_tree, range(len(order))[::-1])[::-1])

    @property
    def order(self) -> list[str]:
        return [tree.column for tree in self.trees]

    def draw(self, count: int, random: np.random.Generator) -> pl.DataFrame:
        donors: dict[str, Integers] = {}
        for tree in self.trees:
            leaves = _leaves(tree.forest, _stacked([self.bins[n][donors[n]] for n in tree.predictors], count))
            first, last = tree.starts[leaves], tree.starts[leaves + 1]
            low, high = tree.weight_before[first], tree.weight_before[last]
            drawn = np.searchsorted(tree.weight_before, low + random.random(count) * (high - low), side="right") - 1
            donors[tree.column] = tree.donors[drawn.clip(first, last - 1)]
        return pl.DataFrame([self.rows[name].gather(rows) for name, rows in donors.items()])


def _bins(column: RawColumn) -> Bins:
    sizes = np.bincount(column.codes)
    if column.kind == "category":
        bins = size_ranks(sizes).clip(max=_MOST_LEVELS - 1)
    else:
        bins = np.arange(len(sizes)) if len(sizes) <= _MOST_BINS else equal_groups(sizes, _MOST_BINS)
    return bins.astype(np.uint16)[column.codes]


def _fit_tree(column: RawColumn, predictors: list[str], features: Features, people: People) -> _Tree:
    rows = np.arange(len(column.codes))
    examples = features.examples(rows, people, prices=np.full(len(predictors), -np.inf))
    examples.outcome[:] = mid_ranks(np.bincount(column.codes))[column.codes]
    forest = Forest.with_room(examples, 1, len(rows))
    grow_tree(examples, Scratch.fitting(examples), forest, 0, rows, LeafBins.with_room(0), -1, False)
    forest = forest.trimmed()
    leaves = _leaves(forest, features.bins)
    donors = np.argsort(leaves, kind="stable")
    starts = np.searchsorted(leaves[donors], np.arange(len(forest.nodes) + 1))
    return _Tree(column.name, predictors, forest, donors, np.append(0, np.cumsum(people.weight[donors])), starts)


def _leaves(forest: Forest, bins: Bins) -> Integers:
    leaves = np.zeros(bins.shape[1], np.int64)
    find_leaves(forest, bins, leaves, np.arange(len(leaves)))
    return leaves


def _stacked(bins: list[Bins], rows: int) -> Bins:
    return np.array(bins, np.uint16).reshape(len(bins), rows)
