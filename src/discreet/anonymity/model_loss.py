"""What a model of a target loses when it learns from the keys as published, and not as they were."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from discreet.anonymity.anonymiser import Anonymiser
from discreet.model.arrays import Flags, Floats, Integers
from discreet.model.errors import InputError
from discreet.tables.classes import ranked
from discreet.tables.people import person_codes
from discreet.tables.sample import sample_people
from discreet.tables.suppression import GROUP

_MOST_ROWS = 100_000
_FOLDS, _ROUNDS, _BINS = 3, 8, 20
_SEED = 0xF01D5
"""Not one that a table is likely to have been simulated with, or the folds would follow its first column."""
_PRIOR_ROWS = (10, 100, 1000)
"""How strongly a label's effect is drawn towards zero. Each model gets the strength that suits it best."""


@dataclass(frozen=True)
class ModelLoss:
    """Shares of the target's variance that an additive model of the keys explains, in people it did not learn from.

    A target that is not a number is taken as whether it has its commonest value.
    """

    target: str
    before: float
    after: float


def model_loss(anonymiser: Anonymiser, target: str) -> ModelLoss:
    keys, person, done = [key for key in anonymiser.keys if key != target], anonymiser.roles.person, anonymiser.grouping
    table = done.grouped().select([*keys, target, GROUP, *filter(None, [person])])
    rows = sample_people(table, _MOST_ROWS, person=person, seed=0).drop_nulls(target)
    values = rows[target] if table.is_numeric(target) else pl.Series(ranked(rows[target])[0])
    if not table.is_numeric(target) and len(values):
        values = values == np.bincount(values).argmax()
    outcome = values.cast(pl.Float64).to_numpy()
    if not keys or len(outcome) < 2 or not 0 < outcome.var() < np.inf:
        raise InputError(
            f'No model of "{target}" can be fitted.', "It must vary, be finite, and not be the only key.", where=target
        )
    people = person_codes(rows, person)
    published = done.labels[rows[GROUP]]
    averaged = (pl.col(key).cast(pl.Float64, strict=False) for key in anonymiser.roles.averaged_keys)
    before, after = ([feature_levels(each[key]) for key in keys] for each in (rows, published.with_columns(averaged)))
    return ModelLoss(target, explained_share(before, outcome, people), explained_share(after, outcome, people))


def feature_levels(column: pl.Series) -> Integers:
    """A number for each label, or for each twentieth of a range."""
    ranks, distinct = ranked(column.cast(pl.String) if column.dtype in (pl.Categorical, pl.Enum) else column)
    if len(distinct) <= _BINS or not (column.dtype.is_numeric() or column.dtype.is_temporal()):
        return ranks
    bins = (np.bincount(ranks).cumsum() * _BINS // (len(ranks) + 1))[ranks]
    return np.where(column.is_null().to_numpy(), _BINS, bins)


def explained_share(features: list[Integers], outcome: Floats, people: Integers) -> float:
    """Of the outcome's variance, by an additive model of the features, in people whom it did not learn from."""
    folds = np.random.default_rng(_SEED).integers(_FOLDS, size=people.max() + 1)[people]
    errors = (sum(_error(features, outcome, folds != fold, prior) for fold in range(_FOLDS)) for prior in _PRIOR_ROWS)
    return max(0.0, 1 - min(errors) / float(len(outcome) * outcome.var()))


def _error(features: list[Integers], outcome: Floats, learns: Flags, prior: int) -> float:
    """Ridge regression on each label, by backfitting: the squared error on the other rows."""
    residual = outcome - outcome @ learns / max(learns.sum(), 1)
    counts = [np.bincount(levels, learns) for levels in features]
    effects = [np.zeros(len(each)) for each in counts]
    for _ in range(_ROUNDS):
        for levels, count, effect in zip(features, counts, effects, strict=True):
            change = (np.bincount(levels, residual * learns) - prior * effect) / (count + prior)
            effect += change
            residual -= change[levels]
    return float(residual[~learns] @ residual[~learns])
