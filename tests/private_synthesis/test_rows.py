"""What the rows keep, against tables whose truth is known."""

import datetime

import numpy as np
import polars as pl
import pytest
from private_tables import COLUMNS, EAST_SEVERITY, PRICED, SOUTH_FREQUENCY, policies

import discreet


def by_region(table):
    sums = table.group_by("Region").agg(
        frequency=pl.sum("Claims") / pl.sum("Years"), severity=pl.sum("Cost") / pl.sum("Claims"), age=pl.mean("Age")
    )
    return sums.rows_by_key("Region", named=True, unique=True)


def test_prices_are_kept_and_wide_bounds_add_no_tail(synthesise):
    real = policies().drop("Client")
    made = synthesise(real, 2, columns=COLUMNS, **PRICED).table
    kept = by_region(made)
    assert kept["South"]["frequency"] / kept["North"]["frequency"] == pytest.approx(SOUTH_FREQUENCY, rel=0.1)
    assert kept["East"]["severity"] / kept["North"]["severity"] == pytest.approx(EAST_SEVERITY, rel=0.1)
    assert kept["East"]["age"] - kept["North"]["age"] == pytest.approx(20, abs=1)
    assert made["Cost"].sum() == pytest.approx(real["Cost"].sum(), rel=0.08)
    assert made["Cost"].max() < 3 * real["Cost"].max()
    assert ((made["Cost"] > 0) == (made["Claims"] > 0)).all()
    assert (made["Years"] == 1).mean() == pytest.approx(0.6, abs=0.01)
    assert made["Cost"].equals(made["Cost"].round(2))
    assert made.schema == real.select(*COLUMNS).schema


def test_undeclared_columns_are_found_and_what_few_hold_never_shows(synthesise, tmp_path):
    random, rows = np.random.default_rng(0), 20_000
    real = pl.DataFrame(
        {
            "Town": np.where(np.arange(rows) < 19, "Hamlet", random.choice(["Ayr", "Bath"], rows)),
            "Note": [f"note {row % 5000}" for row in range(rows)],
            "Income": np.where(random.random(rows) < 0.2, -9, 10 * np.rint(random.lognormal(7, 0.5, rows))),
            "Built": random.integers(1990, 2021, rows),
            "Start": policies()["Start"],
            "Insured": random.random(rows) < 0.3,
        }
    ).with_columns(Built=pl.when("Insured").then("Built"))
    real.write_csv(tmp_path / "real.csv")
    result = synthesise(tmp_path / "real.csv", 2)
    made = result.table
    assert result.summary.left_out == ("Note",)
    assert set(made["Town"]) <= {"Ayr", "Bath", "(other)"}
    assert (made["Income"] == -9).mean() == pytest.approx(0.2, abs=0.01)
    assert (made["Income"].filter(made["Income"] != -9) % 10 == 0).all()
    assert made["Income"].mean() == pytest.approx(real["Income"].mean(), rel=0.03)
    assert (made["Built"].is_not_null() == made["Insured"]).mean() > 0.99
    assert made["Built"].is_between(1990, 2020).mean() > 0.97
    assert made["Start"].is_between(real["Start"].min(), real["Start"].max()).mean() > 0.97
    assert made.schema == {
        "Town": pl.String,
        "Income": pl.Int64,
        "Built": pl.Int64,
        "Start": pl.Date,
        "Insured": pl.Boolean,
    }


@pytest.mark.parametrize("seed", range(3))
def test_bounds_that_are_found_add_no_impossible_age_or_exposure(synthesise, seed):
    real = policies(seed=seed).select("Age", "Years").with_columns(Fine=pl.col("Years").sqrt().round(4))
    made = synthesise(real).table
    assert 15 <= made["Age"].min() <= 20
    assert 75 <= made["Age"].max() <= 95
    assert made["Years"].max() == made["Fine"].max() == 1


def test_numbers_that_many_share_stay_beside_their_column_and_a_rare_one_never_shows(synthesise):
    random = np.random.default_rng(0)
    densities, town = random.uniform(10, 900, 25).round(3), np.append(random.integers(24, size=12_000), [24] * 19)
    real = pl.DataFrame({"County": [f"c{each % 4}" for each in town], "Density": densities[town]})
    made = synthesise(real, 5, columns={"County": {}, "Density": {"bounds": [0, 1000]}}).table
    assert len(made.join(real, on=real.columns, how="semi")) > 0.95 * len(made)
    assert densities[24] not in made["Density"]


