import polars as pl
import pytest

import discreet
from discreet.tabulation import measures

pytestmark = pytest.mark.slow


@pytest.mark.parametrize("most_listed", [10**6, 10])
def test_spark_gives_the_same_table(on_spark, monkeypatch, most_listed):
    rows = discreet.simulate_portfolio(1500, seed=2).select("PolNum", "Gender", "Age", "Indtppd")
    rows = pl.concat([rows, rows.head(50).with_columns(pl.col("Age") + 20)])
    options = {"sum": "Indtppd", "band": {"Age": [25, 45, 65, 70]}, "where": "Age > 19", "person": "PolNum"}
    expected = discreet.tabulate(rows, ["Gender", "Age"], **options)
    monkeypatch.setattr(measures, "MOST_LISTED", most_listed)
    assert expected.hidden
    assert discreet.tabulate(on_spark(rows), ["Gender", "Age"], **options).tables[0].rows.equals(expected.table)


def test_spark_recalls_the_amounts_of_an_earlier_table(on_spark, tmp_path):
    rows = discreet.simulate_portfolio(1500, seed=2).select("PolNum", "Gender", "Type", paid="Value")
    rows = rows.with_columns(net=0.7 * pl.col("paid") + 100 * (pl.int_range(1500) < 20))
    rows = pl.concat([rows, rows.tail(5)])

    def second(opened, home):
        options = {"by": ["Gender", "Type"], "person": "PolNum", "home": tmp_path / home}
        discreet.tabulate(opened(rows.drop("net")), sum="paid", output=tmp_path / f"{home}.csv", **options)
        return discreet.tabulate(opened(rows.drop("paid")), sum="net", **options).tables[0].rows

    assert "*" in (expected := second(pl.DataFrame, "local"))["value"]
    assert second(on_spark, "spark").equals(expected)


@pytest.mark.parametrize("most_listed", [10**6, 10])
def test_spark_protects_a_ledger_alike(on_spark, monkeypatch, most_listed):
    rows = discreet.simulate_portfolio(1500, seed=2).select("PolNum", "Gender", "Type", paid="Value", fees="Density")
    reserve = 900 * (pl.int_range(1500) % 2 == 0) * (pl.col("Type") < "C") + 5000 * (pl.int_range(1500) < 3)
    rows = rows.with_columns(pl.col("paid").cast(float), incurred=pl.col("paid") + pl.col("fees") + reserve)
    rows = rows.unpivot(index=["PolNum", "Gender", "Type"], variable_name="kind", value_name="cost")
    options = {"by": ["Gender", "Type", "kind"], "sum": "cost", "person": "PolNum", "sensitive": ["Gender", "cost"]}
    expected = discreet.tabulate(rows, **options)
    monkeypatch.setattr(measures, "MOST_LISTED", most_listed)
    assert expected.hidden
    assert discreet.tabulate(on_spark(rows), **options).tables[0].rows.equals(expected.table)
