"""Settle how finely the sensitive columns are written, and find their ties to the keys."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cache

import numpy as np
import polars as pl

from discreet.anonymity.anonymiser import Anonymiser
from discreet.anonymity.echoes import echoes_a_key
from discreet.anonymity.estimate import search_sample
from discreet.anonymity.generalise import with_proxies_left_out
from discreet.anonymity.hierarchies import sensitive_bands, sensitive_period
from discreet.anonymity.microaggregate import average_column
from discreet.anonymity.model_loss import explained_share, feature_levels
from discreet.anonymity.ties import with_ties
from discreet.model.arrays import mid_ranks
from discreet.model.errors import InputError, Option, Remedy
from discreet.model.recodings import FEWEST_PEOPLE_TO_NAME, Bands, Recoding, Tails
from discreet.risk.proxies import Proxy
from discreet.tables.classes import ranked
from discreet.tables.levels import with_counts_labelled
from discreet.tables.people import person_codes
from discreet.tables.table import Table

_FOLLOWS, _TARIFF, _FORMULA = 0.25, 0.75, 0.9
"""Shares of an amount's variance that the keys explain. Past the first, its exact value helps to pick out a row. Past
the second, it may be a formula that our model fits badly. Past the third, the reader can work out even its band."""
_MOST_ROWS = 20_000
_LOADING = 0.02
"""Of what the keys leave unexplained in an amount, the share that another column explains if it is in the formula."""
_EVIDENCE = 10
"""The fall in squared error that shows a dependence, in units of one person's. Chance seldom gives half of it."""


def with_sensitive_settled(anonymiser: Anonymiser, *, band: bool, withhold: bool) -> Anonymiser:
    """`band` asks for bands even where an exact amount would point to nobody. `withhold` is as for proxies."""
    _check_averaged(anonymiser)
    roles, is_guarded = anonymiser.roles, anonymiser.model.max_certainty < 1
    known, explained = [*roles.keys, *roles.background], {}
    for name in roles.sensitive:
        needs_bands = is_asked = band and anonymiser.table.is_numeric(name) and name not in roles.microaggregate
        if is_guarded and (rows := _rows_with_amounts(anonymiser.sample, name)) is not None:
            explained[name] = _explained(rows, name, known, roles.person)
            needs_bands = is_asked or explained[name] > _FOLLOWS or echoes_a_key(rows, name, known, roles.person)
        if needs_bands and (recoding := _coarser(anonymiser, name)):
            anonymiser = _with_recoding(anonymiser, name, recoding)
            if not is_asked:
                anonymiser = replace(anonymiser, made_coarser=(*anonymiser.made_coarser, name))
    if loaded := list(_loaded_amounts(anonymiser, explained)):
        if not withhold:
            raise InputError(
                f'"{loaded[0].column}" can be worked out from the keys and "{loaded[0].key}". Even in bands, it would '
                f'give "{loaded[0].key}" away to somebody who knows the formula.',
                Remedy("Leave it out, as {} does.", Option("withhold_proxies", True)),
                where=loaded[0].column,
            )
        anonymiser = with_proxies_left_out(anonymiser, loaded)
    anonymiser = _with_means(anonymiser)
    anonymiser = replace(anonymiser, blurs_weights=_weight_tells(anonymiser))
    formulas = [name for name, share in explained.items() if share > _FORMULA]
    return _with_ties(anonymiser, formulas) if is_guarded else anonymiser


def _check_averaged(anonymiser: Anonymiser) -> None:
    for column in anonymiser.roles.microaggregate:
        if not anonymiser.table.is_numeric(column):
            raise InputError(f'"{column}" does not hold numbers, so it cannot be microaggregated.', where=column)
        if {**anonymiser.keys, **anonymiser.others}.get(column):
            raise InputError(f'"{column}" is both generalised and microaggregated.', "Choose one.", where=column)


