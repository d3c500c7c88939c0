import numpy as np
import pytest

from discreet.dataset.quantiles import quantile_edges


@pytest.mark.parametrize(
    ("people", "edge"), [([490, 500, 510, 500], 4), ([100, 350, 500, 50], 4), ([50, 50, 380, 500, 20], 5)]
)
def test_few_values_are_halved_as_evenly_as_they_can_be(people, edge):
    assert quantile_edges(3.0 + np.arange(len(people)), np.array(people), 2) == [edge]
