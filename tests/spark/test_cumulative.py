"""A second file of claims, from Spark."""

import numpy as np
import polars as pl
import pytest

import discreet

pytestmark = pytest.mark.slow


def test_rows_that_spark_sent_before_are_sent_as_they_were(on_spark, tmp_path):
    random = np.random.default_rng(0)
    person, year = random.integers(600, size=2400), random.integers(2021, 2024, 2400)
    town, code = np.minimum(person // 25, 4) + (person < 9) * 5, random.choice(list("abcde"), 2400)
    claims, files = pl.DataFrame({"id": person, "town": town, "year": year, "code": code}), []
    for last in (2022, 2023):
        rows, path = on_spark(claims.filter(pl.col("year") <= last)), tmp_path / f"{last}.csv"
        discreet.k_anonymise(rows, ["town", "year"], k=12, person="id", sensitive="code", search=False, output=path)
        files.append(pl.read_csv(path, infer_schema=False).group_by(pl.all()).len())
    both = files[0].join(files[1], on=["town", "year", "code"], how="left").fill_null(0)
    assert "*" in both["town"] or "*" in both["year"]
    assert (both["len"] <= both["len_right"]).all()
    assert files[1]["len"].sum() == len(claims)
