"""Each person's chance of a value, against a count of every set of people who could hold it."""

from itertools import product

import numpy as np
import pytest
from scipy.stats import binom

from discreet.history.subset_sums import holding_chances


def chances(rows, holders, prior, rate=1.0):
    edges, each = (np.array([0, len(rows)]), np.array([0, holders, len(rows)])), np.ones(len(rows))
    counts = np.rint(rate * rows).astype(np.int64)
    return holding_chances(rows, *edges, counts, prior * each, rate * each, np.arange(len(rows)) < holders)[:holders]


@pytest.mark.parametrize("rate", [1.0, 0.9, 0.4])
@pytest.mark.parametrize("seed", range(10))
def test_a_small_class_is_judged_exactly(seed, rate):
    random = np.random.default_rng(seed)
    rows, holders, prior = random.geometric(0.3, 11), random.integers(1, 5), random.uniform(0.02, 0.45)
    sets = np.array(list(product([0, 1], repeat=len(rows))))
    likelihoods = binom.pmf(np.rint(rate * rows[:holders]).sum(), sets @ rows, rate)
    weights = likelihoods * (prior / (1 - prior)) ** sets.sum(axis=1)
    assert chances(rows, holders, prior, rate) == pytest.approx((weights @ sets / weights.sum())[:holders])


@pytest.mark.parametrize("rate", [1.0, 0.8])
def test_in_a_large_class_only_a_great_number_of_rows_shows(rate):
    rows = np.r_[400, np.random.default_rng(0).geometric(0.3, 1000)]
    assert chances(rows, 100, 0.1, rate)[0] > 0.99
    assert chances(rows[1:], 100, 0.1, rate) == pytest.approx(0.1, abs=0.05)
