"""An additive score, for an outcome that many predictors each move a little. One tree is too coarse for that.

Each predictor's effect is fitted in turn to what the others leave. It is shrunk by a prior whose strength the
data choose: a random walk along ordered bins, or independent effects for categories.
"""

import math
from typing import NamedTuple

import numpy as np

from discreet.model.arrays import Flags, Floats, Integers, logistic, mid_ranks
from discreet.model.kernels import kernel
from discreet.synthesis.bins import Bins, equal_groups

SCORE_BINS = 128
_STEPS = 2_048
_FEW_ROWS = 10_000
"""With more rows, an effect that matters is hardly shrunk."""
_SWEEPS = 4
"""Of backfitting. The trees that follow make up for what is left."""
_LONGEST_STEP = 4
"""In log-odds. Newton's full step overshoots where a rare outcome is common in one group, and then diverges."""
_MEAN, _PRECISION, _LEVEL, _VARIANCE, _DRIFT = range(5)


class AdditiveScore(NamedTuple):
    features: Integers
    """Those that matter."""
    effects: Floats
    """A row for each of them, with the effect of each bin."""
    low: float
    step: float
    bin_of_step: Bins
    """Totals are counted in equal steps from `low`, which is far faster than a search among the bins' edges."""

    def fill(self, bins: Bins, features: Bins) -> None:
        steps = (_total(self.features, self.effects, features) - self.low) / self.step
        self.bin_of_step.take(steps.astype(np.int64), mode="clip", out=bins)

    @property
    def levels(self) -> Floats:
        """The middle of each bin."""
        steps = np.bincount(self.bin_of_step, minlength=SCORE_BINS)
        return self.low + self.step * (np.cumsum(steps) - steps / 2)


class ScoreProblem(NamedTuple):
    bins: Bins
    """A row for each feature."""
    starts: Integers
    is_category: Flags
    sentinel: Integers
    """For each feature, the bin at one end whose effect owes nothing to its neighbour's; or -1."""
    outcome: Floats
    """0 or 1 where `is_binary`; else of variance 1."""
    is_binary: bool
    share: Floats
    """Each row's share of its person, so that a person counts once."""
    min_leaf: int
    evidence: float
    """In nats: what a feature must add to the marginal likelihood, or else it has no effect at all."""


def fit_score(problem: ScoreProblem) -> tuple[AdditiveScore | None, Floats]:
    """The score, if any feature matters, and what it leaves unexplained."""
    mean = float(np.average(problem.outcome, weights=problem.share))
    fitted = np.full(len(problem.outcome), math.log(mean / (1 - mean)) if problem.is_binary else mean)
    effects, active = np.zeros(problem.starts[-1]), np.ones(len(problem.bins), np.bool_)
    work, holders = np.zeros((int(np.diff(problem.starts).max()), 5)), np.zeros(len(effects))
    for sweep in range(_SWEEPS):
        if problem.is_binary:
            chance = logistic(fitted).clip(1e-3 * mean, 1 - 1e-3 * (1 - mean))
            variance = np.maximum(chance * (1 - chance), np.abs(problem.outcome - chance) / _LONGEST_STEP)
            residual, precision = (problem.outcome - chance) / variance, problem.share * variance
        else:
            residual = problem.outcome - fitted
            precision = problem.share / max(float(np.mean(residual * residual)), 1e-3)
        fitted += residual
        active |= sweep == 1  # a feature may matter only once the others have had their turn
        _sweep(problem, residual, precision, effects, active, holders, work, sweep == 0)
        fitted -= residual
        if not active.any():
            break
    residual = problem.outcome - (logistic(fitted) if problem.is_binary else fitted)
    kept = {int(index): effects[problem.starts[index] : problem.starts[index + 1]] for index in np.flatnonzero(active)}
    if not problem.is_binary and len(residual) < _FEW_ROWS:
        kept = _refitted(kept, problem)
    if not kept:
        return None, residual
    features, table = np.array(list(kept)), np.zeros((len(kept), len(work)))
    for row, effect in zip(table, kept.values(), strict=True):
        row[: len(effect)] = effect
    total = _total(features, table, problem.bins)
    low, step = float(total.min()), float(np.ptp(total)) / _STEPS or 1.0
    counts = np.bincount(((total - low) / step).astype(np.int64))
    return AdditiveScore(features, table, low, step, equal_groups(counts, SCORE_BINS).astype(np.uint16)), residual


def _refitted(effects: dict[int, Floats], problem: ScoreProblem) -> dict[int, Floats]:
    """Refit the size of each effect jointly, and add a slope on a feature's rank while one pays, the strongest first.

    In a small table, shrinking weakens each correlation, and a feature that is fitted early crowds out those like it.
    """
    terms = list(effects.items())
    for index in np.flatnonzero(~problem.is_category).tolist():
        counts = np.bincount(problem.bins[index], minlength=problem.starts[index + 1] - problem.starts[index])
        counts[[-1, problem.sentinel[index]]] = 0  # the last bin is for missing
        ranks = mid_ranks(counts) - 0.5
        ranks[[-1, problem.sentinel[index]]] = 0
        terms.append((index, ranks))
    root, chosen = np.sqrt(problem.share), list(range(len(effects)))
    design = np.array([effect.take(problem.bins[index]) for index, effect in terms] + [problem.outcome]).T
    design = (design - np.average(design, axis=0, weights=problem.share)) * root[:, None]
    products = design.T @ design
    while True:
        slopes = np.linalg.lstsq(products[np.ix_(chosen, chosen)], products[chosen])[0]
        left = products - products[:, chosen] @ slopes
        gains = left[:-1, -1] ** 2 / (np.diag(left)[:-1] + 1e-6) / (left[-1, -1] + 1e-6) * problem.share.sum() / 2
        if gains.max(initial=0) <= problem.evidence + 1 or int(gains.argmax()) in chosen:
            break
        chosen.append(int(gains.argmax()))
    refitted: dict[int, Floats] = {}
    for term, size in zip(chosen, slopes[:, -1], strict=True):
        index, effect = terms[term]
        refitted[index] = refitted.get(index, 0) + effect * size
    return refitted