def _rows_with_amounts(sample: Table, name: str) -> pl.DataFrame | None:
    """Apart from the commonest value, such as no claim. None unless the column holds many amounts or dates."""
    if sample.types[name] not in ("integer", "decimal", "date", "datetime"):
        return None
    rows = sample.collect().drop_nulls(name)
    if rows[name].n_unique() < FEWEST_PEOPLE_TO_NAME:
        return None
    ranks = ranked(rows[name])[0]
    rows = rows.filter(pl.Series(ranks != np.bincount(ranks).argmax()))
    return rows.gather_every(1 + len(rows) // _MOST_ROWS)


def _explained(rows: pl.DataFrame, name: str, by: Sequence[str], person: str | None) -> float:
    """The share of the variance of a column's normal scores."""
    from scipy.special import ndtri

    ranks, features = ranked(rows[name])[0], [feature_levels(rows[each]) for each in by]
    return explained_share(features, ndtri(mid_ranks(np.bincount(ranks))[ranks]), person_codes(rows, person))


def _loaded_amounts(anonymiser: Anonymiser, explained: Mapping[str, float]) -> Iterator[Proxy]:
    """Those that are a formula of the keys and of another sensitive column, as a premium is with a loading.

    Somebody just under a band's edge may be the only one in their class whom the loading could carry over it.
    """
    roles, sample = anonymiser.roles, anonymiser.sample
    known, is_guarded = [*roles.keys, *roles.background], anonymiser.model.max_certainty < 1 or roles.unreleased

    @cache
    def share_of(name: str) -> float:
        rows = None if name in explained else _rows_with_amounts(sample, name)
        return explained.get(name, 0) if rows is None else _explained(rows, name, known, roles.person)

    secrets = [*roles.sensitive, *roles.unreleased]
    kept = [name for name in roles.keep if is_guarded and secrets and name not in (roles.weight, roles.household)]
    for name in (name for name in (*explained, *kept) if sample.is_numeric(name) and share_of(name) > _FOLLOWS):
        rows = _rows_with_amounts(sample, name)
        assert rows is not None
        least = max(_TARIFF, share_of(name) + (1 - share_of(name)) * max(_LOADING, _EVIDENCE / len(rows)))
        for secret in (each for each in secrets if share_of(each) <= _FOLLOWS):
            share = _explained(rows, name, [*known, secret], roles.person)
            if share > least and not _says_who_has(sample, secret, name, roles.person):
                yield Proxy(name, secret, share, "the keys")
                break


def _says_who_has(sample: Table, secret: str, amount: str, person: str | None) -> bool:
    """As a number of claims says who has a cost. The cost follows that number, but is no formula of it."""
    rows = sample.collect()
    has = (rows[amount].fill_null(0) != 0).cast(pl.Float64).to_numpy()
    return (
        bool(has.var()) and explained_share([feature_levels(rows[secret])], has, person_codes(rows, person)) > _TARIFF
    )


def _weight_tells(anonymiser: Anonymiser) -> bool:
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
    known = [feature_levels(rows[key]) for key in (*roles.keys, *roles.background)]
    known.append(np.zeros_like(people))  # an intercept, or any further column would gain by standing in for one
    left = 1 - explained_share(known, logs, people)
    least = min(1 - explained_share([*known, feature_levels(rows[name])], logs, people) for name in secrets)
    return bool((left - least) * (people.max() + 1) > _EVIDENCE * left)


def _coarser(anonymiser: Anonymiser, name: str) -> Recoding | None:
    """None if the column is coarse already. Top or bottom coding leaves the amounts between its limits exact."""
    table, sample, declared = anonymiser.table, anonymiser.sample, anonymiser.others[name]
    if not table.is_numeric(name):
        return None if declared else sensitive_period(sample, name)
    if declared and not isinstance(declared, Tails):
        return None
    is_whole = sample.row_count == table.row_count
    bands = sensitive_bands(sample, name, anonymiser.roles.person, anonymiser.model.k, is_whole=is_whole)
    if bands and isinstance(declared, Tails):
        bottom, top = declared.bottom, declared.top
        inside = [edge for edge in bands.edges if (bottom is None or edge >= bottom) and (top is None or edge < top)]
        bands = Bands(tuple(inside or declared.label_of))
    return with_counts_labelled(table, name, bands)


def _with_recoding(anonymiser: Anonymiser, name: str, recoding: Recoding) -> Anonymiser:
    averaged = [each for each in anonymiser.roles.microaggregate if each != name]
    return replace(
        anonymiser,
        others={**anonymiser.others, name: recoding},
        chosen=(*anonymiser.chosen, name),
        roles=replace(anonymiser.roles, microaggregate=averaged),
    )


def _with_means(anonymiser: Anonymiser) -> Anonymiser:
    table, roles, capped = anonymiser.table, anonymiser.roles, 0
    for column in dict.fromkeys(roles.microaggregate):
        if column in roles.sensitive:
            table, lowered = average_column(table, column, roles.person, anonymiser.model.people)
            capped += lowered
    return replace(anonymiser, table=table, capped=capped)


def _with_ties(anonymiser: Anonymiser, formulas: list[str]) -> Anonymiser:
    table, roles = anonymiser.table, anonymiser.roles
    is_averaged = any(name in roles.microaggregate for name in roles.sensitive)
    sample = search_sample(table, roles) if is_averaged else anonymiser.sample
    known = {**anonymiser.keys, **dict.fromkeys(roles.background)}
    table, ties = with_ties(table, sample, roles, known, anonymiser.others, formulas)
    return replace(anonymiser, table=table, ties=ties)
