"""Small releases that are known to leak. An attack that cannot catch its control has shown nothing."""

from dataclasses import replace

import numpy as np

from discreet.evaluation.columns import AlignedColumn
from discreet.evaluation.comparison import first, indices, size
from discreet.evaluation.privacy.outcomes import AttackContext

_ROWS = 3_000
_NUDGE = 1e-3


def real_rows_mixed_in(context: AttackContext) -> AttackContext:
    """Every member's row, among as many rows of the release."""
    train, holdout = _samples(context)
    mixed = indices(train, first(context.comparison.synthetic, size(train)))
    return AttackContext(
        context.comparison.take(train, holdout, context.options.rng("control").permutation(mixed)), context.options
    )


def training_rows(context: AttackContext) -> AttackContext:
    train, holdout = _samples(context)
    return AttackContext(context.comparison.take(train, holdout, train), context.options)


def donor_sample(context: AttackContext, *, nudged: bool = False) -> AttackContext:
    """Each value is that of a training row drawn at random, as in plain CART sampling; `nudged` moves it a hair."""
    train, holdout = _samples(context)
    donors = context.options.rng("donors").integers(train.stop, size=train.stop)
    comparison = context.comparison.take(train, holdout, donors)
    if nudged:
        comparison = replace(comparison, columns={name: _nudged(c) for name, c in comparison.columns.items()})
    return AttackContext(comparison, context.options)


def _samples(context: AttackContext) -> tuple[slice, slice]:
    return first(context.comparison.train, _ROWS), first(context.comparison.holdout, _ROWS)


def _nudged(column: AlignedColumn) -> AlignedColumn:
    gaps = np.diff(column.levels.values)
    if column.kind == "category" or len(gaps) == 0:
        return column
    return column.released_as(column.distinct + _NUDGE * np.median(gaps))
