"""What is left when a cell is subtracted from another that has other rows, but nearly the same people and amounts.

June's premiums less May's are those of a town's one newcomer, though both months are slices of one table.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import polars as pl
from scipy.sparse import coo_array, csr_array, diags_array, eye_array, triu, vstack

from discreet.history.contents import combined
from discreet.model.arrays import Flags, Floats, Integers
from discreet.model.errors import InputError
from discreet.tables.differences import PRECISION
from discreet.tabulation.differences import CellSums
from discreet.tabulation.layout import Layer
from discreet.tabulation.options import CellRules
from discreet.tabulation.relations import rounding_of
from discreet.tabulation.rules import Contributors, Targets, as_unions, distinct_rows

_MOST_COMPARED = 1_000_000_000
"""Amounts, over all pairs of slices."""
_SAME_RATE, _FEWEST_FOR_A_RATE = 2e-4, 3


class SliceDifferences(NamedTuple):
    targets: list[Targets]
    near: Flags
    """Today's cells to hide, lest the pattern show which sensitive value a newcomer has."""
    unchanged: csr_array
    """Differences that a reader is taken to know, since they hold nobody. So they can cover no other."""


def slice_differences(
    tables: Sequence[CellSums], layers: Sequence[Layer], of_today: csr_array, people: Contributors, rules: CellRules
) -> SliceDifferences:
    """Today's `tables` come first, one for each layer. Counts are compared only if they tell of a sensitive column."""
    starts = np.cumsum([0, *(layer.table.size for layer in layers)])
    nothing = SliceDifferences([], np.zeros(starts[-1], np.bool_), tables[0].sums[:0])
    is_telling = any(layer.sensitive or layer.has_sensitive_condition for layer in layers)
    if (layers[0].counts_rows and not is_telling) or (people.only_here == people.people).all():
        return nothing
    amounts, rates = people.listed.real, np.ones(len(people.size))
    error = 2 * rounding_of(amounts.data)[0]
    rates += 0 if people.is_count else (_rates(of_today @ amounts, error) - 1) @ of_today
    error *= (rates != 1).any()
    if not (shared := _shared_amounts(_without_rates(amounts, rates, error))).nnz:
        return nothing
    # Last come the groups that a sensitive condition picks from. Nobody is sent those.
    whole = [each.table.sums(each.eligible) @ of_today for each in layers if each.has_sensitive_condition]
    cells, count = vstack([*(each.sums for each in tables), *whole], format="csr"), sum(len(t.people) for t in tables)
    released = np.pad(np.concatenate([each.released for each in tables]), (0, cells.shape[0] - count))
    size = people.facts(cells, 1).people
    among = np.union1d(distinct_rows(cells[:count]), np.r_[: starts[-1], count : len(size)])
    one, other = _alike(cells, shared, among)
    one, other = (each[~(released[one] & released[other])] for each in (one, other))
    if not (np.minimum(size[one], size[other]) >= rules.k).any():
        return nothing
    _refuse_work(size[one].sum())
    rates = _cell_rates(cells, rates, people)
    rate, each_pair = rates[one] / rates[other], eye_array(len(one), format="csr")
    sums = csr_array(cells[one] - diags_array(rate) @ cells[other])
    netted = _netted(sums, people, rate, error)
    targets, is_unsafe = as_unions(each_pair, netted, rules)
    changed = netted.facts(each_pair, 1)
    is_alike = 2 * changed.people <= np.maximum(size[one], size[other]) + rules.k
    is_unsafe &= is_alike & (changed.size > 0)

    near = nothing.near.copy()
    by_pair = csr_array((changed.people * is_alike, (one, other)), shape=(len(size), len(size)))
    for group in _groups(layers, starts, count, len(size)):
        of_group = by_pair[group[one], group[other]]
        is_shared = (group[one] != one) & (of_group > 0) & np.isin(of_group - changed.people, (0, 1))
        telling = np.r_[one[is_unsafe], group[one[is_shared]]]
        near |= (np.isin(group, telling) & (group != np.arange(len(group))))[: len(near)]
    # A total over two slices is odd where the newcomer is.
    largest = size.copy()
    np.maximum.at(largest, one[is_alike], size[other[is_alike]])
    parts = np.flatnonzero(near)
    within = (cells[: len(near)] @ cells[parts].T).tocoo()
    is_total = within.data == cells[parts].sum(axis=1)[within.col]
    near[within.row[is_total & (size[within.row] < largest[parts[within.col]] + rules.k)]] = True

    is_unsafe &= other < count
    if not (is_unsafe.any() or near.any()):
        return nothing
    found = [targets.where(is_unsafe)]
    for layer, start in zip(layers, starts, strict=False):
        own = np.flatnonzero(is_unsafe & (one >= start) & (one < start + layer.table.size))
        together = layer.table.siblings(one[own] - start, other[own] - one[own]) @ each_pair[own]
        found.append(Targets.where(*as_unions(together, netted, rules)))
    is_known = (changed.size == 0) & (other < count) & (abs(sums) @ (near @ cells[: len(near)]) == 0)
    first = np.flatnonzero(is_known)[np.unique(other[is_known], return_index=True)[1]]  # the rest follow from these
    return SliceDifferences([each._replace(sums=each.sums @ sums) for each in found], near, sums[first])


def _in_turn(amounts: csr_array) -> tuple[coo_array, Integers]:
    """The amounts that are not 0, person after person; and the places of those that are not a person's first."""
    listed = amounts.tocsc().tocoo()
    listed.eliminate_zeros()
    return listed, np.flatnonzero(np.diff(listed.col) == 0) + 1


