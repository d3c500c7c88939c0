"""Each compiled loop against a slow, obvious version."""

from itertools import combinations

import numpy as np
import polars as pl
import pytest
from scipy.special import logit
from scipy.stats import chi2_contingency, contingency

from discreet.synthesis.columns.raw import RawColumn
from discreet.synthesis.learning import decisions, scores
from discreet.synthesis.learning.decisions import AllowedCells, fit_decisions
from discreet.synthesis.learning.features import Features
from discreet.synthesis.learning.leaf_slopes import SlopeFeature, shifted_chance
from discreet.synthesis.learning.splits import Scratch, weigh_people
from discreet.synthesis.learning.trees import FEATURE, Forest, LeafBins, find_leaves, grow_tree
from discreet.synthesis.people import People
from discreet.synthesis.structure import order

SIZES, IS_CATEGORY = [12, 6, 2], [False, True, False]


def examples_of(random, rows, people, fewest, price):
    bins = np.array([random.integers(size, size=rows) for size in SIZES], np.uint16)
    person = np.arange(rows) if people == rows else np.sort(random.integers(people, size=rows))
    examples = Features(bins, SIZES, IS_CATEGORY).examples(
        np.arange(rows), People(person, np.ones(rows), fewest), np.full(3, price)
    )
    effects = sum(random.normal(size=size)[column] for size, column in zip(SIZES, bins, strict=True))
    examples.outcome[:] = random.random(rows) < 1 / (1 + np.exp(-effects))
    return examples


def grown(examples):
    rows = len(examples.outcome)
    forest = Forest.with_room(examples, 1, rows)
    grow_tree(examples, Scratch.fitting(examples), forest, 0, np.arange(rows), LeafBins.with_room(0), -1, False)
    return forest, leaves_of(forest, examples)


def leaves_of(forest, examples):
    leaves = np.zeros(len(examples.outcome), np.int64)
    find_leaves(forest, examples.bins.T.copy(), leaves, np.arange(len(leaves)))
    return leaves


def no_features(rows):
    features = Features(np.empty((0, rows), np.uint16), [], [])
    return features.examples(np.arange(rows), People(np.arange(rows), np.ones(rows), 20), np.zeros(0))


def squares(outcome, right):
    return sum(side.var() * len(side) for side in (outcome[right], outcome[~right]))


@pytest.mark.parametrize("seed", range(8))
def test_the_first_split_is_the_best_of_all_on_its_feature(seed):
    examples = examples_of(np.random.default_rng(seed), 600, 600, 10, -np.inf)
    forest, _ = grown(examples)
    feature, _, left = forest.nodes[0]
    forest.nodes[left : left + 2, FEATURE] = -1
    sides = leaves_of(forest, examples)
    levels = range(SIZES[feature])
    if IS_CATEGORY[feature]:
        parts = [part for count in levels[1:] for part in combinations(levels, count)]
    else:
        parts = [levels[cut:] for cut in levels[1:]]
    best = min(squares(examples.outcome, np.isin(examples.bins[:, feature], part)) for part in parts)
    assert squares(examples.outcome, sides != left) == pytest.approx(best)


def test_splits_that_share_a_pass_over_the_rows_grow_the_same_trees(monkeypatch):
    random = np.random.default_rng(0)
    examples = examples_of(random, 3_000, 3_000, 10, 1.0)
    examples.weight[:] = random.exponential(size=3_000)
    examples.bins[:] = examples.bins[np.argsort(examples.bins[:, 0] + examples.bins[:, 1] + random.normal(size=3_000))]
    sizes, options = np.bincount(random.integers(20, size=3_000)), AllowedCells.every(20, 3_000)
    options.last[:100] = 5
    shared = fit_decisions(examples, sizes, options).forest
    monkeypatch.setattr(decisions, "_SHARED_SPLITS", 0)
    apart = fit_decisions(examples, sizes, options).forest
    assert len(shared.mean) > 2 * len(sizes)
    assert shared.mean.tolist() == apart.mean.tolist()


