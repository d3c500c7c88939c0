"""Nothing depends on how the rows are partitioned or ordered, or on how often they are computed."""

import polars as pl
import pytest
from polars.testing import assert_frame_equal
from spark_tables import AGE, BANDS, COST, HOME, PERSON, TOWN, awkward, in_order, rearranged, rows_of

import discreet
from discreet.dataset.opening import open_dataset
from discreet.dataset.unit import PrivacyUnit
from discreet.tables.fingerprint import fingerprint, with_row_hash
from discreet.tables.pseudonyms import pseudonymise
from discreet.tables.read import open_table
from discreet.tables.shuffle import shuffle

pytestmark = pytest.mark.slow

KEYS = [AGE, TOWN, "Car"]
AS_SHIPPED = {
    "spark.sql.adaptive.enabled": "true",
    "spark.sql.codegen.wholeStage": "true",
    "spark.sql.codegen.factoryMode": "FALLBACK",
}


@pytest.fixture(scope="module")
def table(on_spark):
    return on_spark(awkward())


def smallest_class(rows, keys=KEYS):
    return rows.group_by(keys).len()["len"].min()


def test_the_same_rows_lose_the_same_cells_however_they_are_partitioned(configure, table):
    """Many of these rows are identical, and `Car` tells which of a class's rows lost a cell."""
    options = {"keys": [AGE, TOWN, "fleet"], "band": BANDS, "k": 25, "keep": "Car", "seed": 1}
    first = discreet.k_anonymise(table, **options)
    rows = rows_of(first.table)
    configure({"spark.sql.shuffle.partitions": "7"} | AS_SHIPPED)
    second = discreet.k_anonymise(rearranged(table), **options)
    assert first.suppressed_cells > 0
    assert smallest_class(rows, options["keys"]) >= 25
    assert_frame_equal(rows_of(second.table), rows)
    assert_frame_equal(rows_of(first.table.select("*")), rows)


def test_a_small_table_is_anonymised_on_the_driver_whatever_its_order(table, allow_fetching):
    allow_fetching()
    options = {"keys": [AGE, TOWN, "fleet"], "band": BANDS, "k": 25, "keep": "Car", "seed": 1}
    first, second = (discreet.k_anonymise(data, **options) for data in (table, rearranged(table)))
    assert first.anonymiser.table.engine.ordered
    assert isinstance(first.table, type(table))
    assert first.suppressed == discreet.k_anonymise(awkward(), **options).suppressed
    assert_frame_equal(rows_of(second.table), rows_of(first.table))


def test_a_small_table_is_fetched_once_and_known_again_when_it_is_not(table, allow_fetching, pulled, tmp_path):
    allow_fetching()
    table = table.select("Car", "fleet")
    discreet.k_anonymise(table, "Car", k=5, output=tmp_path / "out.csv")
    assert pulled == [1, len(awkward())]
    assert len({open_dataset(table, PrivacyUnit(), fetch=fetch).fingerprint for fetch in (False, True)}) == 1


def test_a_small_table_of_instants_keeps_the_sessions_time_zone(spark, configure, allow_fetching):
    allow_fetching()
    configure({"spark.sql.session.timeZone": "Asia/Tokyo"})
    rows = spark.range(4).selectExpr("timestamp'2024-01-01 01:00:00' AS start")
    result = discreet.k_anonymise(rows, "start", date={"start": "year"}, k=2)
    assert set(rows_of(result.table)["start"]) == {"2024"}


@pytest.mark.parametrize("most_fetched", [(0, 0), (300, 0), (0, 900)])
def test_a_source_that_changes_at_each_reading_cannot_break_k(spark, allow_fetching, most_fetched):
    allow_fetching(*most_fetched)
    fickle = spark.range(300, numPartitions=2).selectExpr(
        *(f"int(pow(double(reflect('java.lang.Math', 'random')), 3) * 6) AS {name}" for name in "abc")
    )
    assert not rows_of(fickle.select("*")).equals(rows_of(fickle.select("*")))
    result = discreet.k_anonymise(fickle, ["a", "b"], k=8, keep="c", search=False)
    rows = rows_of(result.table)
    assert (len(rows), smallest_class(rows, ["a", "b"]) >= 8) == (300, True)
    assert_frame_equal(rows_of(result.table.select("*")), rows)


