import numpy as np
import polars as pl
import pytest

from discreet.model.recodings import Bands
from discreet.tables.classes import CLASS, coarsened, count_classes, ranked, with_class
from discreet.tables.read import open_table
from discreet.tables.recode import recode


def random_table(width, seed=0):
    random = np.random.default_rng(seed)
    rows = pl.DataFrame({f"c{index}": random.integers(9, size=400) for index in range(width)})
    return open_table(rows.with_columns(pl.all().replace(0, None), w=random.random(400), who=np.arange(400) // 3))


@pytest.mark.parametrize("width", [1, 3, 40])
def test_each_row_finds_the_class_with_its_labels(width):
    table = random_table(width)
    keys = {f"c{index}": None if index % 5 == 1 else Bands((2, 4, 6)) for index in range(width)}
    classes = count_classes(table, keys, person="who", totals=["w"])
    rows = recode(with_class(table, classes), keys).collect()
    for index, key in enumerate(keys):
        assert [classes.levels[index][code] for code in classes.codes[rows[CLASS], index]] == rows[key].to_list()
    counts = rows.group_by(CLASS).agg(pl.len(), pl.col("who").n_unique(), pl.col("w").sum()).sort(CLASS)
    np.testing.assert_allclose(counts[:, 1:], np.column_stack([classes.rows, classes.people, classes.totals["w"]]))
    assert classes.codes.tolist() == sorted(classes.codes.tolist())


def test_bands_come_in_their_own_order_with_missing_last():
    table = open_table(pl.DataFrame({"a": [None, 200, 5, 50]}))
    assert count_classes(table, {"a": Bands((9, 100))}).levels == (("up to 9", "over 9 to 100", "over 100", None),)


@pytest.mark.parametrize("kept", [["c2", "c0"], [f"c{index}" for index in range(1, 30)]])
def test_merging_classes_equals_counting_afresh(kept):
    table = random_table(30)
    merged = coarsened(count_classes(table, dict.fromkeys(table.columns[:30]), totals=["w"]), kept)
    afresh = count_classes(table, dict.fromkeys(kept), totals=["w"])
    assert (merged.codes.tolist(), merged.rows.tolist()) == (afresh.codes.tolist(), afresh.rows.tolist())
    assert merged.totals["w"] == pytest.approx(afresh.totals["w"])
    assert with_class(table, merged).collect().equals(with_class(table, afresh).collect())


@pytest.mark.parametrize(
    "values",
    [["b", "é", "Z", "b", ""], ["b", None, "a"], [True, False, True], [7, -3, 7, 0], [2**62, -(2**62)], [3, None, 1]],
)
@pytest.mark.parametrize("times", [1, 5000])
def test_ranks_follow_the_order_of_the_values_with_missing_last(values, times):
    expected = [*sorted(set(values) - {None}), *[None] * (None in values)]
    ranks, distinct = ranked(pl.Series(values * times))
    assert (distinct.to_list(), distinct.dtype) == (expected, pl.Series(values).dtype)
    assert ranks.tolist() == [expected.index(value) for value in values] * times
