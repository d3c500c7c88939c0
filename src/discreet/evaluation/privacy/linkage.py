"""Linkability and attribute inference: both look a person up in the release by the columns known about them."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from discreet.evaluation.columns import AlignedColumn, Array
from discreet.evaluation.comparison import indices
from discreet.evaluation.intervals import ranks_of
from discreet.evaluation.judging import MeasuredGap
from discreet.evaluation.privacy.outcomes import FEW, AttackContext, Outcomes
from discreet.model.wording import listed

TARGETS = 5_000
"""The rows attacked from each real table."""

_CLOSE_IN_RANK = 0.05


def linkability(context: AttackContext) -> list[MeasuredGap]:
    """Two files each hold part of a person's row. They are linked if both parts lead to the same synthetic row."""
    known, rest = _two_parts(context)
    if not rest:
        return []
    spaces = [context.space_of(known), context.space_of(rest)]
    eligible = context.is_rare_in(spaces[0]) & context.is_rare_in(spaces[1])
    rows = context.targets(eligible, TARGETS)
    made, (narrower, wider) = indices(context.comparison.synthetic), sorted(spaces, key=lambda s: len(s.columns))
    one = narrower.nearest(rows, made, FEW).rows
    other = wider.nearest(rows, made, FEW, rivals=one).rows
    linked = (one[:, :, None] == other[:, None, :]).any(axis=(1, 2))
    outcomes = Outcomes.of(context, rows, linked, subgroup=context.is_small_part(eligible))
    return outcomes.as_guesses(listed(known) if context.options.knows == known else "half of the columns", known)


def inference(context: AttackContext, secrets: Sequence[str]) -> list[MeasuredGap]:
    """Each secret is guessed from the synthetic row that is nearest in the known columns."""
    sharing: dict[tuple[str, ...], list[str]] = defaultdict(list)
    for secret in secrets:
        sharing[_known_about(context, secret)].append(secret)
    sharing.pop((), None)
    return [measurement for known, names in sharing.items() for measurement in _guess(context, known, names)]


def _guess(context: AttackContext, known: Sequence[str], secrets: Sequence[str]) -> list[MeasuredGap]:
    comparison, space = context.comparison, context.space_of(known)
    telling = {name: _is_telling(comparison.columns[name], comparison.real) for name in secrets}
    eligible = context.is_rare_in(space) & np.any(list(telling.values()), axis=0)
    rows = context.targets(eligible, TARGETS)
    closest = space.nearest(rows, indices(comparison.synthetic)).rows[:, 0]
    measurements = []
    for name in secrets:
        kept = telling[name][rows]
        right = _is_right(comparison.columns[name], rows[kept], closest[kept])
        outcomes = Outcomes.of(context, rows[kept], right, subgroup=context.is_small_part(eligible & telling[name]))
        measurements += outcomes.as_guesses(name, [name])
    return measurements


def _two_parts(context: AttackContext) -> tuple[tuple[str, ...], tuple[str, ...]]:
    """What the recipient knows and the rest; failing that, alternate columns in order of variety."""
    columns, knows = context.comparison.columns, context.options.knows
    if 0 < len(knows) < len(columns):
        return knows, tuple(name for name in columns if name not in knows)
    ranked = sorted(columns, key=lambda name: -len(columns[name].levels.values))
    return tuple(ranked[::2]), tuple(ranked[1::2])


def _known_about(context: AttackContext, secret: str) -> tuple[str, ...]:
    options = context.options
    if options.knows or options.sensitive:
        return tuple(name for name in options.knows or context.comparison.columns if name != secret)
    return next(part for part in _two_parts(context) if secret not in part)


def _is_telling(column: AlignedColumn, real: slice) -> Array:
    """A value that most people hold, such as no claim, can be guessed without the release."""
    level = column.level(real)
    counts = np.bincount(level)
    return np.asarray(counts[level] <= 2 / 3 * len(level))


def _is_right(column: AlignedColumn, rows: Array, guesses: Array) -> Array:
    """A number counts as guessed if few of the attacked people's values lie between it and the guess."""
    if column.kind == "category":
        return np.asarray(column.level(rows) == column.level(guesses))
    ranks = ranks_of(column.level(np.concatenate([rows, guesses])))
    return np.asarray(np.abs(ranks[: len(rows)] - ranks[len(rows) :]) <= _CLOSE_IN_RANK)
