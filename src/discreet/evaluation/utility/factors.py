"""By rating factor: relativities, and the holdout's actual claims against those that a GLM expects."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from discreet.evaluation.columns import EVERY_ROW, AlignedColumn, Array
from discreet.evaluation.comparison import Comparison, indices
from discreet.evaluation.display_groups import OTHER, rating_groups
from discreet.evaluation.intervals import usual_interval
from discreet.evaluation.link_functions import mean_and_slope
from discreet.evaluation.utility.glm import DesignMatrix, fit_glm
from discreet.evaluation.utility.pricing import Ratio
from discreet.model.interval import Interval
from discreet.model.kernels import in_threads
from discreet.model.recodings import FEWEST_PEOPLE_TO_NAME


@dataclass(frozen=True)
class FactorLevel:
    label: str
    real_relativity: Interval | None
    """The level's rate over the whole table's."""
    synthetic_relativity: Interval | None
    real_actual_to_expected: Interval | None
    """With the expected amounts from a GLM fitted to the real table."""
    synthetic_actual_to_expected: Interval | None


@dataclass(frozen=True)
class RatingFactor:
    column: str
    levels: tuple[FactorLevel, ...]


def rating_factors(
    columns: Sequence[AlignedColumn], amounts: Array, exposure: Array, comparison: Comparison
) -> tuple[RatingFactor, ...]:
    """The factors whose real relativities differ most come first."""
    tables = comparison.train, comparison.synthetic, comparison.holdout
    weights = comparison.weights_of(EVERY_ROW)
    train, made, test = (indices(rows)[exposure[rows] * weights[rows] > 0] for rows in tables)
    # A Poisson model of weighted amounts on weighted exposure is the weighted model.
    amounts, exposure = amounts * weights, exposure * weights
    if not all(amounts[rows].sum() > 0 for rows in (train, made, test)):
        return ()
    design, people = DesignMatrix.of(columns, comparison), comparison.people
    tested = design.take(test)

    def expected_of_holdout(rows: Array) -> tuple[Array, Array]:
        fit = fit_glm(design.take(rows), np.maximum(amounts[rows], 0), "log", np.log(exposure[rows]))
        return test, exposure[test] * mean_and_slope("log", tested @ fit.coefficients)[0]

    flat = [(rows, exposure[rows] * amounts[rows].sum() / exposure[rows].sum()) for rows in (train, made)]
    fitted = in_threads(expected_of_holdout, (train, made))
    factors = []
    for column in columns:
        of_code, labels = rating_groups(column, comparison)
        ratios = [
            _by_group(column.look_up(of_code, rows), len(labels), amounts[rows], expected, people[rows])
            for rows, expected in (*flat, *fitted)
        ]
        levels = tuple(FactorLevel(*level) for level in zip(labels, *ratios, strict=True) if level[1] is not None)
        if sum(level.label != OTHER for level in levels) > 1:
            factors.append(RatingFactor(column.name, levels))
    return tuple(sorted(factors, key=_contrast, reverse=True))


def _by_group(groups: Array, count: int, actual: Array, expected: Array, people: Array) -> list[Interval | None]:
    ratios: list[Interval | None] = []
    for group in range(count):
        rows = np.flatnonzero(groups == group)
        is_enough = np.count_nonzero(np.diff(people[rows], prepend=-1)) >= FEWEST_PEOPLE_TO_NAME
        ratio = Ratio.of(actual[rows], expected[rows], people[rows]) if is_enough else None
        ratios.append(ratio and usual_interval(*ratio))
    return ratios


def _contrast(factor: RatingFactor) -> float:
    """How surely the levels differ from the average."""
    relativities = [level.real_relativity for level in factor.levels if level.real_relativity]
    return sum(((r.estimate - 1) / (r.high - r.low)) ** 2 for r in relativities if r.high > r.low)
