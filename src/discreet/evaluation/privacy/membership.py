"""Membership inference: rank real people by how likely each is to have been in the training table."""

from collections.abc import Iterable, Iterator, Sequence

import numpy as np

from discreet.evaluation.boosting import Binned, BoostingParams, boosted_scores
from discreet.evaluation.columns import AlignedColumn, Array
from discreet.evaluation.comparison import MOST_ROWS, first, indices, size
from discreet.evaluation.judging import MeasuredGap
from discreet.evaluation.privacy.outcomes import AttackContext, Outcomes
from discreet.evaluation.privacy.rare_values import Traces
from discreet.model.kernels import in_threads

_FEWEST_TARGETS, _MOST_TARGETS = 5_000, 20_000
_CELLS_COMPARED = 4e10
_COLUMNS_BLAMED = 3
_BOOSTING = BoostingParams(rounds=20, depth=6, rate=0.5, smallest_leaf=5)


def target_count(context: AttackContext) -> int:
    """The rows that the distance attack takes from each real table: fewer where each search is longer."""
    cells = size(context.comparison.synthetic) * len(context.comparison.columns)
    return int(np.clip(_CELLS_COMPARED / cells, _FEWEST_TARGETS, _MOST_TARGETS))


def by_distance(context: AttackContext) -> list[MeasuredGap]:
    """A member is nearer to the closest synthetic row."""
    rows = context.targets(context.stands_out, target_count(context))
    closest, distances = context.space.nearest(rows, indices(context.comparison.synthetic))
    apart = context.space.differences(rows, closest[:, 0])
    blamed = _most_telling(context, rows, zip(context.comparison.columns, apart, strict=True))
    return _rankings(context, context.stands_out, rows, -distances[:, 0], blamed)


def by_rare_values(context: AttackContext, traces: dict[str, Traces]) -> list[MeasuredGap]:
    """A member has a rare value that is released, or nearly, where chance would seldom put one."""
    if not traces:
        return []
    scores = np.full(context.comparison.real.stop, -np.inf)
    surprises = {name: -np.log(trace.chance + 1e-300) for name, trace in traces.items()}
    for name, trace in traces.items():
        scores[trace.rows] = np.maximum(scores[trace.rows], surprises[name])
    eligible = np.isfinite(scores)
    rows, place = np.flatnonzero(eligible), np.cumsum(eligible) - 1

    def evidence() -> Iterator[tuple[str, Array]]:
        for name, trace in traces.items():
            yield name, np.bincount(place[trace.rows], surprises[name], len(rows))

    return _rankings(context, eligible, rows, scores[rows], _most_telling(context, rows, evidence()))


def by_density_ratio(context: AttackContext) -> list[MeasuredGap]:
    """A member lies where synthetic rows are denser than real ones.

    Trees learn that ratio from half of the real people and score the other half, so that nobody is their own reference.
    """
    comparison = context.comparison
    shown = first(comparison.synthetic, MOST_ROWS)
    columns = [_pooled_as_released(column, shown.stop) for column in comparison.columns.values()]
    binned, made = Binned.of(columns), indices(shown)
    rows = context.targets(context.stands_out, MOST_ROWS)
    halves = [comparison.person_ids[rows] % 2 == side for side in (0, 1)]
    if len(comparison.columns) < 2 or not all(half.any() for half in halves):
        return []

    def score(half: Array) -> Array:
        is_made = np.repeat([1.0, 0.0], [len(made), (~half).sum()])
        weights = np.concatenate([comparison.weights_of(made), comparison.weights_of(rows[~half])])
        return boosted_scores(binned.take(made, rows[~half], rows[half]), is_made, "logit", _BOOSTING, weights)

    scores = np.empty(len(rows))
    for half, scored in zip(halves, in_threads(score, halves), strict=True):
        scores[half] = scored
    by_column = zip(comparison.columns, np.ascontiguousarray(binned.bins.T), strict=True)
    ratios = ((name, _log_ratio(bins[shown], bins.take(rows))) for name, bins in by_column)
    return _rankings(context, context.stands_out, rows, scores, _most_telling(context, rows, ratios))


def _pooled_as_released(column: AlignedColumn, rows: int) -> AlignedColumn:
    """The first rows. Where a release has a label of its own, such as (other), real labels that it lacks get that one.

    Otherwise the trees would tell real rows by their label alone, and learn nothing else about them.
    """
    if rows < len(column.codes):
        column = column.take(np.arange(rows), column.real_rows)
    is_released = column.is_level_released
    if column.kind != "category" or not is_released[-2]:
        return column
    is_released[-2:] = False, True
    return column.recoded(np.where(is_released[column.levels.of_code], column.distinct, len(column.labels)))


def _log_ratio(made: Array, real: Array) -> Array:
    """For each real row's bin."""
    above, below = (np.bincount(bins, minlength=256) + 1 for bins in (made, real))
    return np.asarray(np.log(above / below).take(real))


def _rankings(
    context: AttackContext, eligible: Array, rows: Array, scores: Array, blamed: Sequence[str]
) -> list[MeasuredGap]:
    everybody = Outcomes.of(context, rows, scores, subgroup=context.is_small_part(eligible))
    rankings = everybody.as_ranking("everybody", blamed)
    for name, is_in in context.exposed_groups.items():
        group = Outcomes.of(context, rows[is_in[rows]], scores[is_in[rows]], subgroup=True)
        rankings += group.as_ranking(name, blamed)
    return rankings


def _most_telling(context: AttackContext, rows: Array, evidence: Iterable[tuple[str, Array]]) -> list[str]:
    """The columns whose evidence differs most between members and others."""
    members = np.searchsorted(rows, context.comparison.train.stop)
    if members in (0, len(rows)):
        return []
    gaps = {name: abs(e[:members].mean() - e[members:].mean()) / (e.std() + 1e-9) for name, e in evidence}
    ranked = sorted(gaps, key=gaps.__getitem__, reverse=True)[:_COLUMNS_BLAMED]
    return [name for name in ranked if gaps[name] >= gaps[ranked[0]] / 3]
