"""Ways to make Spark tables, and to watch what Spark does with them."""

import pytest

from discreet.anonymity.estimate import SAMPLE_ROWS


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
    name = "discreet.anonymity.anonymise.SAMPLE_ROWS"
    monkeypatch.setattr(name, 0)
    return lambda most_rows=SAMPLE_ROWS: monkeypatch.setattr(name, most_rows)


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
