"""Cells that would tell a sensitive value of the few who differ from the rest of their group.

Where most members have twelve months each, a diagnosis's total over twelve leaves the months of those who have fewer.
Where most have no reserve, the one diagnosis that has any is that of the one who does.
"""

from collections.abc import Iterator

import numpy as np
import polars as pl
from scipy.sparse import csr_array

from discreet.model.arrays import Flags, Integers
from discreet.tables.contributions import Contributions
from discreet.tables.differences import PRECISION
from discreet.tabulation.layout import Layer

_COMMON = 0.05
"""An amount that this share of people have is a step of a tariff."""


def telling_remainders(layer: Layer, amounts: Contributions | None, row_counts: Contributions | None, k: int) -> Flags:
    """The cells to hide. An entry's amount is that of each of its people, by today's atom.

    `amounts` are needed if the layer tells sensitive values apart, and `row_counts` if it adds up a person's flag.
    """
    table, found = layer.table, np.zeros(layer.table.size, np.bool_)
    for odd in _odd_people(layer, amounts, are_rows=layer.counts_rows) if amounts and layer.is_telling else ():
        for total in map(table.totals_along, layer.sensitive):
            is_group = total == np.arange(table.size)
            found |= ~is_group & _too_few(odd * is_group, table.marginal, k)[total]
        found |= layer.has_sensitive_condition and _too_few(odd, table.marginal, k)
    for odd in _odd_people(layer, row_counts, are_rows=True) if row_counts else ():
        found |= _too_few(odd, table.marginal, k)
    return found


def _odd_people(layer: Layer, entries: Contributions, *, are_rows: bool) -> Iterator[Integers]:
    """For each way to differ from most of a cell's people: how many in each cell do.

    One is to have no multiple of the usual amount, or of the step of a tariff. With a count of the rows beside a sum,
    it is enough to have another amount.
    """
    cells, own, people = _amounts_by_cell(layer, entries), pl.col("amount"), pl.col("people")
    usual = own.filter(2 * people.cum_sum() > people.sum()).first()
    cents = cells.group_by((own * 100).round().clip(-(2**53), 2**53).cast(pl.Int64, strict=False)).agg(people.sum())
    step = np.gcd.reduce(cents.filter(people > _COMMON * people.sum())["amount"].drop_nulls().to_numpy()) / 100
    remainders = [(own - unit * (own / unit).round()).fill_nan(own) for unit in (usual, pl.lit(float(step)))]
    for left in remainders + [own - usual] * (not are_rows):
        differing = (people * ((left.abs() > PRECISION * own.abs()) | own.is_nan())).sum()
        odd = cells.group_by("cell").agg(odd=differing * (2 * differing < people.sum()))
        yield np.bincount(odd["cell"], odd["odd"], layer.table.size).astype(np.int64)


def _amounts_by_cell(layer: Layer, entries: Contributions) -> pl.DataFrame:
    """Each `amount` that a `cell` has, in rising order, with the number of its `people` who have it."""
    _, first, person = np.unique(entries.person, return_index=True, return_inverse=True)
    own = csr_array((entries.amount + 1j, (entries.atom, person)), (len(layer.counted), len(first)))
    sums = (layer.table.sums(layer.eligible) @ own).tocoo()
    people = entries.people[first][sums.col].astype(np.int64)
    return pl.DataFrame({"cell": sums.row, "amount": sums.data.real, "people": people}).sort("cell", "amount")


def _too_few(odd: Integers, marginal: Integers, k: int) -> Flags:
    """The groups with under k odd people. Where those have under k together, their total would tell: so one more."""
    found = (odd > 0) & (odd < k)
    for place in np.flatnonzero((together := np.bincount(marginal, odd * found)) * (together < k)):
        others = np.flatnonzero((marginal == place) & (odd >= k))
        found[others[np.argsort(odd[others], kind="stable")[:1]]] = True
    return found
