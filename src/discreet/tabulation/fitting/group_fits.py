"""A robust regression in each group of rows, for amounts that follow a town's own tax, or a plan's own fee."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple, Self

import numpy as np
from scipy.special import rel_entr

from discreet.model.arrays import Flags, Floats, Integers, stable_order
from discreet.model.recodings import FEWEST_PEOPLE_TO_NAME
from discreet.tabulation.fitting.linear import rounding_of
from discreet.tabulation.fitting.rates import MEDIAN_DEVIATION, SAME_RATE

_DEPTHS, _ROWS_AT_ONCE = (48, 2000), 20_000
"""The fewest and most rows that a large group is fitted on, and about how many for all the groups."""
_SPARE_ROWS, _FIRST_STEPS, _STEPS = 4, 4, 24
_MOST_SPREAD = 0.1
"""With more drift than this, a dozen people's hides a third of one amount."""
_PAIRINGS = 48
_SURPRISE, _MANY = 6, 0.2
"""In nats. A fit is drawn to the rows that suit it, so unless this share of the groups have one, it takes far more."""


class GroupedRows(NamedTuple):
    group: Integers
    """For each row."""
    order: Integers
    """The rows, group by group."""

    @classmethod
    def of(cls, group: Integers) -> Self:
        return cls(group, stable_order(group))


