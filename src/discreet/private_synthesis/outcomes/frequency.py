"""The chances of an outcome's cells, given the rating factors: of a claim count, or of any ordered target.

Two things are measured: the outcome's histogram, and the sum over rows of their factors times their residual. The
model is the one under which the synthetic rows would give the same figures.
"""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from scipy.special import gammaln, softmax

from discreet.model.arrays import Floats, Integers
from discreet.private_synthesis.arrays import StoredFloats
from discreet.private_synthesis.curator import CLEAR, Curator, Noisy
from discreet.private_synthesis.outcomes.factors import (
    PREDICTORS,
    STAGES,
    RealOutcome,
    TrialRows,
    cut,
    posterior,
    predictor,
    rounded,
)

_STEPS = 4
_LEVEL = 20
"""The intercept counts the claimants, on whom every price rests."""
_USUAL_DISPERSION = 0.3


@dataclass(frozen=True, repr=False, eq=False)
class CellChances:
    """A negative binomial count, or else a log-linear model in which the predictor favours cells by their `scores`."""

    is_count: bool
    scores: StoredFloats
    """From 0 to 1, for each cell. A residual is a row's score less its expected score."""
    effects: StoredFloats
    shape: StoredFloats
    """The logarithm of the dispersion, and then of a factor on each cell's chance."""
    error: float = 0.0
    """The typical standard error that the noise leaves in a log-relativity."""

    def table(self) -> Floats:
        """Each cell's chance, at each of `PREDICTORS`."""
        if not self.is_count:
            return np.asarray(softmax(np.outer(PREDICTORS, self.scores) + self.shape[1:], axis=1))
        size, counts = np.exp(-self.shape[0].clip(-4, 4)) / _USUAL_DISPERSION, np.arange(len(self.scores) - 1)
        means = np.exp(PREDICTORS)[:, None]
        logs = gammaln(counts + size) - gammaln(size) - gammaln(counts + 1)
        below = np.exp(logs + counts * np.log(means / (means + size)) - size * np.log1p(means / size))
        chances = np.hstack([below, (1 - below.sum(axis=1, keepdims=True)).clip(1e-300)]) * np.exp(
            self.shape[1:].clip(-30, 30)
        )
        return np.asarray(chances / chances.sum(axis=1, keepdims=True))

    def pattern(self, places: Integers) -> Integers:
        """Each row's line in `table`."""
        return rounded(predictor(self.effects, places))


class ResidualSum(NamedTuple):
    noisy: Noisy
    vectors: Floats
    """Of the trial rows, each times the real rows that it stands for."""
    expected: Floats
    """Their expected scores at the time."""


def count_model(histogram: Noisy, offsets: Floats, total: float) -> tuple[CellChances, Noisy]:
    """A first model of a claim count, and its histogram with the counts that nobody seems to reach gathered up."""
    seen = histogram.values
    clear = np.flatnonzero(seen > CLEAR * histogram.deviation).max(initial=1)
    held = seen[: clear + 1].clip(0) + 1e-9
    # Even a Poisson count would go on, so one that clearly does not has a limit, as a flag for any claim has.
    following = held[-1] * held[1:].sum() / held.sum() / (clear + 1)
    has_limit = seen[clear + 1 : clear + 2].sum() < following / 2 - 3 * histogram.deviation
    seen = seen[: clear + 1 if has_limit else 2 * clear + 3]
    counts = np.arange(len(seen))
    # A rare second claim would double the noise and add little, so it counts in full only where the noise is slight.
    usual = max(1, int(np.searchsorted(np.cumsum(held) / held.sum(), 0.9)))
    further = np.clip(held[1:].sum() / histogram.deviation / 3000 - 0.15, 0, 1)
    scores = np.minimum(counts, usual) + further * (counts - usual).clip(0, 2)
    effects = offsets.copy()
    effects[0] += np.log(max(held @ counts[: clear + 1], histogram.deviation / 4) / max(total, histogram.deviation))
    return CellChances(True, scores / scores.max(), effects, np.zeros(len(seen) + 1)), Noisy(seen, histogram.variance)


