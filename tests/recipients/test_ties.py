"""A recipient knows everybody's keys, and which values go with them. A lone person's value must not stand out.

Each target has one of four values, with equal chances, that nobody of another sort ever has.
"""

import polars as pl
import pytest
from recipients import attacks, tables
from recipients.scoring import ONE_OF_FOUR, assert_learns_little
from recipients.sender import QUASI, SENSITIVE, outsider

from discreet import k_anonymise

KEYS = ["region", "town", "trade"]
SOLVERS = {
    "ordered": {"search": False},
    "equal": {"search": False, "importance": "equal"},
    "wildcard": {"search": False, "match": "wildcard"},
    "local": {"recoding": "local"},
}
slow = pytest.mark.slow


def assert_hidden(rows, table, targets, keys, sort, secret):
    possible = set(table[sort, secret].iter_rows())
    guesses = attacks.by_likelihood(
        rows, targets[keys], table[keys], secret, lambda person, value: float((person[sort], value) in possible)
    )
    assert_learns_little(guesses, targets[secret], ONE_OF_FOUR)


@pytest.mark.parametrize("solver", SOLVERS)
@pytest.mark.parametrize(
    ("regions", "strangers", "secret", "rows_each"),
    [
        pytest.param(80, 1, "diagnosis", 1, id="alone", marks=slow),
        pytest.param(20, 4, "diagnosis", 1, id="of several sorts"),
        pytest.param(6, 14, "diagnosis", 1, id="enough to fill a class", marks=slow),
        pytest.param(2, 40, "diagnosis", 1, id="enough to fill three", marks=slow),
        pytest.param(20, 4, "pay", 1, id="with an amount", marks=slow),
        pytest.param(20, 4, "diagnosis", 3, id="with several rows", marks=slow),
    ],
)
def test_strangers_in_a_town(rng, seed, solver, regions, strangers, secret, rows_each):
    """Regions are strata, so each is a trial of its own."""
    table, targets = tables.lone_trades(rng, regions, strangers)
    table = pl.concat([table] * rows_each)
    options = {"k": 12, "strata": "region", "person": "id", "sensitive": secret, "seed": seed, **SOLVERS[solver]}
    rows = k_anonymise(table, KEYS, **options).table
    assert (rows[KEYS].to_numpy() == "*").mean() < 0.1
    if secret == "pay":
        rows, table, targets = (each.with_columns(pl.col("pay") // 1000) for each in (rows, table, targets))
    assert_hidden(rows, table, targets, KEYS, "trade", secret)


@pytest.mark.parametrize(
    "asked",
    [{}, pytest.param({"recoding": "local"}, marks=slow), pytest.param({"importance": "equal"}, marks=slow)],
    ids=["usual", "local", "equal"],
)
def test_the_only_very_old_person_in_a_band(sender, rng, asked):
    """No class is small, and no blank marks them out."""
    table, targets = tables.one_very_old(rng)
    columns = {"town": QUASI | {"prefix": 6}, "age": QUASI | {"bands": [60]}, "diagnosis": SENSITIVE}
    rows = sender.send(table, columns, outsider(knows=["town", "age"], **asked)).rows
    assert (rows["town"] == "*").mean() < 0.1
    assert_hidden(rows, table, targets, ["town", "age"], "age", "diagnosis")


@slow
@pytest.mark.parametrize("importance", ["ordered", "equal"])
def test_the_only_very_old_person_among_means(rng, seed, importance):
    table, targets = tables.one_very_old(rng)
    options = {"k": 12, "person": "id", "sensitive": "diagnosis", "importance": importance, "seed": seed}
    rows = k_anonymise(table, ["town", "age"], microaggregate="age", search=False, **options).table
    assert_hidden(rows.with_columns(age=pl.lit("*")), table, targets, ["town", "age"], "age", "diagnosis")


@slow
@pytest.mark.parametrize("recoding", ["global", "local"])
def test_the_only_very_old_person_where_age_is_not_released(sender, rng, recoding):
    table, targets = tables.one_very_old(rng)
    columns = {"town": QUASI | {"prefix": 6}, "age": QUASI, "diagnosis": SENSITIVE}
    rows = sender.send(table, columns, outsider(columns=["town", "diagnosis"], recoding=recoding)).rows
    assert rows.columns == ["town", "diagnosis"]
    assert (rows["town"] == "*").mean() < 0.1
    assert_hidden(rows.with_columns(age=pl.lit("*")), table, targets, ["town", "age"], "age", "diagnosis")


@pytest.mark.parametrize("change", ["joined", pytest.param("left", marks=pytest.mark.slow)])
def test_the_one_man_among_those_who_came_or_went_keeps_his_illness(sender, rng, change):
    """Sex is in neither file, but the recipient knows it."""
    sizes = {(town, sex): size for town in tables.names(60) for sex, size in (("F", 150), ("M", 12))}
    larger = tables.with_illnesses_by_sex(rng, tables.by_town_and_sex(rng, sizes))
    changes = pl.int_range(pl.len()).over("town", "sex") < pl.when(sex="M").then(1).otherwise(14)
    years, men = [larger.filter(~changes), larger], larger.filter(changes, sex="M")
    columns = {"town": QUASI | {"prefix": 6}, "sex": QUASI, "diagnosis": SENSITIVE}
    order = slice(None, None, 1 if change == "joined" else -1)
    files = [sender.send(year, columns, outsider(columns=["town", "diagnosis"])).rows for year in years[order]][order]
    his = [rows.filter(pl.col("diagnosis").str.starts_with("Prostate")) for rows in files]
    assert_learns_little(attacks.by_subtraction(*his, men[["town"]], "diagnosis"), men["diagnosis"], 0.6)
    assert min(map(len, files)) > 0.95 * len(years[0])
