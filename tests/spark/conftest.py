"""Ways to make Spark tables, and to watch what Spark does with them."""

import pytest

from discreet.anonymity.estimate import SAMPLE_ROWS
from discreet.tables.sample import _MOST_CELLS_FETCHED


@pytest.fixture(scope="session")
def on_spark(spark, tmp_path_factory):
    """A polars table as a Spark table, by way of Parquet, so that none of the code under test makes it."""

    def send(rows):
        path = tmp_path_factory.mktemp("rows") / "rows.parquet"
        rows.write_parquet(path)
        return spark.read.parquet(path.as_uri())

    return send


@pytest.fixture(autouse=True)
def allow_fetching(monkeypatch):
    """These small tables stand for large ones. Calling this lets `k_anonymise` fetch them, as it usually would."""

    def allow(most_rows=SAMPLE_ROWS, most_cells=_MOST_CELLS_FETCHED):
        monkeypatch.setattr("discreet.anonymity.anonymise.SAMPLE_ROWS", most_rows)
        monkeypatch.setattr("discreet.tables.sample._MOST_CELLS_FETCHED", most_cells)

    allow(0, 0)
    return allow


@pytest.fixture
def configure(spark):
    """Change settings for the rest of one test."""
    before = {}

    def change(settings):
        for name, value in settings.items():
            before.setdefault(name, spark.conf.get(name))
            spark.conf.set(name, value)

    yield change
    for name, value in before.items():
        spark.conf.set(name, value)


@pytest.fixture
def pulled(spark, monkeypatch):
    """The number of rows in each answer that has reached the driver. The sample that shows the person is made tiny."""
    monkeypatch.setattr("discreet.tables.probing._sample_size", lambda width: 20)
    kind, sizes = type(spark.range(1)), []
    fetch = kind.toArrow

    def counting(rows):
        sizes.append(len(answer := fetch(rows)))
        return answer

    monkeypatch.setattr(kind, "toArrow", counting)
    return sizes