def test_a_three_way_table_and_many_nested_labels_are_kept(synthesise):
    random, rows = np.random.default_rng(0), 30_000
    model, first, second = random.integers(0, 120, rows), *(random.random((2, rows)) < 0.7)
    real = pl.DataFrame(
        {"Make": model // 20, "Model": [f"m{each}" for each in model], "A": first, "B": second, "Odd": first ^ second}
    )
    columns = {"Make": {"values": list(range(6))}, "Model": {"values": [f"m{each}" for each in range(300)]}}
    result = synthesise(real, 3, columns=columns | {"A": {}, "B": {}, "Odd": {"values": [True, False]}})
    made = result.table
    assert ("A", "B", "Odd") in result.summary.associations
    assert (made["Odd"] == made["A"] ^ made["B"]).mean() > 0.99
    assert (made["Model"].str.slice(1).cast(int) // 20 == made["Make"]).mean() > 0.97


@pytest.mark.parametrize("labels", [["no", "yes"], ["no", "yes", "unsure"]])
def test_a_target_keeps_the_effect_of_each_column(synthesise, labels):
    real, random = policies().select("Region", "Age"), np.random.default_rng(0)
    chance = (0.1 + 0.2 * (real["Region"] == "South") + 0.2 * (real["Age"] > 45)).to_numpy()
    real = real.with_columns(
        Lapsed=np.where(random.random(len(real)) < chance, "yes", random.choice(labels[::2], len(real)))
    )
    made = synthesise(
        real,
        columns={"Region": COLUMNS["Region"], "Age": COLUMNS["Age"], "Lapsed": {"values": labels}},
        target="Lapsed",
    ).table
    for group in (pl.col("Region") == "South", pl.col("Age") > 50, pl.col("Age") < 40):
        kept, true = ((each.filter(group)["Lapsed"] == "yes").mean() for each in (made, real))
        assert kept == pytest.approx(true, abs=0.02)


def test_declared_rules_hold_in_every_row(synthesise):
    real = policies(4000).with_columns(
        End=pl.col("Start") + pl.duration(days=pl.col("Age")), Bonus=pl.when(pl.col("Age") > 30).then(5)
    )
    period = {"bounds": [datetime.date(2020, 1, 1), datetime.date(2024, 12, 31)]}
    columns = {
        "Region": COLUMNS["Region"],
        "Age": COLUMNS["Age"],
        "Start": period,
        "End": period,
        "Bonus": {"values": [5]},
    }
    rules = ["End > Start", "Bonus is missing if Age <= 30", "Region != East if Age < 25", "Age < 80"]
    made = synthesise(real.drop("Client"), 3, columns=columns, rules=rules).table
    assert (made["End"] > made["Start"]).all()
    assert made.filter(pl.col("Age") <= 30)["Bonus"].is_null().all()
    assert "East" not in made.filter(pl.col("Age") < 25)["Region"]
    assert made["Age"].max() < 80
    with pytest.raises(discreet.InputError, match="cannot be kept"):
        synthesise(real.drop("Client"), 3, columns=columns, rules=["Age < 30", "Age > 40"]).table  # noqa: B018


def test_people_are_capped_and_weights_are_used(synthesise):
    fleet = pl.DataFrame({"Client": [-1] * 5000, "Region": "East", "Weight": 9.0})
    real = pl.DataFrame(
        {"Client": np.arange(6000) // 2, "Region": ["North", "South"] * 3000, "Weight": [9.0, 1.0] * 3000}
    )
    columns = {"Region": COLUMNS["Region"], "Weight": {"bounds": [0, 10]}}
    result = synthesise(pl.concat([real, fleet]), 5, columns=columns, person="Client", weight="Weight")
    assert (result.summary.max_rows, result.columns) == (2, ["Region"])
    assert result.rows == pytest.approx(6000, abs=200)
    assert (result.table["Region"] == "North").mean() == pytest.approx(0.9, abs=0.01)


@pytest.mark.parametrize("rows", [1, 40])
def test_a_tiny_table_of_bad_values_gets_rows_and_a_caution(synthesise, rows):
    real = (
        policies(40)
        .head(rows)
        .drop("Client")
        .with_columns(Years=float("inf"), Cost=float("nan"), Age=pl.lit(None, pl.Int64))
    )
    result = synthesise(real, 0.1, columns=COLUMNS, rows=50, **PRICED)
    assert result.table.shape == (50, 5)
    assert {"Claims", "Cost"} <= set(result.summary.unusable)
    result.to_json()


@pytest.mark.parametrize(
    ("far", "line", "outcomes"),
    [
        (0.03, {}, {}),
        (0, {"bounds": [-1e9, 1e9]}, {}),
        (0, {"bounds": [0, 1e9]}, {"target": "x"}),
        (0, {"bounds": [0, 1e8]}, {"cost": "x"}),
    ],
)
def test_bounds_far_wider_than_most_values_do_not_flatten_them(synthesise, far, line, outcomes):
    random = np.random.default_rng(0)
    values = np.where(random.random(3000) < far, random.uniform(9e8, 1e9, 3000), random.normal(50, 10, 3000)).round(2)
    real = pl.DataFrame({"x": values, "sex": random.choice(["F", "M"], 3000)})
    drawn = synthesise(real, 8, columns={"x": line, "sex": {"values": ["F", "M"]}}, **outcomes).table["x"]
    assert np.quantile(drawn, [0.1, 0.5, 0.9]) == pytest.approx(np.quantile(values, [0.1, 0.5, 0.9]), abs=3)


@pytest.mark.parametrize("count", [1_000, 5_000])
def test_a_column_is_close_to_the_real_one_or_called_unusable(synthesise, count):
    random = np.random.default_rng(0)
    claims = random.poisson(0.1, count)
    real = pl.DataFrame(
        {
            "sex": random.choice(["F", "M"], count),
            "make": random.choice(list("abcdefghijkl"), count, p=[0.45, *[0.05] * 11]),
            "age": random.integers(18, 90, count),
            "years": np.where(random.random(count) < 0.6, 1, random.random(count).round(2)),
            "claims": claims,
            "cost": (claims * random.lognormal(7, 1.5, count)).round(2),
            "savings": random.lognormal(8, 1.8, count).round(),
        }
    )
    result = synthesise(real)
    usable = result.table.drop(result.summary.unusable, strict=False)
    assert {"sex", *["age"] * (count > 1_000)} <= set(usable.columns)
    for column in usable:
        if column.dtype == pl.String:
            assert column.is_in(real[column.name].implode()).mean() > 0.7
        else:
            assert column.mean() == pytest.approx(real[column.name].mean(), rel=0.15), column.name


def test_costs_that_are_booked_as_negative_are_drawn_and_called_unusable(synthesise):
    random = np.random.default_rng(0)
    claims = random.poisson(0.3, 3000)
    real = pl.DataFrame({"Claims": claims, "Cost": -claims * random.integers(50, 500, 3000)})
    result = synthesise(real, 5, claims="Claims", cost="Cost")
    assert result.table["Cost"].mean() == pytest.approx(real["Cost"].mean(), rel=0.15)
    assert result.summary.unusable == ["Cost"]
    assert any("must be positive" in each for each in result.summary.cautions())


def test_a_flag_for_any_claim_stays_one_and_a_cost_without_it_is_reported(synthesise):
    real = policies().drop("Client").with_columns(Claims=((pl.col("Claims") > 0) & (pl.col("Age") < 55)).cast(int))
    result = synthesise(real, 2, columns=COLUMNS, **PRICED)
    assert result.table["Claims"].max() == 1
    assert result.table["Claims"].mean() == pytest.approx(real["Claims"].mean(), rel=0.03)
    assert result.summary.unclaimed == pytest.approx(((real["Cost"] > 0) & (real["Claims"] == 0)).sum(), abs=80)


@pytest.mark.parametrize("epsilon", [0.25, 0.4, 0.6])
def test_a_wide_spread_that_barely_shows_is_not_taken_for_a_narrow_one(synthesise, epsilon):
    random = np.random.default_rng(0)
    paid = random.lognormal(7.3, 1.2, 4000).round(2) * (random.random(4000) < 0.25)
    result = synthesise(pl.DataFrame({"Paid": paid, "Region": policies(4000)["Region"]}), epsilon)
    if "Paid" in result.columns:
        amounts = result.table.filter(pl.col("Paid") > 0)["Paid"]
        assert amounts.quantile(0.9) > 4 * amounts.quantile(0.1)
    else:
        assert any("Left out" in each and "Paid" in each for each in result.summary.cautions())


def test_the_holder_is_told_where_the_data_does_not_fit_its_declarations(synthesise, caplog):
    rows = pl.DataFrame({"sex": ["F", "M", "M", None] * 50, "age": range(200), "doors": [2, 3, 4, 4] * 50})
    rows = rows.with_columns(fits=pl.col("age") % 3 - 1, cost=pl.Series([10] * 199 + [2010]))
    columns = {
        "sex": {"values": ["f", "M"]},
        "age": {"bounds": [0, 149]},
        "doors": {"values": [2, 4]},
        "fits": {"bounds": [0, 1], "special": [-1]},
        "cost": {"bounds": [0, 10]},
    }
    expected = [
        "25% of the values of age lie beyond its bounds, and count as the nearer.",
        "The upper limit of cost cuts 50% off its total.",
        "25% of the values of doors are not among those declared, and count as the next one below.",
        "33% of the values of sex are not among those declared, and count as missing.",
    ]
    assert synthesise(rows, columns=columns, cost="cost", preview=True).warnings[:4] == expected
    made = synthesise(rows, columns=columns, cost="cost")
    assert [each for each in caplog.messages if "%" in each] == expected
    assert not any(each in made.to_json() for each in expected)
