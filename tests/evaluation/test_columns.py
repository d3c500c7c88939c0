import numpy as np
import pytest

from discreet.evaluation.columns import MISSING, AlignedColumn
from discreet.evaluation.comparison import combined_keys


def number(real, synthetic=()):
    return AlignedColumn.of("x", "number", np.concatenate([real, synthetic]), len(real))


def test_a_spike_takes_one_bin_and_leaves_the_others_to_the_tail():
    bins = number(np.concatenate([np.zeros(9000), np.arange(1, 1001)])).bins(6)
    assert np.bincount(bins).tolist() == [0, 9000, 200, 200, 200, 200, 200]


def test_values_outside_the_real_range_and_missing_ones_have_bins_of_their_own():
    assert number([1.0, 2.0], [-5, 1.2, 9, MISSING]).bins(4).tolist() == [1, 2, 0, 1, 3, 4]


@pytest.mark.parametrize("seed", range(20))
def test_bins_keep_the_order_and_fit_in_a_byte(seed):
    rng = np.random.default_rng(seed)
    counts = rng.choice([1, 2, 500], rng.integers(100, 600), p=[0.4, 0.4, 0.2])
    steps = np.diff(number(np.repeat(np.arange(len(counts), dtype=float), counts)).bins(120).astype(int))
    assert set(steps) == {0, 1}


@pytest.mark.parametrize("step", [1, 0.25, 2.0**40])
def test_rows_that_differ_have_different_keys(step):
    columns = [number(values) for values in np.indices([12] * 5).reshape(5, -1) * step]
    assert len(np.unique(combined_keys(columns, [column.distinct for column in columns]))) == 12**5


@pytest.mark.parametrize("count", [2, 255, 256, 257, 70_000])
def test_a_column_gives_back_its_values_however_it_is_taken_or_recoded(count):
    rng = np.random.default_rng(count)
    values = rng.permutation(np.repeat(np.append(rng.normal(size=count - 1), MISSING), 2))
    column, rows = number(values[:count], values[count:]), rng.integers(0, 2 * count, 50)
    assert np.array_equal(column.values(), values)
    assert np.array_equal(column.released, np.setdiff1d(values[count:], [MISSING]))
    assert np.array_equal(column.take(rows, 20).values(), values[rows])
    assert np.array_equal(column.take(rows, 20).levels.values, np.setdiff1d(values[rows[:20]], [MISSING]))
    assert np.array_equal(column.recoded(np.floor(column.distinct)).values(), np.floor(values))
    assert np.array_equal(column.released_as(column.distinct + 1).values(), values + (np.arange(2 * count) >= count))
