import narwhals.stable.v2 as nw
import numpy as np
import polars as pl
import pytest

from discreet.tables.recode import band_of


@pytest.mark.parametrize("count", [1, 2, 5, 127, 128])
def test_a_band_is_the_number_of_edges_under_a_value(count):
    edges, values = list(range(count)), np.arange(-1, count + 1, 0.5)
    rows = nw.from_native(pl.DataFrame({"x": [*values, None]}))
    assert rows.select(band=band_of(nw.col("x"), edges))["band"].to_list() == [*np.searchsorted(edges, values), None]
