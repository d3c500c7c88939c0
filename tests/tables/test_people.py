import numpy as np
import polars as pl
import pytest

from discreet.tables.people import people_alone
from discreet.tables.read import open_table


@pytest.mark.parametrize("person", [None, "who"])
def test_people_alone_are_those_that_grouping_on_the_values_finds(person):
    random = np.random.default_rng(0)
    flags = {f"flag{n}": pl.Series(random.integers(3, size=3000)).replace(2, None) for n in range(6)}
    rows = pl.DataFrame({**flags, "text": random.choice(["0", "1", "x"], 3000), "who": random.integers(900, size=3000)})
    columns = rows.columns[:-1]
    owner = pl.col(person) if person else pl.int_range(pl.len())
    classes = rows.with_columns(owner=owner).group_by(columns).agg(pl.col("owner").unique())["owner"]
    expected = classes.filter(classes.list.len() == 1).list.first().n_unique()
    assert 0 < people_alone(open_table(rows), columns, person) == expected
