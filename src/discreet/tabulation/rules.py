"""Which sums of atoms are unsafe, and how far a reader must be left in doubt about each. The rules count people.

They are those of Hundepool and others, Statistical Disclosure Control (2012), chapter 4, on absolute amounts.
"""

from dataclasses import dataclass
from hashlib import sha256
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array, eye_array, vstack

from discreet.model.arrays import Flags, Floats, Integers, turns
from discreet.tables.contributions import Contributions
from discreet.tabulation.options import CellRules

NOBODY = -1
_ROUNDING = 1e-9
_CANCELLED = 1e-13
"""Floating point may leave this share of a person's amounts where they cancel."""
_WIDEST_MARGIN = 1.2
"""In multiples of p%. A reader who learns where a margin ended is then left with about p% of doubt."""


class CellFacts(NamedTuple):
    """Of each of several sums of atoms."""

    people: Integers
    size: Floats
    """The sum of each person's absolute amount."""
    largest: Floats
    """A column for each of the largest of those amounts."""
    leader: Integers
    """The person with the largest."""


class Targets(NamedTuple):
    """Sums of atoms that a reader must not be able to bound closely."""

    sums: csr_array
    up: Floats
    down: Floats
    """The protection interval: for all that a reader can tell, the sum may be this much higher, and this much lower."""
    either: Flags
    """One of the two is enough."""

    def where(self, kept: Flags | Integers) -> "Targets":
        return Targets(self.sums[kept], self.up[kept], self.down[kept], self.either[kept])

    @classmethod
    def joined(cls, parts: list["Targets"]) -> "Targets":
        sums, *others = zip(*parts, strict=True)
        return cls(vstack(sums, format="csr"), *map(np.concatenate, others))

    @classmethod
    def distinct(cls, parts: list["Targets"]) -> "Targets":
        """All of them, with each that stands several times kept once."""
        whole = cls.joined(parts)
        keys = np.c_[(hashes := row_hashes(whole.sums)).real, hashes.imag, whole.up, whole.down, whole.either]
        return whole.where(np.sort(np.unique(keys, axis=0, return_index=True)[1]))


def row_hashes(sums: csr_array) -> NDArray[np.complex128]:
    """Equal for equal rows. The draws are whole and small, so that the order of adding changes nothing."""
    draws = np.random.default_rng(0).integers(1, 2**34, (sums.shape[1], 2)).astype(np.float64)
    return np.asarray(sums @ draws @ np.array([1, 1j]))


def distinct_rows(sums: csr_array) -> Integers:
    return np.sort(np.unique(row_hashes(sums), return_index=True)[1])


@dataclass(frozen=True, repr=False, eq=False)
class Contributors:
    """Each atom's people. Only those who could lead a sum are listed, so the work does not grow with the rows."""

    listed: csr_array
    """A row for each atom and a column for each listed person: their amount, plus i to show that they are there."""
    other_people: Integers
    other_size: Floats
    value: Floats
    size: Floats
    people: Floats
    only_here: Floats
    """The people who are in no other atom."""
    typical: float
    """The mean absolute amount, of those that are not zero."""
    is_count: bool
    """The amounts are unweighted rows."""

    @classmethod
    def of(cls, entries: Contributions, atoms: int, largest: int, is_count: bool) -> Self:
        _, first, person = np.unique(entries.person, return_index=True, return_inverse=True)
        pairs = csr_array((entries.amount + 1j, (entries.atom, person)), shape=(atoms, len(first))).tocoo()
        atom, who, amount = pairs.row, pairs.col, pairs.data.real
        amount = amount * (np.abs(amount) > _CANCELLED * np.bincount(person, np.abs(entries.amount))[who])
        people, size = entries.people[first][who], np.abs(amount)
        is_spread = np.bincount(who)[who] > 1
        is_listed = is_spread | _is_among_largest(np.where(is_spread | (people > 1), -1, size), atom, largest)
        names, column = np.unique(who[is_listed], return_inverse=True)

        def by_atom(amounts: Floats | Integers) -> Floats:
            return np.bincount(atom, amounts, atoms).astype(np.float64)

        return cls(
            listed=csr_array((amount[is_listed] + 1j, (atom[is_listed], column)), shape=(atoms, len(names))),
            other_people=by_atom(people * ~is_listed).astype(np.int64),
            other_size=by_atom(size * ~is_listed),
            value=by_atom(amount),
            size=by_atom(size),
            people=by_atom(people),
            only_here=by_atom(people * ~is_spread),
            typical=float(size.sum() / max(people[size > 0].sum(), 1)) or 1.0,
            is_count=is_count,
        )

    def facts(self, sums: csr_array, largest: int) -> CellFacts:
        """A sum may subtract atoms. A person's amount in it is then the net of theirs."""
        count, both = sums.shape[0], abs(sums)
        present = both @ self.listed
        net = (sums @ self.listed.real).tocoo()
        size = np.abs(net.data)
        order = np.lexsort((-size, net.row))
        place = turns(net.row[order])
        leading, place = order[place < largest], place[place < largest]
        tops, leader = np.zeros((count, largest)), np.full(count, NOBODY)
        tops[net.row[leading], place] = size[leading]
        listed = np.diff(present.indptr)
        leader[listed > 0] = present.indices[present.indptr[:-1][listed > 0]]
        leader[net.row[leading[place == 0]]] = net.col[leading[place == 0]]
        people = listed + (both @ self.other_people).astype(np.int64)
        return CellFacts(people, np.bincount(net.row, size, count) + both @ self.other_size, tops, leader)

    def least_doubt(self, rules: CellRules) -> float:
        """The protection that one typical person's amount would need."""
        return 1.0 if self.is_count else rules.p_percent / 100 * self.typical

    def targets(self, sums: csr_array, facts: CellFacts, rules: CellRules) -> Targets:
        """Each sum with the protection that it would need, were it unsafe."""
        share = rules.p_percent / 100
        if self.is_count:
            down, up = np.maximum([share * facts.size] * 2, 1)
        else:
            down, up = share * facts.size, share * np.where(facts.size > 0, facts.size, self.typical)
        if rules.dominance:
            up = np.maximum(up, _held_by_largest(facts, rules) * 100 / rules.dominance[1] - facts.size)
        return Targets(sums, up, down, self.is_count & (facts.size < max(rules.k, 3)))


