"""Where the data does not fit its declared domain. The figures are true, so only the holder sees them."""

from collections.abc import Iterator

import numpy as np

from discreet.model.tallies import ContributionBound
from discreet.model.wording import percent
from discreet.private_synthesis.learning import SynthesisMechanism
from discreet.private_synthesis.options import PublicDomain, most_claims
from discreet.private_synthesis.real_rows import RealRows
from discreet.tables.table import Table

_WORTH_SAYING = 0.01
"""Of a column's values, or of the total of the claims or their cost."""


def find_misfits(table: Table, mechanism: SynthesisMechanism) -> list[str]:
    """A sentence for each column that a misspelt label or a tight bound would spoil."""
    domains, totalled = dict(mechanism.domains), (claims := mechanism.outcomes.claims, mechanism.outcomes.cost)
    if claims:
        domains[claims] = PublicDomain(bounds=(0, most_claims(domains[claims])))
    return [
        sentence
        for name, domain in domains.items()
        if domain.is_complete
        for sentence in _misfits(RealRows(table, [name], ContributionBound()), name, domain, name in totalled)
    ]


def _misfits(real: RealRows, name: str, domain: PublicDomain, is_totalled: bool) -> Iterator[str]:
    if domain.labels:
        outside = ~real.labels(name).drop_nulls().is_in(domain.labels).to_numpy()
        fate = "are not among those declared, and count as missing"
    else:
        values = real.days(name) if domain.is_date else real.numbers(name)
        values = values[~np.isnan(values) & ~np.isin(values, domain.special)]
        if domain.bounds:
            outside = values != values.clip(*domain.bounds)
            fate = "lie beyond its bounds, and count as the nearer"
        else:
            outside = ~np.isin(values, domain.numbers)
            fate = "are not among those declared, and count as the next one below"
        excess, total = (values - max(domain.bounds or domain.numbers)).clip(0).sum(), values.clip(0).sum()
        if is_totalled and excess > _WORTH_SAYING * total:
            yield f"The upper limit of {name} cuts {percent(excess / total, 2)} off its total."
    if outside.sum() > _WORTH_SAYING * len(outside):
        yield f"{percent(float(outside.mean()), 2)} of the values of {name} {fate}."
