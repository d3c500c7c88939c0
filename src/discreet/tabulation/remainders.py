"""Cells that would tell a sensitive value of the few who differ from the rest of their group.

Where most members have twelve months each, a diagnosis's total over twelve leaves the months of those who have fewer.
Where most have no reserve, the one diagnosis that has any is that of the one who does.
"""

from collections.abc import Iterator

import numpy as np
import polars as pl
from scipy.sparse import coo_array, csr_array

from discreet.model.arrays import Flags, Floats, Integers
from discreet.model.recodings import FEWEST_PEOPLE_TO_NAME
from discreet.tables.contributions import Contributions
from discreet.tables.differences import PRECISION
from discreet.tabulation.layout import Layer

_COMMON = 0.05
"""An amount that this share of people have is a step of a tariff."""


def telling_remainders(layer: Layer, entries: Contributions, k: int, *, is_sensitive: bool) -> Flags:
    """The cells to hide. `entries` are by today's atom, and `is_sensitive` says whether their amounts are."""
    table, found = layer.table, np.zeros(layer.table.size, np.bool_)
    if not (layer.is_telling or is_sensitive) or (entries.people > 1).any():
        return found
    people, person = np.unique(entries.person, return_inverse=True)

    def by_person(amounts: Floats) -> coo_array:
        own = csr_array((amounts + 1j, (entries.atom, person)), (len(layer.counted), len(people)))
        return (table.sums(layer.eligible) @ own).tocoo()

    for odd in _odd_people(by_person(entries.amount), are_rows=layer.counts_rows) if layer.is_telling else ():
        for total in map(table.totals_along, layer.sensitive):
            is_group = total == np.arange(table.size)
            found |= ~is_group & _too_few(odd * is_group, table.marginal, k)[total]
        found |= layer.has_sensitive_condition and _too_few(odd, table.marginal, k)
    if is_sensitive and _is_flag_of_people(entries.amount, person):
        for odd in _odd_people(by_person(np.ones(len(person))), are_rows=True):
            found |= _too_few(odd, table.marginal, k)
    return found


def _is_flag_of_people(amounts: Floats, person: Integers) -> bool:
    """Whether they take few values, and most holders have theirs on each of several rows. A sum then counts those."""
    rows, total, squares = (np.bincount(person, each) for each in (None, amounts, amounts**2))
    is_steady = np.isclose(total**2, rows * squares)[(rows > 1) & (squares > 0)]
    return 2 * is_steady.sum() > len(is_steady) and len(np.unique(amounts)) < FEWEST_PEOPLE_TO_NAME


def _odd_people(amounts: coo_array, *, are_rows: bool) -> Iterator[Integers]:
    """For each way to differ from most of a cell's people: how many in each cell do.

    One is to have no multiple of the usual amount, or of the step of a tariff. With a count of the rows beside a sum,
    it is enough to have another amount.
    """
    own, cells = pl.col("amount"), pl.DataFrame({"cell": amounts.row, "amount": amounts.data.real})
    usual = own.quantile(0.5)
    cents = (100 * cells["amount"]).round().clip(-(2**53), 2**53).cast(pl.Int64).value_counts()
    step = np.gcd.reduce(cents.filter(pl.col("count") > _COMMON * len(cells))["amount"].to_numpy()) / 100
    remainders = [(own - unit * (own / unit).round()).fill_nan(own) for unit in (usual, pl.lit(float(step)))]
    for left in remainders + [own - usual] * (not are_rows):
        is_odd = left.abs() > PRECISION * own.abs()
        odd = cells.group_by("cell").agg(odd=is_odd.sum() * (is_odd.mean() < 0.5))
        yield np.bincount(odd["cell"], odd["odd"], amounts.shape[0]).astype(np.int64)


def _too_few(odd: Integers, marginal: Integers, k: int) -> Flags:
    """The groups with under k odd people. Where those have under k together, their total would tell: so one more."""
    found = (odd > 0) & (odd < k)
    for place in np.flatnonzero((together := np.bincount(marginal, odd * found)) * (together < k)):
        others = np.flatnonzero((marginal == place) & (odd >= k))
        found[others[np.argsort(odd[others], kind="stable")[:1]]] = True
    return found
