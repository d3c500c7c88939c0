"""Today's cells of one measure and earlier ones, which a reader can add and subtract, and what must stay unknown."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import permutations
from typing import NamedTuple

import numpy as np
from scipy.sparse import block_diag, csr_array, eye_array, vstack

from discreet.model.arrays import Flags, Floats, Integers
from discreet.model.progress import tick
from discreet.tables.contributions import Contributions
from discreet.tabulation.differences import CellSums, differences
from discreet.tabulation.earlier import Extract, Published, lined_up
from discreet.tabulation.layout import CrossTable
from discreet.tabulation.options import CellRules
from discreet.tabulation.rules import CellFacts, Contributors, Targets, is_dominated, is_few, is_uniform, owners

REASONS = FEW, DOMINATED, SHARED, DIFFERENCED = "few people", "dominated", "shared value", "near another table"


class Layer(NamedTuple):
    """A table's cells, as sums of one measure over some of the rows."""

    table: CrossTable
    counted: Flags
    """The atoms that meet its conditions."""
    eligible: Flags
    """Those that meet its conditions on columns that are not sensitive."""
    sensitive: Sequence[int]
    """Its dimensions that are."""
    counts_rows: bool

    @property
    def has_sensitive_condition(self) -> bool:
        return bool((self.eligible != self.counted).any())

    def group_sizes(self, people: Integers) -> Floats:
        """For each cell, of how many of these `people` its count tells a sensitive value. Infinite if it tells none."""
        groups = [people[self.table.totals_along(dimension)] for dimension in self.sensitive]
        return np.asarray(np.min([np.where(self.has_sensitive_condition, people, np.inf), *groups], axis=0))


@dataclass(frozen=True, repr=False, eq=False)
class SuppressionProblem:
    """Its atoms are today's, cut further by where their rows stood in earlier releases."""

    cells: csr_array
    """Today's, layer after layer."""
    of_today: csr_array
    """A row for each of today's atoms, with 1 for each of its parts."""
    earlier: csr_array
    earlier_shown: Flags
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
    """Both of those, and differences between tables, and the unsafe cells of earlier releases."""
    owner: Integers
    is_alone: Flags
    """For each target: whether its owner is the only person in it, and so knows it."""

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
    layers: Sequence[Layer], today: Extract, earlier: Sequence[Published], rules: CellRules, *, is_sensitive: bool
) -> SuppressionProblem:
    """`is_sensitive` says whether the amounts are."""
    own_sums = [layer.table.sums(layer.counted) for layer in layers]
    entries, (of_today, *of_earlier) = _joint_atoms(today, own_sums[0].shape[1], earlier)
    people = Contributors.of(entries, of_today.shape[1], rules.largest, is_count=not today.measure)
    sums = [each @ of_today for each in own_sums]
    old = [each.sums @ parts for each, parts in zip(earlier, of_earlier, strict=True)]
    facts = [people.facts(each, rules.largest) for each in sums]
    tables = [
        CellSums(s, layer.table.marginal, f.people, np.zeros(len(f.people), np.bool_))
        for s, layer, f in zip(sums, layers, facts, strict=True)
    ]
    tables += [
        CellSums(s, each.marginal, people.facts(s, rules.largest).people, each.shown)
        for s, each in zip(old, earlier, strict=True)
    ]
    found, near = _unsafe_differences(tables, layers, people, rules)

    reasons, own, unions = [], [], []
    for index, (layer, cells, known) in enumerate(zip(layers, sums, facts, strict=True)):
        targets = people.targets(cells, known, rules)
        shared = _shared_values(layer, known, targets, people, rules)
        eligible = known.people
        if layer.has_sensitive_condition:
            eligible = people.facts(layer.table.sums(layer.eligible) @ of_today, rules.largest).people
            shared |= (known.people > 0) & (known.people >= eligible - 1)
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
        united, is_unsafe = _as_unions(together @ cells, together @ layer.group_sizes(eligible), people, rules)
        unions.append(united._replace(sums=together).where(is_unsafe))

    cells, own_sums_of, *margins = vstack(sums, format="csr"), *zip(*own, strict=True)
    today_targets = Targets(vstack(own_sums_of, format="csr"), *map(np.concatenate, margins))
    parts, *margins = zip(*unions, strict=True)
    of_cells = Targets(csr_array(block_diag(parts, format="csr")), *map(np.concatenate, margins))
    kept = [each.targets._replace(sums=each.targets.sums @ p) for each, p in zip(earlier, of_earlier, strict=True)]
    targets = Targets.distinct([today_targets, of_cells._replace(sums=of_cells.sums @ cells), *found, *kept])
    targets = targets.where(np.diff(targets.sums.indptr) > 0)
    protected = people.facts(targets.sums, rules.largest)
    # The reader is taken to know where nobody came, but for the cells that are hidden to keep that from them.
    was_empty = (of_today @ people.people == 0) @ of_today > 0
    could_be_new = np.concatenate(near) @ cells > 0
    return SuppressionProblem(
        cells=cells,
        of_today=of_today,
        earlier=vstack([cells[:0], *old], format="csr"),
        earlier_shown=np.concatenate([np.zeros(0, np.bool_), *(each.shown for each in earlier)]),
        contributors=people,
        can_rise=(people.people > 0) | was_empty | could_be_new | (of_today.sum(axis=0) == 0),
        reasons=dict(zip(REASONS, map(np.concatenate, zip(*reasons, strict=True)), strict=True)),
        own=today_targets,
        unions=of_cells,
        targets=targets,
        owner=owners(protected, rules),
        is_alone=protected.people == 1,
    )


