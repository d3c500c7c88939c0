"""Settle how finely the sensitive columns are written, and find their ties to the keys."""

from dataclasses import replace

import numpy as np
import polars as pl

from discreet.anonymity.anonymiser import Anonymiser
from discreet.anonymity.estimate import search_sample
from discreet.anonymity.hierarchies import sensitive_bands, sensitive_period
from discreet.anonymity.microaggregate import average_column
from discreet.anonymity.model_loss import explained_share, feature_levels
from discreet.anonymity.ties import with_ties
from discreet.model.arrays import mid_ranks
from discreet.model.errors import InputError
from discreet.model.recodings import FEWEST_PEOPLE_TO_NAME, Bands, Recoding, Tails
from discreet.tables.classes import ranked
from discreet.tables.levels import with_counts_labelled
from discreet.tables.people import person_codes

_FOLLOWS, _FORMULA = 0.25, 0.9
"""Shares of an amount's variance that the keys explain. Past the first, its exact value helps to pick out a row. Past
the second, the reader can work out even its band."""
_MOST_ROWS = 20_000


def with_sensitive_settled(anonymiser: Anonymiser, *, band: bool) -> Anonymiser:
    """`band` asks for bands even where an exact amount would point to nobody."""
    _check_averaged(anonymiser)
    is_guarded = anonymiser.model.max_certainty < 1
    explained = {name: _explained_by_keys(anonymiser, name) for name in anonymiser.roles.sensitive if is_guarded}
    for name in anonymiser.roles.sensitive:
        is_asked = band and anonymiser.table.is_numeric(name) and name not in anonymiser.roles.microaggregate
        if (is_asked or explained.get(name, 0) > _FOLLOWS) and (recoding := _coarser(anonymiser, name)):
            anonymiser = _with_recoding(anonymiser, name, recoding)
            if not is_asked:
                anonymiser = replace(anonymiser, made_coarser=(*anonymiser.made_coarser, name))
    anonymiser = _with_means(anonymiser)
    formulas = [name for name, share in explained.items() if share > _FORMULA]
    return _with_ties(anonymiser, formulas) if is_guarded else anonymiser


def _check_averaged(anonymiser: Anonymiser) -> None:
    for column in anonymiser.roles.microaggregate:
        if not anonymiser.table.is_numeric(column):
            raise InputError(f'"{column}" does not hold numbers, so it cannot be microaggregated.', where=column)
        if {**anonymiser.keys, **anonymiser.others}.get(column):
            raise InputError(f'"{column}" is both generalised and microaggregated.', "Choose one.", where=column)


def _explained_by_keys(anonymiser: Anonymiser, name: str) -> float:
    """Of the normal scores of an amount or a date, apart from its commonest value, such as no claim. Else 0."""
    from scipy.special import ndtri

    roles, sample = anonymiser.roles, anonymiser.sample
    if sample.types[name] not in ("integer", "decimal", "date", "datetime"):
        return 0
    rows = sample.collect().drop_nulls(name)
    if rows[name].n_unique() < FEWEST_PEOPLE_TO_NAME:
        return 0
    ranks = ranked(rows[name])[0]
    rows = rows.filter(pl.Series(ranks != np.bincount(ranks).argmax()))
    rows = rows.gather_every(1 + len(rows) // _MOST_ROWS)
    ranks, features = ranked(rows[name])[0], [feature_levels(rows[key]) for key in (*roles.keys, *roles.background)]
    return explained_share(features, ndtri(mid_ranks(np.bincount(ranks))[ranks]), person_codes(rows, roles.person))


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
