"""A survey that takes smokers four times as often as others, and weights them down to make up for it."""

import numpy as np
import polars as pl
import pytest
from sklearn.linear_model import PoissonRegressor
from sklearn.metrics import roc_auc_score

from discreet import InputError, evaluate_synthetic
from discreet.evaluation.concordance import concordance
from discreet.evaluation.utility.glm import fit_glm


@pytest.fixture(scope="module")
def survey(patients):
    def draw(rows, seed):
        taken = patients(3 * rows, seed).filter(pl.col("smoker") | (pl.int_range(pl.len()) % 4 == 0))
        return taken[:rows].select("age", "smoker", "income", "visits", w=pl.when("smoker").then(10).otherwise(40))

    return draw


def judged(survey, synthetic):
    return evaluate_synthetic(survey(3000, 1), synthetic, holdout=survey(2000, 2), weight="w", claims="visits")


def test_a_sample_of_the_population_passes_and_is_priced_against_the_weighted_table(survey, patients):
    result, train = judged(survey, patients(3000, 3).select("age", "smoker", "income", "visits")), survey(3000, 1)
    assert result.verdict == "pass"
    assert result.utility.pricing.rates[0].real.estimate == pytest.approx(
        np.average(train["visits"], weights=train["w"])
    )
    assert result.fidelity.detection.synthetic.auc.estimate == pytest.approx(0.5, abs=0.04)
    assert "weighted real table" in result.tested


def test_another_survey_passes_with_its_weights_and_fails_without_them(survey):
    assert judged(survey, survey(3000, 3)).verdict == "pass"
    assert judged(survey, survey(3000, 3).drop("w")).verdicts == {
        "fidelity": "fail",
        "utility": "fail",
        "privacy": "pass",
    }


def test_unequal_weights_are_worth_fewer_rows(survey, attack_context):
    train = survey(3000, 1)
    comparison = attack_context(train, train, survey(500, 2), weight="w").comparison
    assert comparison.effective_size(comparison.train) == pytest.approx(train["w"].sum() ** 2 / (train["w"] ** 2).sum())


def test_weighted_scores_and_models_agree_with_scikit_learn():
    rng = np.random.default_rng(0)
    x, weights = rng.normal(size=500), rng.exponential(size=500)
    counts, weights = rng.poisson(np.exp(x * np.minimum(weights, 1))), weights / weights.mean()
    assert concordance(counts > 0, x, weights)[0] == pytest.approx(roc_auc_score(counts > 0, x, sample_weight=weights))
    rival = PoissonRegressor(alpha=0).fit(x[:, None], counts, sample_weight=weights)
    fit = fit_glm(np.column_stack([np.ones(500), x]), counts, "log", weights=weights)
    assert fit.coefficients == pytest.approx([rival.intercept_, *rival.coef_], abs=2e-3)


def test_a_synthetic_weight_that_is_missing_is_refused(survey):
    with pytest.raises(InputError, match='the weight "w" is empty'):
        judged(survey, survey(100, 3).with_columns(w=pl.when("smoker").then(1)))
