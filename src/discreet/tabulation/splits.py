"""The groups that a reader can split by a sensitive value: with a table's cells, or with differences between cells."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from scipy.sparse import block_diag, csr_array, vstack

from discreet.model.arrays import Integers
from discreet.tabulation.differences import Subtractions
from discreet.tabulation.layout import Layer
from discreet.tabulation.rules import row_hashes


class Splits(NamedTuple):
    """Sums of atoms that each hold those of a group who have some sensitive value. Either may subtract atoms."""

    parts: csr_array
    group: Integers
    groups: csr_array
    base: Integers
    """For each of the `groups`: itself; or if it is a difference, the group that it was taken from."""


class CellSplits(NamedTuple):
    """Those that a reader gets from one layer."""

    splits: Splits
    cell: Integers
    """For each part, the cell that it takes."""
    kind: Integers
    """Parts of one kind add up as their cells do. It is negative where they are the cells themselves."""


class ReleaseCells(NamedTuple):
    """Today's, or those of an earlier release."""

    sums: csr_array
    """By its own atoms."""
    group: Integers
    """Equal for those that differ only in sensitive values."""
    joint: csr_array
    """A row for each of them, with 1 for each joint atom in it."""

    @property
    def has_sensitive_values(self) -> bool:
        return bool(self.group.max(initial=-1) + 1 < len(self.group))

    @property
    def groups(self) -> csr_array:
        return csr_array((np.ones(len(self.group)), (self.group, np.arange(len(self.group)))))


def cell_splits(
    layers: Sequence[Layer], releases: Sequence[ReleaseCells], taken: Subtractions, *, has_flag: bool
) -> Iterator[CellSplits]:
    """For each layer. Today's release comes first. Where a sensitive flag is added up, every cell splits its people."""
    cells = vstack([each.sums @ each.joint for each in releases], format="csr")
    in_group = csr_array(block_diag([each.sums @ each.groups.T > 0 for each in releases], "csr", np.float64))
    members = vstack([each.groups @ each.joint for each in releases], format="csr")
    is_whole = (in_group @ members.sum(axis=1) == cells.sum(axis=1)) & (not has_flag)
    taken = taken.where(~is_whole[taken.cell] & (taken.others @ is_whole == 0))
    start = 0
    for layer in layers:
        size, eligible = layer.table.size, layer.table.sums(layer.eligible) @ releases[0].joint
        totals = [layer.table.totals_along(each) for each in layer.sensitive]
        split = [np.flatnonzero(each != np.arange(size)) for each in totals]
        if layer.has_sensitive_condition or has_flag:
            totals, split = [*totals, np.arange(size)], [*split, np.arange(size)]
        found = [(cell, np.full(len(cell), -1 - place)) for place, cell in enumerate(split)]
        wholes = np.concatenate([np.zeros(0, np.int64), *(t[cell] for t, cell in zip(totals, split, strict=True))])
        wholes, group = np.unique(wholes, return_inverse=True)

        own = taken.where((taken.cell >= start) & (taken.cell < start + size))
        bases = in_group[own.cell]
        left = (own.ours @ in_group > 0).astype(np.float64) - (own.others @ in_group > 0)
        (first, of_left), (first_base, of_base) = _distinct(left), _distinct(bases)
        left = left[first] @ members
        kept = abs(left).sum(axis=1)[of_left] > 0
        found.append((own.cell[kept] - start, own.kind[kept]))
        cell, kind = map(np.concatenate, zip(*found, strict=True))
        before = len(wholes) + len(first_base)
        splits = Splits(
            parts=vstack([cells[cell[kind < 0] + start], (own.ours - own.others)[kept] @ cells], format="csr"),
            group=np.r_[group, before + of_left[kept]],
            groups=vstack([eligible[wholes], bases[first_base] @ members, left], format="csr"),
            base=np.r_[np.arange(before), len(wholes) + of_base[first]],
        )
        yield CellSplits(splits, cell, kind)
        start += size


def _distinct(sums: csr_array) -> tuple[Integers, Integers]:
    """The first of each different row, and each row's place among those."""
    return np.unique(row_hashes(sums), return_index=True, return_inverse=True)[1:]