@pytest.mark.parametrize("people", [150, 700, 2_000])
def test_every_leaf_holds_enough_people_and_their_mean(people):
    examples = examples_of(np.random.default_rng(0), 2_000, people, 20, -np.inf)
    examples.outcome[::3] = np.linspace(0, 1, 667)
    forest, leaves = grown(examples)
    assert len(set(leaves)) > 4
    for leaf in set(leaves):
        assert len(set(examples.person[leaves == leaf])) >= 20
        assert forest.mean[leaf] == pytest.approx(examples.outcome[leaves == leaf].mean(), abs=1e-4)


def test_noise_is_seldom_split():
    random, split = np.random.default_rng(0), 0
    for _ in range(100):
        examples = examples_of(random, 500, 500, 20, 2.0)
        random.shuffle(examples.outcome)
        split += len(set(grown(examples)[1])) > 1
    assert split < 25


def test_the_design_effect_is_the_ratio_of_clustered_to_independent_variance():
    examples = examples_of(np.random.default_rng(0), 300, 40, 5, 0.0)
    examples.outcome[:], examples.bins[:, 2] = examples.person % 2, examples.person % 3 == 0
    scratch, side = Scratch.fitting(examples), examples.bins[:, 2]
    scratch.goes_right[1] = True
    people, effect = weigh_people(examples, scratch, np.arange(300), 2, examples.outcome.mean())
    score = (examples.outcome - examples.outcome.mean()) * (side - side.mean())
    assert people == len(set(examples.person[side == 1]))
    assert effect == pytest.approx((np.bincount(examples.person, score) ** 2).sum() / (score**2).sum())


def test_binary_splits_give_each_allowed_cell_its_share():
    sizes = np.array([300, 20, 100, 50, 400, 130])
    rows, draws = sizes.sum(), 20_000
    examples = no_features(rows)
    decisions = fit_decisions(examples, sizes, AllowedCells(np.arange(6), np.zeros(rows, np.int64), np.full(rows, 6)))

    def shares(allowed):
        options = AllowedCells(np.array(allowed), np.zeros(draws, np.int64), np.full(draws, len(allowed)))
        cells = decisions.draw(np.empty((0, draws), np.uint16), options, (np.arange(draws) + 0.5) / draws)
        return np.bincount(cells, minlength=6) / draws

    assert shares(range(6)) == pytest.approx(sizes / rows, abs=1e-3)
    assert list(np.flatnonzero(shares([0, 3, 5]))) == [0, 3, 5]


def test_the_shared_slope_is_one_newton_step_of_a_logistic_fit():
    random, level = np.random.default_rng(0), np.linspace(-1, 1, 12)
    cells = np.sort(random.integers(2, size=500))
    bins = (random.integers(10, size=500) + 2 * cells).astype(np.uint16)
    people = People(np.arange(500), np.ones(500), 20)
    examples = Features(bins[None], [12], [False]).examples(np.arange(500), people, np.array([np.inf]))
    options = AllowedCells(np.arange(2), np.zeros(500, np.int64), np.full(500, 2))
    slopes = fit_decisions(examples, np.bincount(cells), options, [SlopeFeature(0, level, np.array([0.0, 3.0]))]).slopes
    assert slopes.centre[0] == pytest.approx(level[bins].mean())
    assert slopes.slope[0] == pytest.approx(np.polyfit(level[bins], cells, 1)[0] / cells.var())
    assert shifted_chance(0.2, 4.0) == pytest.approx(0.5)


def test_rows_with_no_choice_do_not_move_a_chance():
    examples = no_features(400)
    options = AllowedCells(np.arange(2), np.zeros(400, np.int64), np.where(np.arange(400) < 200, 1, 2))
    assert fit_decisions(examples, np.array([300, 100]), options).forest.mean[0] == 0.5


