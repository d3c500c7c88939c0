"""Today's cells of one measure and earlier ones, which a reader can add and subtract, and what must stay unknown."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy.sparse import block_diag, csr_array, eye_array, vstack

from discreet.model.arrays import Flags, Floats, Integers
from discreet.tabulation.differences import CellSums, Subtractions, unsafe_differences
from discreet.tabulation.earlier import Extract, Published, joint_atoms
from discreet.tabulation.layout import Layer, by_table
from discreet.tabulation.odd_people import PersonAmounts
from discreet.tabulation.options import CellRules
from discreet.tabulation.remainders import telling_remainders
from discreet.tabulation.rules import (
    Contributors,
    Targets,
    as_unions,
    is_dominated,
    is_few,
    is_uniform,
    owners,
    row_hashes,
    secret_margins,
    unsafe_atoms,
)
from discreet.tabulation.sensitive import shared_values, telling_condition
from discreet.tabulation.slices import slice_differences
from discreet.tabulation.splits import ReleaseCells

REASONS = FEW, DOMINATED, SHARED, DIFFERENCED = "few people", "dominated", "shared value", "near another table"


@dataclass(frozen=True, repr=False, eq=False)
class SuppressionProblem:
    """Its atoms are today's, cut further by where their rows stood in earlier releases."""

    cells: csr_array
    """Today's, layer after layer."""
    of_today: csr_array
    """A row for each of today's atoms, with 1 for each of its parts."""
    earlier: csr_array
    """The differences between slices that hold nobody, and then the cells of earlier releases."""
    earlier_shown: Flags
    estimated: int
    """So many of the first `earlier` sums are differences between slices that rest on an estimate of a rate."""
    groups: csr_array
    """Sums over all sensitive values, which are the sizes of groups. None if the cells tell no sensitive count."""
    may_be_empty: csr_array
    """The cells, today's and earlier, that would be hidden even if they were empty."""
    k: int
    contributors: Contributors
    can_rise: Flags
    """False for an atom that the reader knows to be empty."""
    reasons: dict[str, Flags]
    """For each of `REASONS`, today's cells that it makes unsafe."""
    own: Targets
    """One for each of today's unsafe cells."""
    unions: Targets
    """Sums of those that share a total and are still unsafe together. Each is a sum of cells, and not of atoms."""
    targets: Targets
    """Both of those, differences between tables, unsafe atoms, and the unsafe cells of earlier releases."""
    margins: Floats
    """A row to add to the targets' `up`, and one to add to their `down`."""
    owner: Integers
    is_alone: Flags
    """For each target: whether its owner is the only person in it, and so knows it."""

    evident_amount: float
    """So much of any atom is plain to everybody: 1, if each is a cell of a table of counts."""

    def by_reader(self) -> list[Self]:
        """The problem of each reader, from the one who knows least to the one who knows most.

        Only some have the estimates, lest one excuse a disclosure as known already. Some know the size of every group.
        """
        exact = slice(self.estimated, None)
        readers = [replace(self, earlier=self.earlier[exact], earlier_shown=self.earlier_shown[exact], estimated=0)]
        readers += [self] * bool(self.estimated)
        for each in readers[:] if (count := self.groups.shape[0]) else ():
            shown = np.r_[each.earlier_shown, np.ones(count, np.bool_)]
            readers.append(
                replace(each, earlier=vstack([each.earlier, self.groups], format="csr"), earlier_shown=shown)
            )
        return readers

    def least(self, cells: csr_array) -> Floats:
        """What a reader can tell that each of these holds at least, from its being hidden."""
        is_exempt = np.isin(row_hashes(cells), row_hashes(self.may_be_empty))
        return np.where(is_exempt, 0.0, float(self.contributors.is_count))

    @property
    def unsafe(self) -> Flags:
        return np.asarray(np.any(list(self.reasons.values()), axis=0))

    @property
    def size(self) -> Floats:
        return np.asarray(self.cells @ self.contributors.size)

    @property
    def largest_over_typical(self) -> float:
        """The largest contribution to an atom, over the median of the cells that are not empty."""
        size = self.size[self.size > 0]
        return float(abs(self.contributors.listed.real).max() / np.median(size)) if len(size) else 0.0


