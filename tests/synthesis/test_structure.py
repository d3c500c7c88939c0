"""What holds in every real row holds in every synthetic one, unaided."""

import numpy as np
import polars as pl
import pytest
from sklearn.metrics import roc_auc_score

from discreet import synthesise

ROWS = 6_000


@pytest.fixture
def random():
    return np.random.default_rng(0)


def days(offsets):
    return pl.Series(offsets, nan_to_null=True).cast(pl.Int32).cast(pl.Date)


def pairs(table, *columns):
    return set(table.select(columns).iter_rows())


def kinds(result):
    return {finding.kind for finding in result.structure}


@pytest.mark.parametrize("longest", [5, 400, 20_000])
def test_an_end_is_never_before_its_start_and_durations_are_kept(random, longest):
    start = random.integers(15_000, 19_000, ROWS).astype(float)
    end = start + random.integers(longest, size=ROWS)
    start[random.random(ROWS) < 0.1], end[random.random(ROWS) < 0.2] = np.nan, np.nan
    synthetic = synthesise(pl.DataFrame({"end": days(end), "start": days(start)}), seed=0).table
    duration = (synthetic["end"] - synthetic["start"]).dt.total_days()
    assert duration.min() >= 0
    assert duration.mean() == pytest.approx(np.nanmean(end - start), rel=0.06)
    assert synthetic["end"].is_null().mean() == pytest.approx(0.2, abs=0.03)


def test_order_between_numbers_is_found(random):
    age = random.integers(18, 90, ROWS)
    real = pl.DataFrame({"age": age, "licence": (age * random.beta(4, 1, ROWS)).astype(int)})
    result = synthesise(real, seed=0, rows=50_000)
    assert (result.table["licence"] <= result.table["age"]).all()
    assert "ordered" in kinds(result)


@pytest.mark.parametrize("order", [[], ["density", "subregion"], ["subregion"]])
def test_only_pairs_that_exist_are_drawn(random, order):
    subregion = random.integers(150, size=ROWS)
    real = pl.DataFrame(
        {
            "density": random.lognormal(4, 1, 150)[subregion],
            "subregion": [f"S{n}" for n in subregion],
            "coastal": (random.random(150) < 0.3)[subregion],
            "region": [f"R{n % 12}" for n in subregion],
        }
    )
    result = synthesise(real, seed=0, order=order)
    assert pairs(result.table, *real.columns) <= pairs(real, *real.columns)
    assert result.table["subregion"].n_unique() == 150


def test_makes_keep_their_models_when_names_are_shared_and_many_are_rare(random):
    model = (random.random(ROWS) ** 3 * 600).astype(int)
    real = pl.DataFrame({"model": [f"M{0 if n == 7 else n}" for n in model], "make": [f"K{n % 10}" for n in model]})
    synthetic = synthesise(real, seed=0, rows=30_000).table
    assert pairs(synthetic.filter(pl.col("model") != "(other)"), "make", "model") <= pairs(real, "make", "model")


def test_a_category_of_300_levels_predicts_a_target_of_5(random):
    level = random.integers(300, size=20_000)
    target = np.where(random.random(len(level)) < 0.7, level % 5, random.integers(5, size=len(level)))
    synthetic = synthesise(pl.DataFrame({"level": level.astype(str), "target": target.astype(str)}), seed=0).table
    agreement = (synthetic["level"].cast(int) % 5 == synthetic["target"].cast(int)).mean()
    assert agreement == pytest.approx((level % 5 == target).mean(), abs=0.02)