@pytest.mark.parametrize("is_category", [False, True])
def test_the_filter_gives_the_gaussian_likelihood_and_the_smoother_the_posterior_mean(is_category):
    random = np.random.default_rng(0)
    mean, precision, drift = random.normal(size=9).cumsum() / 3, random.uniform(20, 90, 9), random.dirichlet([5] * 9)
    work = np.zeros((9, 5))
    work[:, scores._MEAN], work[:, scores._PRECISION], work[:, scores._DRIFT] = mean, precision, drift

    def prior(scale):
        return scale * np.eye(9) if is_category else 100 + scale * np.minimum.outer(drift.cumsum(), drift.cumsum())

    def likelihood(scale):
        covariance = prior(scale) + np.diag(1 / precision)
        return -(np.linalg.slogdet(covariance * precision)[1] + mean @ np.linalg.solve(covariance, mean)) / 2

    assert scores._filter(work, 9, 0.3, is_category) == pytest.approx(likelihood(0.3))
    assert scores._smooth(work, 9, is_category, precision.sum(), 1.5)
    best = prior(max((4**n / precision.sum() for n in range(7)), key=likelihood))
    assert work[:, scores._LEVEL] == pytest.approx(best @ np.linalg.solve(best + np.diag(1 / precision), mean))


def test_a_score_agrees_with_least_squares_and_ignores_noise():
    random = np.random.default_rng(0)
    bins = np.array([random.integers(size, size=20_000) for size in SIZES], np.uint16)
    outcome = np.sin(bins[0] / 2) + random.normal(size=6)[bins[1]] + random.normal(size=20_000)
    problem = scores.ScoreProblem(
        bins,
        np.cumsum([0, *SIZES]),
        np.array(IS_CATEGORY),
        np.full(len(SIZES), -1),
        outcome,
        False,
        np.ones(20_000),
        20,
        1.5,
    )
    features, effects, *_ = scores.fit_score(problem)[0]
    design = np.hstack([np.eye(size)[column] for size, column in zip(SIZES[:2], bins, strict=False)])
    assert list(features) == [0, 1]
    fitted = effects[0][bins[0]] + effects[1][bins[1]]
    assert (fitted - design @ np.linalg.lstsq(design, outcome)[0]).std() < 0.02


def test_a_rare_outcome_that_is_common_in_one_group_gets_its_log_odds():
    random = np.random.default_rng(0)
    bins = np.array([random.random(5_000) < 0.03, random.integers(8, size=5_000)], np.uint16)
    outcome = 1.0 * (random.random(5_000) < np.where(bins[0], 0.5, 0.01))
    problem = scores.ScoreProblem(
        bins, np.array([0, 2, 10]), np.ones(2, bool), np.full(2, -1), outcome, True, np.ones(5_000), 20, 3
    )
    features, effects, *_ = scores.fit_score(problem)[0]
    low, high = (logit(outcome[bins[0] == group].mean()) for group in (0, 1))
    assert list(features) == [0]
    assert effects[0, 1] - effects[0, 0] == pytest.approx(high - low, abs=0.3)


@pytest.mark.parametrize("values", [0, 1, 2, 3, 7, 8, 300])
def test_a_number_s_code_is_its_place_among_the_distinct_values(values):
    numbers = np.random.default_rng(0).choice([*np.arange(values) / 3 - 1, np.nan], 999)
    column = RawColumn.of(pl.Series(numbers), People(np.arange(999), np.ones(999), 20))
    assert column.codes.tolist() == np.unique(numbers, return_inverse=True)[1].tolist()


def test_associations_are_standardised_chi_squared():
    random, people = np.random.default_rng(0), People(np.arange(333), np.ones(333), 20)
    base = random.integers(4, size=333)
    values = [base, (base + (random.random(333) < 0.3)) % 3, random.integers(6, size=333)]
    found = order._associations([RawColumn.of(pl.Series(each), people) for each in values])
    for earlier, later in combinations(range(3), 2):
        test = chi2_contingency(contingency.crosstab(values[earlier], values[later]).count)
        assert found[later, earlier] == pytest.approx((test.statistic - test.dof) / np.sqrt(2 * test.dof))