def _as_unions(sums: csr_array, groups: Floats, people: Contributors, rules: CellRules) -> tuple[Targets, Flags]:
    """The protection that each sum of unsafe cells would need, and whether it does.

    A count does only if it tells a sensitive value of `groups` that are too small together. Any other tells only that
    the cells are small, as hiding them has.
    """
    facts = people.facts(sums, rules.largest)
    is_unsafe = is_few(facts, rules) | is_dominated(facts, rules)
    return people.targets(sums, facts, rules), is_unsafe & ((groups < rules.k) | (not people.is_count))


def _joint_atoms(today: Extract, count: int, earlier: Sequence[Published]) -> tuple[Contributions, list[csr_array]]:
    """Everybody's entries by joint atom; and for each extract, the joint atoms that make up each of its own."""
    entries, places = lined_up(today, earlier) if earlier else (today.entries, None)
    if places is None:
        return entries, [csr_array((np.ones(count), np.arange(count), np.arange(count + 1)))]
    counts, alone = [count, *(each.sums.shape[1] for each in earlier)], []
    for index, size in enumerate(counts):
        # Each of today's atoms could hold a newcomer, and an earlier one that was empty stays a part of its cells.
        atoms = np.setdiff1d(np.arange(size), places[:, index]) if index else np.arange(size)
        alone.append(np.where(np.arange(len(counts)) == index, atoms[:, None], -1))
    rows, joint = np.concatenate([places, *alone]), np.zeros(1, np.int64)
    for column, size in zip(rows.T, counts, strict=True):
        _, first, joint = np.unique(joint * (size + 1) + column, return_index=True, return_inverse=True)

    def parts(atom: Integers, size: int) -> csr_array:
        held = np.flatnonzero(atom >= 0)
        return csr_array((np.ones(len(held)), (atom[held], held)), shape=(size, len(atom)))

    return entries._replace(atom=joint[: len(places)]), list(map(parts, rows[first].T, counts))