def fit_chances(
    first: CellChances,
    histogram: Noisy,
    trial: TrialRows,
    total: float,
    real: RealOutcome,
    curator: Curator,
    share: float,
) -> CellChances:
    """There are about `total` real rows."""
    terms, size, (rows, places, cells) = trial.terms, len(trial.terms.owners), real
    columns, scale = len(terms.starts), total / trial.places.shape[1]
    owners = np.concatenate([terms.owners, [0], np.full(len(first.scores), columns)])
    # The first owner's scale is 100, so the dispersion gets a prior variance of 1. No claim and one claim set the mean.
    shapes = np.concatenate(
        [terms.shapes, [0.01], np.where(np.arange(len(first.scores)) < 2 * first.is_count, 1e-6, 1)]
    )
    scales = np.array([100, *[0.1] * (columns - 1), 0.02])
    chance = 1 / max(histogram.values.sum() - histogram.values.max(), 100)
    model, estimates, sums = first, np.zeros(len(owners)), list[ResidualSum]()
    for stage in STAGES:
        chances, pattern = model.table(), model.pattern(trial.places)
        expected = chances @ model.scores
        reach, spread = np.maximum(expected, 1 - expected), chances @ model.scores**2 - expected**2
        directions = trial.directions(spread[pattern].clip(1e-12), reach[pattern], scales[:-1], _LEVEL)
        own = model.pattern(places)
        times = (model.scores[cells.clip(max=len(model.scores) - 1)] - expected[own]) * cut(
            places, directions, reach[own]
        )
        noisy = curator.measure("residuals", rows.vector_sum(places, directions, times), stage * share)
        sums.append(ResidualSum(noisy, scale * trial.vectors(directions, reach[pattern]), expected[pattern]))
        for _ in range(_STEPS):
            slopes, gaps = _linearised(model, histogram, sums, trial, scale)
            wanted, covariance, scales = posterior(slopes, gaps, estimates, owners, shapes, scales, chance)
            step = wanted - estimates
            longest = max(np.quantile(np.abs(trial.design @ step[:size]), 0.99), np.abs(step[size:]).max())
            estimates = estimates + step / max(1, longest / 1.5)
            effects = first.effects + terms.matrix @ estimates[:size]
            model = replace(first, effects=effects, shape=first.shape + estimates[size:], error=terms.error(covariance))
    return model


def _linearised(
    model: CellChances, histogram: Noisy, sums: list[ResidualSum], trial: TrialRows, scale: float
) -> tuple[Floats, Floats]:
    """How each measurement moves with each parameter, and how far the model is from it, in standard deviations."""
    chances, pattern = model.table(), model.pattern(trial.places)
    by_predictor, rows = np.gradient(chances, PREDICTORS, axis=0), scale * np.bincount(pattern, minlength=len(chances))
    by_dispersion = (replace(model, shape=model.shape + 1e-4 * np.eye(len(model.shape))[0]).table() - chances) / 1e-4
    expected, counts = chances @ model.scores, rows @ chances
    by_factor = np.diag(counts) - chances.T @ (chances * rows[:, None])
    slopes = [np.column_stack([scale * by_predictor[pattern].T @ trial.design, rows @ by_dispersion, by_factor])]
    gaps, deviations = [histogram.values - counts], [histogram.deviation]
    by_shape = np.column_stack([by_dispersion @ model.scores, chances * (model.scores - expected[:, None])])
    moves = np.hstack([(by_predictor @ model.scores)[pattern, None] * trial.design, by_shape[pattern]])
    for each in sums:
        slopes.append(each.vectors.T @ moves)
        gaps.append(each.noisy.values - each.vectors.T @ (expected[pattern] - each.expected))
        deviations.append(each.noisy.deviation)
    sizes = np.repeat(deviations, [len(gap) for gap in gaps])
    return np.vstack(slopes) / sizes[:, None], np.concatenate(gaps) / sizes
