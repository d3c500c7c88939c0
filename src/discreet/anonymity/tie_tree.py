"""A decision tree that finds the sorts of people among whom some value is much commoner, or much rarer.

A fork must be significant after allowing for every other that could have been chosen, so a column that has nothing to
do with the keys gets no tree.
"""

import itertools
import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import polars as pl

from discreet.model.arrays import Floats, Integers
from discreet.model.recodings import FEWEST_PEOPLE_TO_NAME
from discreet.tables.leaves import Fork

_MOST_LEAVES = 64
_MOST_LABELS, _FEWEST_WITH_A_LABEL = 256, 5
_FEW_NUMBERS = 32
_LEAST_ODDS_RATIO = 2
"""A weaker tie leaves nobody standing out, even in the smallest class."""
_EVIDENCE = 3
"""The log-likelihood that a finding needs beyond the log of the number of candidates: about the 5% level."""


class ValueBins(NamedTuple):
    """A column's values in a few bins. Bin 0 is for missing; for labels, the last is for the rare ones."""

    edges: Floats | None
    labels: Sequence[str] = ()

    @classmethod
    def of(cls, values: pl.Series, count: int) -> "ValueBins":
        """`count` bins of numbers are equal in size, and the outer ones are halved again and again."""
        if values.dtype == pl.String:
            held = values.filter(values != "").rename("label").value_counts()
            held = held.filter(pl.col("count") >= _FEWEST_WITH_A_LABEL).sort("count", "label", descending=True)
            return cls(None, ["", *held["label"].head(_MOST_LABELS)])
        numbers = values.drop_nulls().sort().to_numpy()
        if len(edges := np.unique(numbers)) > _FEW_NUMBERS:
            tails = (len(numbers) // count) >> np.arange(1, 32)
            tails = tails[tails >= FEWEST_PEOPLE_TO_NAME]
            edges = np.unique(numbers[np.r_[np.arange(1, count + 1) * len(numbers) // count, tails, -tails] - 1])
        return cls(np.r_[-np.inf, edges[:-1]])

    @property
    def size(self) -> int:
        return 1 + len(self.labels if self.edges is None else self.edges)

    def of_values(self, values: pl.Series) -> Integers:
        if self.edges is None:
            labels = values.cast(pl.String).fill_null("").cast(pl.Enum(self.labels), strict=False)
            return labels.to_physical().cast(pl.Int64).fill_null(len(self.labels)).to_numpy()
        if values.dtype.is_temporal():  # as the engine codes a month
            values = values.dt.year() * 100 + values.dt.month()
        return np.searchsorted(self.edges, values.cast(pl.Float64).fill_null(-np.inf).to_numpy())


class TieTree(NamedTuple):
    root: Fork | int
    counts: Integers
    """By leaf and by outcome, as `rates` is."""
    rates: Floats
    """A leaf shares a rate with its relatives unless its own is significantly different."""


class _BestFork(NamedTuple):
    evidence: float
    attribute: int
    bins: Integers
    """Those on one side."""


@dataclass
class _Node:
    people: Integers
    counts: Integers
    """By bin, numbered on from one attribute to the next, and by outcome."""
    rates: Floats
    kin: Integers
    """By outcome, as `rates` is: the number of the node whose rate it has."""
    choice: _BestFork
    fork: "tuple[float | tuple[str, ...], _Node, _Node] | None" = None


class TreeGrower:
    def __init__(self, attributes: pl.DataFrame, fewest: int = FEWEST_PEOPLE_TO_NAME) -> None:
        """One row for each person. A leaf has at least `fewest`, or one class's secret would pass for a known tie."""
        self.fewest = fewest
        self.bins = [ValueBins.of(column, _FEW_NUMBERS) for column in attributes]
        sizes = [each.size for each in self.bins]
        self.starts, self.attribute = np.cumsum([0, *sizes]), np.repeat(np.arange(len(sizes)), sizes)
        self.is_ordered = np.repeat([each.edges is not None for each in self.bins], sizes)
        codes = [bins.of_values(column) for bins, column in zip(self.bins, attributes, strict=True)]
        self.codes = (np.column_stack(codes) + self.starts[:-1]).astype(np.int32)

    def grow(self, outcomes: Integers, width: int) -> TieTree:
        """The best fork first. `outcomes` are under `width`."""

        def count(people: Integers) -> Integers:
            cells = self.codes[people] * width + outcomes[people, None]
            return np.bincount(cells.ravel(), minlength=self.starts[-1] * width).reshape(-1, width)

        serial = itertools.count(1)

        def node(people: Integers, counts: Integers, inherited: Floats, kin: Integers) -> _Node:
            held = counts[: self.starts[1]].sum(axis=0)
            misfit = (
                _likelihood(held, len(people)) - held * np.log(inherited) - (len(people) - held) * np.log1p(-inherited)
            )
            differs = misfit > math.log(width) + _EVIDENCE
            rates = np.where(differs, _smoothed(held, len(people)), inherited)
            return _Node(people, counts, rates, np.where(differs, next(serial), kin), self._choose(counts, held))

        everybody, overall = np.arange(len(outcomes)), _smoothed(np.bincount(outcomes, minlength=width), len(outcomes))
        root = node(everybody, count(everybody), overall, np.zeros(width, np.int64))
        leaves = [root]
        while len(leaves) < _MOST_LEAVES and max(evidence := [each.choice.evidence for each in leaves]) > 0:
            parent = leaves.pop(int(np.argmax(evidence)))
            test, passing = self._test(parent.choice, parent.counts.sum(axis=1))
            is_met = passing[self.codes[parent.people, parent.choice.attribute]]
            sides = parent.people[is_met], parent.people[~is_met]
            fewer = count(min(sides, key=len))
            met = fewer if len(sides[0]) <= len(sides[1]) else parent.counts - fewer
            leaves += [
                node(side, held, parent.rates, parent.kin)
                for side, held in zip(sides, (met, parent.counts - met), strict=True)
            ]
            parent.fork = (test, *leaves[-2:])  # type: ignore[assignment]
        numbers = {id(leaf): number for number, leaf in enumerate(leaves)}

        def branch(each: _Node) -> Fork | int:
            if each.fork is None:
                return numbers[id(each)]
            return Fork(each.choice.attribute, each.fork[0], branch(each.fork[1]), branch(each.fork[2]))

        counts = np.array([leaf.counts[: self.starts[1]].sum(axis=0) for leaf in leaves])
        return TieTree(branch(root), counts, _shared_rates(counts, np.array([leaf.kin for leaf in leaves])))

    def _choose(self, counts: Integers, held: Integers) -> _BestFork:
        """For each outcome, numbers are cut in their order, and labels in the order of that outcome's share."""
        used, total = np.flatnonzero(counts.any(axis=1)), int(held.sum())
        counts, attribute, is_ordered = counts[used], self.attribute[used, None], self.is_ordered[used, None]
        people = counts.sum(axis=1)
        order = np.argsort(2 * attribute + ~is_ordered * counts / people[:, None], axis=0, kind="stable")
        inside = people[order].cumsum(axis=0) - attribute * total  # each attribute's bins add up to the whole
        having = np.take_along_axis(counts, order, axis=0).cumsum(axis=0) - attribute * held
        gain = _likelihood(having, inside) + _likelihood(held - having, total - inside) - _likelihood(held, total)

        sizes = np.bincount(attribute[:, 0])
        size, taken = sizes[attribute], np.arange(1, len(used) + 1)[:, None] - (sizes.cumsum() - sizes)[attribute]
        factorials = np.log(np.arange(sizes.max() + 1).clip(1)).cumsum()
        ways = np.where(is_ordered, np.log(size), factorials[size] - factorials[taken] - factorials[size - taken])
        evidence = gain - ways - math.log(len(sizes) * len(held)) - _EVIDENCE

        one, other = _smoothed(having, inside), _smoothed(held - having, total - inside)
        is_strong = np.abs(np.log(one * (1 - other) / (other * (1 - one)))) >= math.log(_LEAST_ODDS_RATIO)
        evidence = evidence.round(6) * is_strong * (np.minimum(inside, total - inside) >= self.fewest)
        last, outcome = np.unravel_index(evidence.argmax(), evidence.shape)
        bins = used[order[last + 1 - taken[last, 0] : last + 1, outcome]]
        return _BestFork(float(evidence[last, outcome]), int(attribute[last, 0]), bins)

    def _test(self, choice: _BestFork, people: Integers) -> tuple[float | tuple[str, ...], Integers]:
        """The fork's test, and which bins meet it."""
        bins, start, end = self.bins[choice.attribute], *self.starts[choice.attribute : choice.attribute + 2]
        passing = np.zeros(self.starts[-1], np.bool_)
        if bins.edges is not None:
            passing[choice.bins.max() + 1 : end] = True
            return float(bins.edges[choice.bins.max() - start]), passing
        others = np.setdiff1d(start + np.flatnonzero(people[start:end]), choice.bins)
        # The rare labels cannot be listed, so the side that is listed is never theirs.
        named = min(choice.bins, others, key=lambda side: (end - 1 in side, people[side].sum()))
        passing[named] = True
        return tuple(sorted(bins.labels[each - start] for each in named)), passing


def _shared_rates(counts: Integers, kin: Integers) -> Floats:
    """From just the leaves that share each rate. An ancestor's own would credit them with another branch's holders."""
    groups = (kin * counts.shape[1] + np.arange(counts.shape[1])).ravel()
    people = np.repeat(counts.sum(axis=1), counts.shape[1])
    having, among = (np.bincount(groups, each).astype(np.int64)[groups] for each in (counts.ravel(), people))
    return _smoothed(having, among).reshape(counts.shape)


def _smoothed(having: Integers, people: Integers | int) -> Floats:
    return (having + 0.5) / (people + 1)


def _likelihood(having: Integers, people: Integers | int) -> Floats:
    """The binomial log-likelihood, at its best rate."""
    having_term, lacking_term, whole = (
        each * np.log(np.maximum(each, 1)) for each in (having, people - having, people)
    )
    return np.asarray(having_term + lacking_term - whole)