def _unsafe_differences(
    tables: Sequence[CellSums], layers: Sequence[Layer], people: Contributors, rules: CellRules
) -> tuple[list[Targets], list[Flags]]:
    """The differences to protect; and for each layer, the cells to hide lest the pattern show where they lie."""
    found, near = [], [np.zeros(layer.table.size, np.bool_) for layer in layers]
    for one, other in permutations(range(len(tables)), 2):
        if min(one, other) >= len(layers) and tables[one].released.all() and tables[other].released.all():
            continue
        if max(one, other) < len(layers) and layers[one].counts_rows and layers[one].table is layers[other].table:
            continue  # a count, and the rows behind a mean: they differ only by those that lack a value
        tick()
        left = differences(tables[one], tables[other], people, rules.k)
        facts = people.facts(left.sums, rules.largest)
        is_unsafe = is_few(facts, rules) | is_dominated(facts, rules)
        found.append(people.targets(left.sums, facts, rules).where(is_unsafe))
        if one < len(layers):
            layer, changed = layers[one], tables[one].people.copy()
            np.minimum.at(changed, left.cell, facts.people)
            together = layer.table.siblings(left.cell[is_unsafe], left.marginal[is_unsafe])
            groups = together @ layer.group_sizes(changed)[left.cell[is_unsafe]]
            found.append(Targets.where(*_as_unions(together @ left.sums[is_unsafe], groups, people, rules)))
            is_matched = np.isin(np.arange(len(changed)), left.cell)
            near[one][left.cell[is_unsafe & left.is_released]] = True
            # If only the cell that a newcomer came to were hidden, the pattern would show which it is.
            has_few = np.isin(np.arange(len(changed)), left.cell[is_few(facts, rules) & left.is_released])
            near[one] |= layer.table.with_parts(has_few) & (layer.counts_rows | (is_matched & (changed < rules.k)))
            for dimension in layer.sensitive:
                # A cell that differs by far more people than its group does has no like in the other table.
                group = changed[layer.table.totals_along(dimension)]
                is_compared = (changed <= group) | (is_matched & (changed < group + rules.k))
                for total, telling in _telling_groups(layer, dimension, changed * is_compared, rules):
                    near[one] |= telling & is_matched[total]
    return found, near


def _telling_groups(
    layer: Layer, dimension: int, people: Integers, rules: CellRules
) -> Iterator[tuple[Integers, Flags]]:
    """Cells whose group, their total along the dimension, is small; or is, if that is sensitive, all in one of them.

    One person who differs knows that the rest are alike. The empty cells are among those found, as they tell as much.
    """
    total = layer.table.totals_along(dimension)
    is_part, group = total != np.arange(len(total)), people[total]
    yield total, is_part & (group > 0) & (group < rules.k)
    if dimension in layer.sensitive:
        yield total, is_part & np.isin(total, total[is_part & (people > 0) & (people >= group - 1)])


def _shared_values(layer: Layer, facts: CellFacts, targets: Targets, people: Contributors, rules: CellRules) -> Flags:
    """The cells that would tell a group's sensitive value. Their protection intervals are widened in place."""
    shared = np.zeros(layer.table.size, np.bool_)
    for dimension in layer.sensitive:
        for total, telling in _telling_groups(layer, dimension, facts.people, rules):
            shared |= telling
            targets.up[telling] = np.maximum(targets.up, rules.p_percent / 100 * facts.size[total])[telling]
        # A reader who sees the whole group hidden may guess why, and must then not be able to tell which value it is.
        lines = np.unravel_index(np.arange(layer.table.size), layer.table.shape)[dimension]
        overall = np.moveaxis(facts.people.reshape(layer.table.shape), dimension, -1).reshape(-1, lines.max() + 1)[-1]
        is_whole = shared & (facts.people >= np.maximum(facts.people[total] - 1, rules.k)) & (lines < lines.max())
        is_whole &= 2 * overall[lines] <= overall[-1]
        least = targets.sums @ (people.people > 0) if people.is_count else 0
        targets.down[is_whole] = np.maximum(targets.down, facts.size - least)[is_whole]
    return shared
