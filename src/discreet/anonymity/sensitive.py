"""Settle how finely the sensitive columns are written, and find their ties to the keys."""

from dataclasses import replace

from discreet.anonymity.anonymiser import Anonymiser
from discreet.anonymity.dependence import (
    FOLLOWS,
    FORMULA,
    explained_by,
    rows_with_amounts,
    weight_tells,
)
from discreet.anonymity.echoes import echoes_a_key
from discreet.anonymity.estimate import search_sample
from discreet.anonymity.generalise import with_proxies_left_out
from discreet.anonymity.hierarchies import sensitive_bands, sensitive_period
from discreet.anonymity.loadings import loaded_amounts
from discreet.anonymity.microaggregate import average_column
from discreet.anonymity.ties import with_ties
from discreet.model.errors import InputError, Option, Remedy
from discreet.model.recodings import Bands, Recoding, Tails
from discreet.tables.levels import with_counts_labelled


def with_sensitive_settled(anonymiser: Anonymiser, *, band: bool, withhold: bool) -> Anonymiser:
    """`band` asks for bands even where an exact amount would point to nobody. `withhold` is as for proxies."""
    _check_averaged(anonymiser)
    roles, is_guarded = anonymiser.roles, anonymiser.model.max_certainty < 1
    known, explained = list(anonymiser.known), {}
    for name in roles.sensitive:
        needs_bands = is_asked = band and anonymiser.table.is_numeric(name) and name not in roles.microaggregate
        if is_guarded and (rows := rows_with_amounts(anonymiser.sample, name)) is not None:
            explained[name] = explained_by(rows, name, known, roles.person)
            needs_bands = (
                is_asked or explained[name] > FOLLOWS or echoes_a_key(anonymiser.sample, name, known, roles.person)
            )
        if needs_bands and (recoding := _coarser(anonymiser, name)):
            anonymiser = _with_recoding(anonymiser, name, recoding)
            if not is_asked:
                anonymiser = replace(anonymiser, made_coarser=(*anonymiser.made_coarser, name))
    if loaded := list(loaded_amounts(anonymiser, explained)):
        if not withhold:
            raise InputError(
                f'"{loaded[0].column}" can be worked out from the keys and "{loaded[0].key}". Even in bands, it would '
                f'give "{loaded[0].key}" away to somebody who knows the formula.',
                Remedy("Leave it out, as {} does.", Option("withhold_proxies", True)),
                where=loaded[0].column,
            )
        anonymiser = with_proxies_left_out(anonymiser, loaded)
    anonymiser = _with_means(anonymiser)
    anonymiser = replace(anonymiser, blurs_weights=weight_tells(anonymiser))
    formulas = [name for name, share in explained.items() if share > FORMULA]
    return _with_ties(anonymiser, formulas) if is_guarded else anonymiser


def _check_averaged(anonymiser: Anonymiser) -> None:
    for column in anonymiser.roles.microaggregate:
        if not anonymiser.table.is_numeric(column):
            raise InputError(f'"{column}" does not hold numbers, so it cannot be microaggregated.', where=column)
        if {**anonymiser.keys, **anonymiser.others}.get(column):
            raise InputError(f'"{column}" is both generalised and microaggregated.', "Choose one.", where=column)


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
    table, ties = with_ties(table, sample, roles, anonymiser.known, anonymiser.others, formulas)
    return replace(anonymiser, table=table, ties=ties)
