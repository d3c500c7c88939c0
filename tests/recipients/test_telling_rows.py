"""A recipient picks out a person's row by a sensitive value that they can predict, or by how often it is repeated."""

import datetime

import numpy as np
import polars as pl
import pytest
from recipients import attacks, tables
from recipients.scoring import WITH_DECOYS, assert_learns_little
from recipients.sender import OTHER, QUASI, SENSITIVE, outsider

pytestmark = pytest.mark.slow

TOWN = {"town": QUASI | {"prefix": 6}}
SECRET = {"diagnosis": SENSITIVE}
ILLNESSES = ["well", *tables.DIAGNOSES]


def towns(rng, count, size):
    return tables.with_secrets(rng, pl.DataFrame({"town": np.repeat(tables.names(count), size)}))


def illnesses(rng, count):
    return rng.choice(ILLNESSES, count, p=[0.7] + [0.06] * 5)


@pytest.mark.parametrize(
    "treatment",
    [None, {}, {"top": 2000}, {"microaggregate": True}],
    ids=["by a single step", "as usual", "top-coded", "averaged"],
)
def test_a_premium_that_follows_a_tariff_does_not_pick_out_its_row(sender, rng, treatment):
    table = towns(rng, 60, 20).with_columns(cover=rng.lognormal(11, 0.5, 1200).round(), age=rng.integers(18, 80, 1200))
    table = table.with_columns(premium=(pl.col("cover") * (pl.col("age") / 40).exp() / 500).round(2))
    if treatment is None:
        rows = sender.send_by_step(table, ["town", "age", "cover"], ["premium", "diagnosis"], search=True).rows
    else:
        columns = TOWN | {"age": QUASI, "cover": QUASI, "premium": SENSITIVE | treatment} | SECRET
        rows = sender.send(table, columns, outsider(columns=["town", "premium", "diagnosis"])).rows
    assert rows["premium"].n_unique() <= 5
    known = table.select("town", "age", "cover", "premium")
    assert_learns_little(attacks.by_own_row(rows, known, "diagnosis"), table["diagnosis"], 0.001)


@pytest.mark.parametrize("secret", ["a day", "a prefix", "a top-coded amount"])
def test_no_sensitive_value_is_written_that_one_person_alone_has(sender, rng, secret):
    shares = 1 / np.arange(1, 301)
    values, treatment = {
        "a day": ([datetime.date(2020, 1, 1) + datetime.timedelta(int(n)) for n in rng.exponential(300, 1200)], {}),
        "a prefix": (rng.choice([f"{n:03}.X" for n in range(300)], 1200, p=shares / shares.sum()), {"prefix": 3}),
        "a top-coded amount": (rng.lognormal(10, 0.6, 1200).round(), {"top": 60_000}),
    }[secret]
    table = towns(rng, 10, 120).with_columns(secret=pl.Series(values))
    rows = sender.send(table, TOWN | {"secret": SENSITIVE | treatment}, outsider()).rows
    holders = rows.filter(pl.col("secret") != "(other)")["secret"].value_counts()["count"]
    assert (holders.min() >= 12, len(holders) >= 3, len(rows)) == (True, True, 1200)


def test_a_column_that_is_neither_a_key_nor_released_does_not_point_to_its_illness(sender, rng):
    table = towns(rng, 120, 31).with_columns(
        scheme=pl.when(pl.col("town").is_first_distinct()).then(pl.lit("miners")).otherwise(pl.lit("general"))
    )
    dusts = pl.Series(rng.choice(tables.names(4, "Dust"), len(table)))
    table = table.with_columns(diagnosis=pl.when(scheme="miners").then(dusts).otherwise("diagnosis"))
    rows = sender.send(table, TOWN | {"scheme": OTHER} | SECRET, outsider(columns=["town", "diagnosis"])).rows
    miners = table.filter(scheme="miners")
    guesses = attacks.by_own_row(
        rows.filter(pl.col("diagnosis").str.starts_with("Dust")), miners[["town"]], "diagnosis"
    )
    assert_learns_little(guesses, miners["diagnosis"], 0.3)


def test_the_few_who_earn_most_are_not_found_by_their_mean(sender, rng):
    table = towns(rng, 100, 30)
    is_director = pl.col("town").is_first_distinct() & pl.col("town").is_in(tables.names(15))
    table = table.with_columns(
        is_director=is_director, pay=(1 + 9 * is_director) * pl.Series(rng.lognormal(10, 0.3, 3000).round())
    )
    columns = TOWN | {"is_director": QUASI, "pay": SENSITIVE | {"microaggregate": True}} | SECRET
    rows = sender.send(table, columns, outsider(columns=["town", "pay", "diagnosis"])).rows
    assert rows.filter(pl.col("pay").cast(pl.Float64) > 100_000).group_by("town").len()["len"].min() >= 3


@pytest.mark.parametrize("owner", ["id", "home"], ids=["claims", "households"])
def test_a_value_that_is_repeated_does_not_show_whose_rows_it_is_on(sender, rng, owner):
    """One owner in each town has seven rows, and fifteen have one."""
    owners = towns(rng, 400, 16).with_columns(
        diagnosis=illnesses(rng, 6400), len=1 + 6 * pl.col("town").is_first_distinct()
    )
    table, large = owners[np.repeat(np.arange(6400), owners["len"])].drop("len"), owners.filter(len=7)
    if owner == "home":
        table = table.rename({"id": "home"})
    rows = sender.send(table, TOWN | SECRET, outsider(), **{"household": "home"} if owner == "home" else {}).rows
    assert_learns_little(attacks.by_number_of_rows(rows, large["town"], 7, "diagnosis"), large["diagnosis"], 0.03)
    gone = large.join(rows.group_by("town").len("left"), on="town").filter(pl.col("left") <= 15)
    assert_learns_little([True] * len(gone), gone["diagnosis"] != "well", WITH_DECOYS)
    assert len(rows) > 0.65 * len(table)


@pytest.mark.parametrize("keys", [["town"], ["town", "year"]], ids=["in one group", "over the years"])
def test_a_value_that_is_on_only_some_of_a_persons_claims_does_not_show_whose_it_is(sender, rng, keys):
    """One person in each town has 24 claims, and 39 have two. An illness is behind two claims in five."""
    owners = towns(rng, 200, 40).with_columns(
        diagnosis=rng.choice(["well", *tables.names(15, "Illness")], 8000, p=[0.7] + [0.02] * 15),
        len=2 + 22 * pl.col("town").is_first_distinct(),
    )
    table, large = owners[np.repeat(np.arange(8000), owners["len"])].drop("len"), owners.filter(len=24)
    table = table.with_columns(
        diagnosis=pl.when(pl.Series(rng.random(len(table)) < 0.4)).then("diagnosis").otherwise(pl.lit("well")),
        year=pl.Series(rng.choice(tables.names(3, "Year"), len(table))),
    )
    rows = sender.send(table.select("id", *keys, *SECRET), dict.fromkeys(keys, QUASI) | SECRET, outsider()).rows
    many = rows.filter(pl.col("diagnosis") != "well").group_by("town", "diagnosis").len().filter(pl.col("len") >= 7)
    guesses = large.join(many.unique("town"), on="town", how="left", maintain_order="left")["diagnosis_right"]
    assert_learns_little(guesses, large["diagnosis"], 0.02)
    assert len(rows) > 0.7 * len(table)
