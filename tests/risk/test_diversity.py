import numpy as np
import polars as pl
import pytest
from scipy.stats import entropy, wasserstein_distance

from discreet import assess_risk
from discreet.risk.diversity import ValueCounts, distinct_l, entropy_l, t_closeness


@pytest.mark.parametrize("seed", range(5))
def test_measures_equal_their_definitions(seed):
    random = np.random.default_rng(seed)
    people = random.integers(5, size=(30, 8)) * (random.random((30, 8)) < 0.4)
    people = people[people.any(axis=1)]
    shares, overall, places = people / people.sum(axis=1, keepdims=True), people.sum(axis=0), np.linspace(0, 1, 8)
    categories, numbers = ValueCounts.of(people, ordered=False), ValueCounts.of(people, ordered=True)
    assert distinct_l(categories).tolist() == (people > 0).sum(axis=1).tolist()
    assert entropy_l(categories) == pytest.approx(np.exp(entropy(people, axis=1)))
    assert t_closeness(categories) == pytest.approx(abs(shares - overall / overall.sum()).sum(axis=1) / 2)
    assert t_closeness(numbers) == pytest.approx([wasserstein_distance(places, places, row, overall) for row in people])


def test_equally_common_values_give_a_whole_entropy_l():
    assert entropy_l(ValueCounts.of(np.tri(9, dtype=int) * 7, ordered=False)).tolist() == list(range(1, 10))


@pytest.mark.parametrize("copies", [1, 500])
def test_missing_adds_no_diversity(copies):
    rows = pl.DataFrame({"key": list("aaabbb") * copies, "illness": [None, "", "*", "flu", None, "flu"] * copies})
    (illness,) = assess_risk(rows, "key", sensitive="illness").diversity
    assert (illness.distinct_l, illness.rows_with_no_value, illness.rows_with_one_value) == (0, 3 * copies, 3 * copies)


def test_missing_is_the_other_value_of_a_flag():
    (flag,) = assess_risk(
        pl.DataFrame({"key": list("aabb"), "flag": ["Y", None] * 2}), "key", sensitive="flag"
    ).diversity
    assert (flag.distinct_l, flag.t_closeness) == (2, 0)


def test_a_column_with_no_value_at_all():
    rows = pl.DataFrame({"key": list("ab"), "amount": pl.Series([None, None], dtype=pl.Float64)})
    assert assess_risk(rows, "key", sensitive="amount").diversity[0].rows_with_no_value == 2


def test_a_sensitive_number_is_judged_as_banded():
    rows = pl.DataFrame({"key": list("aabb"), "amount": [1, 2, 3, 400]})
    assert assess_risk(rows, "key", sensitive="amount").diversity[0].distinct_l == 2
    assert assess_risk(rows, "key", sensitive="amount", band={"amount": [100]}).diversity[0].distinct_l == 1
