"""The rating factors as terms of a linear predictor, and how to measure and estimate their effects under noise."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np
from scipy.linalg import block_diag, helmert

from discreet.model.arrays import Floats, Integers
from discreet.private_synthesis.arrays import Codes
from discreet.private_synthesis.columns.cells import Cells
from discreet.private_synthesis.real_rows import RealRows, lengths

PREDICTORS = np.linspace(-12, 6, 1801)
"""A row's linear predictor is rounded to one of these, so that what follows from it is looked up, not computed."""
STAGES = (0.2, 0.8)
"""A rough first fit leaves smaller residuals to the second, and shows which columns matter."""

_MOST_LEVELS, _MOST_TERMS = 30, 300
_CUT_AT = 0.25
"""The share of rows whose vectors stay whole. Cutting the rest costs less than it saves in noise."""


@dataclass(frozen=True, repr=False, eq=False)
class RatingTerms:
    """The first term is the intercept."""

    matrix: Floats
    """One line for the intercept, and then one for each cell of each column: what it adds to every term."""
    starts: Integers
    owners: Integers
    """The column of each term, counted from 1."""
    shapes: Floats
    """Each term's prior variance, beside the others of its column."""
    losses: Floats
    """The matrix that turns errors in the terms into the squared error of the relativities."""

    @classmethod
    def of(cls, columns: Sequence[Cells], margins: Sequence[Floats], signal: float) -> Self:
        """`signal` is the rows with the outcome, over the noise in a count that had all of the stage's budget."""
        degree = int(np.clip(round(0.85 * signal ** (1 / 3)), 2, 14))
        most = int(np.clip(_MOST_TERMS // max(len(columns), 1), 3, _MOST_LEVELS))
        blocks, shapes, losses = [np.ones((1, 1))], [np.ones(1)], [np.ones((1, 1))]
        for column, margin in zip(columns, margins, strict=True):
            block, shape = _terms(column, margin / margin.sum(), min(degree, most), most)
            block -= margin @ block / margin.sum()
            # Every level counts alike, unless it is very rare.
            weights = np.minimum(margin * column.size / margin.sum(), 0.3)
            weights *= (1.5 if (shape < 1).any() else len(shape)) / weights.sum()
            weighted = block * shape**0.25
            blocks.append(block)
            shapes.append(shape)
            losses.append(weighted.T @ (weighted * weights[:, None]))
        starts = np.cumsum([0, *map(len, blocks)])[:-1]
        owners = np.repeat(np.arange(len(blocks)), [len(shape) for shape in shapes])
        return cls(block_diag(*blocks), starts, owners, np.concatenate(shapes), block_diag(*losses))

    def error(self, covariance: Floats) -> float:
        """The typical standard error of a log-relativity, which is the difference between two levels."""
        size = len(self.owners)
        squares = (self.losses * covariance[:size, :size])[1:, 1:].sum()
        return float(np.sqrt(2 * squares / max(np.sqrt(self.shapes[1:]).sum(), 1)))


class RealOutcome(NamedTuple):
    rows: RealRows
    places: Integers
    cells: Integers
    """Each row's claim count, or its cell of the target."""


def places_of(codes: Codes, sizes: Sequence[int]) -> Integers:
    """Each row's lines in `RatingTerms.matrix`."""
    starts = np.cumsum([1, *sizes], dtype=np.int32)[:-1, None]
    return np.vstack([np.zeros((1, codes.shape[1]), np.int32), codes + starts])


def predictor(effects: Floats, places: Integers) -> Floats:
    total = np.zeros(places.shape[1])
    for column in places:
        total += effects[column]
    return total


def rounded(predictors: Floats) -> Integers:
    """Places in `PREDICTORS`."""
    steps = (predictors - PREDICTORS[0]) / (PREDICTORS[1] - PREDICTORS[0])
    return np.asarray(np.rint(steps).clip(0, len(PREDICTORS) - 1).astype(np.int64))


@dataclass(frozen=True, repr=False, eq=False)
class TrialRows:
    """Synthetic rows, which stand in for the real ones wherever a fit needs the factors' joint distribution."""

    terms: RatingTerms
    places: Integers

    @cached_property
    def design(self) -> Floats:
        blocks = (self.terms.matrix[:, self.terms.owners == owner][lines] for owner, lines in enumerate(self.places))
        return np.hstack(list(blocks))

    def directions(self, information: Floats, reach: Floats, scales: Floats, level: float) -> Floats:
        """What each cell adds to a row's vector, so that noise of one size on their sum harms the relativities least.

        With H the terms' covariance and L the losses, the best map is H^(-1/2) (H^(-1/2) L H^(-1/2))^(1/4).
        `reach` is the largest residual that each row could have. Columns with small `scales` get less. The intercept
        counts as `level` relativities.
        """
        terms, weights = self.terms, information / information.sum()
        whitening = _power(self.design.T @ (self.design * weights[:, None]) + 1e-3 * np.eye(len(terms.owners)), -0.5)
        worth = (scales / (scales + 0.003))[terms.owners] ** 0.5
        worth[0] = level**0.5
        losses = whitening @ (terms.losses * np.outer(worth, worth)) @ whitening
        vectors = np.ascontiguousarray(terms.matrix @ whitening @ _power(losses, 0.25))
        longest = lengths(self.places, vectors) * reach
        return np.asarray(vectors / np.quantile(longest, _CUT_AT, weights=weights, method="inverted_cdf"))

    def vectors(self, directions: Floats, reach: Floats) -> Floats:
        """Each row's vector, cut as a real row's would be."""
        whole = self.design @ np.linalg.lstsq(self.terms.matrix, directions)[0]
        return np.asarray(whole * cut(self.places, directions, reach)[:, None])


def cut(places: Integers, directions: Floats, reach: Floats) -> Floats:
    """What makes each row's vector short enough for any residual. It ignores the outcome, so adds no bias."""
    return 1 / np.maximum(1, lengths(places, directions) * reach)


def posterior(
    slopes: Floats, gaps: Floats, current: Floats, owners: Integers, shapes: Floats, scales: Floats, chance: float
) -> tuple[Floats, Floats, Floats]:
    """One Gauss-Newton step on gaps of unit variance: the estimates, their covariance, and the prior's new `scales`.

    Each owner's scale but the first is learnt from the noisy figures, as MacKay (1992) does, so that a column that
    shows no effect is given almost none. `chance` is the variance that sampling alone gives a real effect.
    """
    precision, pull = slopes.T @ slopes, slopes.T @ (gaps + slopes @ current)
    for _ in range(5):
        prior = scales[owners] * shapes + chance
        covariance = np.linalg.inv(precision + np.diag(1 / prior))
        estimates = covariance @ pull
        squares = np.bincount(owners, estimates**2 * (own := 1 - chance / prior) ** 2 / shapes, len(scales))
        learnt = np.bincount(owners, own * (1 - np.diag(covariance) / prior), len(scales))
        scales = np.append(scales[0], ((squares + 0.005) / (learnt + 0.5)).clip(1e-4, 9)[1:])
    return estimates, np.asarray(covariance, np.float64), scales


def _terms(column: Cells, shares: Floats, degree: int, most: int) -> tuple[Floats, Floats]:
    """A polynomial trend along the ordered cells, and contrasts among the commonest others and all the rest."""
    ordered = column.ordered & (shares > 0)
    ordered &= ordered.sum() > 2
    degree = int(min(degree, max(ordered.sum() - 1, 0)))
    trend, roots = np.zeros((column.size, degree)), np.sqrt(shares[ordered] + 0.3 / column.size)[:, None]
    if degree:
        powers = np.polynomial.legendre.legvander(column.positions(shares)[ordered], degree)
        trend[ordered] = np.linalg.qr(powers * roots)[0][:, 1:] / roots
    own = [cell for cell in np.argsort(-shares, kind="stable") if shares[cell] > 0 and not ordered[cell]][:most]
    levels = np.full(column.size, len(own) - (len(own) == (shares > 0).sum()))
    levels[own] = np.arange(len(own))
    count = int(levels.max()) + 1
    contrasts = helmert(count).T[levels] if count > 1 else np.zeros((column.size, 0))
    return np.hstack([trend, contrasts]), np.append(np.arange(1, degree + 1) ** -2.0, np.ones(count - 1))


def _power(matrix: Floats, exponent: float) -> Floats:
    values, vectors = np.linalg.eigh(matrix)
    return np.asarray(vectors * values.clip(values.max() * 1e-9) ** exponent @ vectors.T)
