"""Cells that would tell a sensitive value of the few who differ from the rest of their group.

Where most members have twelve months each, a diagnosis's total over twelve leaves the months of those who have fewer.
Where most have no reserve, the one diagnosis that has any is that of the one who does. The same goes for the
difference of two cells, such as all members less those under 65.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array, vstack
from scipy.special import gammaln

from discreet.model.arrays import Flags, Floats, Integers, turns
from discreet.tabulation.differences import Subtractions
from discreet.tabulation.layout import CrossTable, Layer
from discreet.tabulation.odd_people import OddPeople, PersonAmounts, odd_people
from discreet.tabulation.rules import row_hashes
from discreet.tabulation.splits import ReleaseCells, cell_splits


def telling_remainders(
    layers: Sequence[Layer], releases: Sequence[ReleaseCells], taken: Subtractions, amounts: PersonAmounts, k: int
) -> tuple[Flags, csr_array]:
    """The cells to hide, and the differences that must then stay unknown."""
    joint, entries = releases[0].joint, amounts.entries
    if has_flag := amounts.has_flag is not None:
        # These rows are by today's atoms, and say nothing of an earlier release's.
        amounts = amounts._replace(entries=entries._replace(atom=joint.indices[joint.indptr[entries.atom]]))
        taken = taken.where(taken.others[:, releases[0].sums.shape[0] :].sum(axis=1) == 0)
    of_layers = cell_splits(layers, releases, taken, has_flag=has_flag)
    found, differences = [], [joint[:0]]
    for layer, (splits, cell, kind) in zip(layers, of_layers, strict=True):
        found.append(hidden := np.zeros(layer.table.size, np.bool_))
        if not (ways := list(odd_people(amounts, splits)) if len(cell) else []):
            continue
        is_unsafe = np.any([_is_unsafe(each, k) for each in ways], axis=0)
        # One side of a difference is enough.
        is_unsafe &= (kind < 0) | ~np.isin(row_hashes(-splits.parts), row_hashes(vstack(differences, format="csr")))
        hidden[cell[is_unsafe]] = True
        differences.append(splits.parts[is_unsafe & (kind >= 0)])
        lines, before = list(_lines(layer.table, cell, kind, splits.group)), 0
        while before < (before := hidden.sum()):
            for line in lines:
                for odd in ways:
                    hidden[cell[_cover(line, odd, hidden, k)]] = True
    return np.concatenate(found), vstack(differences, format="csr")


def _is_unsafe(odd: OddPeople, k: int) -> Flags:
    return ((odd.of_group > 0) & (odd.of_group < k)) | odd.are_named(k)


class _Lines(NamedTuple):
    """Along one dimension. Each field has an entry for each part."""

    line: Integers
    cell: Integers
    total: Integers
    """The cell that its line adds up to."""
    of_group: Integers
    """How many parts in its line are of its group."""

    def sums(self, values: Floats | Flags) -> Floats:
        return np.asarray(np.bincount(self.line, values)[self.line], np.float64)


def _lines(table: CrossTable, cell: Integers, kind: Integers, group: Integers) -> Iterator[_Lines]:
    for axis in range(len(table.shape)):
        total = table.parents_along(axis)[cell]
        line = np.unique((kind * table.size + total) * 2 + (total == cell), return_inverse=True)[1]
        _, shared, count = np.unique(line * (group.max() + 1) + group, return_inverse=True, return_counts=True)
        yield _Lines(line, cell, total, count[shared])


def _cover(lines: _Lines, odd: OddPeople, hidden: Flags, k: int) -> Integers:
    """One more part of each line that would tell, by the sum of its hidden parts or by all its shown ones together."""
    is_hidden, is_split = hidden[lines.cell], lines.of_group > 1
    count = lines.sums(is_hidden)
    # A group counts once, and a reader who knows its amounts has its total even if that is hidden.
    share = np.where(is_split, 1 / count.clip(1), 1) * is_hidden
    of_groups, of_parts = (
        (lines.sums(each * share) for each in odd[:3]),
        (lines.sums(each * is_hidden) for each in odd[3:]),
    )
    union = OddPeople(next(of_groups).round(), *of_groups, *of_parts)
    has_total = ~hidden[lines.total] | (is_split & (lines.sums(odd.of_part) > 0))
    tells = has_total & _is_unsafe(union, k)
    tells |= is_split & (_log_splits(lines, odd, is_hidden) < np.log(k))
    tells |= is_split & (count == 1) & (union.of_part > 0)
    free = np.flatnonzero(tells & ~is_hidden & (odd.of_group > 0) & (lines.total != lines.cell))
    cost = (odd.of_part * is_split, odd.of_group, odd.of_part == 0, lines.line)  # so all lines choose the same group
    free = free[np.lexsort([each[free] for each in cost])]
    return np.asarray(free[turns(lines.line[free]) == 0])


def _log_splits(lines: _Lines, odd: OddPeople, is_hidden: Flags) -> Floats:
    """Of the number of ways to deal a group's odd people among several shown parts, so that each has its sum."""
    is_shown = ~is_hidden & (odd.of_part > 0)
    rest, count = (odd.of_group - lines.sums(odd.of_part * is_shown)).clip(0), lines.sums(is_shown)
    ways = gammaln(odd.of_group + 1) - gammaln(rest + 1) - lines.sums(gammaln(odd.of_part + 1) * is_shown)
    sums = lines.sums(odd.log_sums() * is_shown) * (1 - (rest == 0) / count.clip(1))  # the last follows from the others
    return np.where(count > 1 + (rest == 0), ways - sums, np.inf)