def test_zeros_the_tail_and_joint_missingness_are_kept(random):
    rows = 40_000
    claims = random.poisson(0.117, rows)
    cost = (claims * random.lognormal(6.5, 1.3, rows)).round(2)
    settled = random.integers(18_000, 19_000, rows).astype(float)
    cost[unknown := random.random(rows) < 0.05], settled[unknown] = np.nan, np.nan
    real = pl.DataFrame({"cost": cost, "settled": days(settled), "claims": claims}, nan_to_null=True)
    synthetic = synthesise(real, seed=0, rows=200_000).table
    assert (synthetic["cost"].is_null() == synthetic["settled"].is_null()).all()
    assert ((synthetic["cost"] == 0) == (synthetic["claims"] == 0)).all()
    assert (synthetic["cost"] == 0).mean() == pytest.approx((real["cost"] == 0).mean(), abs=0.003)
    assert synthetic["cost"].mean() == pytest.approx(real["cost"].mean(), rel=0.05)
    assert synthetic["cost"].quantile(0.999) == pytest.approx(real["cost"].quantile(0.999), rel=0.15)


def test_a_band_follows_its_number(random):
    income = random.lognormal(10, 0.5, 1_000).round(2)
    band = pl.sum_horizontal(pl.col("income") > cut for cut in (15_000, 25_000, 40_000)).cast(pl.String).alias("band")
    synthetic = synthesise(pl.DataFrame({"income": income}).with_columns(band), seed=0, rows=20_000).table
    assert synthetic["band"].equals(synthetic.select(band).to_series())