class GroupSample(NamedTuple):
    """The first rows of each group that has enough: a line for each group, which ends in -1."""

    groups: Integers
    rows: Integers
    sizes: Integers
    """For all the groups, with those that are too small."""

    @classmethod
    def of(cls, grouping: GroupedRows, has_amount: Flags) -> Self:
        """The rows must be in a random order."""
        rows = grouping.order[has_amount[grouping.order]]
        sizes = np.bincount(grouping.group[has_amount], minlength=grouping.group.max(initial=0) + 1)
        groups = np.flatnonzero(sizes >= _SPARE_ROWS)
        at = np.arange(min(int(np.clip(_ROWS_AT_ONCE // max(len(groups), 1), *_DEPTHS)), sizes.max()))
        places = (np.cumsum(sizes) - sizes)[groups, None] + at
        return cls(groups, np.where(at < sizes[groups, None], rows.take(places, mode="clip"), -1), sizes)

    def lots(self) -> Iterator["GroupSample"]:
        """Each is spread over all the groups."""
        step = 1 + self.rows.size // (2 * _ROWS_AT_ONCE)
        return (self.where(slice(each, None, step)) for each in range(step))

    def where(self, kept: Flags | slice) -> "GroupSample":
        return GroupSample(self.groups[kept], self.rows[kept], self.sizes)

    def can_fit(self, terms: int) -> Flags:
        """For all the groups: whether there are rows enough for so many terms, or for a fixed amount to be known."""
        fewest = terms + max(_SPARE_ROWS, terms) if terms else FEWEST_PEOPLE_TO_NAME
        return self.sizes.clip(max=self.rows.shape[1]) >= fewest

    def typical(self, misfit: Floats, fitted: int = 0) -> Floats:
        """Each line's median, less the `fitted` rows that are bound to come out near 0."""
        middle = ((self.rows >= 0).sum(axis=1) + fitted - 1) // 2
        in_order = np.sort(np.where(self.rows >= 0, misfit, np.inf), axis=1)
        return np.asarray(in_order[np.arange(len(middle)), middle.clip(max=misfit.shape[1] - 1)])


class GroupFit(NamedTuple):
    """Each field has an entry for each group."""

    weights: Floats
    """For each term, and last for a fixed amount. 0 for one that adds less than the misfit."""
    spread: Floats
    """The standard deviation about the fit, as a share of the amount. Infinite if the amounts do not follow it."""
    is_sure: Flags
    """Whether they follow it far more closely than they would by chance."""

    @property
    def is_exact(self) -> Flags:
        return self.spread <= SAME_RATE

    def exact(self) -> "GroupFit":
        """With no fit for the groups whose amounts drift."""
        return GroupFit(self.weights, np.where(self.is_exact, self.spread, np.inf), self.is_sure & self.is_exact)


def fit_groups(new: Floats, terms: Sequence[Floats], sample: GroupSample) -> GroupFit:
    """Fit the `new` amounts. Groups are taken in lots, and if the first has no sure fit, the rest are not tried."""
    count, rounding = len(sample.sizes), rounding_of(new[sample.rows[sample.rows >= 0]])[0]
    fit = GroupFit(np.zeros((count, len(terms) + 1)), np.full(count, np.inf), np.zeros(count, np.bool_))
    for lot in sample.lots() if len(sample.groups) else ():
        found, weights, spread = _close_fits(new, terms, lot, rounding)
        fit.weights[found.groups], fit.spread[found.groups] = weights, spread
        surprise = _surprise(new, terms, found, weights, spread, rounding) / (_SURPRISE + np.log(len(sample.groups)))
        surprise *= weights[:, :-1].any(axis=1) | (not terms)
        fit.is_sure[found.groups] = surprise > (1 if (surprise > 1).sum() >= _MANY * len(lot.groups) else 3)
        if not fit.is_sure.any():
            break
    return fit


def _close_fits(
    new: Floats, terms: Sequence[Floats], lot: GroupSample, rounding: float
) -> tuple[GroupSample, Floats, Floats]:
    """The groups that have one, with its weights and spread. Least squares is drawn to the rows that lie nearest."""
    size = len(terms) + 1
    lot = lot.where(lot.can_fit(len(terms))[lot.groups])
    inverse = (lot.rows >= 0) / np.where(lot.rows >= 0, new[lot.rows], 1)
    shares = np.stack([*(each[lot.rows] * inverse for each in terms), inverse], axis=2)
    scale = abs(shares).mean(axis=1, keepdims=True).clip(min=np.finfo(float).tiny)
    shares, slack = shares / scale, rounding * abs(inverse)
    # Rows with usual shares lead at first, since one with a large term would pull the fit onto itself.
    by_term = shares.transpose(2, 0, 1)[: len(terms) or 1]
    distance = np.sum([(each - lot.typical(each)[:, None]) ** 2 for each in by_term], axis=0)
    pull = 1 / (distance + lot.typical(distance)[:, None] + SAME_RATE)
    used = np.ones((len(shares), 1, size), np.bool_)
    for step in range(1, _STEPS + 1):
        pulled = (shares * used * (pull / pull.max(axis=1, keepdims=True))[..., None]).mT
        square = pulled @ (shares * used)
        ridge = 1e-12 * (square.max(axis=2, keepdims=True) + 1) * np.eye(size)
        weights = np.linalg.solve(square + ridge, pulled.sum(axis=2, keepdims=True))
        misfit = (abs((shares @ weights)[..., 0] - 1) - 2 * slack).clip(min=0)
        spread = lot.typical(misfit, size) / MEDIAN_DEVIATION
        pull = 1 / (misfit**2 + (spread[:, None] / 2 + 2 * slack + 1e-7) ** 2)
        if step == _STEPS - _FIRST_STEPS:
            part = abs(shares * weights.mT).sum(axis=1, keepdims=True) / (shares != 0).sum(1, keepdims=True).clip(1)
            used = part > (spread + SAME_RATE)[:, None, None]
            used[spread > SAME_RATE, :, -1] = False  # amounts that are merely alike have no fixed one in common
        if step in (_FIRST_STEPS, _STEPS):
            kept = spread <= _MOST_SPREAD * (1 if step == _STEPS else 2)
            shares, scale, slack, pull, weights = (each[kept] for each in (shares, scale, slack, pull, weights))
            lot, used, spread = lot.where(kept), used[kept], spread[kept]
            if not kept.any():
                break
    return lot, weights[..., 0] / scale[:, 0], spread


def _surprise(
    new: Floats, terms: Sequence[Floats], lot: GroupSample, weights: Floats, spread: Floats, rounding: float
) -> Floats:
    """Minus the log of the chance that so many rows lie so near each fit, by Chernoff's bound.

    Chance is how often a row's amount lies as near to what is expected of another: of its own group, or of any if the
    fit is only a fixed amount.
    """
    lines, size = np.arange(len(weights))[:, None], (lot.rows >= 0).sum(axis=1)
    within = (spread.clip(max=1) * MEDIAN_DEVIATION + SAME_RATE)[:, None]

    def is_near(rows: Integers, others: Integers) -> Flags:
        expected = sum((weights[:, [place]] * each[others] for place, each in enumerate(terms)), weights[:, -1:])
        return np.asarray(abs(new[rows] - expected) <= 2 * rounding + within * abs(new[rows]))

    draws, turn = np.random.default_rng(0), np.arange(max(_PAIRINGS, lot.rows.shape[1]))
    others = lot.rows[lines, turn % size[:, None]]
    rows = lot.rows[lines, (turn + 1 + turn // size[:, None] % (size[:, None] - 1)) % size[:, None]]
    rows = np.where(np.any(weights[:, :-1], axis=1, keepdims=True), rows, draws.choice(np.flatnonzero(new), len(turn)))
    chance, fitted = (is_near(rows, others).sum(axis=1) + 0.5) / (len(turn) + 1), np.count_nonzero(weights, axis=1)
    share = ((is_near(lot.rows, lot.rows) & (lot.rows >= 0)).sum(axis=1) - fitted) / (size - fitted)
    share = share.clip(chance, 1)
    return np.asarray((size - fitted) * (rel_entr(share, chance) + rel_entr(1 - share, 1 - chance)))
