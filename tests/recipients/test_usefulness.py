"""Withholding everything would defeat every recipient. So an ordinary table must get packages that are worth having."""

import numpy as np
import polars as pl
import pytest
from recipients import attacks, tables
from recipients.sender import QUASI, SENSITIVE, outsider

KEYS = ["sex", "age", "town"]
COLUMNS = {
    "sex": QUASI | {"values": ["F", "M"]},
    "age": QUASI | {"bands": [30, 45, 60]},
    "town": QUASI,
    "premium": SENSITIVE | {"bounds": [0, 1500]},
    "diagnosis": SENSITIVE,
}


def test_true_records_keep_nearly_every_cell(sender, rng):
    table = tables.portfolio(rng, 4000)
    rows = sender.send(table, COLUMNS | {"premium": QUASI | {"bands": [400]}}, outsider(knows=KEYS)).rows
    assert sorted(rows["diagnosis"]) == sorted(table["diagnosis"])
    assert (rows[KEYS].to_numpy() == "*").mean() < 0.05
    assert all(group.height >= 12 for group in attacks.groups_of(rows, table[KEYS].head(50)))


@pytest.mark.slow
def test_next_years_file_keeps_most_people(sender, rng):
    table, columns = tables.portfolio(rng, 9000), {name: COLUMNS[name] for name in [*KEYS, "diagnosis"]}
    _, later = (sender.send(year, columns, outsider(knows=KEYS)).rows for year in (table[:8000], table[1000:]))
    assert len(later) > 0.85 * 8000
    assert (later[KEYS].to_numpy() == "*").mean() < 0.1


def test_synthetic_rows_keep_the_premium_and_its_rise_with_age(sender, rng):
    table = tables.portfolio(rng, 6000)
    rows = sender.send(table, COLUMNS, outsider("realistic-records", KEYS)).rows.select(
        pl.col("age", "premium").cast(float)
    )
    assert rows["premium"].mean() == pytest.approx(table["premium"].mean(), rel=0.06)
    assert rows.select(pl.corr("age", "premium")).item() > 0.9 * table.select(pl.corr("age", "premium")).item()


def test_private_means_are_near_the_truth(sender, persistently, rng):
    table = tables.portfolio(rng, 20_000).drop("id")
    vendor = outsider("aggregates", tables=[{"by": ["sex"], "mean": "premium"}])
    figures = persistently(lambda: sender.send(table, COLUMNS, vendor)).figures
    truth = table.group_by("sex").agg(pl.col("premium").mean()).sort("sex")
    assert figures["estimate"].to_list() == pytest.approx(truth["premium"].to_list(), rel=0.03)
    assert figures["usable"].all()


def test_a_file_in_which_nothing_is_left_of_the_keys_is_not_sent(sender, rng):
    table = tables.with_secrets(rng, pl.DataFrame({"job": np.tile(tables.names(150), 2)}))
    assert sender.send(table, {"job": QUASI, "diagnosis": SENSITIVE}, outsider()) is None