def _total(features: Integers, effects: Floats, bins: Bins) -> Floats:
    total = np.zeros(bins.shape[1])
    _add_effects(features, effects, bins, total)
    return total


@kernel
def _add_effects(features: Integers, effects: Floats, bins: Bins, total: Floats) -> None:
    for index, feature in enumerate(features):
        for row in range(len(total)):
            total[row] += effects[index, bins[feature, row]]


@kernel
def _filter(work: Floats, size: int, scale: float, is_category: bool) -> float:
    """Kalman's filter over the bins, under a prior of this scale. Returns the log of the marginal likelihood."""
    level, variance, likelihood, spreads = 0.0, 100.0, 0.0, 1.0
    for index in range(size):
        variance += scale * work[index, _DRIFT]
        if is_category:
            level, variance = 0.0, scale
        precision, surprise = work[index, _PRECISION], work[index, _MEAN] - level
        spread = 1 + variance * precision
        gain, spreads = precision / spread, spreads * spread
        likelihood -= 0.5 * surprise * surprise * gain
        if spreads > 1e200:  # one logarithm serves many bins
            likelihood, spreads = likelihood - 0.5 * math.log(spreads), 1.0
        level += surprise * variance * gain
        variance /= spread
        work[index, _LEVEL], work[index, _VARIANCE] = level, variance
    return likelihood - 0.5 * math.log(spreads)


@kernel
def _smooth(work: Floats, size: int, is_category: bool, information: float, evidence: float) -> bool:
    """Leave each bin's effect in `_LEVEL`, and say whether the feature matters."""
    best, best_scale, scale = _filter(work, size, 0.0, is_category) + evidence, 0.0, 1 / information
    while scale < 30:
        likelihood = _filter(work, size, scale, is_category)
        if likelihood > best:
            best, best_scale = likelihood, scale
        scale *= 4
    _filter(work, size, best_scale, is_category)
    if not is_category:
        for index in range(size - 2, -1, -1):
            trust = work[index, _VARIANCE] / (work[index, _VARIANCE] + best_scale * work[index + 1, _DRIFT])
            work[index, _LEVEL] += trust * (work[index + 1, _LEVEL] - work[index, _LEVEL])
    return best_scale > 0


@kernel
def _sweep(
    problem: ScoreProblem,
    residual: Floats,
    precision: Floats,
    effects: Floats,
    active: Flags,
    holders: Floats,
    work: Floats,
    is_first: bool,
) -> None:
    """Refit each active feature's effect, and take the change out of `residual`. The first sweep counts `holders`.

    Adding to a bin waits for the row before, so the other work on the rows is done in that same pass.
    """
    changed, change, share = problem.bins[0], np.zeros(len(work)), problem.share
    for feature in range(len(active)):
        if not active[feature]:
            continue
        bins, is_category = problem.bins[feature], problem.is_category[feature]
        effect = effects[problem.starts[feature] : problem.starts[feature + 1]]
        own = holders[problem.starts[feature] :]
        for index in range(len(effect)):
            work[index, _MEAN] = work[index, _PRECISION] = 0.0
        for row in range(len(bins)):
            at, weight = bins[row], precision[row]
            residual[row] = left = residual[row] - change[changed[row]]
            work[at, _MEAN] += weight * left
            work[at, _PRECISION] += weight
            if is_first:
                own[at] += share[row]
        information, centre, people = 1e-9, 0.0, 0.0
        for index in range(len(effect)):
            work[index, _MEAN] += effect[index] * work[index, _PRECISION]
            information += work[index, _PRECISION]
            centre += work[index, _MEAN]
            people += own[index]
        for index in range(len(effect)):
            work[index, _MEAN] = work[index, _MEAN] / max(work[index, _PRECISION], 1e-300) - centre / information
            work[index, _DRIFT] = (own[index] + own[max(index - 1, 0)]) / (2 * people)
            if is_category and own[index] < problem.min_leaf / 2:
                work[index, _PRECISION] = 0.0
        sentinel = problem.sentinel[feature]
        if sentinel >= 0 and own[sentinel] >= problem.min_leaf:
            work[max(sentinel, 1), _DRIFT] += 1
        active[feature] = _smooth(work, len(effect), is_category, information, problem.evidence)
        for index in range(len(effect)):
            new = work[index, _LEVEL] * active[feature]
            change[index], effect[index] = new + centre / information - effect[index], new
        changed = bins
    for row in range(len(changed)):
        residual[row] -= change[changed[row]]
