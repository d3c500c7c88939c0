"""The same return is sent year after year, and loses only the cells that it must."""

import numpy as np
import polars as pl
import pytest

import discreet

pytestmark = pytest.mark.slow

CLAIMS, TOWNS = 1200, 6


def test_a_relation_that_lacks_one_years_payments_hides_no_more_than_the_full_one(tmp_path):
    """Claims are paid over two years. In the third, one of the first year's is still open."""
    draws, place = np.random.default_rng(0), np.arange(3 * CLAIMS)
    claims = pl.DataFrame({"id": place, "town": place % TOWNS, "accident": place // CLAIMS})
    is_open = np.array([draws.random(len(place)) < 0.5, draws.random(len(place)) < 0.5, place == 0])
    is_open = np.logical_and.accumulate(is_open) | (place == 0)
    paid = draws.uniform(500, 1500, is_open.shape).round(2) * np.r_[[place >= 0], is_open[:2]]
    incurred = (paid.cumsum(axis=0) + draws.uniform(500, 1500, is_open.shape) * is_open).round(2)
    for year in range(3):
        age = year - place // CLAIMS
        rows = claims.with_columns(paid=paid[age, place], incurred=incurred[age, place]).filter(age >= 0)
        asked = {"sum": ["paid", "incurred"], "person": "id", "output": tmp_path / f"{year}.csv"}
        table = discreet.tabulate(rows, ["town", "accident"], **asked).table
    hidden = table.filter(value="*", statistic="sum of incurred")
    assert ("0", "0") in hidden.select("town", "accident").rows()
    assert len(hidden) == 4
