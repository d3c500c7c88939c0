"""Columns that would give back what was suppressed or banded: they are tied to their key, or refused."""

from collections.abc import Sequence

from discreet.anonymity.options import ColumnRoles, PrivacyModel
from discreet.anonymity.patterns import PatternRules, pattern_of
from discreet.model.errors import InputError
from discreet.risk.proxies import Proxy, ProxySample
from discreet.tables.classes import Keys
from discreet.tables.table import Table


class ProxyFinder:
    """Every question about proxies, asked of one sample."""

    def __init__(self, sample: Table, roles: ColumnRoles, rows_in_all: int) -> None:
        # Whatever a household's rows share would otherwise seem to determine the rest.
        self.roles, self.sample = roles, ProxySample(sample, roles.household or roles.person, rows_in_all)

    def undoing(self, keys: Keys) -> list[Proxy]:
        """Keys with no recoding that give back the raw value of a key which has one."""
        raw = [key for key, recoding in keys.items() if recoding is None and key not in self.roles.microaggregate]
        return self.sample.find({key: None for key in keys if key not in raw}, dict.fromkeys(raw))

    def among_keys(self, keys: Keys) -> list[Proxy]:
        plain = {key: recoding for key, recoding in keys.items() if key not in self.roles.microaggregate}
        return self.sample.find(plain, plain)

    def beside_keys(self, keys: Keys, others: Keys) -> list[Proxy]:
        return self.sample.find(keys, others)

    def refuse_undoing(self, declared: Keys, chosen: Keys) -> None:
        for proxy in self.undoing(declared):
            if chosen[proxy.column] is None:
                raise InputError(
                    f'The key "{proxy.column}" gives back the exact "{proxy.key}", and so undoes its generalisation. '
                    f'Generalise "{proxy.column}" too, or leave out one of the two.'
                )


def rules_for(
    roles: ColumnRoles, model: PrivacyModel, entailed: Sequence[tuple[str, str]], shared: Sequence[str]
) -> PatternRules:
    place = roles.keys.index
    return PatternRules.of(
        len(roles.keys),
        [(place(lost), place(follows)) for lost, follows in entailed],
        fixed=pattern_of(map(place, roles.strata)),
        shared=pattern_of(map(place, shared)),
        importance=model.importance,
    )
