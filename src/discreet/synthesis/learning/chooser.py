"""The model of one choice among cells: additive scores, and the trees that may split on them."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from discreet.model.arrays import Floats, Integers, mid_ranks, stable_order
from discreet.synthesis.bins import Bins
from discreet.synthesis.learning.crosses import Contrast, Cross, find_crosses
from discreet.synthesis.learning.decisions import Decisions, Options, fit_decisions, halve
from discreet.synthesis.learning.features import Features, side_by_side
from discreet.synthesis.learning.scores import Score, fit_score
from discreet.synthesis.learning.smoothing import smoothing_factors
from discreet.synthesis.learning.tilts import Lean
from discreet.synthesis.people import People

_SCORED_HALVINGS = 7
_MOST_CROSSES = 3
_HEAVY = 0.25
_BEYOND_TILT = 3.0
"""A tilt already follows its score, with one number where a tree would spend many."""


class Choice(NamedTuple):
    """What the real rows chose."""

    cells: Integers
    is_ordered: bool
    options: Options
    rows: Integers
    """Those to learn from."""
    widths: Floats
    """How many values each span holds; 0 for a cell of one value."""

    @property
    def size(self) -> int:
        return len(self.widths)


class Chooser(NamedTuple):
    crosses: list[Cross]
    scores: list[Score]
    decisions: Decisions

    def draw(self, bins: list[Bins], options: Options, uniform: Floats) -> Integers:
        bins = bins + [cross.bins(bins) for cross in self.crosses]
        bins = bins + [score.bins(bins) for score in self.scores]
        return self.decisions.draw(side_by_side(bins, len(uniform)), options, uniform)


def fit_chooser(choice: Choice, features: Features, contrasts: list[Contrast], people: People) -> Chooser:
    crosses, scores, lean = _fit_scores(choice, features, contrasts, people) if features.bins else ([], [], None)
    # The best of many features gains the log of their number by luck. The others have passed a test already.
    prices = [math.log(len(features.bins)) for _ in features.bins] + [0.0] * (len(crosses) + len(scores))
    if lean:
        prices[lean.feature] = _BEYOND_TILT
    features = features.with_crosses(crosses).with_scores(scores)
    cells = choice.cells[choice.rows]
    rows = choice.rows[stable_order(cells)]
    examples = features.examples(rows, people, np.array(prices) + people.caution)
    examples.weight[:] *= _without_luck(choice, people)[choice.cells[rows]]
    decisions = fit_decisions(examples, np.bincount(cells, minlength=choice.size), choice.options.of(rows), lean)
    return Chooser(crosses, scores, decisions)


def _without_luck(choice: Choice, people: People) -> Floats:
    """A weight for each cell's rows. Single values and spans each follow a curve of their own."""
    cells, factors = choice.cells[choice.rows], np.ones(choice.size)
    mass, holders = (np.bincount(cells, each[choice.rows], choice.size) for each in (people.weight, people.share))
    for among in (choice.widths == 0, choice.widths > 0):
        factors[among] = smoothing_factors(
            mass[among] / choice.widths[among].clip(min=1), holders[among].astype(np.float64)
        )
    return factors


def _fit_scores(
    choice: Choice, features: Features, contrasts: list[Contrast], people: People
) -> tuple[list[Cross], list[Score], Lean | None]:
    free = choice.rows[(choice.options.last - choice.options.first)[choice.rows] > 1]
    crosses: dict[tuple[int, int], Cross] = {}
    scores, lean = [], None
    cells = choice.cells[free]
    sizes = np.bincount(cells, minlength=choice.size)
    for answers, is_binary in _questions(sizes, choice.is_ordered):
        if min(sizes[answers > 0].sum(), sizes[answers <= 0].sum()) < people.fewest:
            continue
        asked = np.flatnonzero(~np.isnan(answers).take(cells))
        rows, outcome = free.take(asked), answers.take(cells.take(asked))
        score, residual = fit_score(features.problem(rows, outcome, is_binary, people))
        found = find_crosses(contrasts, rows, residual * people.share[rows]) if len(crosses) < _MOST_CROSSES else []
        if found:
            crosses |= {cross.features: cross for cross in found}
            score, _ = fit_score(
                features.with_crosses(list(crosses.values())).problem(rows, outcome, is_binary, people)
            )
        if score:
            scores.append(score)
        if score and not is_binary:  # the last question, so its score is the last feature
            lean = Lean(len(features.bins) + len(crosses) + len(scores) - 1, score.levels, answers)
    return list(crosses.values()), scores, lean


def _questions(sizes: Integers, is_ordered: bool) -> Iterator[tuple[Floats, bool]]:
    """What deserves a score: a category's first halvings, or a number's spike and then its rank.

    Each question is an answer for every cell, NaN where it is not asked, and whether the answers are just 0 and 1.
    """
    cells = np.arange(len(sizes))
    if not is_ordered or len(sizes) == 2:
        for low, middle, high, *_ in halve(sizes)[:_SCORED_HALVINGS].tolist():
            yield np.where((cells >= low) & (cells < high), cells >= middle, np.nan), True
        return
    is_end = (cells == 0) | (cells == len(sizes) - 1)
    is_spike = is_end & (cells == sizes.argmax()) & (sizes > _HEAVY * sizes.sum())
    if is_spike.any():
        yield is_spike.astype(np.float64), True
    if np.count_nonzero(sizes := sizes * ~is_spike) > 1:
        rank = mid_ranks(sizes).clip(1e-9, 1 - 1e-9)
        height = np.log(rank / (1 - rank))
        height -= np.average(height, weights=sizes)
        yield np.where(is_spike, np.nan, height / np.sqrt(np.average(height**2, weights=sizes))), False
