"""The cost of a row's claims: its distribution, and how the rating factors move it.

A cost is the count times a mean times a residual. The mean's effects are fitted as in a gamma model, from the sum of
each claimant's factors times a clipped residual. Residuals take their shape from the noisy histogram of cost, and the
costs that are drawn are ranked onto that histogram, which keeps its tail and its fixed amounts.
"""

from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np

from discreet.model.arrays import Floats, Integers
from discreet.private_synthesis.arrays import StoredFloats
from discreet.private_synthesis.columns.bins import Bins
from discreet.private_synthesis.columns.cells import Cells, cells_of, spread
from discreet.private_synthesis.columns.histograms import measure_bins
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

_HISTOGRAM, _TOTAL = 0.08, 0.1
"""Of this stage's budget."""
_QUANTILES, _STEPS, _RAKES = 40, 3, 8
_LEVEL = 0.3
"""The intercept matters little, since the total is measured apart."""
_DOUBT = 0.6
"""Of a count that the noise hides, and that only the smooth curve gives."""
_REACH = (1.0, 900, 0.4)


@dataclass(frozen=True, repr=False, eq=False)
class CostModel:
    costs: Cells
    """Among rows with a claim."""
    effects: StoredFloats
    error: float = 0.0
    """The typical standard error that the noise leaves in a log-relativity."""
    total_error: float = 0.0
    """The standard error of the total cost, as a share of it."""
    unclaimed: float = 0.0
    """The noisy count of rows with a cost and no claim, where there clearly are some. Their costs are left out."""

    @property
    def has_severity(self) -> bool:
        """Without any range of costs above zero there is no mean for the factors to move, and no `effects`."""
        return bool((self.costs.bins.highs > 0).any())

    @property
    def paid(self) -> Floats:
        """The likely rows in each bin of costs above zero."""
        return self.costs.counts[:-1] * (self.costs.bins.lows > 0) + 1e-200 * (self.costs.bins.highs > 0)

    def residuals(self, means: Floats, claims: Integers, ranks: Floats) -> Floats:
        """With a mean of 1, at these ranks from 0 to 1. The factors and the count explain part of the costs' spread."""
        bins, grid = self.costs.bins, (np.arange(1000) + 0.5) / 1000
        amounts = np.interp(
            grid, np.append(0, np.cumsum(self.paid)) / self.paid.sum(), np.append(bins.lows, bins.highs[-1])
        )
        logs = np.log(amounts.clip(max(amounts.mean(), 1e-9) / 100))
        power = np.sqrt(np.clip(1 - np.log(means * claims).var() / max(logs.var(), 1e-9), 0.1, 1))
        single = np.exp(power * logs) / np.exp(power * logs).mean()
        several = np.sqrt(claims).reshape(-1, *[1] * (ranks.ndim - 1))
        return np.asarray(1 + (np.interp(ranks, grid, single) - 1) / several)

    def draw(self, places: Integers, claims: Integers, random: np.random.Generator) -> Floats:
        """For rows that all have a claim."""
        count = len(claims)
        amounts = np.sort(self.costs.numbers(spread(self.costs.counts[:-1], count, random), random.random(count)))
        if not self.has_severity:
            return random.permutation(amounts)
        means = np.exp(predictor(self.effects, places).clip(-10, 10))
        weights = claims * random.permutation(amounts > 0)
        order = weights * means * self.residuals(means, claims, random.permutation(np.arange(count) + 0.5) / count)
        drawn = np.empty(count)
        # Take the draws' own sampling error out of each level's mean. Five claims of prior spare the rare levels.
        for _ in range(_RAKES):
            drawn[np.argsort(order, kind="stable")] = amounts
            ratios = drawn.clip(0) / means
            ratios *= weights.sum() / max(ratios.sum(), 1e-300)
            for lines in places:
                factors = ((np.bincount(lines, weights) + 5) / (np.bincount(lines, ratios) + 5))[lines]
                ratios, order = ratios * factors, order * factors
        drawn[np.argsort(order, kind="stable")] = amounts
        return drawn


class Clip(NamedTuple):
    """Huber's score of a cost over its mean: from -1 to 1, and about zero on average."""

    centre: float
    reach: float

    @classmethod
    def of(cls, ratios: Floats, signal: float) -> Self:
        """`signal` is claimants over noise. Where it is strong, more of each large residual can be afforded."""
        low, centre, high = np.quantile(ratios, [0.25, 0.5, 0.75])
        reach = max(high - low, 0.2) * float(np.clip(_REACH[0] * (signal / _REACH[1]) ** _REACH[2], 0.5, 5))
        for _ in range(10):
            centre += (ratios - centre).clip(-reach, reach).mean()
        return cls(float(centre), reach)

    def scores(self, ratios: Floats, claims: Integers) -> Floats:
        return np.asarray(((ratios - claims + 1 - self.centre) / self.reach).clip(-1, 1))


class CostSum(NamedTuple):
    noisy: Noisy
    vectors: Floats
    """Of the trial rows, each times the real rows that it stands for."""
    estimates: Floats
    """At the time."""
    clip: Clip


