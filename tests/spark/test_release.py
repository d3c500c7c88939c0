"""The whole workflow on a Spark table."""

import pytest
from spark_tables import rearranged
from specs import contents, fix_seeds, portfolio, recipient, record_in, write_spec

import discreet
from discreet.model.plain import to_plain

pytestmark = pytest.mark.slow

TECHNIQUES = {
    "pricing": "governance",
    "vendor": "differential-privacy",
    "reinsurer": "synthetic",
    "university": "k-anonymity",
}


def test_each_kind_of_recipient_is_served_and_a_rerun_gives_the_same_files_at_no_cost(on_spark, tmp_path, monkeypatch):
    fix_seeds(monkeypatch)
    monkeypatch.setattr("discreet.anonymity.tradeoff._USUAL_KS", ())  # each point of that chart takes several queries
    spec = write_spec(tmp_path, *map(recipient, TECHNIQUES))
    table = on_spark(portfolio())
    (tmp_path / "policies.parquet").unlink()
    first = discreet.run(spec, data=table, output=tmp_path / "first")
    assert {name: released.technique for name, released in first.recipients.items()} == TECHNIQUES
    assert {released.files_are_in for released in first.recipients.values()} == {"package"}
    records = {name: record_in(tmp_path / "first" / name) for name in TECHNIQUES}
    keys = ["Gender", "Age", "Value", "Category"]
    k = discreet.assess_risk(tmp_path / "first/university/package/data.csv", keys).smallest_class
    assert k == records["university"]["measured"]["k_anonymity"]["k_reached"] > 1
    governed = discreet.read(tmp_path / "first/pricing/package/data.csv")
    assert governed["PolNum"].str.starts_with("P").all()
    assert sorted(governed["Value"]) == sorted(portfolio()["Value"])

    discreet.run(spec, data=rearranged(table), output=tmp_path / "second")
    for name in TECHNIQUES:
        assert contents(tmp_path / "second" / name / "package") == contents(tmp_path / "first" / name / "package")
    assert record_in(tmp_path / "second/vendor")["budget"] == records["vendor"]["budget"]


def test_a_small_table_is_released_from_the_driver_and_the_next_year_is_weighed_against_it(
    on_spark, tmp_path, allow_fetching
):
    allow_fetching()
    spec = write_spec(tmp_path, recipient("university"))
    for name, rows in {"first": portfolio(), "second": portfolio()[1:]}.items():
        discreet.run(spec, data=on_spark(rows), output=tmp_path / name)
        measured = record_in(tmp_path / name / "university")["measured"]["k_anonymity"]
        assert measured["k_reached"] >= measured["k"]
        assert (measured["held_back"] > 0) == (name == "second")


def test_synthetic_rows_are_made_and_judged_from_spark_tables(on_spark):
    rows = portfolio(3000).select("PolNum", "Gender", "Age", "Value", "Numtppd")
    train, holdout = discreet.split(on_spark(rows), person="PolNum", seed=1)
    synthetic = discreet.synthesise(train, person="PolNum", seed=1).table
    assert isinstance(synthetic, type(train))
    assert discreet.evaluate_synthetic(train, synthetic, holdout=holdout, person="PolNum").verdict != "fail"
    assert discreet.evaluate_synthetic(train, train, holdout=holdout, person="PolNum").verdict == "fail"


def test_a_copy_is_found_in_a_spark_table_that_is_read_a_few_columns_at_a_time(on_spark, monkeypatch):
    monkeypatch.setattr("discreet.evaluation.real_tables.SAMPLE_CELLS", 6000)
    rows = portfolio(5000).select("Gender", "Age", "Value", "Density", "Indtppd")
    made = rows[2500:].vstack(rows[:2000].sort("Indtppd")[-40:-35])
    result = discreet.evaluate_synthetic(on_spark(rows[:2000]), made, holdout=rows[2000:2500])
    assert result.finding("Improbable matches").scores[0].value == 5


def test_a_simulation_is_the_same_on_both_engines(on_spark):
    ask = {"one_row_per_person": True, "mean": "Age", "median": "Age", "bounds": {"Age": (18, 100)}, "seed": 1}
    there, here = (discreet.simulate_dp(data, runs=20, **ask) for data in (on_spark(portfolio()), portfolio()))
    assert to_plain(there) == to_plain(here)
