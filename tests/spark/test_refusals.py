import subprocess
import sys

import polars as pl
import pytest

import discreet
from discreet.model.errors import InputError

pytestmark = pytest.mark.slow

ENGINE = "discreet.tables.engines.spark.engine"


def test_a_class_table_too_large_for_the_driver_is_refused_before_it_is_pulled(spark, pulled):
    with pytest.raises(InputError, match=r"5,000,001 classes .* limit is 5,000,000 rows and 50,000,000 cells\. Band"):
        discreet.assess_risk(spark.range(5_000_001), "id")
    assert max(pulled) <= 1_000_001


def test_an_answer_that_must_be_counted_first_arrives_whole(spark, monkeypatch):
    monkeypatch.setattr(f"{ENGINE}._CELLS_UNCOUNTED", 10)
    assert discreet.assess_risk(spark.range(50), "id", proxies=False).uniques == 50
    monkeypatch.setattr(f"{ENGINE}.MOST_CELLS", 99)
    monkeypatch.setattr("discreet.tables.probing._sample_size", lambda width: 20)
    with pytest.raises(InputError, match="50 classes or rows of 2 columns"):
        discreet.assess_risk(spark.range(50), "id", proxies=False)


def test_sparks_own_message_is_not_passed_on(spark):
    rows = spark.range(3).selectExpr("cast(concat('Secret', id) AS int) AS age")
    with pytest.raises(InputError, match=r"could not finish a query \(CAST_INVALID_INPUT\)") as raised:
        discreet.assess_risk(rows, "age")
    assert "Secret" not in str(raised.value)
    assert (raised.value.__cause__, raised.value.__suppress_context__) == (None, True)


def test_a_bad_cell_is_named_by_its_row_across_partitions(spark):
    rows = spark.range(40, numPartitions=4).selectExpr("if(id IN (26, 33), 'old', string(id)) AS age")
    with pytest.raises(InputError, match='"age" in row 27 is neither a number'):
        discreet.assess_risk(rows, "age", band={"age": [30]})


def test_tables_that_cannot_be_used_are_refused(spark, on_spark):
    refused = {
        "Two columns are named": spark.sql("SELECT 1 AS age, 2 AS Age"),
        "has no rows": spark.sql("SELECT 1 AS age").limit(0),
        "streaming": spark.readStream.format("rate").load(),
        "lists or records": spark.sql("SELECT map(1, 2) AS age"),
    }
    for message, rows in refused.items():
        with pytest.raises(InputError, match=message):
            discreet.assess_risk(rows, "age")


def test_a_spark_that_is_too_old_is_told_so(spark, monkeypatch):
    monkeypatch.setattr(spark, "version", "3.5.1-amzn-0")
    with pytest.raises(InputError, match=r"3\.5\.1-amzn-0 is too old\. Version 4\.1 or newer"):
        discreet.assess_risk(spark.range(3), "id")


def test_columns_that_hold_no_plain_values_do_not_stop_the_others(spark):
    rows = spark.range(4).selectExpr("id % 2 AS risk", "NULL AS void", "map(id, 1) AS m", "make_ym_interval(1) AS i")
    scored = pl.DataFrame(discreet.assess_risk(rows, "RISK").table.toArrow())
    assert scored.columns == ["RISK (input)", "void", "class_size", "risk"]
    assert [part.count() for part in discreet.split(rows, holdout=0.25)] == [3, 1]


def test_pyspark_is_not_imported_for_other_tables():
    code = "import sys, discreet; discreet.assess_risk(discreet.simulate_portfolio(50), 'Age'); print(*sys.modules)"
    modules = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout.split()
    assert ("narwhals" in modules, "pyspark" in modules) == (True, False)
