import numpy as np
import pytest

from discreet.evaluation.columns import MISSING, AlignedColumn
from discreet.evaluation.nearest import GowerSpace


def columns_of(count, rows, levels):
    rng = np.random.default_rng(count)
    is_missing = rng.random((count, rows)) < np.arange(1, count + 1)[:, None] % 2 / 10
    values = np.where(is_missing, MISSING, rng.integers(0, levels, (count, rows)) ** 2)
    return [
        AlignedColumn.of(str(n), "category" if n % 3 == 1 else "number", column, rows)
        for n, column in enumerate(values)
    ]


@pytest.mark.parametrize("levels", [3, 40])
@pytest.mark.parametrize("count", [1, 4, 7, 200])
def test_the_search_agrees_with_sorting_every_distance(count, levels):
    space = GowerSpace(columns_of(count, 2200, levels))
    queries, among = np.arange(15), np.random.default_rng(0).permutation(np.arange(15, 2200))
    found = space.nearest(queries, among, 3)
    positions = np.array([space.positions(column, slice(None)) for column in range(count)], int)
    for query in queries:
        apart = np.abs(positions[:, among] - positions[:, [query]])
        totals = np.where(space.is_category[:, None], (apart > 0) * space.span, apart.clip(0, space.span)).sum(axis=0)
        order = np.argsort(totals, kind="stable")[:3]
        assert found.rows[query].tolist() == among[order].tolist()
        assert found.distances[query] == pytest.approx(totals[order] / space.span / count)


@pytest.mark.parametrize("levels", [3, 40])
def test_a_search_that_stops_early_still_says_which_rivals_are_among_the_nearest(levels):
    space, queries, among = GowerSpace(columns_of(7, 2200, levels)), np.arange(200), np.arange(200, 2200)
    ranked = space.nearest(queries, among, 40).rows
    rivals = np.take_along_axis(ranked, np.random.default_rng(0).integers(0, 12, (200, 2)), axis=1)
    found = space.nearest(queries, among, 3, rivals).rows
    is_among = [(rows[:, :3, None] == rivals[:, None]).any(axis=(1, 2)) for rows in (found, ranked)]
    assert is_among[0].tolist() == is_among[1].tolist()
    assert 0.2 < is_among[0].mean() < 0.8


def test_missing_is_far_from_every_value_and_equal_to_itself():
    space = GowerSpace([AlignedColumn.of("x", "number", np.array([0, 5, 10, MISSING, MISSING]), 5)])
    assert space.differences(np.array([0, 0, 0, 2, 3]), np.array([1, 2, 3, 3, 4])).tolist() == [[0.5, 1, 1, 1, 0]]
