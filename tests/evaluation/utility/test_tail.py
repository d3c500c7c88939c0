"""Excess layers and tail quantiles: a tail that was cut off does not pass, and a fair sample does."""

from collections import Counter

import numpy as np
import polars as pl
import pytest

from discreet import evaluate_synthetic
from discreet.evaluation.columns import AlignedColumn
from discreet.evaluation.comparison import Comparison, stacked
from discreet.evaluation.judging import judge
from discreet.evaluation.options import EvaluationOptions
from discreet.evaluation.utility.measure import measure_utility


def costs(seed, rows=3000, index=1.2):
    return 1000 * np.random.default_rng(seed).pareto(index, rows)


def large_losses(real, made):
    column = AlignedColumn.of("cost", "number", np.concatenate([real, made]), len(real))
    comparison = Comparison({"cost": column}, {}, np.arange(len(column.codes)), *stacked(len(real), 0, len(made)))
    options = EvaluationOptions(cost="cost")
    utility, tests = measure_utility(comparison, [comparison], options)
    return utility.pricing, judge(tests[-1], options.limits, 20)


def test_layers_agree_with_plain_totals_and_name_no_amount_that_few_reach():
    real, made = costs(0), costs(1)
    *shown, highest = large_losses(real, made)[0].layers
    for layer in shown:
        assert (real > layer.attachment).sum() >= 20
        excess = [np.maximum(cost - layer.attachment, 0).sum() for cost in (made, real)]
        assert layer.relative.estimate == pytest.approx(excess[0] / excess[1])
    assert (len(shown), highest.attachment) == (3, None)


def test_a_collapsed_tail_does_not_pass():
    real, made, held = (np.minimum(costs(seed, index=2), 20_000) for seed in range(3))
    real[:8] = [634_000, 131_000, 58_000, 41_000, 33_000, 28_000, 25_000, 22_000]
    made[:8] = [37_000, 36_100, 34_800, 33_000, 31_500, 29_000, 26_500, 23_000]
    tables = [pl.DataFrame({"cost": cost}) for cost in (real, made, held)]
    result = evaluate_synthetic(*tables[:2], holdout=tables[2], cost="cost")
    assert result.verdicts["utility"] != "pass"
    assert "heavy tail" in result.finding("Large losses").remedy


def test_a_tail_of_the_wrong_size_fails():
    real = costs(0, 20_000, 3)
    assert large_losses(real, np.minimum(costs(1, 20_000, 3), np.quantile(real, 0.95)))[1].status == "fail"


@pytest.mark.parametrize("index", [1, 3])
def test_fair_samples_are_seldom_doubted(index):
    statuses = Counter(
        large_losses(costs(2 * s, 600, index), costs(2 * s + 1, 600, index))[1].status for s in range(60)
    )
    assert statuses["fail"] == 0
    assert statuses["inconclusive"] <= 3
