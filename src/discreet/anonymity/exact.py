"""The least suppression, by integer programming over classes, where the problem is small enough to be quick."""

from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from discreet.anonymity.patterns import PatternRules, group_numbers, key_words, keys_of
from discreet.anonymity.programme import ProgrammeSolver, Routes
from discreet.model.arrays import Integers

MOST_PARTS = 200
MOST_ROUTES = 30_000


class Flows(NamedTuple):
    """How many rows of which class take which pattern."""

    source: Integers
    pattern: Integers
    rows: Integers


class FlowSolution(NamedTuple):
    flows: Flows
    lower_bound: int
    """In cells; the flows' own number if they are proven optimal."""


class _Part(NamedTuple):
    """Classes that share no group with any other class."""

    members: Integers
    kept: int


def least_suppression(codes: NDArray[np.int32], rows: Integers, k: int, rules: PatternRules) -> FlowSolution | None:
    """None where the work would be long. Each row is a person of its own, and each stratum holds k of them."""
    words = key_words(codes)
    parts = list(islice(_parts(words, rows, k, rules, _Part(np.arange(len(rows)), rules.fixed)), MOST_PARTS + 1))
    sizes = [len(members) << (rules.everything & ~kept).bit_count() for members, kept in parts]
    if len(parts) > MOST_PARTS or sum(sizes) > MOST_ROUTES:
        return None
    untouched = np.ones(len(rows), bool)
    flows, bound, solver = [], 0, ProgrammeSolver(k)
    for members, kept in parts:
        untouched[members] = False
        if (free := rules.everything & ~kept).bit_count() == 1:
            lost = _one_key(rows[members], k)
            for pattern, sent in ((0, rows[members] - lost), (free, lost)):
                flows.append((members[sent > 0], np.full(np.count_nonzero(sent), pattern), sent[sent > 0]))
            bound += int(lost.sum())
            continue
        routes = _routes(words[:, members], rows[members], k, rules, kept)
        by_key = [routes.pattern >> key & 1 for key in keys_of(rules.everything & ~kept)]
        costs = by_key if rules.importance == "ordered" else [np.sum(by_key, axis=0)]
        if (found := solver.solve(routes, rows[members], costs)) is None:
            return None
        sent, least = found
        flows.append((members[routes.source[sent > 0]], routes.pattern[sent > 0], sent[sent > 0]))
        bound += least
    flows.append((np.flatnonzero(untouched), np.zeros(untouched.sum(), np.int64), rows[untouched]))
    return FlowSolution(Flows(*map(np.concatenate, zip(*flows, strict=True))), bound)


def _one_key(rows: Integers, k: int) -> Integers:
    """The rows of each class that lose the only key left. The small classes are pooled, and borrow from the largest.

    If too few can be spared, the smallest of the other classes joins them whole.
    """
    lost, order = rows * (rows < k), np.argsort(-rows, kind="stable")
    lacking, spare = max(k - int(lost.sum()), 0), (rows[order] - k).clip(min=0)
    if lacking <= spare.sum():
        lost[order] += np.diff(spare.cumsum().clip(max=lacking), prepend=0)
    else:
        smallest = order[np.count_nonzero(rows >= k) - 1]
        lost[smallest] = rows[smallest]
    return lost


def _parts(words: Integers, rows: Integers, k: int, rules: PatternRules, whole: _Part) -> Iterator[_Part]:
    """The parts that hold a class under k. When order counts, a key that all can keep splits a part further."""
    groups = group_numbers(words[:, whole.members], whole.kept)
    order = np.argsort(groups, kind="stable")
    ends = np.r_[0, np.bincount(groups).cumsum()]
    for group in np.unique(groups[rows[whole.members] < k]):
        members = whole.members[order[ends[group] : ends[group + 1]]]
        more = whole.kept | rules.stays_with(keys_of(rules.everything & ~whole.kept)[0])
        sizes = np.bincount(group_numbers(words[:, members], more), rows[members])
        if rules.importance == "ordered" and sizes.min() >= k:
            yield from _parts(words, rows, k, rules, _Part(members, more))
        else:
            yield _Part(members, whole.kept)


def _routes(words: Integers, rows: Integers, k: int, rules: PatternRules, kept: int) -> Routes:
    """Leaves out a group that cannot reach k, or that holds the very classes of a group that loses less."""
    routes, first = [], 0
    spans: dict[int, Integers] = {}
    for patterns, _ in rules.by_size(kept, np.zeros(len(words)), MOST_ROUTES):
        for pattern in patterns:
            groups = group_numbers(words, rules.everything & ~pattern)
            spans[pattern] = np.bincount(groups)[groups]
            useful = np.bincount(groups, rows)[groups] >= k
            for smaller in (pattern & ~rules.stays_with(key) for key in keys_of(pattern)):
                useful &= spans[smaller] < spans[pattern]
            numbers, groups = np.unique(groups[useful], return_inverse=True)
            routes.append((np.flatnonzero(useful), np.full(len(groups), pattern), first + groups))
            first += len(numbers)
    return Routes(*map(np.concatenate, zip(*routes, strict=True)))
