import numpy as np
import polars as pl
import pytest
from sklearn.linear_model import LinearRegression, LogisticRegression, PoissonRegressor

from discreet.evaluation.link_functions import mean_and_slope
from discreet.evaluation.utility.glm import fit_glm, standard_errors
from discreet.evaluation.utility.measure import measure_utility
from discreet.evaluation.utility.task import choose_features


def simulated(link, seed, rows=2000):
    rng = np.random.default_rng(seed)
    matrix = np.column_stack([np.ones(rows), rng.normal(size=(rows, 2))])
    mean, _ = mean_and_slope(link, matrix @ [-0.5, 0.8, -0.3])
    draw = {
        "logit": lambda: rng.random(rows) < mean,
        "log": lambda: rng.poisson(mean),
        "identity": lambda: rng.normal(mean),
    }
    return matrix, draw[link]().astype(float)


@pytest.mark.parametrize(
    ("link", "rival"),
    [("logit", LogisticRegression(C=1e9)), ("log", PoissonRegressor(alpha=0)), ("identity", LinearRegression())],
)
def test_the_glm_agrees_with_scikit_learn(link, rival):
    matrix, target = simulated(link, 0)
    rival.fit(matrix[:, 1:], target)
    expected = np.append(rival.intercept_, rival.coef_)
    assert fit_glm(matrix, target, link).coefficients == pytest.approx(expected, abs=2e-3)


def test_its_errors_are_the_spread_of_its_coefficients_however_often_a_person_is_repeated():
    people = np.arange(400).repeat(3)
    tables = [(m[people], y[people]) for m, y in (simulated("log", seed, 400) for seed in range(200))]
    fits = [fit_glm(matrix, target, "log") for matrix, target in tables]
    errors = [standard_errors(fit, matrix, people) for fit, (matrix, _) in zip(fits, tables, strict=True)]
    spread = np.std([fit.coefficients for fit in fits], axis=0)
    assert np.mean(errors, axis=0) == pytest.approx(spread, rel=0.15)


@pytest.mark.parametrize(
    ("target", "kind", "metric"),
    [
        ("smoker", "binary", "AUC"),
        ("visits", "count", "AUC"),
        ("income", "continuous", "concordance"),
        ("weight", "continuous", "concordance"),
    ],
)
def test_both_models_lose_what_a_scrambled_target_no_longer_teaches(tables, attack_context, target, kind, metric):
    def prediction(synthetic):
        built = attack_context(tables.train, synthetic, tables.holdout, target=target)
        return measure_utility(built.comparison, [built.comparison], built.options)[0].prediction

    fresh = prediction(tables.fresh)
    assert (fresh.kind, fresh.metric) == (kind, metric)
    scrambled = prediction(tables.fresh.with_columns(pl.col(target).shuffle(0)))
    for kept, lost in zip(fresh.models, scrambled.models, strict=True):
        assert abs(kept.loss.estimate) < 0.03 < lost.loss.estimate
    assert scrambled.mean_overlap < fresh.mean_overlap


def test_a_column_that_gives_the_target_away_is_no_feature(tables, attack_context):
    built = attack_context(*tables, target="visits")
    features = measure_utility(built.comparison, [built.comparison], built.options)[0].prediction.features
    assert set(features) == set(tables.train.columns) - {"visits", "bill"}


@pytest.mark.parametrize("share_ended", [0.1, 0.7])
@pytest.mark.parametrize(
    "stated",
    [
        pl.when("ended").then("region"),
        pl.when("ended").then("region").otherwise(pl.lit("in force")),
        pl.when("ended").then("joined"),
        pl.when("ended").then(pl.col("age") / 100).otherwise(1.0),
        pl.col("age") + 100 * pl.col("ended"),
        pl.when(pl.col("ended") & pl.col("smoker")).then(pl.lit("died")),
    ],
)
def test_a_column_that_states_the_target_is_no_feature(tables, attack_context, stated, share_ended):
    ended = (pl.int_range(pl.len()) % 10 < 10 * share_ended).alias("ended")
    built = attack_context(*(rows[:1000].with_columns(ended).with_columns(cause=stated) for rows in tables))
    choice = choose_features(built.comparison, built.options, built.comparison.columns["ended"])
    assert choice.stating_target == ("cause",)


def test_a_band_of_the_target_is_no_feature_unless_it_is_named(tables, attack_context):
    banded = [
        rows.with_columns(band=pl.col("income").clip(0, 2999) // 1000, monthly=pl.col("income") / 12) for rows in tables
    ]
    for named, stating in (((), ("band", "monthly")), (("age", "band"), ())):
        built = attack_context(*banded, features=named)
        choice = choose_features(built.comparison, built.options, built.comparison.columns["income"])
        assert (choice.stating_target, "band" in choice.names) == (stating, bool(named))


def test_rates_and_relativities_agree_with_plain_totals(tables, fresh_result):
    pricing, total = fresh_result.utility.pricing, tables.train.select("visits", "bill", "years").sum().row(0)
    expected = [total[0] / total[2], total[1] / total[0], total[1] / total[2]]
    assert [rate.real.estimate for rate in pricing.rates] == pytest.approx(expected)
    smokers = tables.train.filter("smoker")
    level = next(v for f in pricing.factors if f.column == "smoker" for v in f.levels if v.label == "true")
    assert level.real_relativity.estimate == pytest.approx(
        smokers["visits"].sum() / smokers["years"].sum() / expected[0]
    )
    median = tables.train["bill"].filter(tables.train["bill"] > 0).median()
    assert pricing.tail[0].real.estimate == pytest.approx(median, rel=0.05)


def test_a_wrong_price_level_fails_although_the_ranking_is_kept(tables, evaluate):
    result = evaluate(tables.fresh.with_columns(pl.col("bill") / 2), exposure="years", cost="bill")
    assert result.finding("Train on synthetic, test on real").status == "pass"
    assert result.finding("Price level").status == "fail"
    levels = [level for factor in result.utility.pricing.factors for level in factor.levels]
    ratios = [v.synthetic_actual_to_expected.estimate for v in levels if v.synthetic_actual_to_expected]
    assert np.median(ratios) == pytest.approx(2, rel=0.25)