def _rates(amounts: csr_array, error: float) -> Floats:
    """What each atom multiplies most of its people's amounts by, as a longer month or indexing does.

    An amount is compared with its person's last before it. Rates that differ only by rounding are made the same.
    """
    (listed, later), rates, rate = _in_turn(amounts), np.ones(amounts.shape[0]), pl.col("new") / pl.col("old")
    atom, amount = listed.row, listed.data
    fits = (pl.col("new") - rate.median() * pl.col("old")).abs() <= error + _SAME_RATE * pl.col("new").abs()
    steps = pl.DataFrame({"to": atom[later], "from": atom[later - 1], "new": amount[later], "old": amount[later - 1]})
    steps = steps.group_by("to", "from").agg(rate=rate.median(), fits=fits.sum(), of=pl.len())
    steps = steps.filter(pl.col("fits") > (pl.col("of") / 2).clip(_FEWEST_FOR_A_RATE), pl.col("rate") > 0)
    for to, source, step, *_ in steps.sort("to", "fits", "from").iter_rows():
        rates[to] = rates[source] * (step if abs(step - 1) > _SAME_RATE else 1)
    level = (pl.col("rate").log().diff() > _SAME_RATE).fill_null(False).cum_sum()
    levels = pl.DataFrame({"rate": np.sort(rates)}).select(pl.col("rate").median().over(level))
    rates[np.argsort(rates)] = levels.to_series().to_numpy()
    return rates


def _without_rates(amounts: csr_array, rates: Floats, error: float) -> coo_array:
    """Those of a person that then differ only by rounding are made the same."""
    listed, later = _in_turn(amounts)
    plain, start = listed.data / rates[listed.row], np.arange(listed.nnz)
    start[later[abs(plain[later] - plain[later - 1]) <= (error and error + _SAME_RATE * abs(plain[later]))]] = 0
    return coo_array((plain[np.maximum.accumulate(start)], listed.coords), listed.shape)


def _cell_rates(cells: csr_array, rates: Floats, people: Contributors) -> Floats:
    """The rate of most of each cell's people."""
    levels, level = np.unique(rates, return_inverse=True)
    by_level = cells @ csr_array((people.people, (np.arange(len(level)), level)))
    return np.asarray(levels[by_level.argmax(axis=1)] if len(levels) > 1 else levels.repeat(cells.shape[0]))


def _shared_amounts(listed: coo_array) -> csr_array:
    """For each two atoms: how many people have the same amount in both. On the diagonal, how many have an amount.

    Atoms that share under half of theirs count as sharing none, and the result is empty if all do.
    """
    atom, person, amount = listed.row, listed.col, listed.data
    keys = combined(each.astype(np.uint64) for each in (amount.astype(np.float32).view(np.uint32), person))
    _, key, atoms = np.unique(keys, return_inverse=True, return_counts=True)
    _refuse_work((atoms**2).sum())
    is_repeated, size = atoms[key] > 1, np.bincount(atom, minlength=listed.shape[0])
    held = csr_array((np.ones(is_repeated.sum()), (atom[is_repeated], key[is_repeated])), (len(size), len(atoms)))
    both = (held @ held.T).tocoo()
    kept = (both.row != both.col) & (2 * both.data >= np.maximum(size[both.row], size[both.col]))
    shared = csr_array((both.data[kept], (both.row[kept], both.col[kept])), both.shape)
    return csr_array(shared + diags_array(size * 1.0)) if kept.any() else shared


def _alike(cells: csr_array, shared: csr_array, among: Integers) -> tuple[Integers, Integers]:
    """Pairs of cells that have no atom in common, but half of their amounts. The lower number comes first."""
    cells, own = cells[among], shared.diagonal()
    both, size = triu(cells @ (shared - diags_array(own)) @ cells.T, 1).tocoo(), cells @ own
    one, other = (each[2 * both.data >= np.maximum(size[both.row], size[both.col])] for each in (both.row, both.col))
    is_apart = (cells[one] * cells[other]).sum(axis=1) == 0
    return among[one[is_apart]], among[other[is_apart]]


def _netted(sums: csr_array, people: Contributors, rate: Floats, error: float) -> Contributors:
    """With the `sums` for atoms. Each holds only those whose amounts in it do not cancel, but for rounding."""
    amounts = people.listed.real
    net = csr_array(sums @ amounts)
    largest, rate = abs(amounts).max(axis=0).toarray().ravel()[net.indices], rate.repeat(np.diff(net.indptr))
    rounding = error * np.maximum(abs(rate), 1) + _SAME_RATE * largest if error else 0
    net.data *= np.abs(net.data) > PRECISION * largest + rounding
    net.eliminate_zeros()
    others = {"other_people": (sums != 0) @ people.other_people, "other_size": abs(sums) @ people.other_size}
    return replace(people, listed=net + 1j * (net != 0), **others)


def _groups(layers: Sequence[Layer], starts: Integers, first_whole: int, count: int) -> Iterator[Integers]:
    """For each way to leave out a sensitive column or condition: the cell that each cell then becomes."""
    for turn in range(max(len(layer.sensitive) for layer in layers) + 1):
        group, whole = np.arange(count), first_whole
        for layer, start in zip(layers, starts, strict=False):
            own = slice(start, start + layer.table.size)
            if turn < len(layer.sensitive):
                group[own] = start + layer.table.totals_along(layer.sensitive[turn])
            elif layer.has_sensitive_condition:
                group[own] += whole - start
            whole += layer.table.size * layer.has_sensitive_condition
        yield group


def _refuse_work(compared: int) -> None:
    if compared > _MOST_COMPARED:
        raise InputError(
            "People have the same amounts in so many cells that the differences between those cannot be protected.",
            "Tabulate by fewer periods, or ask for each period as a release of its own.",
        )