def _is_among_largest(size: Floats, atom: Integers, count: int) -> Flags:
    """For entries in the order of their atoms. A negative size is never among them. This is quicker than sorting."""
    left = size.copy()
    for _ in range(count):
        most = np.zeros(atom.max(initial=0) + 1)
        np.maximum.at(most, atom, left)
        leading = np.flatnonzero(left == most[atom])
        left[leading[turns(atom[leading]) == 0]] = -1
    return np.asarray(left != size)


def secret_margins(targets: Targets, people: Contributors, rules: CellRules) -> Floats:
    """How much wider than its interval each target's range is made, upwards and downwards.

    With none, a reader who saw that one more cell was hidden, and not two, would know the amount closely. The draws are
    seeded by every atom's largest amount, which no reader has, so the same rows give the same table.
    """
    amounts = abs(people.listed.real)
    largest = np.sort(amounts.max(axis=1).data if amounts.nnz else []).astype(np.float32)
    draws = np.random.default_rng(list(sha256(largest.tobytes()).digest()))
    needed, size = np.stack([targets.up, targets.down]), abs(targets.sums) @ people.size
    # A margin is no reason to hide the whole table, so it takes at most half of the room that any reader leaves.
    second, first = np.sort(np.r_[0, 0, amounts.data])[-2:]
    spare = (people.size.sum() - np.maximum(size, first) - second - targets.up).clip(min=0) / 2
    widest = np.minimum(_WIDEST_MARGIN * np.minimum(needed, rules.p_percent / 100 * size), spare)
    return np.asarray(draws.random(widest.shape) * widest * (not people.is_count))


def owners(facts: CellFacts, rules: CellRules) -> Integers:
    """The one person whom hiding each sum protects, if there is one. It need not be kept from them.

    There is none if the largest contributor could estimate the second.
    """
    first, second = facts.largest[:, :2].T
    hides_second = facts.size - first - second >= (rules.p_percent / 100 - _ROUNDING) * second - _ROUNDING * first
    is_owned = (facts.people == 1) | (is_dominated(facts, rules) & hides_second & (facts.people >= max(rules.k, 3)))
    return np.where(is_owned, facts.leader, NOBODY)


def is_few(facts: CellFacts, rules: CellRules) -> Flags:
    return (facts.people > 0) & (facts.people < rules.k)


def is_dominated(facts: CellFacts, rules: CellRules) -> Flags:
    first, second = facts.largest[:, :2].T
    dominated = facts.size - first - second < (rules.p_percent / 100 - _ROUNDING) * first
    if rules.dominance:
        dominated |= _held_by_largest(facts, rules) > (rules.dominance[1] / 100 + _ROUNDING) * facts.size
    return np.asarray(dominated)


def is_uniform(facts: CellFacts) -> Flags:
    """Everybody has the same amount; or all but one who has none, and who can tell so from the sum."""
    first = facts.largest[:, 0]
    lacking = first * facts.people - facts.size
    return (facts.people > 0) & (np.minimum(lacking, np.abs(lacking - first)) <= _ROUNDING * facts.size)


def as_unions(sums: csr_array, people: Contributors, rules: CellRules) -> tuple[Targets, Flags]:
    """The protection that each sum of unsafe cells would need, and whether it does."""
    facts = people.facts(sums, rules.largest)
    return people.targets(sums, facts, rules), is_few(facts, rules) | is_dominated(facts, rules)


def unsafe_atoms(people: Contributors, others: Targets, rules: CellRules) -> tuple[Targets, Integers]:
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


def _held_by_largest(facts: CellFacts, rules: CellRules) -> Floats:
    assert rules.dominance
    return np.asarray(facts.largest[:, : int(rules.dominance[0])].sum(axis=1))
