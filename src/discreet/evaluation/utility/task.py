"""What the models predict, and from which columns."""

from typing import Literal, NamedTuple

import numpy as np

from discreet.evaluation.columns import MISSING, AlignedColumn, Array
from discreet.evaluation.comparison import Comparison, size
from discreet.evaluation.link_functions import LinkFunction
from discreet.evaluation.options import EvaluationOptions
from discreet.model.errors import InputError, Option, Remedy

MOST_FEATURES = 25

TargetKind = Literal["binary", "count", "continuous"]

_LARGEST_COUNT = 100
_GRADES = 10
_NEARLY_ALWAYS = 0.99
_AT_MOST_UNSTATED = 0.5
_COMMONEST_EVENT = 0.8
_NEARLY_PERFECT = 0.98
_NEARLY_DETERMINED = 0.9
_ROWS_A_BIN, _MOST_BINS = 30, 120


class PredictionTask(NamedTuple):
    name: str
    kind: TargetKind
    link: LinkFunction
    values: Array
    grades: Array
    """The order in which a good model would rank the rows."""


class FeatureChoice(NamedTuple):
    names: tuple[str, ...]
    stating_target: tuple[str, ...]
    """The columns that were left out because they give the target away."""


def task_for(column: AlignedColumn) -> PredictionTask:
    """Where most people have nothing, as with claims, models are scored on who has any."""
    (values, counts, _), level, of_row = column.levels, column.level(), column.values()
    is_missing = of_row == MISSING
    if len(values) < 2:
        raise InputError(
            f'The target "{column.name}" never varies.',
            Remedy("Give {} a column that a model could predict.", Option("target")),
            where=column.name,
        )
    if column.kind == "category" or len(values) == 2:
        has_it = level != counts.argmax() + 1 if column.kind == "category" else of_row > values.mean()
        return PredictionTask(column.name, "binary", "logit", np.where(is_missing, MISSING, has_it), has_it)
    is_count = values[0] >= 0 and values[-1] <= _LARGEST_COUNT and bool((values == np.rint(values)).all())
    is_mostly_zero = values[0] == 0 and counts[0] > counts.sum() / 2
    grades = of_row > 0 if is_mostly_zero else column.bins(_GRADES)
    kind: TargetKind = "count" if is_count else "continuous"
    if is_count or is_mostly_zero or column.is_skewed:
        return PredictionTask(column.name, kind, "log", np.maximum(of_row, 0), grades)
    return PredictionTask(column.name, kind, "identity", of_row, grades)


def choose_features(comparison: Comparison, options: EvaluationOptions, target: AlignedColumn) -> FeatureChoice:
    """Those named; else the columns most closely tied to the target that do not give it away."""
    if options.features:
        return FeatureChoice(tuple(name for name in options.features if name != target.name), ())
    train = comparison.train
    outcome = target.bins(_GRADES, train)
    others = [c for name, c in comparison.columns.items() if name not in (target.name, options.claims, options.cost)]
    stating = tuple(column.name for column in others if _gives_away(column, target, train))
    ties = {c.name: _tie(c.bins(_GRADES, train), outcome) for c in others if c.name not in stating}
    kept = sorted(ties, key=ties.__getitem__, reverse=True)[:MOST_FEATURES]
    return FeatureChoice(tuple(name for name in ties if name in kept), stating)


def _gives_away(column: AlignedColumn, target: AlignedColumn, train: slice) -> bool:
    """Whether a column states the target, or part of it, where a feature would only predict it."""
    fine = int(np.clip(size(train) // _ROWS_A_BIN, _GRADES, _MOST_BINS))
    bins = column.bins(fine, train)
    return (
        _follows_an_event(column, target, train)
        or _concordance(_crossed(bins, target.bins(_GRADES, train)), target) >= _NEARLY_PERFECT
        or _share_determined(_crossed(target.bins(fine, train), bins)) >= _NEARLY_DETERMINED
    )


def _follows_an_event(column: AlignedColumn, target: AlignedColumn, train: slice) -> bool:
    """As a claim's cost, or the cause of a termination: it has something to say only where something happened."""
    is_filled = column.look_up(
        (column.distinct != MISSING) & ((column.distinct != 0) | (column.kind == "category")), train
    )
    if column.kind == "category" and is_filled.all():
        level = column.level(train)
        is_filled = level != np.bincount(level).argmax()
    if is_filled.all() or not is_filled.any():
        return False
    outcome = target.level(train)
    is_stated = outcome == outcome[is_filled][0]
    if (
        is_stated[is_filled].all()
        and is_stated.mean() < _COMMONEST_EVENT
        and is_filled.sum() >= max(0.1 * is_stated.sum(), _ROWS_A_BIN)
    ):
        return True
    happened = outcome != np.bincount(outcome[~is_filled]).argmax()
    # Where nearly everybody has an outcome of their own, as with an income, no value of it means that nothing happened.
    if happened[~is_filled].mean() > _AT_MOST_UNSTATED or is_filled.sum() < 0.1 * happened.sum():
        return False
    return bool(happened[is_filled].mean() >= _NEARLY_ALWAYS)


def _crossed(down: Array, across: Array) -> Array:
    """The rows in each pair of bins that are used."""
    height, width = int(down.max()) + 1, int(across.max()) + 1
    counts = np.bincount(down.astype(np.uint16) * width + across, minlength=height * width).reshape(height, width)
    return np.asarray(counts[counts.any(axis=1)][:, counts.any(axis=0)], float)


def _concordance(table: Array, target: AlignedColumn) -> float:
    """How well a column's bins, put in their best order, rank the target's grades."""
    if target.kind == "category":
        commonest = table[:, table.sum(axis=0).argmax()]
        table = np.column_stack([commonest, table.sum(axis=1) - commonest])
    table = table[np.argsort(table @ np.arange(table.shape[1]) / table.sum(axis=1))]
    lower = np.cumsum(table, axis=1) - table
    right = (table * (np.cumsum(lower, axis=0) - lower / 2)).sum()
    return float(right / max(table.sum(axis=0) @ lower.sum(axis=0), 1))


def _share_determined(table: Array) -> float:
    """Goodman and Kruskal's lambda. It is near 1 for a column that was worked out from the target, such as its band."""
    by_guessing = table.sum() - table.sum(axis=0).max()
    return float(1 - (table.sum() - table.max(axis=1).sum()) / by_guessing) if by_guessing else 0


def _tie(bins: Array, outcome: Array) -> float:
    """The variance of the outcome between bins, less what chance gives."""
    counts = np.bincount(bins)
    sums = np.bincount(bins, outcome - outcome.mean())[counts > 0]
    return float((sums**2 / counts[counts > 0]).sum() - (len(sums) - 1) * outcome.var())
