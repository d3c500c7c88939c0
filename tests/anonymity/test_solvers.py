import itertools
from collections import Counter, defaultdict

import numpy as np
import pytest

from discreet.anonymity import programme
from discreet.anonymity.constraints import ClassConstraints, size_constraint
from discreet.anonymity.exact import least_suppression
from discreet.anonymity.greedy_grouping import buckets
from discreet.anonymity.heuristic import good_suppression
from discreet.anonymity.judging import SAFE, judge_each
from discreet.anonymity.patterns import PatternRules, keys_of
from discreet.anonymity.units import Units, single_rows


def cells_by_key(patterns, rows, key_count):
    return np.array([rows @ (patterns >> key & 1) for key in range(key_count)], np.int64)


def smallest_group(codes, patterns, rows):
    sizes = Counter()
    for values, pattern, count in zip(codes.tolist(), patterns, rows, strict=True):
        sizes[tuple("*" if pattern >> key & 1 else value for key, value in enumerate(values))] += count
    return min(sizes.values())


def cost(cells, importance):
    return tuple(cells) if importance == "ordered" else sum(cells)


def partitions(items, least):
    """Every way to split the items into blocks of at least `least`."""
    if not items:
        yield []
    for size in range(least - 1, len(items)):
        for mates in itertools.combinations(items[1:], size):
            rest = [item for item in items[1:] if item not in mates]
            yield from ([[items[0], *mates], *others] for others in partitions(rest, least))


def brute_force(records, k, rules):
    """Each block loses the keys on which its rows differ, and what those entail."""

    def cells(blocks):
        lost = [0] * records.shape[1]
        for block in blocks:
            differing = np.flatnonzero((records[block] != records[block[0]]).any(axis=0))
            for key in {each for cause in differing for each in keys_of(rules.brings[cause])}:
                lost[key] += len(block)
        return lost

    return min(cost(cells(blocks), rules.importance) for blocks in partitions(list(range(len(records))), k))


def classes_of(records):
    codes, rows = np.unique(records, axis=0, return_counts=True)
    return codes.astype(np.int32), rows


def heuristic(codes, rows, k, rules):
    units = single_rows(rows, k)
    patterns, bound = good_suppression(codes, units, size_constraint(k, len(rows)), rules)
    assert smallest_group(codes[units.source], patterns, units.rows) >= k
    return cells_by_key(patterns, units.rows, codes.shape[1]), bound


@pytest.mark.parametrize("importance", ["ordered", "equal"])
@pytest.mark.parametrize("seed", range(24))
def test_exact_solver_agrees_with_brute_force(seed, importance):
    generator = np.random.default_rng(seed)
    records, k = generator.choice(3, (8, 3), p=[0.6, 0.3, 0.1]), 2 + seed % 3
    rules = PatternRules.of(3, [[], [], [(2, 0)], [(1, 2), (2, 1)]][seed % 4], importance=importance)
    codes, rows = classes_of(records)
    flows, bound = least_suppression(codes, rows, k, rules)
    cells = cells_by_key(flows.pattern, flows.rows, 3)

    assert np.bincount(flows.source, flows.rows).tolist() == rows.tolist()
    assert smallest_group(codes[flows.source], flows.pattern, flows.rows) >= k
    assert cost(cells, importance) == brute_force(records, k, rules)
    assert bound == cells.sum()


@pytest.mark.parametrize("seed", range(8))
def test_heuristic_is_near_the_optimum_and_its_bound_is_under_it(seed):
    generator = np.random.default_rng(seed)
    codes, rows = classes_of(generator.zipf(1.7, (300, 3)).clip(max=5))
    for importance in ("equal", "ordered"):
        rules = PatternRules.of(3, importance=importance)
        flows, _ = least_suppression(codes, rows, 4, rules)
        least = cells_by_key(flows.pattern, flows.rows, 3)
        cells, bound = heuristic(codes, rows, 4, rules)
        assert bound <= least.sum()
        assert cost(least, importance) <= cost(cells, importance)
        assert cells.sum() <= 1.2 * least.sum()
    first = np.flatnonzero(least)[0]
    assert cells[first] == least[first]


