import json
import os
import shutil
import sys
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pytest
from postgres_server import Server

from discreet.cli.main import main
from discreet.dp.noise import simulated_noise

PUBLIC_DATA = Path(os.environ.get("DISCREET_DATA", Path(__file__).parents[2] / "shared" / "data"))
SPARK_SETTINGS = {
    "spark.master": "local[2]",
    "spark.driver.host": "127.0.0.1",
    "spark.driver.bindAddress": "127.0.0.1",
    "spark.ui.enabled": "false",
    "spark.ui.showConsoleProgress": "false",
    "spark.sql.shuffle.partitions": "2",
    "spark.sql.session.timeZone": "Europe/Paris",
    # The tables are tiny, so replanning and compiling each query would take longer than running it.
    "spark.sql.adaptive.enabled": "false",
    "spark.sql.codegen.wholeStage": "false",
    "spark.sql.codegen.factoryMode": "NO_CODEGEN",
    "spark.driver.extraJavaOptions": "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC",
}


class Outcome(NamedTuple):
    status: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)


@pytest.fixture(autouse=True)
def home(tmp_path_factory, monkeypatch):
    """Each test has a register of its own, and never the user's."""
    folder = tmp_path_factory.mktemp("home")
    monkeypatch.setenv("DISCREET_HOME", str(folder))
    return folder


@pytest.fixture(autouse=True)
def seeded_noise(monkeypatch):
    """Private statistics draw repeatable noise of the true spread, so that no test fails by chance."""
    monkeypatch.setattr("discreet.dp.statistics.add_noise", simulated_noise(np.random.default_rng(0)))


@pytest.fixture(scope="session")
def public_data():
    """The path of a public data set, which the project does not ship."""

    def find(name):
        if not (PUBLIC_DATA / name).exists():
            pytest.skip(f"needs the public file {name}; set DISCREET_DATA to its folder")
        return PUBLIC_DATA / name

    return find


@pytest.fixture(scope="session")
def lecture():
    """The lecture's keys and bands, as keywords."""
    return {
        "keys": ["Gender", "Age", "Density", "Value", "Bonus"],
        "band": {
            "Age": [25, 35, 45, 55, 65],
            "Density": [50, 100, 200],
            "Value": [5000, 15000, 30000],
            "Bonus": [-30, 10, 50],
        },
    }


@pytest.fixture
def command(capsys):
    """Run `discreet` in this process."""

    def call(*arguments):
        status = main([str(argument) for argument in arguments])
        return Outcome(status, *capsys.readouterr())

    return call


@pytest.fixture(scope="module")
def browser():
    playwright = pytest.importorskip("playwright.sync_api", reason="needs Playwright, which the dev extra installs")
    program = next(filter(None, map(shutil.which, ["chromium", "chromium-browser", "google-chrome"])), None)
    if program is None:
        pytest.skip("needs chromium on the PATH")
    with playwright.sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=program)


@pytest.fixture(scope="session")
def postgres():
    """One PostgreSQL server for every test, on the loopback address only."""
    pytest.importorskip("psycopg", reason="needs psycopg: install the postgres extra")
    if not Server.programs():
        pytest.skip("needs PostgreSQL's server programs")
    with Server() as server:
        yield server


@pytest.fixture(scope="session")
def spark(tmp_path_factory):
    """One Spark for every test: in this process's own Java, and on the loopback address only."""
    sql = pytest.importorskip("pyspark.sql", reason="needs PySpark: install the spark extra")
    if not (os.environ.get("JAVA_HOME") or shutil.which("java")):
        pytest.skip("needs Java 17 or newer")
    folder = tmp_path_factory.mktemp("spark")
    places = {"spark.sql.warehouse.dir": str(folder / "warehouse"), "spark.local.dir": str(folder / "scratch")}
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("SPARK_LOCAL_IP", "127.0.0.1")
        patch.setenv("PYSPARK_PYTHON", sys.executable)
        session = sql.SparkSession.builder.config(map=SPARK_SETTINGS | places).getOrCreate()
    session.sparkContext.setLogLevel("OFF")
    yield session
    session.stop()