def fit_costs(
    bins: Bins, trial: TrialRows, trial_claims: Integers, claimants: float, real: RealOutcome, curator: Curator
) -> CostModel:
    """`trial` are rows with a claim, and stand for about `claimants` real ones. It spends all that is left."""
    share, terms = curator.left, trial.terms
    amounts = np.where(real.cells > 0, bins.clamped(np.nan_to_num(real.rows.numbers(bins.name))), np.nan)
    model = _distribution(bins, amounts, claimants, real, curator)
    if not model.has_severity:
        return model
    mean = max(model.paid @ model.costs.middles / model.paid.sum(), 1e-9) / trial_claims.mean()
    scale = claimants * model.paid.sum() / model.costs.counts[:-1].sum() / len(trial_claims)
    signal, chance = claimants / curator.deviation(real.rows.total(), share), 1 / max(claimants, 100)
    estimates, scales = np.zeros(len(terms.owners)), np.array([100, *[0.02] * (len(terms.starts) - 1)])
    ranks, is_paid, sums = (np.arange(_QUANTILES)[None] + 0.5) / _QUANTILES, amounts > 0, list[CostSum]()
    own, whole, share = np.ascontiguousarray(real.places[:, is_paid]), np.ones(len(trial_claims)), curator.left
    for stage in STAGES:
        directions = trial.directions(trial_claims.astype(np.float64), whole, scales, _LEVEL)
        clip = Clip.of(model.residuals(np.exp(trial.design @ estimates), trial_claims, ranks)[::50], signal)
        ratios = amounts[is_paid] * np.exp(-PREDICTORS)[rounded(predictor(terms.matrix @ estimates, own))] / mean
        times = np.zeros(len(amounts))
        times[is_paid] = clip.scores(ratios, real.cells[is_paid]) * cut(own, directions, np.ones(len(ratios)))
        noisy = curator.measure("cost residuals", real.rows.vector_sum(real.places, directions, times), stage * share)
        sums.append(CostSum(noisy, scale * trial.vectors(directions, whole), estimates, clip))
        for _ in range(_STEPS):
            residuals = model.residuals(np.exp(trial.design @ estimates), trial_claims, ranks)
            slopes, gaps = _linearised(residuals, estimates, sums, trial, trial_claims[:, None])
            wanted, covariance, scales = posterior(slopes, gaps, estimates, terms.owners, terms.shapes, scales, chance)
            estimates = estimates + (wanted - estimates) / max(1, np.abs(trial.design @ (wanted - estimates)).max() / 2)
    return replace(model, effects=terms.matrix @ estimates, error=terms.error(covariance))


def _linearised(
    residuals: Floats, estimates: Floats, sums: list[CostSum], trial: TrialRows, claims: Integers
) -> tuple[Floats, Floats]:
    """How each measurement moves with each parameter, and how far the model is from it, in standard deviations."""
    slopes, gaps = [], []
    for noisy, vectors, then, clip in sums:
        ratios = claims * residuals * np.exp(trial.design @ (estimates - then))[:, None]
        scores = clip.scores(ratios, claims)
        moves = (ratios * (np.abs(scores) < 1)).mean(axis=1) / clip.reach
        slopes.append(vectors.T @ (moves[:, None] * trial.design) / noisy.deviation)
        gaps.append((noisy.values - vectors.T @ scores.mean(axis=1)) / noisy.deviation)
    return np.vstack(slopes), np.concatenate(gaps)


def _distribution(bins: Bins, amounts: Floats, claimants: float, real: RealOutcome, curator: Curator) -> CostModel:
    """The smoothed histogram, brought by least squares into line with a noisy total of the costs.

    Each cost is cut for that total. A higher cut needs more noise, and a lower one leaves more to the histogram, so
    it is put where the whole total has the least variance.
    """
    rows, share = real.rows, curator.left

    def place(bins: Bins) -> Integers:
        """The last bin counts the rows that have a cost and no claim."""
        unclaimed = np.where(np.nan_to_num(rows.numbers(bins.name)) > 0, bins.size - 1, bins.size)
        return np.where(np.isnan(amounts), unclaimed, np.searchsorted(bins.lows[1:], amounts, "right"))

    bins, _, histogram = measure_bins(bins, rows, curator, share * _HISTOGRAM, place)
    costs = cells_of(bins, histogram, ends="open")
    counts, middles = costs.counts[:-1] * (claimants / costs.counts[:-1].sum()), costs.middles

    # The bins of the tail that the noise hides err together, and all the counts add up to the claimants.
    doubts = (_DOUBT * counts) ** 2
    hidden = (
        _DOUBT * counts * (np.arange(len(counts)) > np.flatnonzero(counts > 2 * histogram.deviation).max(initial=0))
    )
    covariance = np.diag(doubts * histogram.variance / (doubts + histogram.variance)) + np.outer(hidden, hidden)
    covariance -= np.outer(sums := covariance.sum(axis=1), sums) / sums.sum()
    cuts = np.maximum(bins.highs, max(bins.step, 1e-9))
    parts = (middles / cuts[:, None]).clip(0, 1)
    moves = parts @ covariance
    variances = (moves * parts).sum(axis=1) + histogram.variance * _HISTOGRAM / _TOTAL
    best = int((gains := (moves @ middles) ** 2 / variances).argmax())

    total = curator.measure("total cost", rows.amount_sum(amounts / cuts[best]), share * _TOTAL)
    counts = np.maximum(counts + moves[best] * (total.values[0] - counts @ parts[best]) / variances[best], counts / 10)
    error = np.sqrt(max(middles @ covariance @ middles - gains[best], 0)) / max(counts @ middles, 1e-9)
    if claimants < CLEAR * histogram.deviation:
        error = max(error, histogram.deviation / claimants)
    lost = float(histogram.values[-1]) * (histogram.values[-1] > CLEAR * histogram.deviation)
    costs = replace(costs, counts=np.append(counts + 1e-300, 0))
    return CostModel(costs, np.zeros(0), total_error=min(float(error), 1e6), unclaimed=float(lost))