FORMULAS = {
    "total": (pl.col("a") + pl.col("b") - pl.col("weight")).round(2),
    "tax": (pl.col("a") * 0.12).round(2),
    "tax on a spike": (pl.col("b") * 0.175).round(2),
    "tens, rounded down": (pl.col("a") // 10).cast(pl.Int64),
    "fee": (pl.col("a") * 1.2 + 25).round(2),
    "ratio": (pl.col("weight") / (pl.col("height") / 100) ** 2).round(2),
    "fine ratio": pl.col("weight") / (pl.col("height") / 100) ** 2,
}


@pytest.mark.parametrize("name", FORMULAS)
def test_a_derived_column_agrees_with_its_terms(random, name):
    real = pl.DataFrame(
        {
            "a": random.lognormal(6, 1, ROWS).round(2),
            "b": (random.lognormal(7, 1, ROWS) * (random.random(ROWS) < 0.2)).round(2),
            "height": random.normal(170, 9, ROWS).astype(int),
            "weight": random.normal(75, 10, ROWS).astype(int),
        }
    )
    result = synthesise(real.with_columns(derived=FORMULAS[name]), seed=0)
    assert "derived" in kinds(result)
    assert ((result.table["derived"] - result.table.select(FORMULAS[name]).to_series()).abs() < 0.0151).mean() > 0.995


def test_an_age_agrees_with_the_dates_that_it_comes_from(random):
    start = random.integers(18_000, 19_000, ROWS).astype(float)
    real = pl.DataFrame({"start": days(start), "birth": days(start - random.integers(6_600, 30_000, ROWS))})
    age = (pl.col("start") - pl.col("birth")).dt.total_days() * 4 // 1461
    synthetic = synthesise(real.with_columns(age=age), seed=0).table
    assert synthetic.select(age == pl.col("age")).to_series().mean() > 0.98


def test_the_exceptions_to_a_formula_are_kept_if_many_people_share_them(random):
    premium, is_exempt = random.lognormal(6, 1, ROWS).round(2), random.random(ROWS) < 0.03
    tax = (premium * 0.12 + is_exempt * random.integers(5, 50, ROWS)).round(2)
    synthetic = synthesise(pl.DataFrame({"premium": premium, "tax": tax}), seed=0, rows=30_000).table
    differs = (synthetic["tax"] - 0.12 * synthetic["premium"]).abs() > 0.02
    assert differs.mean() == pytest.approx(is_exempt.mean(), abs=0.006)


def test_independent_columns_show_no_structure(random):
    real = pl.DataFrame({f"n{i}": random.lognormal(i, 1, ROWS).round(i % 3) for i in range(6)})
    real = real.with_columns(**{f"c{i}": random.zipf(1.5, ROWS).clip(max=3**i).astype(str) for i in range(1, 6)})
    assert kinds(synthesise(real, seed=0)) <= {"ordered"}


def test_an_outcome_that_many_columns_each_move_a_little_keeps_its_signal(random):
    factors = random.normal(size=(20_000, 12)).round(1)
    claimed = random.random(len(factors)) < 1 / (1 + np.exp(2.5 - 0.3 * factors.sum(axis=1)))
    synthetic = synthesise(pl.DataFrame(factors).with_columns(claimed=claimed), seed=0).table
    kept = roc_auc_score(synthetic["claimed"], synthetic.drop("claimed").sum_horizontal())
    assert kept == pytest.approx(roc_auc_score(claimed, factors.sum(axis=1)), abs=0.015)


def test_an_interaction_with_no_main_effect_is_kept(random):
    real = pl.DataFrame(random.random((ROWS, 8)) < 0.5)
    odd = pl.col("column_1") ^ pl.col("column_4")
    synthetic = synthesise(real.with_columns(y=odd ^ pl.Series(random.random(ROWS) < 0.2)), seed=0).table
    assert synthetic.select(odd == pl.col("y")).to_series().mean() == pytest.approx(0.8, abs=0.03)


@pytest.mark.parametrize("strength", [0.3, 0.7, 0.95])
def test_a_correlation_is_not_weakened_in_a_small_table(random, strength):
    values = random.multivariate_normal([0, 0], [[1, strength], [strength, 1]], 1_000) * [1, 50]
    synthetic = synthesise(pl.DataFrame(values), seed=0, rows=20_000).table.to_numpy()
    assert np.corrcoef(synthetic.T)[0, 1] == pytest.approx(np.corrcoef(values.T)[0, 1], abs=0.04)


def test_a_wide_table_keeps_dependence_between_distant_columns(random):
    values = random.normal(size=(1_000, 40))
    values[:, 39] += values[:, 0]
    synthetic = synthesise(pl.DataFrame(values), seed=0, rows=5_000).table
    assert np.corrcoef(synthetic["column_0"], synthetic["column_39"])[0, 1] == pytest.approx(0.707, abs=0.07)


@pytest.mark.parametrize("cancelled", [0, 0.2])
def test_a_cover_ends_on_the_eve_of_its_anniversary(random, cancelled):
    start = days(random.integers(16_000, 19_000, ROWS))
    early = pl.Series(random.integers(1, 300, ROWS) * (random.random(ROWS) < cancelled))
    end = start.dt.offset_by("1y").dt.offset_by((-1 - early).cast(pl.String) + "d")
    synthetic = synthesise(pl.DataFrame({"start": start, "end": end}), seed=0).table
    is_whole = (synthetic["start"].dt.offset_by("1y") - synthetic["end"]).dt.total_days() == 1
    assert is_whole.mean() == pytest.approx(1 - cancelled, abs=0.02)


def test_a_ratio_that_most_people_share_stays_exact(random):
    exposure, annual = random.uniform(0, 4, ROWS).clip(0.1, 1), random.lognormal(6, 0.5, ROWS).round(2)
    real = pl.DataFrame({"annual": annual, "earned": (annual * exposure).round(2), "exposure": exposure.round(2)})
    assert (synthesise(real, seed=0).table["exposure"] == 1).mean() == pytest.approx(0.75, abs=0.02)


def test_a_rare_event_is_drawn_last_but_a_rare_kind_is_not():
    random = np.random.default_rng(0)
    weight, age = random.normal(size=(2, 3_000))
    real = pl.DataFrame(
        {
            "claim": random.random(3_000) < 0.1 + 0.03 * (age < 0),
            "van": weight + random.normal(0, 0.3, 3_000) > 1.3,
            "weight": weight.round(2),
            "age": age.round(2),
        }
    )
    order = synthesise(real, seed=0).visit_order
    assert order[-1] == "claim"
    assert order.index("van") < order.index("age")
