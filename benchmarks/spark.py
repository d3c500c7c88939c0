"""Each function on a Spark table, in local mode with Spark's own settings. It needs the `spark` extra and Java."""

import os
import tempfile
import time
from contextlib import chdir
from pathlib import Path

from everywhere import FEATURES, SHAPES, prepare
from harness import show
from pyspark.sql import SparkSession

import discreet

TABLES = [("narrow, few", 5_000), ("narrow, few", 1_000_000), ("wide, few", 5_000)]
TIMED = ("risk", "kanon", "dp", "synth", "run")
SETTINGS = {
    "spark.master": "local[*]",
    "spark.driver.host": "127.0.0.1",
    "spark.driver.bindAddress": "127.0.0.1",
    "spark.driver.memory": "4g",
    "spark.ui.enabled": "false",
    "spark.ui.showConsoleProgress": "false",
}


def seconds(feature, table):
    name, files, keywords = FEATURES[feature]
    os.environ["DISCREET_HOME"] = tempfile.mkdtemp(dir=".")
    started = time.perf_counter()
    getattr(discreet, name)(*(files if feature == "run" else []), data=table, **keywords)
    return f"{time.perf_counter() - started:.1f} s"


def lines(spark):
    for shape, rows in TABLES:
        with tempfile.TemporaryDirectory() as name:
            prepare(folder := Path(name, "table"), rows, *SHAPES[shape])
            with chdir(folder):
                table = spark.read.parquet((folder / "train.parquet").as_uri())
                table.groupBy("label0").count().collect()  # the first query of all also starts Spark's own machinery
                yield f"{shape.capitalize()}: {rows:,} rows", *(seconds(feature, table) for feature in TIMED)


if __name__ == "__main__":
    os.environ["SPARK_LOCAL_IP"] = "127.0.0.1"
    with SparkSession.builder.config(map=SETTINGS).getOrCreate() as session:
        session.sparkContext.setLogLevel("OFF")
        show(["Table", *(f"`{feature}`" for feature in TIMED)], lines(session))
