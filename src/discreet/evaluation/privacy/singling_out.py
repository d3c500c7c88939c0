"""Singling out: a description read off a synthetic row that fits exactly one real person."""

from collections.abc import Iterator, Mapping

import numpy as np

from discreet.evaluation.columns import Array
from discreet.evaluation.comparison import combined_keys
from discreet.evaluation.judging import Measurement
from discreet.evaluation.privacy.copies import is_released
from discreet.evaluation.privacy.outcomes import Outcomes, Scene
from discreet.model.wording import listed

_DESCRIPTIONS = 16
_MOST_COLUMNS = 12
_BINS = 50


def singling_out(scene: Scene) -> list[Measurement]:
    """Descriptions give a category, or a narrow range of a number. What the recipient knows is matched exactly."""
    comparison = scene.comparison
    codes = comparison.each(lambda column: column.levels.of_row if column.kind == "category" else column.bins(_BINS))
    measurements = []
    for names in dict.fromkeys(_draw_descriptions(scene, codes)):
        measurements += _attack(scene, names, combined_keys(codes[name] for name in names))
    if knows := scene.request.knows:
        measurements += _attack(scene, knows, comparison.row_keys(knows))
    return measurements


def _attack(scene: Scene, names: tuple[str, ...], keys: Array) -> list[Measurement]:
    is_alone = scene.comparison.holders(keys, scene.comparison.real) == 1
    return Outcomes.among(scene, is_alone, is_released(scene.comparison, keys)).as_guesses(listed(names), names)


def _draw_descriptions(scene: Scene, codes: Mapping[str, Array]) -> Iterator[tuple[str, ...]]:
    """Random sets of columns, each just large enough to tell most people apart."""
    real, rng = scene.comparison.real, scene.request.rng("singling out")
    names = np.array(list(codes), dtype=object)
    variety = np.array([-np.log(((np.bincount(code[real]) / real.stop) ** 2).sum()) for code in codes.values()])
    for _ in range(_DESCRIPTIONS if variety.any() else 0):
        order = rng.permutation(np.flatnonzero(variety > 0))
        enough = np.searchsorted(np.cumsum(variety[order]), np.log(scene.comparison.real_people)) + 1
        yield tuple(names[np.sort(order[: min(enough, _MOST_COLUMNS)])])
