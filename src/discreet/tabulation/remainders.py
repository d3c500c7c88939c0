"""Sensitive counts that would tell of the few who lack the usual number of rows.

Where most members have twelve months each, a diagnosis's count over twelve leaves the months of those who have fewer.
"""

import numpy as np
import polars as pl
from scipy.sparse import csr_array

from discreet.model.arrays import Flags, Integers
from discreet.tables.contributions import Contributions
from discreet.tabulation.layout import Layer


def telling_remainders(layer: Layer, entries: Contributions, k: int) -> Flags:
    """The cells to hide. `entries` are by today's atom, and one that stands for several people is passed over."""
    table, found = layer.table, np.zeros(layer.table.size, np.bool_)
    if not (layer.counts_rows and (layer.sensitive or layer.has_sensitive_condition)):
        return found
    own = entries.people == 1
    people, person = np.unique(entries.person[own], return_inverse=True)
    rows = csr_array((entries.amount[own], (entries.atom[own], person)), (len(layer.counted), len(people)))
    if rows.sum() == len(people):
        return found
    odd = _odd_people(csr_array(table.sums(layer.eligible) @ rows))
    for total in map(table.totals_along, layer.sensitive):
        is_group = total == np.arange(table.size)
        found |= ~is_group & _too_few(odd * is_group, table.marginal, k)[total]
    return found | (layer.has_sensitive_condition and _too_few(odd, table.marginal, k))


def _odd_people(rows: csr_array) -> Integers:
    """For each cell, those who leave a remainder, if most of its people have the same number of `rows`."""
    listed, own = rows.tocoo(), pl.col("rows")
    is_odd, is_regular = own % own.quantile(0.5) != 0, (own == own.quantile(0.5)).mean() > 0.5
    cells = pl.DataFrame({"cell": listed.row, "rows": listed.data}).group_by("cell").agg(is_odd.sum() * is_regular)
    return np.bincount(cells["cell"], cells["rows"], rows.shape[0]).astype(np.int64)


def _too_few(odd: Integers, marginal: Integers, k: int) -> Flags:
    """The groups with under k odd people. Where those have under k together, their total would tell: so one more."""
    found = (odd > 0) & (odd < k)
    for place in np.flatnonzero((together := np.bincount(marginal, odd * found)) * (together < k)):
        others = np.flatnonzero((marginal == place) & (odd >= k))
        found[others[np.argsort(odd[others], kind="stable")[:1]]] = True
    return found
