"""Each person's chance of a value, against a count of every set of people who could hold it."""

from itertools import product

import numpy as np
import pytest

from discreet.history.subset_sums import holding_chances


def chances(rows, holders, prior):
    edges = np.array([0, len(rows)]), np.array([0, holders, len(rows)])
    return holding_chances(rows, *edges, np.full(len(rows), prior), np.arange(len(rows)) < holders)[:holders]


@pytest.mark.parametrize("seed", range(10))
def test_a_small_class_is_judged_exactly(seed):
    random = np.random.default_rng(seed)
    rows, holders, prior = random.geometric(0.3, 11), random.integers(1, 5), random.uniform(0.02, 0.45)
    sets = np.array(list(product([0, 1], repeat=len(rows))))
    sets = sets[sets @ rows == rows[:holders].sum()]
    weights = (prior / (1 - prior)) ** sets.sum(axis=1)
    assert chances(rows, holders, prior) == pytest.approx((weights @ sets / weights.sum())[:holders])


def test_in_a_large_class_only_a_great_number_of_rows_shows():
    rows = np.r_[400, np.random.default_rng(0).geometric(0.3, 1000)]
    assert chances(rows, 100, 0.1)[0] > 0.99
    assert chances(rows[1:], 100, 0.1) == pytest.approx(0.1, abs=0.05)
