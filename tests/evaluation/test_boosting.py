import numpy as np
import pytest
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.metrics import roc_auc_score

from discreet.evaluation.boosting import Binned, BoostingParams, boosted_scores
from discreet.evaluation.columns import AlignedColumn


def binned(*columns):
    kinds = ["category", "number", "number"]
    return Binned.of(
        [AlignedColumn.of("x", kind, c.astype(float), len(c)) for kind, c in zip(kinds, columns, strict=True)]
    )


def slow_tree(columns, residuals, rows, depth, smallest):
    """The leaves of one tree under squared loss, by trying every split."""
    if depth == 0:
        return [rows]
    own, known = residuals[rows[rows < len(residuals)]], rows[rows < len(residuals)]
    labels = np.unique(columns[0][known])
    above = [label for label in labels if own[columns[0][known] == label].mean() > own.mean()]
    splits = [(np.isin(columns[0], above), 2 / np.pi * (len(labels) - 2) * (residuals**2).mean())]
    splits += [(column > cut, 0) for column in columns[1:] for cut in np.unique(column)]
    best, chosen = 0, None
    for right, by_chance in splits:
        sides = own[right[known]], own[~right[known]]
        if min(map(len, sides)) >= smallest:
            gain = sum(side.sum() ** 2 / len(side) for side in sides) - own.sum() ** 2 / len(own) - by_chance
            best, chosen = (gain, right) if gain > best else (best, chosen)
    if chosen is None:
        return [rows]
    parts = rows[chosen[rows]], rows[~chosen[rows]]
    return [leaf for part in parts for leaf in slow_tree(columns, residuals, part, depth - 1, smallest)]


def test_a_tree_agrees_with_trying_every_split():
    rng = np.random.default_rng(0)
    columns = rng.integers(0, 6, (3, 900))
    target = (columns[0] % 2 + (columns[1] > 2) * columns[2] / 3 + rng.normal(size=900))[:800]
    residuals, expected = target - target.mean(), np.zeros(900)
    for leaf in slow_tree(columns, residuals, np.arange(900), 3, 25):
        expected[leaf] = target.mean() + residuals[leaf[leaf < 800]].sum() / ((leaf < 800).sum() + 25)
    assert boosted_scores(binned(*columns), target, "identity", BoostingParams(1, 3, 1.0, 25)) == pytest.approx(
        expected[800:]
    )


def test_boosting_ranks_as_well_as_scikit_learn():
    rng = np.random.default_rng(0)
    columns = rng.integers(0, 30, (3, 6000))
    odds = np.exp(np.sin(columns[0]) + (columns[1] > 15) * (columns[2] - 15) / 8)
    target = (rng.random(6000) < odds / (1 + odds)).astype(float)
    rival = HistGradientBoostingClassifier(max_iter=30, max_depth=4, learning_rate=0.2, categorical_features=[0])
    theirs = rival.fit(columns.T[:4000], target[:4000]).decision_function(columns.T[4000:])
    ours = boosted_scores(binned(*columns), target[:4000], "logit", BoostingParams(30, 4, 0.2, 20))
    assert roc_auc_score(target[4000:], ours) > roc_auc_score(target[4000:], theirs) - 0.01
