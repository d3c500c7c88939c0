"""The model of one choice among cells: additive scores, and the trees that may split on them."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from discreet.model.arrays import Floats, Integers, mid_ranks, stable_order
from discreet.synthesis.learning.decisions import AllowedCells, Decisions, find_spike, fit_decisions, split_cells
from discreet.synthesis.learning.features import Features
from discreet.synthesis.learning.interactions import MOST_AT_ONCE, Interaction, InteractionFeature, find_interactions
from discreet.synthesis.learning.leaf_slopes import SlopeFeature
from discreet.synthesis.learning.scores import AdditiveScore, fit_score
from discreet.synthesis.learning.smoothing import smoothing_factors
from discreet.synthesis.people import People

_SCORED_SPLITS = 7
_MOST_INTERACTIONS = 3
MOST_DERIVED = _SCORED_SPLITS + _MOST_INTERACTIONS + MOST_AT_ONCE
"""The features that a model may add to its predictors."""
_SCORE_CELLS, _FEWEST_SCORE_ROWS, _ROWS_A_BIN = 4_000_000, 20_000, 40
"""A score of a large table is fitted to its first rows. Its slope and the trees still learn from them all."""
_RARE_ANSWER = 6
"""Where under one row in so many gives one of the answers, it takes that many more rows."""
_LUCKY = 4
"""Luck raises no value to so many times its neighbours' count, or the fewest holders."""
_BEYOND_SLOPE = 3.0
"""A leaf slope already follows its score, with one number where a tree would spend many."""


class Observed(NamedTuple):
    """What the real rows chose."""

    cells: Integers
    is_ordered: bool
    options: AllowedCells
    rows: Integers
    """Those to learn from."""
    widths: Floats
    """How many values each span holds; 0 for a cell of one value."""
    values: Floats
    """The lowest value of each cell; NaN for a label."""
    sentinel: int | None = None

    @property
    def size(self) -> int:
        return len(self.widths)


class CellModel(NamedTuple):
    interactions: list[Interaction]
    scores: list[AdditiveScore]
    decisions: Decisions

    @property
    def size(self) -> int:
        """Its trees' splits, and its scores' effects."""
        splits = (len(self.decisions.forest.nodes) - len(self.decisions.binary_splits)) // 2
        return splits + sum(len(score.features) for score in self.scores)

    def draw(self, features: Features, options: AllowedCells, uniform: Floats) -> Integers:
        return self.decisions.draw(features.adding(self.interactions, self.scores).bins, options, uniform)


def fit_cell_model(
    choice: Observed, features: Features, contrasts: list[InteractionFeature], people: People
) -> CellModel:
    interactions, scores, slopes = _fit_scores(choice, features, contrasts, people) if features.sizes else ([], [], [])
    # The best of many features gains the log of their number by luck. The others have passed a test already.
    prices = [math.log(len(features.sizes)) for _ in features.sizes]
    prices += [0.0] * len(interactions) + [_BEYOND_SLOPE] * len(scores)
    features = features.adding(interactions, scores)
    cells = choice.cells[choice.rows]
    rows = choice.rows[stable_order(cells)]
    examples = features.examples(rows, people, np.array(prices) + people.price + people.smoothing)
    examples.weight[:] *= _without_luck(choice, people)[choice.cells[rows]]
    sizes = np.bincount(cells, minlength=choice.size)
    decisions = fit_decisions(examples, sizes, choice.options.of(rows), slopes, choice.sentinel)
    return CellModel(interactions, scores, decisions)


def _without_luck(choice: Observed, people: People) -> Floats:
    """A weight for each cell's rows. Spans follow one curve, and single values another."""
    cells, factors = choice.cells[choice.rows], np.ones(choice.size)
    mass, holders = (np.bincount(cells, each[choice.rows], choice.size) for each in (people.weight, people.share))
    density, is_span = mass / choice.widths.clip(min=1), choice.widths > 0
    if len(spans := np.flatnonzero(is_span & (density > 0))):
        # A value that only luck raised above the spans around it goes back to their curve.
        around = np.interp(np.arange(choice.size), spans, density[spans])
        is_span |= (density < _LUCKY * around) & (holders < _LUCKY * people.fewest)
    for among, values in ((~is_span, choice.values[~is_span]), (is_span, None)):
        factors[among] = smoothing_factors(density[among], holders[among].astype(np.float64), values, people.caution)
    return factors


def _fit_scores(
    choice: Observed, features: Features, contrasts: list[InteractionFeature], people: People
) -> tuple[list[Interaction], list[AdditiveScore], list[SlopeFeature]]:
    free = choice.rows[(choice.options.last - choice.options.first)[choice.rows] > 1]
    interactions: dict[tuple[int, int], Interaction] = {}
    scores, questions = [], []
    cells = choice.cells[free]
    sizes = np.bincount(cells, minlength=choice.size)
    most = max(_SCORE_CELLS // max(people.columns, 1), _FEWEST_SCORE_ROWS, _ROWS_A_BIN * max(features.sizes))
    for answers, is_binary in _questions(sizes, choice.is_ordered, choice.sentinel):
        if (rarer := min(sizes[answers > 0].sum(), sizes[answers <= 0].sum())) < people.fewest:
            continue
        asked = np.flatnonzero(~np.isnan(answers).take(cells))
        asked = asked[: max(most, most * len(asked) // (_RARE_ANSWER * rarer))]
        rows, outcome = free.take(asked), answers.take(cells.take(asked))
        score, residual = fit_score(features.problem(rows, outcome, is_binary, people))
        found = (
            find_interactions(contrasts, rows, residual * people.share[rows])
            if len(interactions) < _MOST_INTERACTIONS
            else []
        )
        if found:
            interactions |= {interaction.features: interaction for interaction in found}
            score, _ = fit_score(features.adding(list(interactions.values())).problem(rows, outcome, is_binary, people))
        if score:
            scores.append(score)
            questions.append((answers, is_binary))
    first = len(features.sizes) + len(interactions)
    slopes = [SlopeFeature(first + at, score.levels, *questions[at]) for at, score in enumerate(scores)]
    return list(interactions.values()), scores, slopes


def _questions(sizes: Integers, is_ordered: bool, sentinel: int | None) -> Iterator[tuple[Floats, bool]]:
    """What deserves a score: a category's first binary splits, or a number's spike and then its rank.

    Each question is an answer for every cell, NaN where it is not asked, and whether the answers are just 0 and 1.
    """
    cells = np.arange(len(sizes))
    if not is_ordered or len(sizes) == 2:
        for low, middle, high, *_ in split_cells(sizes)[:_SCORED_SPLITS].tolist():
            yield np.where((cells >= low) & (cells < high), cells >= middle, np.nan), True
        return
    is_spike = cells == find_spike(sizes, sentinel)
    if is_spike.any():
        yield is_spike.astype(np.float64), True
    if np.count_nonzero(sizes := sizes * ~is_spike) > 1:
        rank = mid_ranks(sizes).clip(1e-9, 1 - 1e-9)
        height = np.log(rank / (1 - rank))
        height -= np.average(height, weights=sizes)
        yield np.where(is_spike, np.nan, height / np.sqrt(np.average(height**2, weights=sizes))), False
