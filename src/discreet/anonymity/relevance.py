"""Rank the minor keys by what they tell about the columns that the file is for, since few of them can be kept."""

from dataclasses import replace

import numpy as np
import polars as pl

from discreet.anonymity.anonymiser import Anonymiser
from discreet.anonymity.model_loss import feature_levels
from discreet.model.arrays import Floats, Integers, mid_ranks
from discreet.tables.classes import ranked

_ROUNDS, _PRIOR_ROWS = 3, 10
_STANDARD_ERRORS = 4
"""What a key must explain beyond chance, so that keys which explain nothing stay in their order."""


def with_minor_keys_ranked(anonymiser: Anonymiser, target: str | None) -> Anonymiser:
    """By what each adds to an additive model on the other keys: of the target, or else of the sensitive columns."""
    roles, sample = anonymiser.roles, anonymiser.sample
    minor = [key for key in anonymiser.keys if key in roles.minor]
    outcomes = [target] if target and target in sample.columns else roles.sensitive
    if len(minor) < 2 or not outcomes:
        return anonymiser
    rows = sample.collect()
    levels = {key: feature_levels(rows[key]) for key in anonymiser.keys}
    main = [each for key, each in levels.items() if key not in (*minor, *outcomes)]
    residuals = [_residual(_scores(rows[name]), main) for name in outcomes]
    ranking = iter(sorted(minor, key=lambda key: -round(sum(_explained(each, levels[key]) for each in residuals), 9)))
    keys = [next(ranking) if key in minor else key for key in anonymiser.keys]
    return replace(anonymiser, keys={key: anonymiser.keys[key] for key in keys}, roles=replace(roles, keys=keys))


def _scores(column: pl.Series) -> Floats:
    """Ranks, so that a few large amounts decide nothing; for labels, whether each is the commonest."""
    ranks = ranked(column)[0]
    counts = np.bincount(ranks)
    return mid_ranks(counts)[ranks] if column.dtype.is_numeric() else np.asarray(ranks == counts.argmax(), float)


def _residual(scores: Floats, features: list[Integers]) -> Floats:
    """What the features leave of the standardised scores."""
    residual: Floats = (scores - scores.mean()) / (scores.std().round(12) or 1)
    for levels in features * _ROUNDS:
        residual -= (np.bincount(levels, residual) / (np.bincount(levels) + _PRIOR_ROWS))[levels]
    return residual


def _explained(residual: Floats, levels: Integers) -> float:
    """The variance between the levels, less what chance could give."""
    sizes = np.bincount(levels)
    between, freedom = (np.bincount(levels, residual) ** 2 / sizes.clip(1)).sum(), np.count_nonzero(sizes) - 1
    chance = residual.var() * (freedom + _STANDARD_ERRORS * np.sqrt(2 * freedom))
    return max(0.0, float(between - chance)) / len(residual) if freedom else 0.0
