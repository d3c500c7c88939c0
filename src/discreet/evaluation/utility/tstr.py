"""Train on synthetic, test on real (TSTR), against training on as many real rows."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from discreet.evaluation.boosting import Binned, BoostingParams, boosted_scores
from discreet.evaluation.columns import MISSING, AlignedColumn, Array
from discreet.evaluation.comparison import Comparison, indices
from discreet.evaluation.concordance import concordance
from discreet.evaluation.intervals import error_by_person, error_of, normal_bounds, usual_interval
from discreet.evaluation.judging import MeasuredGap
from discreet.evaluation.options import EvaluationOptions
from discreet.evaluation.utility.glm import DesignMatrix, fit_glm, standard_errors
from discreet.evaluation.utility.task import PredictionTask, TargetKind
from discreet.model.interval import Interval
from discreet.model.kernels import in_threads

_FEWEST_ROWS = 20
_BOOSTING = BoostingParams(rounds=50, depth=4, rate=0.15, smallest_leaf=30)


@dataclass(frozen=True)
class ModelScores:
    name: str
    real: Interval
    synthetic: Interval
    loss: Interval
    """Real less synthetic, paired on the same holdout rows."""


@dataclass(frozen=True)
class Coefficient:
    term: str
    real: Interval
    synthetic: Interval
    overlap: float | None
    """The common part of the two intervals, as a mean share of their lengths; below 0 if they do not meet."""


@dataclass(frozen=True)
class Prediction:
    target: str
    kind: TargetKind
    metric: str
    features: tuple[str, ...]
    rows: int
    """That each model was trained on."""
    models: tuple[ModelScores, ...]
    coefficients: tuple[Coefficient, ...]
    mean_overlap: float | None
    stating_target: tuple[str, ...] = ()
    """The columns that are no features because they give the target away."""
    overlap_of_a_real_sample: float = 1 - 1 / (1.96 * np.pi**0.5)
    """Two independent estimates lie 2 / sqrt(pi) standard errors apart on average, and an interval spans 3.92."""


def predict(comparison: Comparison, task: PredictionTask, features: Sequence[AlignedColumn]) -> Prediction | None:
    """None if too few rows have the target."""
    tables, weights_of = (comparison.train, comparison.synthetic, comparison.holdout), comparison.weights_of
    train, made, test = (indices(rows)[(task.values[rows] != MISSING) & (weights_of(rows) > 0)] for rows in tables)
    count, grades = min(len(train), len(made)), task.grades[test]
    if min(count, len(test)) < _FEWEST_ROWS or grades.min() == grades.max():
        return None
    training_sets, people = (train[:count], made[:count]), comparison.people
    design, binned = DesignMatrix.of(features, comparison), Binned.of(features)
    tested = design.take(test)

    def learn(rows: Array) -> tuple[list[Interval], Array, Array]:
        """The GLM's coefficients, and each model's scores of the holdout."""
        matrix, target, weights = design.take(rows), task.values[rows], weights_of(rows)
        fit = fit_glm(matrix, target, task.link, weights=weights)
        terms = list(map(usual_interval, fit.coefficients[1:], standard_errors(fit, matrix, people[rows])[1:]))
        trees = boosted_scores(binned.take(rows, test), target, task.link, _BOOSTING, weights)
        return terms, tested @ fit.coefficients, trees

    terms, *pairs = zip(*in_threads(learn, training_sets), strict=True)
    scores = dict(zip(("a GLM", "boosted trees"), pairs, strict=True))
    coefficients = tuple(
        Coefficient(term, a, b, _overlap(a, b)) for term, a, b in zip(design.terms, *terms, strict=True)
    )
    overlaps = [c.overlap for c in coefficients if c.overlap is not None]
    return Prediction(
        task.name,
        task.kind,
        "AUC" if grades.dtype == bool else "concordance",
        tuple(column.name for column in features),
        count,
        tuple(_compare(name, grades, pair, people[test], weights_of(test)) for name, pair in scores.items()),
        coefficients,
        float(np.mean(overlaps)) if overlaps else None,
    )


def pool_predictions(folds: Sequence[Prediction]) -> Prediction:
    """The first fold's prediction, with each score as the mean over the folds. Their holdouts do not overlap."""

    def mean(intervals: Sequence[Interval]) -> Interval:
        error = math.hypot(*map(error_of, intervals)) / len(intervals)
        return usual_interval(sum(each.estimate for each in intervals) / len(intervals), error)

    models = (
        ModelScores(same[0].name, *map(mean, zip(*((m.real, m.synthetic, m.loss) for m in same), strict=True)))
        for same in zip(*(fold.models for fold in folds), strict=True)
    )
    return replace(folds[0], models=tuple(models))


def measure_loss(model: ModelScores, prediction: Prediction, options: EvaluationOptions) -> MeasuredGap:
    gap = normal_bounds(model.loss.estimate, error_of(model.loss))
    return MeasuredGap(
        f"the {prediction.metric} of {model.name} for {prediction.target}",
        model.synthetic.estimate,
        model.real.estimate,
        gap,
        (options.limits.utility_tolerance, options.limits.utility_ceiling),
        columns=[prediction.target],
        unit="score",
        two_sided=False,
    )


def _compare(name: str, grades: Array, scores: Sequence[Array], people: Array, weights: Array) -> ModelScores:
    (real, real_influence), (made, made_influence) = (concordance(grades, each, weights) for each in scores)
    return ModelScores(
        name,
        usual_interval(real, error_by_person(real_influence, people)),
        usual_interval(made, error_by_person(made_influence, people)),
        usual_interval(real - made, error_by_person(real_influence - made_influence, people)),
    )


def _overlap(a: Interval, b: Interval) -> float | None:
    lengths = a.high - a.low, b.high - b.low
    if min(lengths) < 1e-9:
        return None
    return sum((min(a.high, b.high) - max(a.low, b.low)) / length for length in lengths) / 2