def test_people_and_households_are_hidden_and_a_checkpoint_outlives_lost_blocks(spark, table, tmp_path):
    options = {"band": BANDS, "k": 5, "person": PERSON, "household": HOME, "keep": ["weight", HOME]}
    context = spark.sparkContext
    context.setCheckpointDir((tmp_path / "checkpoints").as_uri())
    try:
        result = discreet.k_anonymise(table, KEYS, **options)
        rows = rows_of(result.table)
    finally:
        context._jsc.sc().setCheckpointDir(None)
    for held in context._jsc.getPersistentRDDs().values():
        held.unpersist(True)
    assert_frame_equal(rows_of(result.table.select("*")), rows)
    owned = rows.join(awkward().select("weight", PERSON, old=HOME), on="weight")
    assert owned.group_by(KEYS).agg(pl.col(PERSON).n_unique())[PERSON].min() >= 5
    homes = awkward()[HOME].n_unique()
    assert (sorted(rows[HOME].unique()), owned.n_unique([HOME, "old"])) == (list(range(1, homes + 1)), homes)


def test_a_shuffle_outlasts_a_later_join(spark):
    shuffled = shuffle(open_table(spark.range(1000).selectExpr("id", "id AS number")), seed=1, rows=1000)
    numbers = rows_of(pseudonymise(shuffled, ["id"], key=1).hand_back())["number"]
    assert 450 < (numbers.diff() > 0).sum() < 550


def test_asking_again_is_free_and_draws_no_fresh_noise(spark, table, pulled):
    ask = {"population": "motor", "budget": 2, "epsilon": 1, "person": PERSON, "max_rows": 2, "mean": COST}
    ask |= {"bounds": {COST: (0, 1000)}, "by": {"Car": ["A", "B"]}}
    first, second = (discreet.private_statistics(data, **ask) for data in (table, rearranged(table)))
    assert {rows for rows in pulled if rows >= 30} == {awkward()[PERSON].n_unique()}  # a hash of each, for the register
    assert (first.charged, second.charged, second.spent) == (1, 0, 1)
    assert isinstance(first.table, type(table))
    assert_frame_equal(in_order(rows_of(first.table.repartition(3))), in_order(rows_of(second.table)))


def test_the_fingerprint_sees_every_change_but_not_the_time_zone(configure, on_spark, table):
    versions = [
        {"a": ["x", None, "y"], "b": [None, "z", "y"]},
        {"a": [None, "z", "y"], "b": ["x", None, "y"]},
        {"a": ["x", None, "y"], "b": ["z", None, "y"]},
        {"a": ["x", "x", "y"], "b": ["x", "x", "y"]},
        {"a": ["z", "z", "y"], "b": ["z", "z", "y"]},
    ]
    assert len({fingerprint(open_table(on_spark(pl.DataFrame(rows)))) for rows in versions}) == len(versions)
    in_paris = fingerprint(open_table(table))
    configure({"spark.sql.session.timeZone": "Asia/Tokyo"})
    assert fingerprint(open_table(table)) == in_paris


def test_both_engines_give_a_row_the_same_keyed_hash(on_spark):
    rows = pl.DataFrame({"id.no": [17.0, None, 1e7, 0.5], "word": ["é:😀", "", None, "a"]})
    rows = rows.with_columns(day=pl.date(2024, 1, 2), moment=pl.datetime(2024, 1, 2, pl.int_range(4)))
    tables = (with_row_hash(open_table(data), rows.columns, 5, "hash") for data in (rows, on_spark(rows)))
    here, there = (sorted(table.collect()["hash"]) for table in tables)
    assert here == there
    assert here[0] < 0 < here[-1]


@pytest.mark.parametrize("person", [PERSON, None])
def test_a_split_is_exact_and_the_same_however_the_rows_are_partitioned(table, person, pulled):
    columns = [PERSON, "fleet"] if person else ["fleet"]
    table = table.select(*(f"`{name}`" for name in columns))
    first, second = (discreet.split(data, holdout=0.25, person=person, seed=3) for data in (table, rearranged(table)))
    assert max(pulled) < len(awkward()) / 3
    train, held = rows_of(first[0]), rows_of(second[1])
    assert_frame_equal(in_order(pl.concat([train, held])), in_order(awkward()[columns]))
    if person:
        assert set(train[PERSON]).isdisjoint(held[PERSON])
        assert held[PERSON].n_unique() == round(awkward()[PERSON].n_unique() / 4)
    else:
        assert len(held) == len(awkward()) / 4


@pytest.mark.parametrize("most_rows", [500, 10_000])
def test_one_seed_gives_one_synthetic_table(table, most_rows, monkeypatch):
    monkeypatch.setattr("discreet.synthesis.training.MOST_ROWS", most_rows)
    first, second = (discreet.synthesise(data, person=PERSON, seed=2) for data in (table, rearranged(table)))
    assert first.is_sample == (first.training_rows < len(awkward())) == (most_rows == 500)
    assert_frame_equal(rows_of(first.table), rows_of(second.table))
    assert dict(first.table.dtypes)["start"] == "timestamp"
