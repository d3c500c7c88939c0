"""How far an amount or a weight depends on the keys, and on the sensitive columns that it could give back."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from discreet.anonymity.anonymiser import Anonymiser
from discreet.anonymity.model_loss import explained_share, feature_levels
from discreet.model.arrays import mid_ranks
from discreet.model.recodings import FEWEST_PEOPLE_TO_NAME
from discreet.tables.classes import ranked
from discreet.tables.people import person_codes
from discreet.tables.table import Table

FOLLOWS, FORMULA = 0.25, 0.9
"""Shares of an amount's variance that the keys explain. Past the first, its exact value helps to pick out a row. Past
the second, the reader can work out even its band."""
_MOST_ROWS = 20_000
EVIDENCE = 10
"""The fall in squared error that shows a dependence, in units of one person's. Chance seldom gives half of it."""


def rows_with_amounts(sample: Table, name: str, most: int = _MOST_ROWS) -> pl.DataFrame | None:
    """Apart from the commonest value, such as no claim. None unless the column holds many amounts or dates."""
    if sample.types[name] not in ("integer", "decimal", "date", "datetime"):
        return None
    rows = sample.collect().drop_nulls(name)
    if rows[name].n_unique() < FEWEST_PEOPLE_TO_NAME:
        return None
    ranks = ranked(rows[name])[0]
    rows = rows.filter(pl.Series(ranks != np.bincount(ranks).argmax()))
    return rows.gather_every(1 + len(rows) // most)


def explained_by(rows: pl.DataFrame, name: str, by: Sequence[str], person: str | None) -> float:
    """The share of the variance of a column's normal scores."""
    from scipy.special import ndtri

    ranks, features = ranked(rows[name])[0], [feature_levels(rows[each]) for each in by]
    return explained_share(features, ndtri(mid_ranks(np.bincount(ranks))[ranks]), person_codes(rows, person))


def weight_tells(anonymiser: Anonymiser) -> bool:
    """Whether a sensitive column says more of the weight than the keys do, as where the ill were oversampled."""
    roles = anonymiser.roles
    secrets = [*(roles.sensitive if anonymiser.model.max_certainty < 1 else ()), *roles.unreleased]
    if not (secrets and roles.averaged_weight):
        return False
    rows = anonymiser.sample.collect()
    weights, people = rows[roles.averaged_weight].cast(pl.Float64).to_numpy(), person_codes(rows, roles.person)
    if weights.min() == weights.max():
        return False
    logs = np.log(weights + weights.mean() / 1000)  # a design's factors multiply, and a weight may be 0
    known = [feature_levels(rows[key]) for key in anonymiser.known]
    known.append(np.zeros_like(people))  # an intercept, or any further column would gain by standing in for one
    left = 1 - explained_share(known, logs, people)
    least = min(1 - explained_share([*known, feature_levels(rows[name])], logs, people) for name in secrets)
    return bool((left - least) * (people.max() + 1) > EVIDENCE * left)
