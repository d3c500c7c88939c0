"""Today's cells of one measure and earlier ones, which a reader can add and subtract, and what must stay unknown."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import permutations
from typing import NamedTuple, Self

import numpy as np
from scipy.sparse import block_diag, csr_array, eye_array, vstack

from discreet.model.arrays import Flags, Floats, Integers
from discreet.model.progress import tick
from discreet.tables.contributions import Contributions
from discreet.tabulation.differences import CellSums, differences
from discreet.tabulation.earlier import Extract, Published, lined_up
from discreet.tabulation.layout import CrossTable
from discreet.tabulation.options import CellRules
from discreet.tabulation.rules import (
    CellFacts,
    Contributors,
    Targets,
    is_dominated,
    is_few,
    is_uniform,
    owners,
    row_hashes,
)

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


@dataclass(frozen=True, repr=False, eq=False)
class SuppressionProblem:
    """Its atoms are today's, cut further by where their rows stood in earlier releases."""

    cells: csr_array
    """Today's, layer after layer."""
    of_today: csr_array
    """A row for each of today's atoms, with 1 for each of its parts."""
    earlier: csr_array
    earlier_shown: Flags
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
    owner: Integers
    is_alone: Flags
    """For each target: whether its owner is the only person in it, and so knows it."""

    evident_amount: float
    """So much of any atom is plain to everybody: 1, if each is a cell of a table of counts."""

    def by_reader(self) -> list[Self]:
        """This problem; and, if that is another, the one of a reader who knows the size of every group."""
        if not self.groups.shape[0]:
            return [self]
        shown = np.r_[self.earlier_shown, np.ones(self.groups.shape[0], np.bool_)]
        return [self, replace(self, earlier=vstack([self.earlier, self.groups], format="csr"), earlier_shown=shown)]

    def least(self, cells: csr_array) -> Floats:
        """What a reader can tell that each of these holds at least, from its being hidden."""
        ours, exempt = (row_hashes(each) @ np.array([1, 1j]) for each in (cells, self.may_be_empty))
        return np.where(np.isin(ours, exempt), 0.0, float(self.contributors.is_count))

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
        if layer.has_sensitive_condition:
            rest = layer.table.sums(layer.eligible & ~layer.counted) @ of_today
            shared |= _telling_condition(layer, cells, rest, targets, people, rules)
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
        united, is_unsafe = _as_unions(together @ cells, people, rules)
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
        atoms, whose = _unsafe_atoms(people, targets, rules)
        targets = Targets.joined([targets, atoms])
        owner, is_alone = np.r_[owner, whose], np.pad(is_alone, (0, len(whose)))
    by_reason = dict(zip(REASONS, map(np.concatenate, zip(*reasons, strict=True)), strict=True))
    extracts = zip([today.group, *(each.group for each in earlier)], [of_today, *of_earlier], strict=True)
    groups = [
        csr_array((np.ones(len(group)), (group, np.arange(len(group))))) @ parts
        for group, parts in extracts
        if layers[0].counts_rows and group.max(initial=-1) + 1 < len(group)
    ]
    unmarked = [cells[by_reason[SHARED]], *(s[each.may_be_empty] for s, each in zip(old, earlier, strict=True))]
    # The reader is taken to know where nobody came, but for the cells that are hidden to keep that from them.
    was_empty = (of_today @ people.people == 0) @ of_today > 0
    could_be_new = np.concatenate(near) @ cells > 0
    return SuppressionProblem(
        cells=cells,
        of_today=of_today,
        earlier=vstack([cells[:0], *old], format="csr"),
        earlier_shown=np.concatenate([np.zeros(0, np.bool_), *(each.shown for each in earlier)]),
        groups=vstack([cells[:0], *groups], format="csr"),
        may_be_empty=vstack(unmarked, format="csr"),
        k=rules.k,
        contributors=people,
        can_rise=(people.people > 0) | was_empty | could_be_new | (of_today.sum(axis=0) == 0),
        reasons=by_reason,
        own=today_targets,
        unions=of_cells,
        targets=targets,
        owner=owner,
        is_alone=is_alone,
        evident_amount=float(people.is_count and len(layers) == 1 and not earlier),
    )


def _as_unions(sums: csr_array, people: Contributors, rules: CellRules) -> tuple[Targets, Flags]:
    """The protection that each sum of unsafe cells would need, and whether it does."""
    facts = people.facts(sums, rules.largest)
    return people.targets(sums, facts, rules), is_few(facts, rules) | is_dominated(facts, rules)


def _unsafe_atoms(people: Contributors, others: Targets, rules: CellRules) -> tuple[Targets, Integers]:
    """Atoms with a small count or a dominant amount that are not among the `others`, and whose each is.

    Any calculation that bounds a person's amount, over however many tables, bounds their atom. So it is enough that
    this could be as much higher as the p% rule asks.
    """
    atoms = eye_array(len(people.size), format="csr")
    facts = people.facts(atoms, rules.largest)
    targets, is_unsafe = people.targets(atoms, facts, rules), is_few(facts, rules)
    if not people.is_count:
        first, second = facts.largest[:, :2].T
        up = (1 + rules.p_percent / 100) * first + second - facts.size
        targets, is_unsafe = targets._replace(up=up, down=0 * up), is_dominated(facts, rules) & (up > 0)
    else:
        targets = targets._replace(up=np.ones(len(is_unsafe)), down=np.ones(len(is_unsafe)), either=is_unsafe)
    alone = others.sums[(np.diff(others.sums.indptr) == 1)]
    is_unsafe[alone.indices] = False
    return targets.where(is_unsafe), owners(facts, rules)[is_unsafe]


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
        tick()
        left = differences(tables[one], tables[other], people, rules.k)
        facts = people.facts(left.sums, rules.largest)
        is_unsafe = is_few(facts, rules) | is_dominated(facts, rules)
        found.append(people.targets(left.sums, facts, rules).where(is_unsafe))
        if one < len(layers):
            layer, changed = layers[one], tables[one].people.copy()
            np.minimum.at(changed, left.cell, facts.people)
            together = layer.table.siblings(left.cell[is_unsafe], left.marginal[is_unsafe])
            found.append(Targets.where(*_as_unions(together @ left.sums[is_unsafe], people, rules)))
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


def _telling_condition(
    layer: Layer, cells: csr_array, rest: csr_array, targets: Targets, people: Contributors, rules: CellRules
) -> Flags:
    """The cells that would tell who meets a sensitive condition, to a reader who knows the size of their group.

    `rest` is the part of each group that does not meet it. Protection intervals are set in place.
    """
    meet, others, group = (people.facts(each, 1).people for each in (cells, rest, cells + rest))
    uncommon = meet if 2 * meet[-1] <= group[-1] else others
    telling = (group > 0) & ((group < rules.k) | (uncommon >= np.maximum(group - 1, 1)))
    leaves_few = layer.counts_rows & (others > 0) & (others < rules.k) & ~telling
    targets.up[leaves_few] = targets.down[leaves_few] = people.least_doubt(rules)
    targets.either[leaves_few] = people.is_count
    return np.asarray(telling | leaves_few)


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
