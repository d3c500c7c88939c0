import numpy as np
import pytest

from discreet.evaluation.columns import MISSING, AlignedColumn
from discreet.evaluation.nearest import GowerSpace


def columns_of(count, rows, levels):
    rng = np.random.default_rng(count)
    values = np.where(rng.random((count, rows)) < 0.1, MISSING, rng.integers(0, levels, (count, rows)) ** 2)
    return [
        AlignedColumn(str(n), "category" if n % 3 == 1 else "number", column, rows) for n, column in enumerate(values)
    ]


@pytest.mark.parametrize("levels", [3, 40])
@pytest.mark.parametrize("count", [1, 4, 7, 200])
def test_the_search_agrees_with_sorting_every_distance(count, levels):
    space = GowerSpace(columns_of(count, 2200, levels))
    queries, among = np.arange(15), np.random.default_rng(0).permutation(np.arange(15, 2200))
    found = space.nearest(queries, among, 3)
    for query in queries:
        apart = np.abs(space.positions[:, among].astype(int) - space.positions[:, [query]])
        totals = np.where(space.is_category[:, None], (apart > 0) * space.span, apart.clip(0, space.span)).sum(axis=0)
        order = np.argsort(totals, kind="stable")[:3]
        assert found.rows[query].tolist() == among[order].tolist()
        assert found.distances[query] == pytest.approx(totals[order] / space.span / count)


def test_missing_is_far_from_every_value_and_equal_to_itself():
    space = GowerSpace([AlignedColumn("x", "number", np.array([0, 5, 10, MISSING, MISSING]), 5)])
    assert space.differences(np.array([0, 0, 0, 2, 3]), np.array([1, 2, 3, 3, 4])).tolist() == [[0.5, 1, 1, 1, 0]]
