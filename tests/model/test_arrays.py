import numpy as np
import pytest

from discreet.model.arrays import stable_order, turns


@pytest.mark.parametrize("largest", [5, 2**15, 2**40])
def test_a_stable_order_does_not_depend_on_the_size_of_the_codes(largest):
    codes = np.random.default_rng(0).choice([-1, 0, 3, largest], 200)
    assert stable_order(codes).tolist() == sorted(range(200), key=codes.__getitem__)


@pytest.mark.parametrize("values", [[], [7], [7, 7, 7], [1, 1, 2, 5, 5, 5]])
def test_turns_count_within_each_run(values):
    assert turns(np.array(values, int)).tolist() == [values[:place].count(each) for place, each in enumerate(values)]
