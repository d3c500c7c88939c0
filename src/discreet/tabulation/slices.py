"""What is left when a cell is subtracted from another that has other rows, but nearly the same people and amounts.

June's premiums less May's are those of a town's one newcomer, though both months are slices of one table.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array, diags_array, eye_array, vstack

from discreet.model.arrays import Flags, Floats, Integers
from discreet.tabulation.alike_cells import AlikeCells, alike_cells, cell_levels, refuse_work
from discreet.tabulation.differences import CellSums, Subtractions
from discreet.tabulation.fitting.rates import has_many_changes, hides_one, stands_out
from discreet.tabulation.layout import Layer
from discreet.tabulation.options import CellRules
from discreet.tabulation.rules import Contributors, Targets, as_unions, distinct_rows

_AMOUNTS_AT_ONCE = 500_000


class SliceDifferences(NamedTuple):
    targets: list[Targets]
    near: Flags
    """Today's cells to hide, lest the pattern show which sensitive value a newcomer has."""
    unchanged: csr_array
    """Differences that a reader is taken to know, since they hold nobody. So they can cover no other."""
    taken: Subtractions
    """Each of today's cells, less each in which most of its people have the same amounts."""


def slice_differences(
    tables: Sequence[CellSums], layers: Sequence[Layer], of_today: csr_array, people: Contributors, rules: CellRules
) -> SliceDifferences:
    """Today's `tables` come first, one for each layer. Counts are compared only if they tell of a sensitive column."""
    starts = np.cumsum([0, *(layer.table.size for layer in layers)])
    each_cell = eye_array(count := sum(len(each.people) for each in tables), format="csr")
    taken = Subtractions(each_cell[:0], each_cell[:0], starts[:0])
    nothing = SliceDifferences([], np.zeros(starts[-1], np.bool_), tables[0].sums[:0], taken)
    is_telling = any(layer.is_telling for layer in layers)
    if (layers[0].counts_rows and not is_telling) or (people.only_here == people.people).all():
        return nothing
    # Last come the groups that a sensitive condition picks from. Nobody is sent those.
    whole = [each.table.sums(each.eligible) @ of_today for each in layers if each.has_sensitive_condition]
    cells = vstack([*(each.sums for each in tables), *whole], format="csr")
    released = np.pad(np.concatenate([each.released for each in tables]), (0, cells.shape[0] - count))
    size = people.facts(cells, 1).people
    among = np.union1d(distinct_rows(cells[:count]), np.r_[: starts[-1], count : len(size)])
    listed = csr_array(cells @ people.listed[:, np.random.default_rng(0).permutation(people.listed.shape[1])])
    pairs = alike_cells(cells, listed.sorted_indices().real, among)
    # An earlier cell whose amounts have all changed stands here once more, brought up to date.
    is_current = 2 * (cells @ (people.people * of_today.sum(axis=0))) >= cells @ people.people
    pairs = pairs.where((is_current[pairs.one] & is_current[pairs.other]) | (pairs.rates.rounding == 0))
    levels = cell_levels(pairs, len(size))
    one, other, _ = pairs = pairs.where(~(released[pairs.one] & released[pairs.other]))
    if not (np.minimum(size[one], size[other]) >= rules.k).any():
        return nothing
    refuse_work(size[one].sum())
    same = pairs.where((pairs.rates.rounding == 0) & (one < starts[-1]) & (other < count))
    taken = Subtractions(each_cell[same.one], each_cell[same.other], same.other - same.one)
    rate, each_pair = levels[one] / levels[other], eye_array(len(one), format="csr")
    sums, most = csr_array(cells[one] - diags_array(rate) @ cells[other]), np.maximum(size[one], size[other])
    netted = _netted(pairs, listed, sums, most, people, rules, is_telling=is_telling)
    targets, is_unsafe = as_unions(each_pair, netted, rules)
    changed = netted.facts(each_pair, 1)
    is_alike = _is_alike(changed.people, most, rules)
    is_unsafe &= is_alike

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
    place, total = _totals_of(cells[parts], cells[: len(near)])
    near[total[size[total] < largest[parts[place]] + rules.k]] = True

    is_unsafe &= other < count
    if not (is_unsafe.any() or near.any()):
        return nothing._replace(taken=taken)
    unsafe = np.flatnonzero(is_unsafe)
    marginal = np.concatenate([each.marginal * len(tables) + place for place, each in enumerate(tables)])
    over_periods, cell, total = _summed_over_periods(
        one[unsafe], other[unsafe], rate[unsafe], cells[:count], size, marginal
    )
    differences = vstack([each_pair[unsafe], over_periods @ each_pair[unsafe]], format="csr")
    cell, other_cell = np.r_[one[unsafe], cell], np.r_[other[unsafe], total]
    found = [targets.where(is_unsafe), Targets.where(*as_unions(differences[len(unsafe) :], netted, rules))]
    for layer, start in zip(layers, starts, strict=False):
        own = np.flatnonzero((cell >= start) & (cell < start + layer.table.size))
        together = layer.table.siblings(cell[own] - start, other_cell[own] - cell[own]) @ differences[own]
        found.append(Targets.where(*as_unions(together, netted, rules)))
    is_known = (changed.people == 0) & (other < count) & (abs(sums) @ (near @ cells[: len(near)]) == 0)
    first = np.flatnonzero(is_known)[np.unique(other[is_known], return_index=True)[1]]  # the rest follow from these
    return SliceDifferences([each._replace(sums=each.sums @ sums) for each in found], near, sums[first], taken)


