"""Settle which columns are written, and how coarsely the keys are: as declared, by a default, or by search."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from discreet.anonymity.anonymiser import Anonymiser
from discreet.anonymity.estimate import SuppressionEstimator
from discreet.anonymity.hierarchies import hierarchy_of
from discreet.anonymity.search import LatticeSearch
from discreet.model.errors import InputError, Option, Remedy
from discreet.model.progress import announce
from discreet.model.recodings import ONE_LABEL, Groups
from discreet.risk.proxies import Proxy
from discreet.tables.levels import with_counts_labelled

DEFAULT_LIMIT = 0.15
_MOST_SEARCHES = 5
_MARGIN = 0.9
_MAIN_KEYS = 3
"""So many of the most protected keys are never given up to meet a limit: without them, too little would be left."""


def with_keys_searched(anonymiser: Anonymiser, limit: float, *, insist: bool) -> Anonymiser:
    """The search estimates suppression, so it aims lower and tries again if the real amount passes the limit.

    Where even the coarsest keys pass it, later keys may be given up; with `insist`, declared ones too.
    """
    declared, settled = anonymiser.keys, (*anonymiser.roles.strata, *anonymiser.roles.microaggregate)
    if all(key in settled or (how and not insist) for key, how in declared.items()):
        return anonymiser
    anonymiser = replace(anonymiser, aim=limit)
    announce("Searching for a generalisation")
    found = anonymiser
    for is_last_resort in (False, True):
        search = _search(anonymiser, is_last_resort=is_last_resort, insist=insist)
        is_beyond = search.least_suppressed > limit
        if is_beyond and not is_last_resort:
            continue
        aim = 1 if is_beyond else limit  # a limit that cannot be met is set aside
        for _ in range(_MOST_SEARCHES):
            best, expected = search.best(aim)
            chosen = {
                key: with_counts_labelled(anonymiser.table, key, how)
                for key, how in best.items()
                if how != declared[key]
            }
            found = replace(anonymiser, keys={**declared, **chosen}, chosen=(*chosen, *anonymiser.chosen))
            if is_beyond or found.suppressed_share(found.grouping) <= limit:
                return found
            if expected <= search.least_suppressed:
                break
            aim = expected * limit / found.suppressed_share(found.grouping) * _MARGIN
    return found


def _search(anonymiser: Anonymiser, *, is_last_resort: bool, insist: bool) -> LatticeSearch:
    roles, sample = anonymiser.roles, anonymiser.sample
    keys = {key: recoding for key, recoding in anonymiser.keys.items() if key not in roles.microaggregate}
    never_raw = {proxy.column for proxy in anonymiser.finder.undoing(keys)}
    hierarchies = {
        key: hierarchy_of(
            sample,
            key,
            declared,
            roles.person,
            is_open=key not in roles.strata and (declared is None or (is_last_resort and insist)),
            may_be_raw=key not in never_raw,
            may_go=key in roles.minor or (is_last_resort and place >= _MAIN_KEYS) or (insist and key in never_raw),
        )
        for place, (key, declared) in enumerate(keys.items())
    }
    rows = anonymiser.table.row_count
    return LatticeSearch(
        hierarchies, SuppressionEstimator(sample, anonymiser.model, rows, roles.person, anonymiser.sensitive)
    )


def with_local_recoding(anonymiser: Anonymiser, *, insist: bool) -> Anonymiser:
    """With `insist`, a raw key that would undo another's generalisation is made coarser, and so is not refused."""
    sample, person, strata = anonymiser.sample, anonymiser.roles.person, anonymiser.roles.strata
    hierarchies = {
        key: how
        for key, how in anonymiser.keys.items()
        if isinstance(how, Groups) and not how.is_floor and key not in strata
    }
    keys = {**anonymiser.keys, **dict.fromkeys(hierarchies)}
    for key in {proxy.column for proxy in anonymiser.finder.undoing(keys)} if insist else ():
        keys[key] = hierarchy_of(sample, key, None, person, may_be_raw=False, may_go=True)[-1].recoding
    return replace(anonymiser, keys=keys, hierarchies=hierarchies)


