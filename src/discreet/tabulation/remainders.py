"""Cells that would tell a sensitive value of the few who differ from the rest of their group.

Where most members have twelve months each, a diagnosis's total over twelve leaves the months of those who have fewer.
Where most have no reserve, the one diagnosis that has any is that of the one who does.
"""

import numpy as np
import polars as pl
from scipy.sparse import csr_array

from discreet.model.arrays import Flags, Floats, Integers
from discreet.model.recodings import FEWEST_PEOPLE_TO_NAME
from discreet.tables.contributions import Contributions
from discreet.tables.differences import PRECISION
from discreet.tabulation.layout import Layer


def telling_remainders(layer: Layer, entries: Contributions, k: int, *, is_sensitive: bool) -> Flags:
    """The cells to hide. `entries` are by today's atom, and `is_sensitive` says whether their amounts are."""
    table, found = layer.table, np.zeros(layer.table.size, np.bool_)
    if not (layer.is_telling or is_sensitive) or (entries.people > 1).any():
        return found
    people, person = np.unique(entries.person, return_inverse=True)

    def odd_people(amounts: Floats) -> Integers:
        own = csr_array((amounts + 1j, (entries.atom, person)), (len(layer.counted), len(people)))
        return _odd_people(csr_array(table.sums(layer.eligible) @ own))

    if layer.is_telling:
        odd = odd_people(entries.amount)
        for total in map(table.totals_along, layer.sensitive):
            is_group = total == np.arange(table.size)
            found |= ~is_group & _too_few(odd * is_group, table.marginal, k)[total]
        found |= layer.has_sensitive_condition and _too_few(odd, table.marginal, k)
    # The sum of a flag counts the rows of those who have it.
    if is_sensitive and len(people) < len(person) and len(np.unique(entries.amount)) < FEWEST_PEOPLE_TO_NAME:
        found |= _too_few(odd_people(np.ones(len(person))), table.marginal, k)
    return found


def _odd_people(amounts: csr_array) -> Integers:
    """For each cell in which most people have one amount: those whose own is no multiple of it."""
    listed, own = amounts.tocoo(), pl.col("amount")
    usual = own.quantile(0.5)
    left = (own - usual * (own / usual).round()).fill_nan(own).abs()
    is_odd, is_regular = left > PRECISION * own.abs(), ((own - usual).abs() <= PRECISION * own.abs()).mean() > 0.5
    cells = pl.DataFrame({"cell": listed.row, "amount": listed.data.real})
    cells = cells.group_by("cell").agg(odd=is_odd.sum() * is_regular)
    return np.bincount(cells["cell"], cells["odd"], amounts.shape[0]).astype(np.int64)


def _too_few(odd: Integers, marginal: Integers, k: int) -> Flags:
    """The groups with under k odd people. Where those have under k together, their total would tell: so one more."""
    found = (odd > 0) & (odd < k)
    for place in np.flatnonzero((together := np.bincount(marginal, odd * found)) * (together < k)):
        others = np.flatnonzero((marginal == place) & (odd >= k))
        found[others[np.argsort(odd[others], kind="stable")[:1]]] = True
    return found