def _is_alike(changed: Integers, people: Integers, rules: CellRules) -> Flags:
    return 2 * changed <= people + rules.k


def _netted(
    pairs: AlikeCells,
    listed: csr_array,
    sums: csr_array,
    most: Integers,
    people: Contributors,
    rules: CellRules,
    *,
    is_telling: bool,
) -> Contributors:
    """With the pairs' `sums` for atoms. Each holds only those who came or went, or whose amounts do not cancel."""
    others, sizes, changes = (sums != 0) @ people.other_people, abs(sums) @ people.other_size, []
    for lot in np.array_split(np.arange(len(most)), 1 + most.sum() // _AMOUNTS_AT_ONCE):
        unlisted = replace(people, other_people=others[lot], other_size=sizes[lot])
        changes.append(_changes(pairs.where(lot), listed, most[lot], unlisted, rules, is_telling=is_telling))
    return replace(people, listed=vstack(changes, format="csr"), other_people=others, other_size=sizes)


def _changes(
    pairs: AlikeCells, listed: csr_array, most: Integers, people: Contributors, rules: CellRules, *, is_telling: bool
) -> csr_array:
    """By pair and person, as `Contributors` lists them.

    Amounts that have only drifted cancel too, unless the few who have are the secret, or the drift of many hides one
    amount. It is not relied on to hide a sensitive value, since the cells of a line would differ in that.
    """
    one, other = listed[pairs.one], listed[pairs.other]
    moved, both = (one.imag > 0) != (other.imag > 0), (one.real + 1j * other.real).tocoo()
    may_differ = (both.data.real != both.data.imag) | (pairs.rates.rounding > 0)[both.row]
    pair, person, amounts = both.row[may_differ], both.col[may_differ], both.data[may_differ]
    new, old, rates, count = amounts.real, amounts.imag, pairs.rates.where(pair), len(most)
    left = (new - rates.expected(old)) * ~rates.is_exact(new, old)

    def of(kept: Flags) -> csr_array:
        net = csr_array((left[kept], (pair[kept], person[kept])), both.shape)
        return csr_array(net + 1j * ((net != 0) + moved))

    kept = left != 0
    may_drift = (new * old != 0) & ~has_many_changes(new, rates.expected(old), pair, person, rules.k)
    for each in () if people.is_count else rates.with_each_slack():
        if (has_drifted := kept & each.is_near(new, old)).any():
            has_drifted |= kept & may_drift & ~stands_out(left, left * has_drifted, pair)
            is_alike = _is_alike(np.bincount(pair[kept], minlength=count), most, rules)
            netted = replace(people, listed=of(kept & is_alike[pair]))
            stays = is_alike & as_unions(eye_array(count, format="csr"), netted, rules)[1]
            if not is_telling:
                variance, largest = np.zeros((2, count))
                np.add.at(variance, pair, left**2 * has_drifted)
                np.maximum.at(largest, pair, abs(left) * kept)
                stays |= hides_one(variance, people.typical, largest, rules.p_percent)
            kept &= stays[pair] | ~has_drifted
    return of(kept)


def _summed_over_periods(
    one: Integers, other: Integers, rate: Floats, cells: csr_array, size: Integers, marginal: Integers
) -> tuple[csr_array, Integers, Integers]:
    """Sums of the pairs' differences, each with its cell and its total: the quarter's, less three times January's.

    Each adds up the differences between one cell and those parts of one total that are paired with it.
    """
    cell, part, weight = np.r_[other, one], np.r_[one, other], np.r_[np.ones(len(one)), -1 / rate]
    place, total = _totals_of(cells[part], cells)
    is_of_line = size[total] <= 2 * size[cell[place]]
    place, total = place[is_of_line], total[is_of_line]
    keys = np.c_[cell[place], total, marginal[part[place]]]
    keys, group, count = np.unique(keys, axis=0, return_inverse=True, return_counts=True)
    sums = csr_array((weight[place], (group, place % max(len(one), 1))), shape=(len(keys), len(one)))
    return sums[count > 1], keys[count > 1, 0], keys[count > 1, 1]


def _totals_of(parts: csr_array, cells: csr_array) -> tuple[Integers, Integers]:
    """Each place among the `parts`, with each of the `cells` that holds all of that part's atoms."""
    within = (parts @ cells.T).tocoo()
    is_total = within.data == parts.sum(axis=1)[within.row]
    return within.row[is_total], within.col[is_total]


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
