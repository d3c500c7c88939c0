"""Singling out: a description read off a synthetic row that fits exactly one real person."""

from collections.abc import Iterator, Mapping

import numpy as np

from discreet.evaluation.columns import Array
from discreet.evaluation.comparison import combined_keys
from discreet.evaluation.judging import MeasuredGap
from discreet.evaluation.privacy.matches import is_released
from discreet.evaluation.privacy.outcomes import AttackContext, Outcomes
from discreet.model.wording import listed

_DESCRIPTIONS = 16
_MOST_COLUMNS = 12
_BINS = 50


def singling_out(context: AttackContext) -> list[MeasuredGap]:
    """Descriptions give a category, or a narrow range of a number. What the recipient knows is matched exactly."""
    comparison = context.comparison
    groups = comparison.each(lambda c: c.levels.of_code if c.kind == "category" else c.bin_of_code(_BINS))
    measurements = []
    for names in dict.fromkeys(_draw_descriptions(context, groups)):
        keys = combined_keys([comparison.columns[name] for name in names], [groups[name] for name in names])
        measurements += _attack(context, names, keys)
    if knows := context.options.knows:
        measurements += _attack(context, knows, comparison.row_keys(knows))
    return measurements


def _attack(context: AttackContext, names: tuple[str, ...], keys: Array) -> list[MeasuredGap]:
    real = context.comparison.real
    is_alone = context.comparison.holders(keys[real], real) == 1
    return Outcomes.among(context, is_alone, is_released(context.comparison, keys)).as_guesses(listed(names), names)


def _draw_descriptions(context: AttackContext, groups: Mapping[str, Array]) -> Iterator[tuple[str, ...]]:
    """Random sets of columns, each just large enough to tell most people apart."""
    real, rng = context.comparison.real, context.options.rng("singling out")
    names, columns = np.array(list(groups), dtype=object), context.comparison.columns
    shares = (np.bincount(columns[name].look_up(groups[name], real)) / real.stop for name in names)
    variety = np.array([-np.log((each**2).sum()) for each in shares])
    for _ in range(_DESCRIPTIONS if variety.any() else 0):
        order = rng.permutation(np.flatnonzero(variety > 0))
        enough = np.searchsorted(np.cumsum(variety[order]), np.log(context.comparison.real_people)) + 1
        yield tuple(names[np.sort(order[: min(enough, _MOST_COLUMNS)])])