def test_rounding_a_larger_problem_gives_a_true_bound(monkeypatch):
    codes, rows = classes_of(np.random.default_rng(0).zipf(1.7, (400, 3)).clip(max=5))
    rules = PatternRules.of(3, importance="equal")
    least = least_suppression(codes, rows, 6, rules).lower_bound
    monkeypatch.setattr(programme, "_ROUTES_TO_BRANCH_ON", 0)
    monkeypatch.setattr(programme, "_MOST_IN_SMALL_CLASSES", 1)
    flows, bound = least_suppression(codes, rows, 6, rules)
    assert smallest_group(codes[flows.source], flows.pattern, flows.rows) >= 6
    assert bound <= least <= cells_by_key(flows.pattern, flows.rows, 3).sum()


def test_exact_solver_gives_up_when_its_work_is_spent(monkeypatch):
    codes, rows = classes_of(np.random.default_rng(0).zipf(1.7, (400, 3)).clip(max=5))
    monkeypatch.setattr(programme, "_MOST_EFFORT", 0)
    assert least_suppression(codes, rows, 6, PatternRules.of(3, importance="equal")) is None


@pytest.mark.parametrize("importance", ["ordered", "equal"])
def test_a_vast_class_lends_just_what_is_lacking(importance):
    codes, rows = np.array([[0, 0], [0, 1], [1, 0]], np.int32), np.array([2 * 10**9, 1, 50])
    rules = PatternRules.of(2, importance=importance)
    flows, _ = least_suppression(codes, rows, 50, rules)
    assert cells_by_key(flows.pattern, flows.rows, 2).tolist() == [0, 50]
    assert heuristic(codes, rows, 50, rules)[0].tolist() == [0, 50]


@pytest.mark.parametrize("importance", ["ordered", "equal"])
def test_heuristic_takes_more_keys_than_it_could_list_patterns_for(importance, monkeypatch):
    monkeypatch.setattr("discreet.anonymity.heuristic._FIRST_PASS_OFFERS", 0)
    monkeypatch.setattr("discreet.anonymity.heuristic._IMPROVING_OFFERS", 0)
    codes, rows = classes_of(np.random.default_rng(0).zipf(3, (200, 30)).clip(max=3))
    cells, bound = heuristic(codes, rows, 3, PatternRules.of(30, importance=importance))
    assert 0 < bound <= cells.sum() < 0.6 * codes.size


def test_buckets_agree_with_a_dictionary():
    generator = np.random.default_rng(0)
    signatures, among = generator.integers(-9, 9, 500) << 50, generator.permutation(500)[:300]
    expected = defaultdict(list)
    for unit in among:
        expected[signatures[unit]].append(unit)
    order, starts = buckets(signatures, among)
    assert [order[a:b].tolist() for a, b in itertools.pairwise(starts)] == list(expected.values())


@pytest.mark.parametrize("seed", range(10))
def test_a_class_is_judged_as_a_plain_count_would_judge_it(seed):
    generator, own = np.random.default_rng(seed), np.arange(300)
    rows, person, bucket = generator.integers(1, 4, 300), generator.integers(0, 12, 300), generator.integers(0, 40, 300)
    values = generator.integers(-1, 4, (300, 1))
    overall, ordered = np.array([0.1, 0.2, 0.3, 0.4]), seed % 2
    tests = (np.array([each]) for each in (3, 0.3, bool(ordered), False))
    constraints = ClassConstraints(
        5,
        values.astype(np.int32),
        np.array([0, 4]),
        np.array([0.2, 1, 1, 1]),
        overall,
        *tests,
        size_constraint(5, 0).ties,
    )
    units = Units.of_rows(own, rows)._replace(people=np.ones(300, np.int64), person=person)
    order = np.lexsort((person, bucket))
    verdicts = judge_each(order, np.searchsorted(bucket[order], np.arange(41)), units, constraints)

    def is_safe(members):
        held = np.array([rows[members & (values[:, 0] == value)].sum() for value in range(4)])
        gaps = held / max(held.sum(), 1) - overall
        distance = np.abs(gaps.cumsum()).sum() / 3 if ordered else np.abs(gaps).sum() / 2
        return (
            len(set(person[members])) >= 5
            and np.count_nonzero(held) >= 3
            and distance <= 0.3 + 1e-10
            and held[0] <= 0.2 * held.sum() + 1e-10
        )

    assert (verdicts == SAFE).tolist() == [is_safe(bucket == each) for each in range(40)]
