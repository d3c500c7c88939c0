"""Choose the generalisation that loses least information while suppression stays under a limit.

A key's information is the share of pairs of rows that it tells apart, over the share that its raw values do. A
suppressed cell keeps none.
"""

import itertools
import math
from typing import NamedTuple

import numpy as np

from discreet.anonymity.estimate import Estimator
from discreet.anonymity.ladders import Rung
from discreet.model.arrays import Floats, Integers
from discreet.model.recodings import Recoding

_MOST_CELLS_TRIED = 300_000_000
_MOST_TRIALS = 400
_WHOLE_LATTICE = 20_000

Node = tuple[int, ...]
"""A rung of each key's ladder, counted from the coarsest."""


class Trial(NamedTuple):
    loss: float
    suppressed: float


class Search:
    def __init__(self, ladders: dict[str, list[Rung]], estimator: Estimator) -> None:
        self.keys, self.ladders, self.estimator = list(ladders), list(ladders.values()), estimator
        self.ordered = estimator.goal.importance == "ordered"
        self.weights = np.arange(len(ladders), 0, -1.0) if self.ordered else np.ones(len(ladders))
        self.weights /= self.weights.sum()
        self.trials: dict[Node, Trial] = {}
        affordable = min(_MOST_TRIALS, _MOST_CELLS_TRIED // (estimator.size * len(ladders)))
        self.allowance = max(affordable, sum(map(len, self.ladders)))

    @property
    def least_suppressed(self) -> float:
        return self.trial((0,) * len(self.ladders)).suppressed

    def best(self, limit: float) -> tuple[dict[str, Recoding | None], float]:
        """The recodings, and their estimated suppression; the coarsest, if none is under the limit."""
        node, last_trial = (0,) * len(self.ladders), len(self.trials) + self.allowance
        for neighbours in (self._finer, self._exchanges):
            while better := self._first_better(neighbours(node), self.trial(node).loss, limit, last_trial):
                node = better
        chosen = {key: rungs[rung].recoding for key, rungs, rung in zip(self.keys, self.ladders, node, strict=True)}
        return chosen, self.trial(node).suppressed

    def trial(self, node: Node) -> Trial:
        if node not in self.trials:
            rungs = [each[rung] for each, rung in zip(self.ladders, node, strict=True)]
            turn = np.argsort([0 if self.ordered else rung.bits for rung in rungs], kind="stable")
            lost = self.estimator.shares([rungs[key].codes for key in turn])[np.argsort(turn)]
            kept = float(self.weights @ ((1 - lost) * [rung.kept for rung in rungs]))
            self.trials[node] = Trial(round(1 - kept, 12), float(lost.mean()))
        return self.trials[node]

    def _first_better(self, nodes: Integers, loss: float, limit: float, last_trial: int) -> Node | None:
        """A node that is as fine in every key as one past the limit is taken to be past it too."""
        nodes = nodes[1 - self._kept(nodes) < loss]
        for past in (node for node, trial in self.trials.items() if trial.suppressed > limit):
            nodes = nodes[(nodes < past).any(axis=1)]
        while len(nodes) and len(self.trials) < last_trial:
            trial = self.trial(node := tuple(nodes[0].tolist()))
            if trial.suppressed <= limit and trial.loss < loss:
                return node
            nodes = nodes[(nodes < node).any(axis=1)] if trial.suppressed > limit else nodes[1:]
        return None

    def _finer(self, node: Node) -> Integers:
        """One key finer: first the step that gives most information for the classes that it adds."""
        nodes = self._one_changed(node)
        nodes, here = nodes[(nodes > node).any(axis=1)], np.array([node])
        value = (self._kept(nodes) - self._kept(here)) / np.maximum(self._bits(nodes) - self._bits(here), 1e-9)
        return nodes.take(np.argsort(-value.round(9), kind="stable"), axis=0)

    def _exchanges(self, node: Node) -> Integers:
        """Every node of a small lattice; else those that change one key, with or without another a rung coarser."""
        if math.prod(map(len, self.ladders)) <= _WHOLE_LATTICE:
            nodes = np.array(list(itertools.product(*(range(len(rungs)) for rungs in self.ladders))))
        else:
            coarser = np.eye(len(node) + 1, len(node), dtype=np.int64)
            nodes = (self._one_changed(node)[:, None] - coarser).reshape(-1, len(node)).clip(min=0)
        # Nearest first: a node that is much finer than the present one is seldom under the limit.
        further = (self._bits(nodes) - self._bits(np.array([node]))).clip(min=0).round()
        return nodes.take(np.lexsort((-self._kept(nodes), further)), axis=0)

    def _one_changed(self, node: Node) -> Integers:
        steps = ((key, rung) for key, rungs in enumerate(self.ladders) for rung in range(len(rungs)))
        return np.array([(*node[:key], rung, *node[key + 1 :]) for key, rung in steps])

    def _bits(self, nodes: Integers) -> Floats:
        return _summed([[rung.bits for rung in rungs] for rungs in self.ladders], nodes)

    def _kept(self, nodes: Integers) -> Floats:
        """Before any suppression."""
        by_key = zip(self.weights, self.ladders, strict=True)
        return _summed([[weight * rung.kept for rung in rungs] for weight, rungs in by_key], nodes)


def _summed(by_key_and_rung: list[list[float]], nodes: Integers) -> Floats:
    total: Floats = np.sum([np.take(each, rungs) for each, rungs in zip(by_key_and_rung, nodes.T, strict=True)], axis=0)
    return total.round(12)
