"""A table so large that some attacks take a sample is searched for copies just as a small one is."""

import datetime

import polars as pl

from discreet import evaluate_synthetic
from discreet.evaluation import comparison, evaluate, real_tables
from discreet.evaluation.copies import search

COPIES = [
    *("Copied identifiers", "Improbable matches", "Repeated values", "Extreme values", "Copied counts"),
    *("Copied rare values", "Near copies", "Exact matches", "Partial matches"),
]


def test_every_kind_of_copy_is_found_as_if_nobody_were_sampled(tables, monkeypatch):
    real = pl.concat([tables.train, tables.holdout]).with_columns(mail=pl.format("u{}@x.org", pl.int_range(5000) * 7))
    train, holdout = real[:4000], real[4000:].drop("mail")
    moved = tables.train[:20].with_columns(pl.col("joined") + datetime.timedelta(30), pl.col("bill") * 1.05)
    made = pl.concat([tables.fresh, moved, tables.train.sort("income")[-10:]])
    made = made.with_columns(region=made["region"].scatter(0, train["mail"][3000]))
    whole = evaluate_synthetic(train, made, holdout=holdout)
    for module in (comparison, evaluate, real_tables, search):
        monkeypatch.setattr(module, "SAMPLE_CELLS", 9_000)
    sampled = evaluate_synthetic(train, made, holdout=holdout)
    assert "use 900 rows of each real table" in sampled.notes[-1]
    for name in COPIES:
        assert sampled.finding(name).scores == whole.finding(name).scores
    assert {sampled.finding(name).status for name in COPIES[:2]} == {"fail"}
    assert {sampled.finding(name).status for name in ("Closest record", "Membership by density ratio")} == {"pass"}
