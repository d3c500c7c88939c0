"""Find an amount that is a formula of the keys and of a sensitive column, as a premium is with a loading.

Somebody just under a band's edge may be the only one in their class whom the loading could carry over it.
"""

from collections.abc import Iterator, Mapping, Sequence
from functools import cache

import numpy as np
import polars as pl

from discreet.anonymity.anonymiser import Anonymiser
from discreet.anonymity.dependence import EVIDENCE, FOLLOWS, explained_by, rows_with_amounts
from discreet.anonymity.model_loss import explained_share, feature_levels
from discreet.model.arrays import Floats, Integers
from discreet.risk.proxies import Proxy
from discreet.tables.people import person_codes
from discreet.tables.table import Table

_TARIFF, _EXACT_TARIFF = 0.75, 0.98
"""Shares of an amount's variance that the keys explain. Past the first, it may be a formula that our model fits badly.
Past the second, the few who depart from the formula stand out."""
_LOADING = 0.02
"""Of what the keys leave unexplained in an amount, the share that another column explains if it is in the formula."""
_LEAST_SHIFT, _STANDARD_ERRORS = 0.5, 5
"""A label's holders depart from an exact tariff if they are this many standard deviations, and errors, away."""
_ROUNDS = 8


def loaded_amounts(anonymiser: Anonymiser, explained: Mapping[str, float]) -> Iterator[Proxy]:
    """`explained` has the share of each sensitive amount's variance that the keys explain."""
    roles, sample = anonymiser.roles, anonymiser.sample
    known, is_guarded = list(anonymiser.known), anonymiser.model.max_certainty < 1 or roles.unreleased

    @cache
    def share_of(name: str) -> float:
        rows = None if name in explained else rows_with_amounts(sample, name)
        return explained.get(name, 0) if rows is None else explained_by(rows, name, known, roles.person)

    secrets = [*roles.sensitive, *roles.unreleased]
    kept = [name for name in roles.keep if is_guarded and secrets and name not in (roles.weight, roles.household)]
    for name in (name for name in (*explained, *kept) if sample.is_numeric(name) and share_of(name) > FOLLOWS):
        rows = rows_with_amounts(sample, name)
        assert rows is not None
        least = max(_TARIFF, share_of(name) + (1 - share_of(name)) * max(_LOADING, EVIDENCE / len(rows)))
        departures = _departures(rows, name, known) if share_of(name) > _TARIFF else None
        for secret in (each for each in secrets if share_of(each) <= FOLLOWS):
            share = explained_by(rows, name, [*known, secret], roles.person)
            is_loaded = share > least or (
                departures is not None and _some_depart(rows, secret, departures, roles.person)
            )
            if is_loaded and not _says_who_has(sample, secret, name, roles.person):
                yield Proxy(name, secret, share, "the keys")
                break


def _departures(rows: pl.DataFrame, name: str, known: Sequence[str]) -> Floats | None:
    """From a product of a factor for each key, in standard deviations. None unless that is very nearly the amount.

    A number's factor is a parabola within each twentieth of its range. The model is fitted by backfitting.
    """
    if (amounts := rows[name].cast(pl.Float64).to_numpy()).min() <= 0:
        return None
    terms = [term for key in known for term in _terms(rows[key])]
    left = logs = np.log(amounts) - np.log(amounts).mean()
    for _ in range(_ROUNDS):
        for levels, shape in terms:
            left = left - _projected(left, levels, shape)
    return left / left.std() if 0 < left.var() < (1 - _EXACT_TARIFF) * logs.var() else None


def _terms(column: pl.Series) -> list[tuple[Integers, Floats]]:
    """Shapes that are orthogonal within each level."""
    levels, shapes = feature_levels(column), [np.ones(len(column))]
    if column.dtype.is_numeric() and column.n_unique() > levels.max() + 1:
        for power in (1, 2):
            shape = np.nan_to_num(column.cast(pl.Float64).to_numpy(), posinf=0, neginf=0) ** power
            shapes.append(shape - sum(_projected(shape, levels, each) for each in shapes))
    return [(levels, shape) for shape in shapes]


def _projected(values: Floats, levels: Integers, shape: Floats) -> Floats:
    return np.asarray(shape * (np.bincount(levels, values * shape) / np.bincount(levels, shape**2).clip(1e-9))[levels])


def _some_depart(rows: pl.DataFrame, secret: str, departures: Floats, person: str | None) -> bool:
    """Whether the holders of some label do, of whom there are two at least."""
    held = pl.DataFrame({"label": feature_levels(rows[secret]), "person": person_codes(rows, person), "by": departures})
    shift, people = (pl.col("by").median() - float(np.median(departures))).abs(), pl.col("person").n_unique()
    departs = (people > 1) & (shift > _LEAST_SHIFT) & (shift * people.sqrt() > _STANDARD_ERRORS)
    return held.group_by("label").agg(departs=departs)["departs"].any()


def _says_who_has(sample: Table, secret: str, amount: str, person: str | None) -> bool:
    """As a number of claims says who has a cost. The cost follows that number, but is no formula of it."""
    rows = sample.collect()
    has = (rows[amount].fill_null(0) != 0).cast(pl.Float64).to_numpy()
    return (
        bool(has.var()) and explained_share([feature_levels(rows[secret])], has, person_codes(rows, person)) > _TARIFF
    )
