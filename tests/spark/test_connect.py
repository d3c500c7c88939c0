"""Spark Connect, against a server on this machine. It has a process of its own, since one cannot hold both kinds."""

import os
import shutil
import socket
import subprocess
import sys
from pathlib import Path
from unittest.mock import patch

import polars as pl
import pytest
from specs import portfolio, recipient, write_spec

import discreet


@pytest.mark.slow
def test_every_step_works_through_spark_connect(tmp_path):
    pytest.importorskip("grpc_status", reason="needs Spark Connect's client: install the spark extra")
    if not (os.environ.get("JAVA_HOME") or shutil.which("java")):
        pytest.skip("needs Java 17 or newer")
    paths = os.pathsep.join([str(Path(__file__).parents[1]), *sys.path])
    environment = os.environ | {"SPARK_LOCAL_IP": "127.0.0.1", "PYTHONPATH": paths, "PYSPARK_PYTHON": sys.executable}
    outcome = subprocess.run(
        [sys.executable, "-P", __file__], cwd=tmp_path, env=environment, capture_output=True, text=True
    )
    assert outcome.returncode == 0, outcome.stderr[-5000:]


def through_connect(spark):
    local = portfolio(600).select("PolNum", "Gender", "Age", "Value", "Category", "Numtppd", "Indtppd")
    remote = spark.createDataFrame(local.to_arrow(compat_level=pl.CompatLevel.oldest()))
    assert type(remote).__module__ == "pyspark.sql.connect.dataframe"

    keys = {"keys": ["Gender", "Age.now"], "band": {"Age.now": [25, 35, 45, 55, 65]}, "person": "PolNum"}
    dotted = remote.select("PolNum", "Gender", remote["Age"].alias("Age.now"))
    here = local.select("PolNum", "Gender", pl.col("Age").alias("Age.now"))
    assert discreet.assess_risk(dotted, **keys).global_risk == pytest.approx(
        discreet.assess_risk(here, **keys).global_risk
    )
    assert discreet.k_anonymise(dotted, k=30, **keys).table.count() == len(local)
    # As if it were too large to fetch.
    with patch("discreet.anonymity.anonymise.SAMPLE_ROWS", 0), patch("discreet.tables.sample._MOST_CELLS_FETCHED", 0):
        hidden = discreet.k_anonymise(dotted, k=30, output="hidden.parquet", **keys)
    assert type(hidden.table) is type(remote)
    assert pl.read_parquet("hidden.parquet").group_by(keys["keys"]).len()["len"].min() >= 30

    asked = {"count": True, "epsilon": 100, "budget": 1000, "person": "PolNum", "max_rows": 5, "population": "counted"}
    assert discreet.private_statistics(remote, **asked).table.first()["estimate"] == pytest.approx(len(local), abs=2)
    assert discreet.synthesise(dotted, person="PolNum", rows=50, seed=1).table.count() > 0

    spec = write_spec(Path(), recipient("pricing"), data=local)
    discreet.run(spec, output="here")
    discreet.erase_person("motor", erased := local["PolNum"][0], name="Privacy lead")
    discreet.run(spec, data=remote, output="there")
    ours, theirs = (pl.read_csv(f"{each}/pricing/package/data.csv") for each in ("here", "there"))
    assert len(theirs) == len(ours) - (local["PolNum"] == erased).sum()
    assert discreet.verify("there/pricing").intact
    found = discreet.find_person("motor", local["PolNum"][-1]).releases
    assert [each.technique for each in found] == ["k-anonymity", "governance", "governance"]


if __name__ == "__main__":
    from conftest import SPARK_SETTINGS
    from pyspark.sql import SparkSession

    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    serving = {
        "spark.plugins": "org.apache.spark.sql.connect.SparkConnectPlugin",
        "spark.connect.grpc.binding.address": "127.0.0.1",
        "spark.connect.grpc.binding.port": str(port),
    }
    server = SparkSession.builder.config(map=SPARK_SETTINGS | serving).getOrCreate()
    server.sparkContext.setLogLevel("OFF")
    client = SparkSession.builder.remote(f"sc://127.0.0.1:{port}").create()
    try:
        through_connect(client)
    finally:
        client.stop()
        server.sparkContext.stop()
