"""Sets of people in the register. One that is like an earlier one is stored as the difference between the two.

Each is cut into parts by the remainders of its hashes, so that looking somebody up reads one part of each.
"""

import hashlib
from collections.abc import Sequence

import numpy as np

from discreet.history.contents import Hashes
from discreet.register.people import Roster
from discreet.register.register import Register

_SAMPLED = 32
_PART, _MOST_PARTS = 8192, 64
"""People in a part, until there are that many parts. Each part is an entry in the register's chain."""
_LONGEST = 8
"""A set is stored whole again once reading it through its bases would take this many times its own size."""


def keep_roster(register: Register, people: Hashes) -> str:
    """`people` are distinct and sorted. Returns the name to ask for them by."""
    digest, known = hashlib.sha256(people.astype("<u8").tobytes()).hexdigest(), register.people.rosters()
    if digest in known:
        return digest
    sample = people[:_SAMPLED].tolist()
    roster, content, smallest = Roster(digest, None, len(people), [], sample), people, set(sample)
    if near := max(reversed(known.values()), key=lambda each: len(smallest.intersection(each.sample)), default=None):
        is_alike = 2 * len(smallest.intersection(near.sample)) > len(sample)
        if is_alike and near.stored < _LONGEST * len(people):
            content = _odd([people, kept_roster(register, near.digest)])
            roster = roster._replace(base=near.digest, stored=near.stored + len(content))
    count = min(1 + len(content) // _PART, _MOST_PARTS)
    remainders = (content % np.uint64(count)).astype(np.uint8)
    by_part = np.split(content[remainders.argsort(kind="stable")], np.bincount(remainders, minlength=count).cumsum())
    with register.transaction():
        parts = [register.footprints.keep(part.astype("<u8").tobytes()) for part in by_part[:count]]
        register.people.add_roster(roster._replace(parts=parts))
    return digest


def kept_roster(register: Register, digest: str) -> Hashes:
    with register.transaction():
        known, parts, name = register.people.rosters(), list[Hashes](), digest
        while name:
            parts += (_part(register, part) for part in known[name].parts)
            name = known[name].base or ""
    return _odd(parts)


def rosters_holding(register: Register, person: int) -> set[str]:
    holding, wanted = set[str](), np.uint64(person)
    with register.transaction():
        for roster in register.people.rosters().values():
            if (wanted in _part(register, roster.parts[person % len(roster.parts)])) != (roster.base in holding):
                holding.add(roster.digest)
    return holding


def _part(register: Register, digest: str) -> Hashes:
    return np.frombuffer(register.footprints.kept(digest), "<u8")


def _odd(sets: Sequence[Hashes]) -> Hashes:
    """Those who are in an odd number of the sets. Of two, that is their difference; adding it again undoes it."""
    people, times = np.unique(np.concatenate(sets), return_counts=True)
    odd: Hashes = people[times % 2 == 1]
    return odd