def with_blank_keys_given_up(anonymiser: Anonymiser, limit: float) -> Anonymiser:
    """Under local recoding, meet a limit on suppression by giving up the keys that keep fewest bits for their blanks.

    A column that is mostly blank is of little use, and what was spent on it goes to the other keys.
    """
    roles, rows = anonymiser.roles, anonymiser.table.row_count
    spared = {*roles.keys[:_MAIN_KEYS]}.difference(roles.minor).union(roles.strata, roles.microaggregate)
    for _ in range(_MOST_SEARCHES):
        done, keys, shown = anonymiser.grouping, list(anonymiser.keys), len(anonymiser.shown_keys)
        if anonymiser.suppressed_share(done) <= limit:
            break
        blanks = done.cells.sum()
        going: list[str] = []
        for index in np.argsort((done.bits / done.cells.clip(1)).round(12), kind="stable"):
            is_too_blank = min(blanks / (shown - len(going)), done.cells[index]) > _MARGIN * limit * rows
            if is_too_blank and keys[index] not in spared and len(going) + 1 < shown:
                blanks, going = blanks - done.cells[index], [*going, keys[index]]
        if not going:
            break
        anonymiser = replace(
            anonymiser,
            keys={**anonymiser.keys, **dict.fromkeys(going, ONE_LABEL)},
            hierarchies={key: how for key, how in (anonymiser.hierarchies or {}).items() if key not in going},
            chosen=(*going, *anonymiser.chosen),
        )
    return anonymiser


def without_undoing_keys(anonymiser: Anonymiser) -> Anonymiser:
    """Leave out each minor key that would undo the generalisation that was declared for another."""
    roles = anonymiser.roles
    free = set(roles.minor).difference(*roles.linked, roles.household_keys)
    proxies = [proxy for proxy in anonymiser.finder.undoing(anonymiser.keys) if proxy.column in free]
    keys = {key: how for key, how in anonymiser.keys.items() if all(key != proxy.column for proxy in proxies)}
    background = [*roles.background, *(key for key in anonymiser.keys if key not in keys)]
    return replace(
        anonymiser, keys=keys, roles=replace(roles, keys=list(keys), background=background), withheld=proxies
    )


def without_proxies(anonymiser: Anonymiser, *, withhold: bool) -> Anonymiser:
    """A column that travels beside the keys is in no class, so nothing but leaving it out would hide what it tells."""
    # A key of one label has no proxy, but a column could still bring back what was given up.
    keys = {key: None if recoding == ONE_LABEL else recoding for key, recoding in anonymiser.keys.items()}
    proxies, roles = anonymiser.finder.beside_keys(keys, anonymiser.others), anonymiser.roles
    if anonymiser.others and not proxies:
        is_local, blanks = anonymiser.hierarchies is not None, dict(zip(keys, anonymiser.grouping.cells, strict=True))
        blurred = [key for key in keys if is_local or anonymiser.keys[key] or key in roles.microaggregate]
        hidden = {key: how for key, how in keys.items() if key in blurred or blanks[key]}
        shown = {key: anonymiser.keys[key] for key in anonymiser.shown_keys}
        proxies = anonymiser.finder.sample.find_pairs(hidden, anonymiser.others, shown)
    if not proxies:
        return anonymiser
    if not withhold:
        column, key, beside = proxies[0].column, proxies[0].key, proxies[0].beside
        together = f'together with "{beside}", ' if beside else ""
        raise InputError(
            f'"{column}" is a proxy for the key "{key}": {together}it would give back what is suppressed or banded.',
            Remedy("Leave it out, or make it a key with {}.", Option("linked", [key, column])),
            where=column,
        )
    return without_proxies(with_proxies_left_out(anonymiser, proxies), withhold=withhold)


def with_proxies_left_out(anonymiser: Anonymiser, proxies: Sequence[Proxy]) -> Anonymiser:
    roles = anonymiser.roles
    others = {name: how for name, how in anonymiser.others.items() if all(name != proxy.column for proxy in proxies)}
    keep, sensitive = ([name for name in names if name in others] for names in (roles.keep, roles.sensitive))
    averaged = [name for name in roles.microaggregate if name in others or name in anonymiser.keys]
    roles = replace(roles, keep=keep, sensitive=sensitive, microaggregate=averaged)
    ties = [tie for tie in anonymiser.ties if tie.column in others and sensitive]
    return replace(anonymiser, roles=roles, others=others, ties=ties, withheld=[*anonymiser.withheld, *proxies])
