"""What is left when cells of one table are subtracted from the cell of another that they nearly make up."""

from collections.abc import Sequence
from itertools import pairwise, permutations
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array, diags_array, eye_array, vstack

from discreet.model.arrays import Flags, Integers
from discreet.model.progress import tick
from discreet.tabulation.layout import Layer
from discreet.tabulation.options import CellRules
from discreet.tabulation.rules import Contributors, Targets, as_unions, is_dominated, is_few
from discreet.tabulation.sensitive import telling_groups


class CellSums(NamedTuple):
    sums: csr_array
    marginal: Integers
    people: Integers
    released: Flags
    """The cells that an earlier table showed."""
    has_group_rates: bool = False


class Differences(NamedTuple):
    sums: csr_array
    cell: Integers
    """The cell that each was subtracted from."""
    marginal: Integers
    """The other table's marginal that was subtracted."""
    is_released: Flags
    """Whether an earlier table showed all that was subtracted."""
    parts: csr_array
    """The other table's cells that were."""


class Subtractions(NamedTuple):
    """Of cells that nearly make up each other. Cells are numbered table after table, and today's come first."""

    ours: csr_array
    """For each, today's cells on one side."""
    others: csr_array
    kind: Integers
    """Equal for those that add up as their cells do."""

    @property
    def cell(self) -> Integers:
        """The first of `ours`."""
        return np.asarray(self.ours.indices[self.ours.indptr[:-1]])

    def where(self, kept: Flags) -> "Subtractions":
        return Subtractions(self.ours[kept], self.others[kept], self.kind[kept])

    @classmethod
    def joined(cls, parts: Sequence["Subtractions"]) -> "Subtractions":
        ours, others, kinds = zip(*parts, strict=True)
        kind = np.concatenate([each * len(parts) + place for place, each in enumerate(kinds)])
        return cls(vstack(ours, format="csr"), vstack(others, format="csr"), np.unique(kind, return_inverse=True)[1])


def unsafe_differences(
    tables: Sequence[CellSums], layers: Sequence[Layer], people: Contributors, rules: CellRules
) -> tuple[list[Targets], list[Flags], list[Subtractions]]:
    """The differences to protect; for each layer, the cells to hide lest the pattern show where they lie; and all."""
    starts = np.cumsum([0, *(len(each.people) for each in tables)])
    numbered = [eye_array(end - start, starts[-1], k=start, format="csr") for start, end in pairwise(starts)]
    found, taken, near = [], [], [np.zeros(layer.table.size, np.bool_) for layer in layers]
    for one, other in permutations(range(len(tables)), 2):
        if min(one, other) >= len(layers) and tables[one].released.all() and tables[other].released.all():
            continue
        tick()
        left = _differences(tables[one], tables[other], people, rules.k)
        facts = people.facts(left.sums, rules.largest)
        is_unsafe = is_few(facts, rules) | is_dominated(facts, rules)
        found.append(people.targets(left.sums, facts, rules).where(is_unsafe))
        if min(one, other) < len(layers):
            whole, parts = numbered[one][left.cell], left.parts @ numbered[other]
            sides = (
                (whole, parts, left.marginal) if one < len(layers) else (parts, whole, tables[one].marginal[left.cell])
            )
            taken.append(Subtractions(*sides))
        if one < len(layers):
            layer, changed = layers[one], tables[one].people.copy()
            np.minimum.at(changed, left.cell, facts.people)
            together = layer.table.siblings(left.cell[is_unsafe], left.marginal[is_unsafe])
            found.append(Targets.where(*as_unions(together @ left.sums[is_unsafe], people, rules)))
            is_matched = np.isin(np.arange(len(changed)), left.cell)
            is_near = np.isin(np.arange(len(changed)), left.cell[is_unsafe & left.is_released])
            # A reader who applies each part's rate has no need of today's total, and may know it already.
            near[one] |= is_near | (layer.table.with_parts(is_near) & ~is_matched & tables[other].has_group_rates)
            # If only the cell that a newcomer came to were hidden, the pattern would show which it is.
            has_few = np.isin(np.arange(len(changed)), left.cell[is_few(facts, rules) & left.is_released])
            near[one] |= layer.table.with_parts(has_few) & (layer.counts_rows | (is_matched & (changed < rules.k)))
            for dimension in layer.sensitive:
                # A cell that differs by far more people than its group does has no like in the other table.
                group = changed[layer.table.totals_along(dimension)]
                is_compared = (changed <= group) | (is_matched & (changed < group + rules.k))
                for total, telling in telling_groups(layer, dimension, changed * is_compared, rules):
                    near[one] |= telling & is_matched[total]
    return found, near, taken


def _differences(table: CellSums, other: CellSums, people: Contributors, k: int) -> Differences:
    """Each cell, less those of one of the other table's marginals that lie at least half within it.

    That finds a band whose edge moved, a region drawn otherwise, a narrower condition, and those who joined or left.
    Where either side has under k people it is hidden already.
    """
    large = np.flatnonzero(table.people >= k)
    shared = (table.sums[large] @ diags_array(people.people) @ other.sums.T).tocoo()
    within = 2 * shared.data >= (other.sums @ people.people)[shared.col]
    cell, part = large[shared.row[within]], shared.col[within]
    marginals = int(other.marginal.max()) + 1
    pairs, pair = np.unique(cell * marginals + other.marginal[part], return_inverse=True)
    parts = csr_array((np.ones(len(pair)), (pair, part)), shape=(len(pairs), len(other.marginal)))
    kept = parts @ other.people >= k
    cells, marginal = np.divmod(pairs[kept], marginals)
    is_released = parts[kept] @ ~other.released == 0
    return Differences(table.sums[cells] - parts[kept] @ other.sums, cells, marginal, is_released, parts[kept])
