"""Whether a value lasts, where there are few people to tell by."""

import numpy as np
import polars as pl
import pytest

from discreet.history.contents import Contents
from discreet.history.periods import Periods
from discreet.tables.read import open_table


@pytest.mark.parametrize(("changed", "fewest", "most"), [(0, 50, 50), (0.1, 50, 50), (1, 0, 10)])
def test_a_small_panel_shows_whether_its_labels_last(changed, fewest, most):
    found = 0
    for random in map(np.random.default_rng, range(50)):
        first, fresh = random.choice(list("abcd"), (2, 50))
        grades = np.r_[first, np.where(random.random(50) < changed, fresh, first)]
        rows = open_table(pl.DataFrame({"id": [*range(50)] * 2, "year": np.repeat([1, 2], 50), "grade": grades}))
        found += bool(Periods.of(Contents.of(rows, "id", keys=["year"], sensitive=["grade"], basis="id", key=1)))
    assert fewest <= found <= most
