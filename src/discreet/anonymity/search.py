"""Choose the generalisation that keeps the keys worth most, suppression included, under a limit on suppression.

Where keys are ordered, earlier ones weigh more.
"""

import itertools
import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from discreet.anonymity.estimate import SuppressionEstimator
from discreet.anonymity.hierarchies import Level
from discreet.anonymity.patterns import importance_weights
from discreet.model.arrays import Floats, Integers
from discreet.model.recodings import ONE_LABEL, Recoding

_MOST_CELLS_TRIED = 300_000_000
_MOST_NODES = 400
_WHOLE_LATTICE = 20_000

Node = tuple[int, ...]
"""A level of each key's hierarchy, counted from the coarsest."""


class NodeScore(NamedTuple):
    loss: float
    suppressed: float


class LatticeSearch:
    def __init__(self, hierarchies: dict[str, list[Level]], estimator: SuppressionEstimator) -> None:
        self.keys, self.hierarchies, self.estimator = list(hierarchies), list(hierarchies.values()), estimator
        self.ordered = estimator.model.importance == "ordered"
        self.weights = importance_weights(len(hierarchies), estimator.model.importance)
        self.worths = [
            [weight * level.worth(level.shares, estimator.model.importance) for level in levels]
            for weight, levels in zip(self.weights, self.hierarchies, strict=True)
        ]
        self.scores: dict[Node, NodeScore] = {}
        affordable = min(_MOST_NODES, _MOST_CELLS_TRIED // (estimator.size * len(hierarchies)))
        self.allowance = max(affordable, sum(map(len, self.hierarchies)))

    @property
    def least_suppressed(self) -> float:
        return self.score((0,) * len(self.hierarchies)).suppressed

    def best(self, limit: float) -> tuple[dict[str, Recoding | None], float]:
        """The recodings, and their estimated suppression; the coarsest, if none is under the limit."""
        node, last_score = (0,) * len(self.hierarchies), len(self.scores) + self.allowance
        for neighbours in (self._finer, self._exchanges):
            while better := self._first_better(neighbours(node), self.score(node).loss, limit, last_score):
                node = better
        chosen = {
            key: levels[level].recoding for key, levels, level in zip(self.keys, self.hierarchies, node, strict=True)
        }
        return chosen, self.score(node).suppressed

    def score(self, node: Node) -> NodeScore:
        if node not in self.scores:
            levels = [each[level] for each, level in zip(self.hierarchies, node, strict=True)]
            turn = np.argsort([0 if self.ordered else level.bits for level in levels], kind="stable")
            lost, worth = (each[np.argsort(turn)] for each in self.estimator.losses([levels[key] for key in turn]))
            shown = max(1, sum(level.recoding != ONE_LABEL for level in levels))
            self.scores[node] = NodeScore(-round(float(self.weights @ worth), 9), float(lost.sum()) / shown)
        return self.scores[node]

    def _first_better(self, nodes: Integers, loss: float, limit: float, last_score: int) -> Node | None:
        """A node that is as fine in every key as one past the limit is taken to be past it too."""
        nodes = nodes[-self._kept(nodes) < loss]
        for past in (node for node, score in self.scores.items() if score.suppressed > limit):
            nodes = nodes[(nodes < past).any(axis=1)]
        while len(nodes) and len(self.scores) < last_score:
            score = self.score(node := tuple(nodes[0].tolist()))
            if score.suppressed <= limit and score.loss < loss:
                return node
            nodes = nodes[(nodes < node).any(axis=1)] if score.suppressed > limit else nodes[1:]
        return None

    def _finer(self, node: Node) -> Integers:
        """One key finer: first the step that gives most worth for the classes that it adds."""
        nodes = self._one_changed(node)
        nodes, here = nodes[(nodes > node).any(axis=1)], np.array([node])
        added = np.maximum(self._bits(nodes) - self._bits(here), 1e-9)
        return nodes.take(np.lexsort((added, -((self._kept(nodes) - self._kept(here)) / added).round(6))), axis=0)

    def _exchanges(self, node: Node) -> Integers:
        """Every node of a small lattice; else those that change one key, with or without another a level coarser."""
        if math.prod(map(len, self.hierarchies)) <= _WHOLE_LATTICE:
            nodes = np.array(list(itertools.product(*(range(len(levels)) for levels in self.hierarchies))))
        else:
            coarser = np.eye(len(node) + 1, len(node), dtype=np.int64)
            nodes = (self._one_changed(node)[:, None] - coarser).reshape(-1, len(node)).clip(min=0)
        # Nearest first: a node that is much finer than the present one is seldom under the limit.
        further = (self._bits(nodes) - self._bits(np.array([node]))).clip(min=0).round()
        return nodes.take(np.lexsort((-self._kept(nodes), further)), axis=0)

    def _one_changed(self, node: Node) -> Integers:
        steps = ((key, level) for key, levels in enumerate(self.hierarchies) for level in range(len(levels)))
        return np.array([(*node[:key], level, *node[key + 1 :]) for key, level in steps])

    def _bits(self, nodes: Integers) -> Floats:
        return _summed([[level.bits for level in levels] for levels in self.hierarchies], nodes)

    def _kept(self, nodes: Integers) -> Floats:
        """Before any suppression."""
        return _summed(self.worths, nodes)


def _summed(by_key: Sequence[Sequence[float]], nodes: Integers) -> Floats:
    total: Floats = np.sum([np.take(each, levels) for each, levels in zip(by_key, nodes.T, strict=True)], axis=0)
    return total.round(12)
