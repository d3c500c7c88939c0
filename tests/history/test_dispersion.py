"""Whether a column lasts, told from two files' counts alone."""

import numpy as np
import polars as pl
import pytest

from discreet.history.contents import Contents
from discreet.history.dispersion import is_drawn_afresh
from discreet.history.values import is_uncommon
from discreet.tables.read import open_table

TOWNS = np.repeat(np.arange(100), 60)


def drawn(random, share=0.05):
    return np.where(random.random(len(TOWNS)) < share, "some", "none").astype(object)


def seems_fresh(before, after, kept=slice(None)):
    earlier, later = (
        Contents.of(
            open_table(pl.DataFrame({"town": TOWNS[kept], "value": list(values[kept])})),
            None,
            keys=["town"],
            sensitive=["value"],
            basis=None,
            key=1,
        )
        for values in (before, after)
    )
    return is_drawn_afresh(earlier, later, "value", is_uncommon(later.values(["value"])))


@pytest.mark.parametrize("diverse", [False, True], ids=["all classes", "those that hold it"])
@pytest.mark.parametrize(("turnover", "fewest", "most"), [(1, 9, 10), (0.3, 0, 0), (0.05, 0, 0)])
def test_a_value_is_fresh_only_if_it_is_drawn_again(turnover, fewest, most, diverse):
    found = 0
    for random in map(np.random.default_rng, range(10)):
        before = drawn(random)
        after = np.where(random.random(len(TOWNS)) < turnover, drawn(random), before)
        in_both = np.intersect1d(TOWNS[before == "some"], TOWNS[after == "some"])
        found += seems_fresh(before, after, np.isin(TOWNS, in_both) | (not diverse))
    assert fewest <= found <= most


def test_a_batch_does_not_make_a_lasting_value_seem_fresh():
    before = drawn(np.random.default_rng(0))
    assert not seems_fresh(before, np.where(TOWNS < 3, "some", before))


def test_one_rare_value_that_lasts_is_seen_among_fresh_ones():
    random = np.random.default_rng(0)
    before, after = drawn(random, 0.2), drawn(random, 0.2)
    assert seems_fresh(before, after)
    before[::1000] = after[::1000] = "chronic"
    assert not seems_fresh(before, after)