def state_problem(
    layers: Sequence[Layer],
    today: Extract,
    earlier: Sequence[Published],
    amounts: Sequence[PersonAmounts],
    rules: CellRules,
    *,
    is_sensitive: bool,
) -> SuppressionProblem:
    """Those who differ in `amounts` keep their sensitive values. `is_sensitive` says whether today's amounts are."""
    own_sums = [layer.table.sums(layer.counted) for layer in layers]
    entries, (of_today, *of_earlier) = joint_atoms(today, own_sums[0].shape[1], earlier)
    people = Contributors.of(entries, of_today.shape[1], rules.largest, is_count=not today.measure)
    sums = [each @ of_today for each in own_sums]
    old = [each.sums @ parts for each, parts in zip(earlier, of_earlier, strict=True)]
    facts = [people.facts(each, rules.largest) for each in sums]
    tables = [
        CellSums(s, layer.table.marginal, f.people, np.zeros(len(f.people), np.bool_))
        for s, layer, f in zip(sums, layers, facts, strict=True)
    ]
    tables += [
        CellSums(s, each.marginal, people.facts(s, rules.largest).people, each.shown, each.has_group_rates)
        for s, each in zip(old, earlier, strict=True)
    ]
    found, near, taken = unsafe_differences(tables, layers, people, rules)
    slices = slice_differences(tables, layers, of_today, people, rules)
    found += slices.targets
    releases = [ReleaseCells(vstack(own_sums, format="csr"), today.group, of_today)]
    releases += [ReleaseCells(each.sums, each.group, parts) for each, parts in zip(earlier, of_earlier, strict=True)]
    is_near, subtractions = np.concatenate(near) | slices.near, Subtractions.joined([*taken, slices.taken])
    for each in amounts:
        known_amounts = each._replace(entries=entries) if each.entries is today.entries else each
        telling, differences = telling_remainders(layers, releases, subtractions, known_amounts, rules.k)
        is_near |= telling
        up = np.full(differences.shape[0], people.least_doubt(rules))
        found.append(Targets(differences, up, 0 * up, np.zeros(len(up), np.bool_)))
    near = by_table(is_near, [layer.table for layer in layers])

    reasons, own, unions = [], [], []
    for index, (layer, cells, known) in enumerate(zip(layers, sums, facts, strict=True)):
        targets = people.targets(cells, known, rules)
        shared = shared_values(layer, known, targets, people, rules)
        if layer.has_sensitive_condition:
            rest = layer.table.sums(layer.eligible & ~layer.counted) @ of_today
            shared |= telling_condition(layer, cells, rest, targets, people, rules)
        if is_sensitive:
            is_usual = 2 * entries.people[entries.amount == 0].sum() > entries.people.sum()
            shared |= is_uniform(known) & ~(is_usual & (known.size == 0))
        direct = is_few(known, rules), is_dominated(known, rules), shared
        # A cell that is only near another has no secret but the difference. Somebody must seem able to have come to it.
        is_only_near = ~np.any(direct, axis=0)
        targets.down[is_only_near], targets.up[is_only_near] = 0, people.least_doubt(rules)
        reasons.append([*direct, near[index]])
        own.append(targets.where(np.any(reasons[-1], axis=0)))
        small = np.flatnonzero(direct[0] | direct[1])
        together = layer.table.siblings(small, 0 * small) @ eye_array(layer.table.size, format="csr")[small]
        united, is_unsafe = as_unions(together @ cells, people, rules)
        unions.append(united._replace(sums=together).where(is_unsafe))

    cells, today_targets = vstack(sums, format="csr"), Targets.joined(own)
    parts, *margins = zip(*unions, strict=True)
    of_cells = Targets(csr_array(block_diag(parts, format="csr")), *map(np.concatenate, margins))
    kept = [each.targets._replace(sums=each.targets.sums @ p) for each, p in zip(earlier, of_earlier, strict=True)]
    targets = Targets.distinct([today_targets, of_cells._replace(sums=of_cells.sums @ cells), *found, *kept])
    targets = targets.where(np.diff(targets.sums.indptr) > 0)
    protected = people.facts(targets.sums, rules.largest)
    owner, is_alone = owners(protected, rules), protected.people == 1
    if len(layers) > 1 or earlier:
        atoms, whose = unsafe_atoms(people, targets, rules)
        targets = Targets.joined([targets, atoms])
        owner, is_alone = np.r_[owner, whose], np.pad(is_alone, (0, len(whose)))
    by_reason = dict(zip(REASONS, map(np.concatenate, zip(*reasons, strict=True)), strict=True))
    groups = [
        release.groups @ release.joint
        for release in releases
        if any(each.counts_rows and each.is_telling for each in layers) and release.has_sensitive_values
    ]
    unmarked = [cells[by_reason[SHARED]], *(s[each.may_be_empty] for s, each in zip(old, earlier, strict=True))]
    # The reader is taken to know where nobody came, but for the cells that are hidden to keep that from them.
    was_empty = (of_today @ people.people == 0) @ of_today > 0
    could_be_new = np.concatenate(near) @ cells > 0
    return SuppressionProblem(
        cells=cells,
        of_today=of_today,
        earlier=vstack([slices.unchanged, *old], format="csr"),
        earlier_shown=np.concatenate([np.ones(slices.unchanged.shape[0], np.bool_), *(each.shown for each in earlier)]),
        estimated=slices.unchanged.shape[0] * bool((abs(slices.unchanged.data) != 1).any()),
        groups=vstack([cells[:0], *groups], format="csr"),
        may_be_empty=vstack(unmarked, format="csr"),
        k=rules.k,
        contributors=people,
        can_rise=(people.people > 0) | was_empty | could_be_new | (of_today.sum(axis=0) == 0),
        reasons=by_reason,
        own=today_targets,
        unions=of_cells,
        targets=targets,
        margins=secret_margins(targets, people, rules),
        owner=owner,
        is_alone=is_alone,
        evident_amount=float(people.is_count and len(layers) == 1 and not earlier),
    )
