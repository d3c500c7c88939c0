"""Each column's real and synthetic distribution, in a form that may be drawn."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from discreet.evaluation.columns import MISSING, AlignedColumn, Array
from discreet.evaluation.comparison import Comparison
from discreet.evaluation.display_groups import commonest_values, is_discrete, round_grid

_MOST_BARS = 10
_SPIKE = 0.2


@dataclass(frozen=True)
class Distribution:
    column: str
    scale: Literal["labels", "linear", "log1p"]
    positions: tuple[str, ...] | tuple[float, ...]
    """Labels, or the middles of bins. The first and last bins also hold everything beyond them."""
    real: tuple[float, ...]
    synthetic: tuple[float, ...]
    apart: dict[str, tuple[float, float]]
    """The real and synthetic shares of zeros or missing values, where those are not in the bins."""


def distribution(column: AlignedColumn, comparison: Comparison) -> Distribution:
    held = [
        comparison.shares(column.codes, rows, len(column.distinct)) for rows in (comparison.train, comparison.synthetic)
    ]
    drawn = None if is_discrete(column) else _histogram(column, comparison, held)
    if drawn:
        return drawn
    of_code, labels = commonest_values(column, comparison, _MOST_BARS)
    real, synthetic = _shares(of_code, len(labels), held)
    used = np.flatnonzero(real + synthetic)
    positions = tuple(labels[group] for group in used)
    return Distribution(
        column.name, "labels", positions, tuple(real[used].tolist()), tuple(synthetic[used].tolist()), {}
    )


def _histogram(column: AlignedColumn, comparison: Comparison, held: list[Array]) -> Distribution | None:
    values = column.distinct
    apart = {"missing": values == MISSING}
    if column.look_up(values == 0, comparison.train).mean() > _SPIKE:
        apart["zero"] = values == 0
    is_apart = np.any(list(apart.values()), axis=0)
    scaled = np.where(is_apart, MISSING, np.log1p(np.maximum(values, 0)) if column.is_skewed else values)
    grid = round_grid(column.look_up(scaled, comparison.train), comparison)
    if grid is None:
        return None
    bins = np.where(is_apart, len(grid), np.searchsorted((grid[1:] + grid[:-1]) / 2, scaled))
    real, synthetic = (tuple(shares[:-1].tolist()) for shares in _shares(bins, len(grid) + 1, held))
    shares_apart = {}
    for name, codes in apart.items():
        if codes.any():
            among_real, among_synthetic = _shares(codes, 2, held)
            shares_apart[name] = float(among_real[1]), float(among_synthetic[1])
    if column.is_skewed:
        return Distribution(column.name, "log1p", tuple(np.expm1(grid).tolist()), real, synthetic, shares_apart)
    return Distribution(column.name, "linear", tuple(grid.tolist()), real, synthetic, shares_apart)


def _shares(group_of_code: Array, count: int, held: list[Array]) -> list[Array]:
    """`held` has the share of the real rows that hold each code, and then of the synthetic rows."""
    return [np.bincount(group_of_code, shares, count) for shares in held]
